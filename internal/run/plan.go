package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/approval"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// RefusedPlan is a failure that has a plan to show.
type RefusedPlan struct {
	Err  error
	Plan *stack.Plan
}

func (r *RefusedPlan) Error() string { return r.Err.Error() }
func (r *RefusedPlan) Unwrap() error { return r.Err }

// Validate checks a stack's code.
func (r *Runner) Validate(ctx context.Context, name string) error {
	target, err := r.Project.Stack(name)
	if err != nil {
		return err
	}
	return withProblems(r.Stacks.Validate(ctx, target), target.Problems)
}

// Unlock releases the state lock that the decision names.
func (r *Runner) Unlock(ctx context.Context, name string) error {
	lockID := r.Decision.OnStack(name).UnlockID
	if !r.deploys() || lockID == "" {
		return r.errNotDeploying("unlock", name)
	}
	return r.withCode(ctx, name, func(r *Runner, target *graph.Stack) error { return r.Stacks.Unlock(ctx, target, lockID) })
}

// Plan plans a stack. Where the decision deploys it, it also settles the stack or asks
// for approval, and returns the plan's record.
func (r *Runner) Plan(ctx context.Context, name string, attempt int) (*record.Plan, error) {
	choice := r.Decision.Stack(name)
	if !r.deploys() || choice == nil || !choice.IsPlanned() {
		return nil, r.review(ctx, name)
	}
	planned, err := r.Ledger.Records(ctx).Plan(name, attempt)
	if err != nil {
		return nil, err
	}
	if planned != nil && planned.Changes {
		// Its block may already be answered, so no other plan may take its place.
		fmt.Fprintln(r.Log, "Using the plan that an earlier try of this job made.")
	} else if planned, err = r.propose(ctx, *choice, attempt); err != nil || !planned.Changes {
		return planned, err
	}
	return planned, r.Approver.Ask(ctx, *choice, attempt, planned)
}

// review makes a plan that is only read.
func (r *Runner) review(ctx context.Context, name string) error {
	purpose := stack.ToReview
	if r.FindDrift {
		purpose = stack.ToFindDrift
	}
	plan, err := r.plan(ctx, name, stack.PlanRequest{Purpose: purpose})
	if err != nil {
		return err
	}
	if r.FindDrift && plan.Changes {
		return &ExitError{pipeline.ExitDrift, &RefusedPlan{fmt.Errorf("%s differs from its code.\nA New Build of %s offers to repair it", name, r.DeployBranch), plan}}
	}
	return r.show(ctx, name, plan, false)
}

