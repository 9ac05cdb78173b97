package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/terraform"
)

// `terraform init -migrate-state` gives the copy another lineage, and leaves the original where it was. Only their
// resources show that two states are one. This file reads them, so it needs no ledger and holds in a terminal too.

// stateAt reads the state that a stack has at a commit. "" stands for the runner's own.
func (r *Runner) stateAt(ctx context.Context, commit, name string) (state terraform.State, err error) {
	err = r.withCode(ctx, record.Task{Place: record.Place{Name: name}, Commit: commit}, func(r *Runner, target *graph.Stack) (err error) {
		state, err = r.Stacks.State(ctx, target)
		return err
	})
	return state, err
}

// shared counts the resources that two states have in common.
func shared(a, b terraform.State) (count int) {
	if a.Lineage == b.Lineage && a.Resources > 0 && b.Resources > 0 {
		return min(a.Resources, b.Resources)
	}
	for _, id := range a.IDs {
		if _, found := slices.BinarySearch(b.IDs, id); found {
			count++
		}
	}
	return count
}

// copyOf returns the earlier state of a plan's resources, if that is the one that a stack had at a commit.
func (r *Runner) copyOf(ctx context.Context, plan *draft, commit string, earlier record.Entry) (left record.Copy, found bool) {
	left = record.Copy{ID: earlier.ID, Address: earlier.Address}
	if known := earlier.State; known != nil {
		left.State, found = *known, known.Lineage == plan.State.Lineage || known.Holds != "" && known.Holds == plan.State.Holds
	}
	// With no address, the old commit may lead to this very state.
	if commit == "" || earlier.Name == plan.stack.Name && earlier.Address == plan.stack.State {
		return left, found
	}
	// If the old state is gone, what the ledger kept of it must do.
	old, err := r.stateAt(ctx, commit, earlier.Name)
	if err != nil {
		fmt.Fprintf(r.Log, "The state that %s had at commit %.12s cannot be read: %v\n", earlier.Name, commit, err)
	} else if old.Resources > 0 {
		left.State, found = old.State, found || 2*shared(old, terraform.State{State: plan.State, IDs: plan.IDs}) > len(old.IDs)
	}
	return left, found
}

// findPredecessor returns the deleted stack whose resources a new one has, or nil. Its rules must have come along.
func (r *Runner) findPredecessor(ctx context.Context, task record.Task, plan *draft) (*record.Copy, error) {
	for _, orphan := range r.Decision.Orphans {
		if plan.State.Resources == 0 || !slices.Contains(orphan.Heirs, task.ID) {
			continue
		}
		earlier, err := r.Ledger.Seen(ctx, orphan.ID)
		if err != nil {
			return nil, err
		}
		earlier.Place = orphan.Place
		if left, found := r.copyOf(ctx, plan, orphan.Commit, earlier); found {
			g, err := r.Project.Graph()
			if err != nil {
				return nil, err
			}
			plan.Notes = append(plan.Notes, notice.StateMigrated.With(orphan.Name))
			return &left, decide.RequireRulesFollow(g, orphan.Place, g.Stack(task.Name))
		}
	}
	return nil, nil
}

// admitState refuses a plan on a state that is not the one which the ledger knows, and notes in its record what became of that.
func (r *Runner) admitState(ctx context.Context, j *attempt, plan *draft, planned *record.Plan) error {
	entry, task := j.Entry, j.Task
	if planned.Left = entry.Left; plan.RunsRemotely || plan.stack.Settings.EphemeralState {
		planned.Outside = true
		return nil
	}
	standing := decide.StandingOfState(task, entry, plan.State)
	var left *record.Copy
	if standing == decide.Migrated || standing == decide.OtherLineage {
		if found, isCopy := r.copyOf(ctx, plan, entry.Commit, entry); isCopy {
			left, standing = &found, decide.Migrated
			plan.Notes = append(plan.Notes, notice.StateMigrated.With(cmp.Or(entry.Address, "another address")))
		}
	}
	warnings, err := decide.JudgeState(task, entry, standing)
	if err == nil && entry.State == nil {
		left, err = r.findPredecessor(ctx, task, plan)
	}
	if plan.Changes {
		plan.Warnings = append(plan.Warnings, warnings...)
	} else {
		plan.Notes = append(plan.Notes, warnings...)
	}
	planned.Outside = standing != decide.AsLeft
	planned.Left = slices.DeleteFunc(slices.Clone(entry.Left), func(old record.Copy) bool {
		return old.State.Lineage == plan.State.Lineage && old.Address == task.Address && old.ID == task.ID
	})
	if left != nil {
		planned.Left = append(planned.Left, *left)
	}
	return err
}

// maxSuspects bounds the states that a destroy reads beyond those of the stacks that are new.
const maxSuspects = 10

