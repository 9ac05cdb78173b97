package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/approval"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// propose makes a plan to apply, and records it. It returns nil where the task ends without one.
func (r *Runner) propose(ctx context.Context, task record.Task, attempt int) (*record.Plan, error) {
	// Ask for the key even if the plan turns out empty, so that a missing one is found before it is needed.
	if _, err := r.Ledger.Key(); err != nil {
		return nil, err
	}
	if err := r.Ledger.RequireSettled(ctx, r.Decision, task); err != nil {
		return nil, err
	}
	if task.IsConditional() && attempt == 1 {
		if needed, err := r.checkCondition(ctx, task); !needed || err != nil {
			return nil, err
		}
	}
	j, err := r.begin(ctx, task)
	if err != nil {
		return nil, err
	}
	// A frozen stack is planned all the same, to show what waits.
	freeze := j.CheckRules()
	if freeze != nil && !errors.Is(freeze, decide.ErrFrozen) {
		return nil, freeze
	}
	if err := j.CheckNewerWork(); err != nil {
		return nil, err
	}
	planned, plan, err := r.draftProposal(ctx, j)
	if err != nil {
		return nil, err
	}
	compared := r.compareWithPreview(ctx, task.Name, plan)
	if !plan.Changes {
		return planned, r.keepUnchanged(ctx, j, attempt, planned, plan)
	}
	if freeze != nil {
		return nil, r.showFrozen(ctx, task, plan, freeze)
	}
	if err := j.Check(); err != nil {
		return nil, err
	}
	warnings, marked, err := r.checkImages(ctx, j, plan.Bundle.Manifest.AMIs)
	if err != nil {
		return nil, err
	}
	plan.Warnings, planned.Warned = append(plan.Warnings, warnings...), marked
	return planned, r.keepChanges(ctx, j, attempt, planned, plan, compared)
}

// draftProposal plans under today's rules, on a state that is the stack's own.
func (r *Runner) draftProposal(ctx context.Context, j *attempt) (*record.Plan, *stack.Plan, error) {
	if !j.Rollback && (j.Branch.Name != j.Task.Name || j.Branch.Address != j.Task.Address) {
		// The state may be a copy by now, so not even an empty plan may settle it.
		if err := j.CheckTakenBack(); err != nil {
			return nil, nil, err
		}
	}
	if err := r.requireOwnResources(ctx, j); err != nil {
		return nil, nil, err
	}
	read, err := r.Ledger.Revisions(ctx, j.Task)
	if err != nil {
		return nil, nil, err
	}
	today := j.Task
	today.Rules = j.Branch.Rules
	if !j.Task.Follows || j.Task.Request.Destroy {
		j.turn.Rollouts, j.Entry.Rollouts = nil, nil
	}
	plan, err := r.plan(ctx, today, j.Entry, stack.PlanRequest{Purpose: stack.ToApply, Verify: !r.VerifyLater && len(j.Entry.Rollouts) == 0})
	if refused, hasPlan := errors.AsType[*RefusedPlan](err); hasPlan && !refused.Plan.Changes && errors.Is(err, stack.ErrCheckFailed) {
		err = &Unsettled{Status: record.StatusCheckFailed, Err: refused.Err}
	}
	if err != nil {
		return nil, nil, err
	}
	planned := &record.Plan{
		Job: r.Ledger.Env.JobID, LastStart: j.Entry.LastStart, Revision: j.Entry.Revision, HasLedger: r.Ledger.Store != nil, Rules: &today.Rules, Tip: j.tip.Commit,
		Changes: plan.Changes, Counts: plan.Counts, Launched: plan.Launched, Handed: plan.handed, Read: read,
		Dropped: without(j.Entry.Launched, plan.Launched), Groups: plan.Groups,
	}
	if j.Task.Follows {
		planned.KeepsOld = keepsOld(plan.Plan)
	}
	if r.Decision.Narrowed {
		keepUnread(planned, j)
	}
	if err := r.admitState(ctx, j, plan, planned); err != nil {
		return nil, nil, err
	}
	j.Goal, j.Blind = append([]string{}, plan.Launched...), j.Blind || planned.Outside
	return planned, plan.Plan, j.CheckNewerWork()
}

// keepUnread leaves a stack behind the images that a narrowed build has not given it.
func keepUnread(planned *record.Plan, j *attempt) {
	for _, read := range j.Task.Reads {
		if read.Item.Kind != record.Stack && !slices.Contains(j.Task.After, read.Item) {
			planned.Read[read.ID] = j.Entry.Read[read.ID]
		}
	}
}

// checkCondition reports whether a conditional stack needs a plan. It asks no store: whatever another
// build has done to the stack since this one began is that build's to finish.
func (r *Runner) checkCondition(ctx context.Context, task record.Task) (needed bool, _ error) {
	entry, err := r.Ledger.Seen(ctx, task.ID)
	if err != nil {
		return false, err
	}
	sources, err := r.Ledger.Sources(ctx, task)
	if err != nil {
		return false, err
	}
	var moved []string
	doubted := ""
	if !entry.IsSettled() || entry.Fingerprint != task.Fingerprint {
		doubted = task.Name
	}
	for _, lag := range decide.Behind(entry, task.Reads, func(id record.ID) record.Entry { return sources[id] }) {
		for _, output := range lag.Moved {
			moved = append(moved, lag.Item.Name+"."+output)
		}
		doubted = lag.Item.Name
	}
	if doubted == "" {
		return false, r.end(ctx, task, record.NotNeeded, record.Progress{Status: record.StatusNotNeeded, Note: notice.NoneMoved.With().Text})
	}
	why := notice.MayHaveMoved.With(doubted)
	if len(moved) > 0 {
		why = notice.OutputsMoved.With(strings.Join(moved, ", "))
	}
	fmt.Fprintf(r.Log, "%s: %s.\n", task.Name, why)
	r.Reporter.Progress(ctx, task.Item(), record.Progress{Note: why.Text})
	return true, nil
}