// propose makes a plan to apply, and records it.
func (r *Runner) propose(ctx context.Context, choice record.Stack, attempt int) (*record.Plan, error) {
	name := choice.Name
	// Ask for the key even if the plan turns out empty, so that a missing one is found before it is needed.
	if _, err := r.Ledger.Key(); err != nil {
		return nil, err
	}
	claim, err := r.Ledger.Claim(ctx, record.StackItem(name))
	if err != nil {
		return nil, err
	}
	if err := claim.TakeOver(ctx); err != nil {
		return nil, err
	}
	if err := claim.Inherit(ctx, choice.Was); err != nil {
		return nil, err
	}
	if err := r.Ledger.RequireSettled(ctx, name, r.comesAfter(choice)); err != nil {
		return r.hold(ctx, choice, attempt, err)
	}
	if choice.IsConditional() {
		if needed, err := r.checkCondition(ctx, choice, claim); err != nil {
			return nil, err
		} else if !needed {
			return r.recordNoPlan(ctx, name, attempt)
		}
	}
	plan, err := r.plan(ctx, name, stack.PlanRequest{Purpose: stack.ToApply, Verify: !r.VerifyLater})
	if err != nil {
		return nil, err
	}

	if err := r.guardLineage(choice, plan, claim.Claim); err != nil {
		return nil, err
	}
	planned, compared := claim.NewPlan(), r.compareWithPreview(ctx, name, plan)
	if choice.Frozen != "" && plan.Changes {
		// It is neither saved nor settled, so it cannot be applied, and is carried.
		if err := r.Reporter.Plan(ctx, name, plan); err != nil {
			return nil, err
		}
		r.Reporter.Progress(ctx, record.StackItem(name), record.Progress{Status: record.StatusFrozen, Counts: plan.Counts})
		return planned, nil
	}
	planned.Destroys, planned.Warnings = r.hidden(record.Abridge(plan.Destroyed(), 5)), r.hidden(record.Abridge(notice.Texts(plan.Warnings), 3))
	planned.Changes, planned.Counts, planned.Outputs = plan.Changes, plan.Counts, claim.Unmoved(&plan.State)
	planned.Launched = plan.Launched
	setting := r.Project.Config().Stack(name).Approval
	planned.Ask = plan.Changes && approval.Required(setting, plan, r.Decision, choice, attempt)
	if reviewers := approval.Reviewers(setting, plan, compared, r.Decision, choice, attempt); planned.Ask && reviewers != "" {
		planned.Ask, planned.Approver = false, reviewers
		plan.Notes = slices.Insert(plan.Notes, 1, notice.Reviewed.With(reviewers))
	}
	if err := r.keep(ctx, choice, plan, planned, claim); err != nil {
		return nil, err
	}
	if err := r.show(ctx, name, plan, planned.Ask); err != nil {
		return nil, err
	}
	// Look for an answer only after the plan is shown: one that exists by now came too early to have read it.
	if plan.Changes {
		if planned.AnsweredEarly, err = r.Approver.IsAnswered(ctx, choice); err != nil {
			return nil, err
		}
	}
	return planned, r.Ledger.Put(ctx, r.Ledger.Keys.Plan(name, attempt), planned)
}

// hidden is needed because the job that shows a record's text has not run `setup`, and so cannot tell its secrets.
func (r *Runner) hidden(lines []string) (hidden []string) {
	if r.Hide == nil {
		return lines
	}
	for _, line := range lines {
		hidden = append(hidden, r.Hide(line))
	}
	return hidden
}

// hold lets a stack wait with a frozen one before it, and pass. Anything else that has not settled is a failure.
func (r *Runner) hold(ctx context.Context, choice record.Stack, attempt int, err error) (*record.Plan, error) {
	if !r.isHeld(ctx, record.StackItem(choice.Name), err) {
		return nil, err
	}
	return r.recordNoPlan(ctx, choice.Name, attempt)
}

// recordNoPlan tells an upfront apply step that the plan job has passed, and left it nothing to do.
func (r *Runner) recordNoPlan(ctx context.Context, name string, attempt int) (*record.Plan, error) {
	planned := &record.Plan{Job: r.Ledger.Env.JobID}
	return planned, r.Ledger.Put(ctx, r.Ledger.Keys.Plan(name, attempt), planned)
}

// isHeld reports whether err is only that item waits for a freeze, and shows that if so.
func (r *Runner) isHeld(ctx context.Context, item record.Item, err error) bool {
	unsettled, is := errors.AsType[*ledger.Unsettled](err)
	if !is || unsettled.Before != record.StackItem(unsettled.Before.Name) {
		return false
	}
	if before := r.Decision.OnStack(unsettled.Before.Name); before.Frozen == "" && !before.AfterFrozen {
		return false
	}
	why := notice.HeldByFreeze.With(unsettled.Before.Name)
	fmt.Fprintf(r.Log, "%s: %s.\n", item.Name, why)
	r.Reporter.Progress(ctx, item, record.Progress{Status: record.StatusHeld, Note: why.Text})
	return true
}

