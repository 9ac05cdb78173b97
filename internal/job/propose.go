package job

import (
	"context"
	"fmt"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// planToApply is the plan job of a deploy build.
func (j *Job) planToApply(ctx context.Context, choice record.Stack, attempt int) error {
	planned, err := j.records(ctx).Plan(choice.Name, attempt)
	if err != nil {
		return err
	}
	if planned != nil && planned.Changes {
		// Its block may already be answered, so no other plan may take its place.
		fmt.Fprintln(j.Log, "Using the plan that an earlier try of this job made.")
		if err := j.restoreProgress(ctx, choice.Name, planned); err != nil {
			return err
		}
	} else if planned, err = j.propose(ctx, choice, attempt); err != nil {
		return err
	}
	if !planned.Changes || choice.Upfront {
		return nil
	}
	prompt := "The plan has " + report.CountsText(planned.Counts) + ". Read its annotation before you approve."
	if j.decision.Rollback {
		prompt = "This is a rollback. " + prompt
	}
	return j.upload(ctx, j.builder().ApplySteps(choice, attempt, planned.Ask, prompt))
}

// restoreProgress takes back what a failed try of a plan job put in the summary, and nothing that came after the plan.
func (j *Job) restoreProgress(ctx context.Context, name string, planned *record.Plan) error {
	item := record.StackItem(name)
	switch own, err := j.records(ctx).Claim(item); {
	case err != nil:
		return err
	case own.IsSettled() && own.Plan == planned.Job:
		j.progress(ctx, item, record.StatusApplied, planned.Counts)
	case own == nil && planned.Ask:
		j.takeBackFailure(ctx, item, record.StatusAsking, planned.Counts)
	}
	return nil
}

// propose makes a plan and records it.
func (j *Job) propose(ctx context.Context, choice record.Stack, attempt int) (*record.Plan, error) {
	name, item := choice.Name, record.StackItem(choice.Name)
	key, err := j.planKey()
	if err != nil {
		return nil, err
	}
	own, err := j.records(ctx).Claim(item)
	if err != nil {
		return nil, err
	}
	latest, err := j.latestClaim(ctx, item, own)
	if err != nil {
		return nil, err
	}
	if err := j.requireSettled(ctx, name, j.comesAfter(choice)); err != nil {
		return nil, err
	}

	plan, err := j.plan(ctx, name, stack.PlanRequest{Purpose: stack.ToApply, Verify: true, Known: &latest})
	if err != nil {
		return nil, err
	}
	planned := &record.Plan{Job: j.Env.JobID, Changes: plan.Changes, Counts: plan.Counts, LastStart: latest.LastStart, HasToken: j.History != nil}
	if plan.Changes {
		err = j.offer(ctx, choice, attempt, plan, planned, key)
	} else {
		if latest.StateBefore, latest.Plan = nil, ""; !plan.RunsRemotely {
			latest.State = &plan.State
		}
		if err = j.claim(ctx, item, &latest, record.Settled); err == nil {
			err = j.showPlan(ctx, name, plan, record.StatusUnchanged, attempt)
		}
	}
	if err != nil {
		return nil, err
	}
	return planned, j.store(ctx, j.Keys.Plan(name, attempt), planned)
}

func (j *Job) comesAfter(choice record.Stack) (items []record.Item) {
	for _, name := range choice.Launches {
		if j.imageChoice(name).Action == record.Build {
			items = append(items, record.ImageItem(name))
		}
	}
	for _, name := range choice.After {
		items = append(items, record.StackItem(name))
	}
	return items
}

// offer uploads a plan with changes and shows it, and fills in its record.
func (j *Job) offer(ctx context.Context, choice record.Stack, attempt int, plan *stack.Plan, planned *record.Plan, key *bundle.Key) error {
	name := choice.Name
	plan.Bundle.Manifest.Job, plan.Bundle.Text = j.Env.JobID, report.PlanFile(name, plan)
	sealed, err := key.Seal(plan.Bundle)
	if err != nil {
		return err
	}
	planned.Artifact, planned.SHA256 = "plan-"+j.Keys.ID(name)+key.Extension(), bundle.Checksum(sealed)
	if err := j.Agent.UploadArtifact(ctx, planned.Artifact, sealed); err != nil {
		return err
	}

	routine := plan.Harmless() && attempt == 1 && !j.decision.Rollback && !choice.Upfront
	planned.Ask = !routine || j.Project.Config().Stack(name).Approval != config.ApprovalDestructive
	status := record.StatusPlanned
	if planned.Ask {
		status = record.StatusAsking
	}
	if err := j.showPlan(ctx, name, plan, status, attempt); err != nil {
		return err
	}
	// Only now could anyone have read the plan.
	if choice.Upfront {
		planned.AnsweredEarly, err = j.answered(ctx, name)
	}
	return err
}

func (j *Job) answered(ctx context.Context, name string) (bool, error) {
	answer, err := j.Agent.Get(ctx, "", j.Keys.Answer(name))
	return answer == j.builder().Answer(), err
}