// showFrozen neither saves nor settles the plan, so it cannot be applied, and stays owed.
func (r *Runner) showFrozen(ctx context.Context, task record.Task, plan *stack.Plan, freeze error) error {
	if err := r.Reporter.Plan(ctx, task.Name, plan); err != nil {
		return err
	}
	if task.Request.Destroy || len(task.Request.Replace) > 0 {
		return freeze
	}
	return r.end(ctx, task, record.Held, record.Progress{Status: record.StatusFrozen, Counts: plan.Counts})
}

// keepUnchanged settles the stack, or in a terminal saves the empty plan for its checks.
func (r *Runner) keepUnchanged(ctx context.Context, j *attempt, attempt int, planned *record.Plan, plan *stack.Plan) error {
	name, turn := j.Task.Name, j.turn
	if r.VerifyLater && !plan.RunsRemotely {
		plan.Bundle = &bundle.Bundle{Manifest: bundle.Manifest{Project: r.Ledger.Keys.Project, Stack: name, Commit: r.Commit, NoChanges: true, Destroy: j.Task.Request.Destroy}}
		if err := r.save(ctx, name, plan, planned); err != nil {
			return err
		}
		return cmp.Or(r.show(ctx, name, plan, false), r.Ledger.Put(ctx, r.Ledger.Keys.Plan(name, attempt), planned))
	}
	noteUnchanged(turn, planned, plan)
	// An empty plan says nothing of the hosts, so a rollout that has not ended well is judged again.
	isRollingOut := len(turn.Rollouts) > 0
	var err error
	if isRollingOut {
		err = turn.Write(ctx, record.RollingOut)
	} else {
		err = r.settle(ctx, j)
	}
	if err == nil {
		err = r.show(ctx, name, plan, false)
	}
	if err == nil {
		err = r.Ledger.Put(ctx, r.Ledger.Keys.Plan(name, attempt), planned)
	}
	if err != nil || !isRollingOut {
		return err
	}
	return r.conclude(ctx, j, attempt)
}

// noteUnchanged gives an entry what an empty plan has found. plan is nil for one that was saved.
func noteUnchanged(turn *ledger.Turn, planned *record.Plan, plan *stack.Plan) {
	if planned.Outside || turn.IsHalfDone() || plan == nil && planned.Rules == nil || plan != nil && plan.RunsRemotely {
		turn.Moves = turn.Moves.InDoubt(turn.NextRevision())
	}
	if plan != nil && !plan.RunsRemotely {
		turn.State = &plan.State
	}
	turn.StateBefore, turn.Plan, turn.Rescued, turn.Left = nil, "", nil, planned.Left
	turn.Goal, turn.Launched, turn.Handed, turn.Read = planned.Launched, planned.Launched, planned.Handed, planned.Read
}

// keepChanges saves a plan for Apply, shows it, and records whether it asks.
func (r *Runner) keepChanges(ctx context.Context, j *attempt, attempt int, planned *record.Plan, plan *stack.Plan, compared notice.Warning) (err error) {
	task, setting := j.Task, planned.Rules.Approval
	// Such a block is made from the decision, and not from the plan.
	if task.Upfront || task.Group != "" && attempt == 1 {
		planned.Rules.Teams = task.Rules.Teams
	}
	planned.Destroys, planned.Warnings = r.hidden(record.Abridge(plan.Destroyed(), 5)), r.hidden(record.Abridge(notice.Texts(plan.Warnings), 3))
	planned.Ask = approval.Required(setting, plan, r.Decision, task, attempt)
	if reviewers := approval.Reviewers(setting, plan, compared, r.Decision, task, attempt); planned.Ask && reviewers != "" {
		planned.Ask, planned.Approver = false, reviewers
		plan.Notes = slices.Insert(plan.Notes, 1, notice.Reviewed.With(reviewers))
	}
	if err := r.save(ctx, task.Name, plan, planned); err != nil {
		return err
	}
	if err := r.show(ctx, task.Name, plan, planned.Ask); err != nil {
		return err
	}
	// Look for an answer only after the plan is shown: one that exists by now came too early to have read it.
	if planned.AnsweredEarly, err = r.Approver.IsAnswered(ctx, task); err != nil {
		return err
	}
	if planned.Ask {
		r.RemarkOnJob(ctx, task, record.StatusAsking, planned.Counts)
	}
	return r.Ledger.Put(ctx, r.Ledger.Keys.Plan(task.Name, attempt), planned)
}

func (r *Runner) save(ctx context.Context, name string, plan *stack.Plan, planned *record.Plan) error {
	if !r.Ledger.Env.InJob() {
		// A saved plan is applied by another command, which has no other record of it.
		plan.Bundle.Manifest.Fingerprint, plan.Bundle.Manifest.Record = r.Decision.On(record.StackItem(name)).Fingerprint, new(*planned)
	}
	plan.Bundle.Text = report.PlanFile(name, plan)
	return r.Ledger.SavePlan(ctx, plan.Bundle, planned)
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
