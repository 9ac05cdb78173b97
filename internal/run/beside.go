package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

// A stack that is handed its AMI is planned beside the job that moves the tag, as record.Task.Beside says. Nothing that
// such a plan finds may count until that job has ended well.

// ErrTooEarly is a plan that has to be made again once the tags have moved.
var ErrTooEarly = errors.New("it is planned again once its image is published or promoted")

// requireReady fails unless all that a plan needs has settled. It notes which of the task's tags have yet to move.
func (r *Runner) requireReady(ctx context.Context, task record.Task, attempt int) error {
	r.unmoved = nil
	for _, item := range task.After {
		err := r.Ledger.RequireSettled(ctx, r.Decision, task.Name, item)
		unsettled, is := errors.AsType[*ledger.Unsettled](err)
		if is && !unsettled.Held && attempt == 1 && slices.Contains(task.Beside, item) {
			r.unmoved = append(r.unmoved, item)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// admitEarly judges a plan that was made before its tags had moved. An empty one would settle the stack at once. One whose
// lookups found an image of ours, as in a remote module that no scan has read, may have found the old set.
func (r *Runner) admitEarly(ctx context.Context, plan *stack.Plan) error {
	if len(r.unmoved) == 0 {
		return nil
	}
	if !plan.Changes {
		return ErrTooEarly
	}
	if len(plan.LookedUp) > 0 {
		images, err := r.Images()
		if err != nil {
			return err
		}
		ours, err := images.Inspect(ctx, plan.LookedUp, nil)
		if err != nil {
			return err
		}
		if len(ours) > 0 {
			return ErrTooEarly
		}
	}
	for _, item := range r.unmoved {
		image, _ := cutPointer(item)
		built, err := r.ownSet(ctx, image)
		if err != nil {
			return err
		}
		for _, ami := range built.AMIs {
			isOfAMI := func(warning notice.Warning) bool {
				return warning.Text == notice.LaunchesUnpublished.With(ami.ID, image).Text
			}
			plan.Warnings = slices.DeleteFunc(plan.Warnings, isOfAMI)
		}
	}
	return nil
}

// requireMoved fails unless the tags that a plan did not wait for have moved. The plan then counts as having read them.
func (r *Runner) requireMoved(ctx context.Context, task record.Task, planned *record.Plan) error {
	if err := r.Ledger.RequireSettled(ctx, r.Decision, task.Name, task.Beside...); err != nil {
		return err
	}
	task.Reads = slices.DeleteFunc(slices.Clone(task.Reads), func(read record.Read) bool { return !slices.Contains(task.Beside, read.Item) })
	revisions, err := r.Ledger.Revisions(ctx, task)
	maps.Copy(planned.Read, revisions)
	return err
}
