package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pipeline-gen/internal/branch"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// attempt is a job's go at a task, with all that package decide checks it against.
type attempt struct {
	decide.Attempt
	turn *ledger.Turn
	tip  decide.Tip
}

// begin reads the task's entry and the deploy branch as they are now. Every plan to apply, apply, publish and promote starts with it.
func (r *Runner) begin(ctx context.Context, task record.Task) (*attempt, error) {
	turn, err := r.Ledger.Turn(ctx, task)
	if err != nil {
		return nil, err
	}
	r.turn = turn
	byHand := !r.Ledger.Env.InJob()
	j := &attempt{turn: turn, Attempt: decide.Attempt{
		Task: task, Build: r.Ledger.Env.BuildNumber, Rollback: r.Decision.Rollback || byHand, ByHand: byHand,
		Entry: turn.Entry, Crowded: turn.Crowded, Blind: r.Ledger.Store == nil || turn.By != "",
	}}
	j.tip, j.Branch, err = r.Today(ctx, branch.Question{Task: task, Decision: r.Decision, Build: j.Build, Entry: turn.Entry})
	if err != nil {
		return nil, fmt.Errorf("%s: cannot tell what %s says of it now: %w.\nNothing was changed. Retry this job", task.Name, r.DeployBranch, err)
	}
	return j, nil
}

// checkImages judges the AMIs that a task brings in. It stops one that a newer build has rolled back from, and returns what to warn of.
// marked holds those that have failed or been withdrawn.
func (r *Runner) checkImages(ctx context.Context, j *attempt, amis []record.AMI) (warnings []notice.Warning, marked []string, _ error) {
	if err := r.requireOwnSetsStand(ctx, j); err != nil {
		return nil, nil, err
	}
	var ids, regions []string
	for _, ami := range amis {
		if !slices.Contains(j.Entry.Launched, ami.ID) {
			ids, regions = append(ids, ami.ID), append(regions, ami.Region)
		}
	}
	if len(ids) == 0 {
		return nil, nil, nil
	}
	images, err := r.Images()
	if err != nil {
		return nil, nil, err
	}
	found, err := images.Inspect(ctx, ids, regions)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: checking its AMIs: %w", j.Task.Name, err)
	}
	for _, ami := range found {
		if ami.WithdrawnBy > j.Build && j.Build > 0 {
			return nil, nil, fmt.Errorf("%s: %w by build %d, which has rolled back from %s of image %s.\nNothing was changed", j.Task.Name, decide.ErrSuperseded, ami.WithdrawnBy, ami.ID, ami.Image)
		}
		if ami.WithdrawnBy > 0 {
			warnings, marked = append(warnings, notice.LaunchesWithdrawn.With(ami.ID, ami.Image, ami.WithdrawnBy)), append(marked, ami.ID)
		}
		if ami.FailedIn != "" {
			warnings, marked = append(warnings, notice.LaunchesFailed.With(ami.ID, ami.Image, ami.FailedIn)), append(marked, ami.ID)
		}
		if !r.Decision.Narrowed || len(j.Entry.Launched) == 0 || r.Decision.On(record.ImageItem(ami.Image)).Builds() {
			continue
		}
		if j.Task.BreaksFreeze() {
			return nil, nil, fmt.Errorf("%s: this hotfix would also take %s of image %s through the freeze, since its lookup finds whatever has the tag.\n"+
				"To ship that too, add %[3]s to %s. To keep the old AMI, roll the image back first, or have the stack take it through `image_vars` or a channel", j.Task.Name, ami.ID, ami.Image, request.OnlyVariable)
		}
		warnings = append(warnings, notice.ShipsUnnamed.With(ami.ID, ami.Image, request.OnlyVariable))
	}
	return warnings, marked, nil
}

// requireOwnSetsStand is for a job with no ledger. Two builds of one commit can have different AMIs, and only the tags then show which came later.
func (r *Runner) requireOwnSetsStand(ctx context.Context, j *attempt) error {
	if r.Ledger.Store != nil || j.Rollback {
		return nil
	}
	for _, read := range j.Task.Reads {
		if do := r.Decision.On(read.Item).Do; do != record.Publish && do != record.Promote {
			continue
		}
		own, err := r.Ledger.Seen(ctx, read.ID)
		if err != nil {
			return err
		}
		images, err := r.Images()
		if err != nil {
			return err
		}
		name, channel := cutPointer(read.Item)
		now, found, err := images.InChannel(ctx, name, channel)
		if err != nil {
			return err
		}
		if found && own.IsSettled() && !slices.Equal(record.IDsOf(now.AMIs), own.Goal) {
			return fmt.Errorf("%s: %w, since %s %s has moved on to another set.\nNothing was changed", j.Task.Name, decide.ErrSuperseded, read.Item.Kind, read.Item.Name)
		}
	}
	return nil
}

// cutPointer returns the image of an image or a channel, and the channel's own name or "".
func cutPointer(item record.Item) (image, channel string) {
	if item.Kind == record.Channel {
		return config.CutChannel(item.Name)
	}
	return item.Name, ""
}

// hold lets a task wait for the end of a freeze, and pass. It returns any other failure.
func (r *Runner) hold(ctx context.Context, task record.Task, failure error) error {
	why := notice.HeldByOwnFreeze.With()
	if unsettled, is := errors.AsType[*ledger.Unsettled](failure); is && unsettled.Held {
		why = notice.HeldByFreeze.With(unsettled.Before.Name)
	} else if !errors.Is(failure, decide.ErrFrozen) {
		return failure
	}
	if asked := task.Request; asked.Destroy || len(asked.Replace) > 0 {
		return fmt.Errorf("%s: %s cannot be done now: %s.\nAsk again afterwards, or go through the freeze with %s=%[1]s", task.Name, request.Variables(asked)[0], why, request.OnlyVariable)
	}
	return r.end(ctx, task, record.Held, record.Progress{Status: record.StatusHeld, Note: why.Text})
}

// end records how a task ended that writes no entry, for the tasks after it and for an upfront apply step.
func (r *Runner) end(ctx context.Context, task record.Task, outcome record.Outcome, progress record.Progress) error {
	if progress.Note != "" {
		fmt.Fprintf(r.Log, "%s: %s.\n", task.Name, progress.Note)
	}
	if err := r.Ledger.Put(ctx, r.Ledger.Keys.Outcome(task.Item()), outcome); err != nil {
		return err
	}
	r.Reporter.Progress(ctx, task.Item(), progress)
	return nil
}
