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
		decision.FoldValidate = true
	}
	if jobs := mostJobs(decision); jobs > jobBudget {
		return fmt.Errorf("this build could need %d jobs for its %d stacks, and Buildkite allows 4,000 with retries. Nothing was uploaded.\n"+
			"Split the repository into projects, each with its own pipeline and `root`, or list some stacks under `ignore`", jobs, len(decision.Stacks))
	}
	if decision.Kind != record.Deploy {
		return nil
	}

	var uploaders, awaited []*record.Stack
	waitedFor, groups := map[string]bool{}, map[string]bool{}
	for _, stack := range decision.Stacks {
		for _, name := range stack.After {
			waitedFor[name] = true
		}
	}
	for i := range decision.Stacks {
		switch stack := &decision.Stacks[i]; {
		case !stack.IsPlanned() || stack.Upfront || stack.Frozen != "":
		case stack.Group != "":
			groups[stack.Group] = true
		case stack.AfterFrozen:
			awaited = slices.Insert(awaited, 0, stack)
		case waitedFor[stack.Name]:
			awaited = append(awaited, stack)
		default:
			uploaders = append(uploaders, stack)
		}
	}
	// An upfront block holds its dependents even when nothing changed, so those with dependents go last.
	uploaders = append(awaited, uploaders...)
	room := uploadBudget - (mostJobs(decision)/MaxJobsPerUpload + 1) - len(groups) - mostComments(decision)
	if room < 0 {
		return fmt.Errorf("this build has %d blocks for approval groups, each of which takes an upload, and Buildkite allows 500. Nothing was uploaded.\nUse fewer groups, or split the repository into projects", len(groups))
	}
	if len(uploaders) <= room {
		return nil
	}
	for _, stack := range uploaders[room:] {
		stack.Upfront = true
	}
	decision.Warnings = slices.Insert(decision.Warnings, 0, notice.TooManyUploads.With(len(uploaders)-room).Text)
	return nil
}

func mostJobs(decision *record.Decision) int {
	deploy := decision.Kind == record.Deploy
	jobs, groups := len(decision.Channels)+mostComments(decision), map[string]bool{}
	count := func(n int, when bool) {
		if when {
			jobs += n
		}
	}
	for _, image := range decision.Images {
		count(1, image.HasStep())
		count(1, image.HasStep() && deploy)
	}
	for _, stack := range decision.Stacks {
		planned := decision.Plans(stack)
		count(1, decision.Validates(stack))
		count(1, planned)
		applies := planned && deploy && stack.Frozen == ""
		count(1, applies)
		count(1, applies && stack.Group == "")
		count(2, stack.Group != "" && !groups[stack.Group])
		groups[stack.Group] = true
		count(2, stack.UnlockID != "")
	}
	return jobs
}