// checkCondition reports whether a conditional stack needs a plan, and settles it if not.
func (r *Runner) checkCondition(ctx context.Context, choice record.Stack, claim *ledger.Claim) (needed bool, _ error) {
	moved, doubted, err := claim.Moved(ctx, choice.OnlyIf)
	if err != nil {
		return false, err
	}
	why, status := notice.NoneMoved.With(), record.StatusNotNeeded
	if needed = len(moved) > 0 || doubted != ""; !needed {
		err = claim.SettleUnchanged(ctx, claim.State)
	} else if why, status = notice.MayHaveMoved.With(doubted), ""; len(moved) > 0 {
		why = notice.OutputsMoved.With(strings.Join(moved, ", "))
	}
	if err == nil {
		fmt.Fprintf(r.Log, "%s: %s.\n", choice.Name, why)
		r.Reporter.Progress(ctx, record.StackItem(choice.Name), record.Progress{Status: status, Note: why.Text})
	}
	return needed, err
}

// keep saves a plan for Apply, or settles the stack if there is nothing left to do.
func (r *Runner) keep(ctx context.Context, choice record.Stack, plan *stack.Plan, planned *record.Plan, claim *ledger.Claim) error {
	switch {
	case plan.RunsRemotely:
		return claim.SettleUnchanged(ctx, nil)
	case !plan.Changes && !r.VerifyLater:
		claim.Launched = plan.Launched
		return claim.SettleUnchanged(ctx, &plan.State)
	case !plan.Changes:
		plan.Bundle = &bundle.Bundle{Manifest: bundle.Manifest{Project: r.Ledger.Keys.Project, Stack: choice.Name, Commit: r.Commit, NoChanges: true, Destroy: choice.Destroy}}
	}
	plan.Bundle.Text = report.PlanFile(choice.Name, plan)
	return r.Ledger.SavePlan(ctx, plan.Bundle, planned)
}

func (r *Runner) comesAfter(choice record.Stack) (items []record.Item) {
	for _, name := range choice.Launches {
		if r.Decision.OnImage(name).Action == record.Build {
			items = append(items, record.ImageItem(name))
		}
	}
	for _, name := range choice.After {
		items = append(items, record.StackItem(name))
	}
	for _, name := range choice.Channels {
		items = append(items, record.ChannelItem(name))
	}
	return items
}

// plan fills in what the decision asks of a stack, and plans it.
func (r *Runner) plan(ctx context.Context, name string, req stack.PlanRequest) (plan *stack.Plan, err error) {
	err = r.withCode(ctx, name, func(r *Runner, target *graph.Stack) (err error) {
		req.Stack = target
		plan, err = r.planCode(ctx, name, req)
		return err
	})
	return plan, err
}

func (r *Runner) planCode(ctx context.Context, name string, req stack.PlanRequest) (plan *stack.Plan, err error) {
	var notes []notice.Warning
	if req.ImageVars, notes, err = r.ImageVars(ctx, req.Stack); err != nil {
		return nil, err
	}
	choice := r.Decision.OnStack(name)
	req.Destroy, req.Replace, req.Unprotect, req.NewState = choice.Destroy, choice.Replace, choice.Unprotect, choice.NewState
	req.FindLaunched = r.deploys() && choice.LooksUp
	req.Validate = r.Decision.FoldValidate || choice.ValidateInPlan
	if choice.Destroy {
		g, err := r.Project.Graph()
		if err != nil {
			return nil, err
		}
		req.Dependents = slices.DeleteFunc(g.Dependents(name), func(name string) bool { return r.Decision.OnStack(name).Destroy })
	}
	if plan, err = r.Stacks.Plan(ctx, req); err != nil && plan != nil {
		return nil, &RefusedPlan{err, plan}
	}
	if plan != nil {
		plan.Notes = append(plan.Notes, notes...)
	}
	return plan, withProblems(err, req.Stack.Problems)
}

func (r *Runner) show(ctx context.Context, name string, plan *stack.Plan, asks bool) error {
	if err := r.Reporter.Plan(ctx, name, plan); err != nil {
		return err
	}
	status := record.StatusPlanned
	switch {
	case plan.RunsRemotely:
		status = record.StatusValid
	case !plan.Changes:
		status = record.StatusUnchanged
	case asks:
		status = record.StatusAsking
	}
	r.Reporter.Progress(ctx, record.StackItem(name), record.Progress{Status: status, Counts: plan.Counts})
	return nil
}
