package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

const (
	summaryPriority = 10
	// lastWordsTimeout bounds what a canceled job still records.
	lastWordsTimeout = time.Minute
	maxRedraws       = 5
)

var priorities = map[string]int{"error": 7, "warning": 5, "info": 3, "success": 2}

func lastWords(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), lastWordsTimeout)
}

// A topic is a place for one annotation on an item; a later one takes its place.
type topic struct {
	item record.Item
	name string
	// attempt is set for a plan job.
	attempt int
}

func validateTopic(stack string) topic { return topic{item: record.StackItem(stack), name: "validate"} }
func planTopic(stack string) topic     { return topic{item: record.StackItem(stack), name: "plan"} }
func applyTopic(stack string) topic    { return topic{item: record.StackItem(stack), name: "apply"} }
func imageTopic(image string) topic    { return topic{item: record.ImageItem(image), name: "image"} }

// sparePlan keeps a plan job's failure from taking the place of its recorded
// plan, which a retry offers for approval without showing it again.
func (j *Job) sparePlan(ctx context.Context, on topic) topic {
	if on.attempt > 0 {
		if planned, err := j.records(ctx).Plan(on.item.Name, on.attempt); err != nil || planned != nil && planned.Changes {
			return applyTopic(on.item.Name)
		}
	}
	return on
}

func (j *Job) annotate(ctx context.Context, on topic, note report.Note) error {
	return j.Agent.Annotate(ctx, buildkite.Annotation{
		Context: "pipeline-gen-" + on.name + "-" + j.Keys.ID(on.item.Name), Style: note.Style, Priority: priorities[note.Style], Body: note.Body,
	})
}

// mention adds an annotation that is not worth failing a job for.
func (j *Job) mention(ctx context.Context, on topic, note report.Note) {
	if err := j.annotate(ctx, on, note); err != nil {
		fmt.Fprintf(j.Log, "Could not annotate the build: %v\n", err)
	}
}

func summaryAnnotation(keys record.Keys, note report.Note) buildkite.Annotation {
	return buildkite.Annotation{Context: "pipeline-gen-summary-" + keys.ID(keys.Project), Style: note.Style, Priority: summaryPriority, Body: note.Body}
}

func (j *Job) summarize(ctx context.Context, board record.Board) error {
	return j.Agent.Annotate(ctx, summaryAnnotation(j.Keys, report.Summary(j.Keys.Project, j.decision, board)))
}

// progress shows an item's new status in the summary.
func (j *Job) progress(ctx context.Context, item record.Item, status record.Status, counts record.Counts) {
	j.progressIf(ctx, item, status, counts, func(record.Status) bool { return true })
}

// takeBackFailure is progress for a job that is retried: it leaves any other status, which a later job gave.
func (j *Job) takeBackFailure(ctx context.Context, item record.Item, status record.Status, counts record.Counts) {
	j.progressIf(ctx, item, status, counts, func(shown record.Status) bool { return shown == record.StatusFailed || shown == "" && status != "" })
}

func (j *Job) progressIf(ctx context.Context, item record.Item, status record.Status, counts record.Counts, replaces func(shown record.Status) bool) {
	if j.decision == nil {
		return
	}
	if err := j.redraw(ctx, item, status, counts, replaces); err != nil {
		fmt.Fprintf(j.Log, "Could not update the summary: %v\n", err)
	}
}

// redraw looks again after it writes, so that of two jobs that report at once the later shows both.
func (j *Job) redraw(ctx context.Context, item record.Item, status record.Status, counts record.Counts, replaces func(record.Status) bool) error {
	read := func() (record.Board, error) {
		keys, err := j.Agent.Keys(ctx)
		return record.ReadBoard(j.Keys, j.Env.BuildID, keys), err
	}
	board, err := read()
	if err != nil {
		return err
	}
	if !replaces(board.Of(item).Status) {
		return nil
	}
	if err := j.Agent.Set(ctx, board.Add(item, status, counts), record.MarkerValue); err != nil {
		return err
	}
	for range maxRedraws {
		if err := j.summarize(ctx, board); err != nil {
			return err
		}
		drawn := board.Size
		if board, err = read(); err != nil || board.Size <= drawn {
			return err
		}
	}
	return nil
}

// refusedPlan is a failure that has a plan to show.
type refusedPlan struct {
	error
	plan *stack.Plan
}

func (r *refusedPlan) Unwrap() error { return r.error }

// attend runs a job's work, and puts its failure on the build's page.
func (j *Job) attend(ctx context.Context, on topic, title string, work func() error) error {
	err := j.loadDecision(ctx)
	if err == nil {
		err = work()
	}
	if err == nil {
		return nil
	}
	ctx, cancel := lastWords(ctx)
	defer cancel()

	status, style := record.StatusFailed, "error"
	var exit *ExitError
	switch {
	case errors.Is(err, ErrSuperseded):
		status, style, title = record.StatusSuperseded, "info", "superseded"
	case errors.As(err, &exit) && exit.Status == pipeline.ExitPending:
		status, style, title = record.StatusPending, "warning", "cannot be planned yet"
	case exit != nil && exit.Status == pipeline.ExitReplanned:
		status, style, title = record.StatusStale, "warning", "the plan went stale"
	}
	note := report.Failure(title, on.item.Name, err)
	var counts record.Counts
	if refused := (*refusedPlan)(nil); errors.As(err, &refused) {
		note, counts = report.Plan(on.item.Name, refused.plan, err), refused.plan.Counts
	}
	note.Style = style
	j.mention(ctx, j.sparePlan(ctx, on), note)
	j.progress(ctx, on.item, status, counts)
	return err
}
