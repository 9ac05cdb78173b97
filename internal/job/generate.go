package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/run"
)

// Decide selects for the job's commit, as selection.Selector does.
type Decide func(context.Context) (*record.Decision, error)

// Upload decides, and adds the steps to the build.
func (j *Job) Upload(ctx context.Context, decide Decide) error {
	steps, _, err := j.generate(ctx, decide, false)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(steps, pipeline.MaxJobsPerUpload) {
		if err := j.upload(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// Print decides, and writes the steps for `buildkite-agent pipeline upload` to read.
func (j *Job) Print(ctx context.Context, decide Decide, out io.Writer) error {
	steps, retried, err := j.generate(ctx, decide, true)
	if err != nil {
		return err
	}
	if retried && len(steps) > 0 && j.Agent.HasStep(ctx, steps[0].Key()) {
		fmt.Fprintln(j.Log, "An earlier try of this job has already uploaded the steps.")
		steps = nil
	}
	text, err := pipeline.EscapedYAML(steps)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// generate returns the build's steps. In a job it first records its decision,
// or takes the one that an earlier try recorded.
func (j *Job) generate(ctx context.Context, decide Decide, oneUpload bool) (steps []pipeline.Step, retried bool, err error) {
	var decision *record.Decision
	if j.Env.InJob() {
		if decision, err = j.loadDecision(ctx); err != nil {
			return nil, false, err
		}
		if decision != nil {
			fmt.Fprintln(j.Log, "Using the decision that an earlier try of this job recorded.")
			return j.builder(decision).Steps(), true, nil
		}
	}
	if decision, err = decide(ctx); err != nil {
		return nil, false, err
	}
	j.notePullRequest(ctx, decision)
	if err := pipeline.Fit(decision); err != nil {
		return nil, false, err
	}
	steps = j.builder(decision).Steps()
	if !j.Env.InJob() {
		fmt.Fprintf(j.Log, "%s: %s. %s\n", j.Keys.Project, report.Headline(decision), decision.Basis)
		report.Warnings(j.Log, report.Style{}, decision.Warnings)
		return steps, false, nil
	}

	if oneUpload && len(steps) > pipeline.MaxJobsPerUpload {
		return nil, false, fmt.Errorf("this build has %d steps, and Buildkite takes %d in one upload. Nothing was printed.\nRun `pipeline-gen generate --upload` in place of the pipe",
			len(steps), pipeline.MaxJobsPerUpload)
	}
	g, err := j.Project.Graph()
	if err == nil {
		err = j.reserveProject(ctx, decision, steps)
	}
	if err != nil {
		return nil, false, err
	}
	report.Explain(g, decision, "").Text(j.Log, report.Style{})
	return steps, j.Env.Retried, j.recordDecision(ctx, decision)
}

// recordDecision gives up reasons, which the log has in full, until the record fits.
func (j *Job) recordDecision(ctx context.Context, whole *record.Decision) error {
	var decision *record.Decision
	var encoded string
	err := record.ErrTooLarge
	for _, keep := range [][2]int{{3, 30}, {1, 10}, {0, 1}} {
		if errors.Is(err, record.ErrTooLarge) {
			decision = whole.Abridged(keep[0], keep[1])
			encoded, err = record.Encode(j.Env.BuildID, decision)
		}
	}
	if err != nil {
		return fmt.Errorf("recording the decision: %w. Nothing was uploaded.\nSplit the repository into projects, each with its own `root`", err)
	}
	if err := j.summarize(ctx, decision, record.Board{}); err != nil || decision.Kind == record.Drift {
		return err
	}
	if err := j.markPreview(ctx, decision); err != nil {
		return err
	}
	for _, marker := range j.markers(decision) {
		if err := j.Agent.Set(ctx, marker, record.MarkerValue); err != nil {
			return err
		}
	}
	if err := j.Agent.Set(ctx, j.Keys.Decision(), encoded); err != nil {
		return err
	}
	// Read the record back, because the agent may have redacted a part of it, and no job could then work from it.
	_, err = j.ledger().Records(ctx).Decision()
	return err
}

// markers returns the keys by which other builds find this one, its new freezes, and its destroys.
func (j *Job) markers(decision *record.Decision) (keys []string) {
	if decision.Kind == record.Deploy && !decision.OneOff {
		keys = append(keys, j.Keys.Deploys())
	}
	for _, orphan := range decision.Orphans {
		if orphan.NewlyFrozen {
			keys = append(keys, j.Keys.Marker(record.StackItem(orphan.Name)))
		}
	}
	for _, stack := range decision.Stacks {
		if stack.NewlyFrozen {
			keys = append(keys, j.Keys.Marker(record.StackItem(stack.Name)))
		}
		if stack.Destroy && decision.Kind == record.Deploy && !slices.Contains(keys, j.Keys.Destroys()) {
			keys = append(keys, j.Keys.Destroys())
		}
	}
	return keys
}

// ReportGenerateFailure puts a failure to generate on the build's page. A later summary takes its place.
func ReportGenerateFailure(ctx context.Context, agent Agent, keys record.Keys, failure error) error {
	ctx, cancel := run.CleanupContext(ctx)
	defer cancel()
	note := summaryAnnotation(keys, report.Failure("no steps could be generated", keys.Project, failure))
	if errors.Is(failure, ErrProjectTaken) {
		// Use a context of its own, because the summary's belongs to the other root.
		note.Context += "-taken"
	}
	return agent.Annotate(ctx, note)
}
