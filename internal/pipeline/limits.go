package pipeline

import (
	"fmt"
	"slices"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// Buildkite's default limits, less room for the pipeline's own steps, retries and fresh plans.
const (
	// MaxJobsPerUpload is the most steps that one upload may add.
	MaxJobsPerUpload = 500
	jobBudget        = 4000 - 100
	uploadBudget     = 500 - 25
)

// Fit changes a decision so that its build stays inside Buildkite's limits
// even if every stack has changes, or says that it cannot.
func Fit(decision *record.Decision) error {
	if mostJobs(decision) > jobBudget {
		for i, task := range decision.Tasks {
			if task.Plans() && task.Validation == record.InOwnStep {
				decision.Tasks[i].Validation = record.InPlan
			}
		}
	}
	if jobs := mostJobs(decision); jobs > jobBudget {
		return fmt.Errorf("this build could need %d jobs for its %d stacks, and Buildkite allows 4,000 with retries. Nothing was uploaded.\n"+
			"Split the repository into projects, each with its own pipeline and `root`, or list some stacks under `ignore`",
			jobs, len(decision.Of(record.Stack)))
	}
	if decision.Kind != record.Deploy {
		return nil
	}

	var uploaders, awaited []*record.Task
	waitedFor, groups := map[record.Item]bool{}, map[string]bool{}
	for _, task := range decision.Tasks {
		for _, item := range task.After {
			waitedFor[item] = true
		}
	}
	for i := range decision.Tasks {
		switch task := &decision.Tasks[i]; {
		case !task.Applies() || task.Upfront:
		case task.Group != "":
			groups[task.Group] = true
		case task.AfterHold:
			awaited = slices.Insert(awaited, 0, task)
		case waitedFor[task.Item()]:
			awaited = append(awaited, task)
		default:
			uploaders = append(uploaders, task)
		}
	}
	// An upfront block holds its dependents even when nothing changed, so those with dependents go last.
	uploaders = append(awaited, uploaders...)
	room := uploadBudget - (mostJobs(decision)/MaxJobsPerUpload + 1) - len(groups) - mostComments(decision)
	if room < 0 {
		return fmt.Errorf("this build has %d blocks for approval groups, each of which takes an upload, and Buildkite allows 500. Nothing "+
			"was uploaded.\n"+
			"Use fewer groups, or split the repository into projects", len(groups))
	}
	// A plan that comes too early takes another upload and another job.
	if 2*len(uploaders) > room || mostJobs(decision)+len(uploaders) > jobBudget {
		for _, task := range uploaders {
			task.Beside = nil
		}
	}
	if len(uploaders) <= room {
		return nil
	}
	for _, task := range uploaders[room:] {
		task.Upfront = true
	}
	decision.Warnings = slices.Insert(decision.Warnings, 0, notice.TooManyUploads.With(len(uploaders)-room).Text)
	return nil
}

func mostJobs(decision *record.Decision) int {
	jobs, groups := mostComments(decision), map[string]bool{}
	count := func(n int, when bool) {
		if when {
			jobs += n
		}
	}
	for _, task := range decision.Tasks {
		count(1, task.HasStep())
		count(1, task.Forecast == record.ForecastIfMoved || task.Plans() && len(task.Upstreams) > 0)
		count(1, task.Do == record.Publish)
		count(1, !task.Asks.IsZero())
		count(1, task.Validation == record.InOwnStep && task.Do != record.Validate)
		count(1, task.Applies())
		count(1, task.Applies() && task.Group == "")
		count(2, task.Group != "" && !groups[task.Group])
		groups[task.Group] = true
		count(2, HasRolloutSteps(decision, task))
		count(2, task.Request.UnlockID != "")
	}
	return jobs
}
