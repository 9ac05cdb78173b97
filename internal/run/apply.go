package run

import (
	"cmp"
	"context"
	"fmt"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

// Apply applies the plan that is recorded and approved, once.
func (r *Runner) Apply(ctx context.Context, name string, attempt int) error {
	choice, item := r.Decision.Stack(name), record.StackItem(name)
	if !r.deploys() || choice == nil {
		return r.errNotDeploying("apply", name)
	}
	planned, err := r.Ledger.Records(ctx).Plan(name, attempt)
	switch {
	case err != nil:
		return err
	case planned == nil:
		return fmt.Errorf("%s: this build has no plan for it.\nRetry its plan job, or start a new build", name)
	case planned.Artifact == "":
		fmt.Fprintf(r.Log, "%s: the plan has no changes, so there is nothing to apply.\n", name)
		return nil
	}
	claim, err := r.Ledger.Claim(ctx, item)
	if err != nil {
		return err
	}
	if claim.HasApplied(planned) && claim.IsSettled() {
		fmt.Fprintf(r.Log, "%s: this build has already applied this plan.\n", name)
	} else if err := r.apply(ctx, *choice, attempt, planned, claim); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, item, record.Progress{Status: record.StatusApplied, Counts: planned.Counts})
	return nil
}

func (r *Runner) apply(ctx context.Context, choice record.Stack, attempt int, planned *record.Plan, claim *ledger.Claim) (err error) {
	if err := claim.TakeOver(ctx); err != nil {
		return err
	}
	if err := claim.RequireFresh(planned); err != nil {
		return err
	}
	done := record.Apply{Approver: planned.Approver}
	if planned.Ask {
		if done, err = r.Approver.Answer(ctx, choice, attempt, planned); err != nil {
			return err
		}
	}
	done.Commit, done.Build, done.Proposer = r.Commit, r.Ledger.Build(), r.Decision.Proposer

	req := stack.ApplyRequest{ChecksOnly: claim.HasApplied(planned), Left: claim.State}
	if req.Bundle, err = r.Ledger.LoadPlan(ctx, planned); err != nil {
		return fmt.Errorf("%s: %w", choice.Name, err)
	}
	req.Starting = func(before record.State) error {
		err := claim.StartApply(ctx, planned, before)
		if err == nil {
			r.Reporter.Progress(ctx, record.StackItem(choice.Name), record.Progress{Status: record.StatusApplying, Counts: planned.Counts})
		}
		return err
	}
	req.Moved = func(outputs []string) { claim.NoteMoved(planned, outputs) }
	req.Ended = func(after *record.State, succeeded bool) error {
		ctx, cancel := CleanupContext(ctx)
		defer cancel()
		if done.At = r.Now().UTC(); !succeeded {
			return claim.EndApply(ctx, after, nil)
		}
		claim.Launched = planned.Launched
		return claim.EndApply(ctx, after, &done)
	}
	// A terminal's ledger ends with the command, so there the state stays in a file.
	if r.Ledger.Env.InJob() {
		req.Rescue = func(state []byte) (string, error) {
			ctx, cancel := CleanupContext(ctx)
			defer cancel()
			return r.Ledger.SaveState(ctx, req.Bundle.Manifest, state)
		}
	}
	err = r.withCode(ctx, choice.Name, func(r *Runner, target *graph.Stack) error {
		req.Stack = target
		return r.Stacks.Apply(ctx, req)
	})
	if err != nil {
		return err
	}
	if err := claim.Settle(ctx); err != nil {
		return err
	}
	r.Reporter.Applied(ctx, choice.Name, planned.Counts, *cmp.Or(claim.LastApply, &done))
	return nil
}
