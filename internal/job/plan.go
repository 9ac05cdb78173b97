package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// Validate checks a stack's code.
func (j *Job) Validate(ctx context.Context, name string) error {
	return j.attend(ctx, validateTopic(name), "validation failed", func() error {
		target, err := j.Project.Stack(name)
		if err != nil {
			return err
		}
		if err := j.Stacks.Validate(ctx, target); err != nil {
			return err
		}
		j.passed(ctx, validateTopic(name), "valid", j.Env.Retried)
		// Where a plan follows, the stack is still to run.
		if !j.stackChoice(name).IsPlanned() {
			j.progress(ctx, record.StackItem(name), record.StatusValid, record.Counts{})
		} else if j.Env.Retried {
			j.takeBackFailure(ctx, record.StackItem(name), "", record.Counts{})
		}
		return nil
	})
}

// Unlock releases the state lock that the build's variable names.
func (j *Job) Unlock(ctx context.Context, name string) error {
	return j.attend(ctx, planTopic(name), "the lock was not released", func() error {
		lockID := j.stackChoice(name).UnlockID
		if !j.deploys() || lockID == "" {
			return j.errNotDeploying("unlock", name)
		}
		target, err := j.Project.Stack(name)
		if err != nil {
			return err
		}
		return j.Stacks.Unlock(ctx, target, lockID)
	})
}

// stackChoice is empty, with no name, for a stack that the build did not select.
func (j *Job) stackChoice(name string) record.Stack {
	if j.decision != nil {
		if choice := j.decision.Stack(name); choice != nil {
			return *choice
		}
	}
	return record.Stack{}
}

// Plan plans a stack. On a deploy build it also settles the stack, or offers the plan for approval.
func (j *Job) Plan(ctx context.Context, name string, attempt int) error {
	on := planTopic(name)
	on.attempt = attempt
	return j.attend(ctx, on, "the plan failed", func() error {
		choice := j.stackChoice(name)
		if j.deploys() && choice.Name != "" && choice.IsPlanned() {
			return j.planToApply(ctx, choice, attempt)
		}
		request := stack.PlanRequest{Purpose: stack.ToReview}
		if j.isDrift() {
			request.Purpose = stack.ToFindDrift
		}
		plan, err := j.plan(ctx, name, request)
		if err != nil {
			return j.explainPending(choice, err)
		}
		if j.isDrift() && plan.Changes {
			return &ExitError{pipeline.ExitDrift, &refusedPlan{fmt.Errorf("%s differs from its code.\nA New Build of %s offers to repair it", name, j.DeployBranch), plan}}
		}
		return j.showPlan(ctx, name, plan, record.StatusPlanned, attempt)
	})
}

// plan fills in what the build asks of a stack, and plans it.
func (j *Job) plan(ctx context.Context, name string, request stack.PlanRequest) (plan *stack.Plan, err error) {
	if request.Stack, err = j.Project.Stack(name); err != nil {
		return nil, err
	}
	if request.ImageVars, err = j.imageVars(ctx, request.Stack); err != nil {
		return nil, err
	}
	choice := j.stackChoice(name)
	request.Destroy, request.Replace, request.Unprotect, request.NewState = choice.Destroy, choice.Replace, choice.Unprotect, choice.NewState
	if choice.Destroy {
		g, err := j.Project.Graph()
		if err != nil {
			return nil, err
		}
		request.Dependents = slices.DeleteFunc(g.Dependents(name), func(name string) bool { return j.stackChoice(name).Destroy })
	}
	request.Validate = j.decision != nil && j.decision.FoldValidate
	switch plan, err = j.Stacks.Plan(ctx, request); {
	case errors.Is(err, stack.ErrOutOfMemory):
		return nil, &ExitError{pipeline.ExitOutOfMemory, err}
	case err != nil && plan != nil:
		return nil, &refusedPlan{err, plan}
	}
	return plan, err
}

// showPlan gives a plan an annotation of its own when there is something to read in it.
func (j *Job) showPlan(ctx context.Context, name string, plan *stack.Plan, status record.Status, attempt int) error {
	report.PlanText(j.Log, report.Style{}, name, plan)
	if plan.Changes || len(plan.Warnings)+len(plan.ToolWarnings)+len(plan.Notes) > 0 {
		if err := j.annotate(ctx, planTopic(name), report.Plan(name, plan, nil)); err != nil {
			return err
		}
	} else {
		j.passed(ctx, planTopic(name), "no changes", j.Env.Retried || attempt > 1)
	}
	if plan.RunsRemotely {
		status = record.StatusValid
	} else if !plan.Changes {
		status = record.StatusUnchanged
	}
	j.progress(ctx, record.StackItem(name), status, plan.Counts)
	return nil
}

// explainPending recognises a preview that fails only for want of something that the same change brings.
func (j *Job) explainPending(choice record.Stack, err error) error {
	missing, only := stack.OnlyMissing(err)
	if errors.Is(err, errNoImage) {
		missing, only = stack.Missing{Image: true}, true
	}
	if !only {
		return err
	}
	var awaited []string
	if missing.Image {
		changed := slices.DeleteFunc(slices.Clone(choice.Launches), func(name string) bool { return j.imageChoice(name).Action == record.Leave })
		if len(changed) == 0 {
			return err
		}
		awaited = append(awaited, "image "+strings.Join(changed, ", ")+" has no published AMI yet")
	}
	if missing.State {
		if len(choice.After) == 0 {
			return err
		}
		awaited = append(awaited, "the state of "+strings.Join(choice.After, " or ")+" does not exist yet")
	}
	for _, output := range missing.Outputs {
		at := slices.IndexFunc(choice.After, func(name string) bool {
			upstream, err := j.Project.Stack(name)
			return err == nil && slices.Contains(upstream.Outputs, output)
		})
		if at < 0 {
			return err
		}
		awaited = append(awaited, fmt.Sprintf("output %s of %s does not exist yet", output, choice.After[at]))
	}
	return &ExitError{pipeline.ExitPending, fmt.Errorf("%s cannot be planned yet: %s.\nThe deploy build brings that first, and then plans this stack. The cause was: %w",
		choice.Name, strings.Join(awaited, ", and "), err)}
}

// planKey returns nil when plans travel in clear.
func (j *Job) planKey() (*bundle.Key, error) {
	if j.Project.Config().PlansInClear {
		return nil, nil
	}
	key, err := j.PlanKey()
	if err == nil && key == nil {
		return nil, bundle.ErrNoKey
	}
	return key, err
}