// requireOwnResources refuses a destroy, or a rollback to a state that the branch no longer has, if a live stack holds the same resources.
func (r *Runner) requireOwnResources(ctx context.Context, j *attempt) error {
	task := j.Task
	isLeft := j.Branch.Name == "" || j.Branch.Address != task.Address
	if !task.Request.Destroy && !isLeft {
		return nil
	}
	tip := j.tip
	if tip.Graph == nil {
		if !task.Request.Destroy && j.Branch.Name != "" {
			return fmt.Errorf("%s: %s now keeps its state in %s, and this job cannot fetch that commit to see whether it was migrated.\nRevert the change in place of this rollback", task.Name, r.DeployBranch, j.Branch.Address)
		}
		var err error
		if tip.Graph, err = r.Project.Graph(); err != nil {
			return err
		}
		tip.Commit = r.Commit
	}
	holder, err := r.holderOf(ctx, task, tip)
	if err != nil || holder == "" {
		return err
	}
	what := "A plan on it would roll nothing back.\nRevert the change on " + r.DeployBranch + " in place of this rollback, and keep the new key"
	if task.Request.Destroy {
		what = "A destroy would delete what is in use.\nThere is nothing to destroy: list it under `ignore`. If only some have moved, take those out with `terraform state rm` first"
	}
	return fmt.Errorf("%s: stack %s has the same resources in its state, so this state is a copy that a move has left behind. %s", task.Name, holder, what)
}

// holderOf returns a stack of the tip that has any of a task's resources, or "".
func (r *Runner) holderOf(ctx context.Context, task record.Task, tip decide.Tip) (holder string, _ error) {
	var own terraform.State
	var heirs, suspects []string
	err := r.withCode(ctx, task, func(there *Runner, target *graph.Stack) error {
		then, err := there.Project.Graph()
		if err != nil {
			return err
		}
		if heirs, suspects = r.likelyHolders(task, then, tip.Graph); len(heirs)+len(suspects) > 0 {
			own, err = there.Stacks.State(ctx, target)
		}
		return err
	})
	if err != nil || own.Resources == 0 {
		return "", err
	}
	err = r.at(ctx, tip.Commit, func(there *Runner) error {
		for _, name := range slices.Concat(heirs, suspects) {
			switch state, err := there.stateAt(ctx, "", name); {
			case err == nil && shared(own, state) > 0:
				holder = name
				return nil
			case err == nil:
			case errors.Is(err, context.Canceled):
				return err
			case slices.Contains(heirs, name) && !task.Request.Unprotect:
				return fmt.Errorf("%s: stack %s is newer, and may have taken over its resources. Its state cannot be read to tell: %w.\nIf it has none of them, run this again with %s=%[1]s", task.Name, name, err, request.UnprotectVariable)
			default:
				fmt.Fprintf(r.Log, "The state of %s cannot be read, so it is not compared: %v\n", name, err)
			}
		}
		return nil
	})
	return holder, err
}

// likelyHolders returns the stacks that have come since a task's commit and, for a destroy, the others that are most like its stack.
func (r *Runner) likelyHolders(task record.Task, then, now *graph.Graph) (heirs, suspects []string) {
	own, likeness := then.Stack(task.Name), map[string]int{}
	for _, stack := range now.Stacks {
		earlier := then.Successor(stack.Name, stack.State)
		switch {
		case r.Decision.On(record.StackItem(stack.Name)).Request.Destroy && stack.Name != task.Name:
		case earlier == own && stack.State == own.State:
		case earlier == nil || earlier.State != stack.State:
			heirs = append(heirs, stack.Name)
		case task.Request.Destroy:
			suspects = append(suspects, stack.Name)
			for _, name := range slices.Concat(stack.Modules, stack.Variables, stack.Outputs) {
				if slices.Contains(own.Modules, name) || slices.Contains(own.Variables, name) || slices.Contains(own.Outputs, name) {
					likeness[stack.Name]++
				}
			}
			if earlier.Fingerprint != stack.Fingerprint {
				likeness[stack.Name] += maxSuspects
			}
		}
	}
	slices.SortStableFunc(suspects, func(a, b string) int { return likeness[b] - likeness[a] })
	return heirs, suspects[:min(len(suspects), maxSuspects)]
}

// reviewMove spares a preview the destroy plan of a deleted stack whose resources have only moved.
func (r *Runner) reviewMove(ctx context.Context, task record.Task) (moved bool, _ error) {
	g, err := r.Project.Graph()
	if err != nil || !slices.ContainsFunc(r.Decision.Orphans, func(o record.Orphan) bool { return o.ID == task.ID && len(o.Heirs) > 0 }) {
		return false, err
	}
	// A preview destroys nothing, so a state that cannot be read is no reason to fail it.
	task.Request.Destroy, task.Request.Unprotect = false, true
	holder, err := r.holderOf(ctx, task, decide.Tip{Commit: r.Commit, Graph: g})
	if holder == "" {
		return false, err
	}
	return true, r.end(ctx, task, record.NotNeeded, record.Progress{Status: record.StatusNotNeeded, Note: notice.HasMovedTo.With(holder).Text})
}
