package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/stack"
)

// Apply applies the plan that this build recorded and a person approved, once.
func (j *Job) Apply(ctx context.Context, name string, attempt int) error {
	return j.attend(ctx, applyTopic(name), "the apply did not succeed", func() error {
		choice := j.stackChoice(name)
		if !j.deploys() || choice.Name == "" {
			return j.errNotDeploying("apply", name)
		}
		planned, err := j.records(ctx).Plan(name, attempt)
		switch {
		case err != nil:
			return err
		case planned == nil:
			return fmt.Errorf("%s: this build has no plan for it.\nRetry its plan job, or start a new build", name)
		case !planned.Changes:
			fmt.Fprintf(j.Log, "%s: the plan has no changes, so there is nothing to apply.\n", name)
			return nil
		}
		err = j.apply(ctx, choice, attempt, planned)
		if errors.Is(err, stack.ErrStale) {
			return j.replan(ctx, choice, attempt, err)
		}
		return err
	})
}

func (j *Job) apply(ctx context.Context, choice record.Stack, attempt int, planned *record.Plan) error {
	name, item := choice.Name, record.StackItem(choice.Name)
	own, err := j.records(ctx).Claim(item)
	if err != nil {
		return err
	}
	alreadyApplied := own != nil && own.Plan == planned.Job && own.Phase != record.Started
	if alreadyApplied && own.IsSettled() {
		fmt.Fprintf(j.Log, "%s: this build has already applied this plan.\n", name)
		j.progress(ctx, item, record.StatusApplied, planned.Counts)
		return nil
	}
	claim, err := j.latestClaim(ctx, item, own)
	if err != nil {
		return err
	}
	if planned.HasToken != (j.History != nil) {
		return fmt.Errorf("%s: only one of its plan and apply jobs has %s, so they cannot tell whether the plan is stale.\nNothing was changed. Give both the token, and start a new build", name, buildkite.TokenVariable)
	}
	// An apply that is killed can leave the serial unchanged, so Terraform's own check is not enough.
	if !alreadyApplied && claim.LastStart != planned.LastStart {
		return fmt.Errorf("%s: %w: an apply of this stack has started since it was made", name, stack.ErrStale)
	}
	done, err := j.approval(ctx, choice, attempt, planned)
	if err != nil {
		return err
	}
	key, err := j.planKey()
	if err != nil {
		return err
	}
	request := stack.ApplyRequest{ChecksOnly: alreadyApplied}
	if request.Stack, err = j.Project.Stack(name); err != nil {
		return err
	}
	if request.Bundle, err = j.fetchPlan(ctx, planned, key); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}

	request.Starting = func(before record.State) error {
		claim.LastStart, claim.Plan, claim.StateBefore, claim.State = j.Env.JobID, planned.Job, &before, &before
		if err := j.claim(ctx, item, &claim, record.Started); err != nil {
			return err
		}
		j.progress(ctx, item, record.StatusApplying, planned.Counts)
		return nil
	}
	request.Ended = func(after *record.State, succeeded bool) error {
		ctx, cancel := lastWords(ctx)
		defer cancel()
		claim.State = after
		if !succeeded {
			claim.State = cmp.Or(after, claim.StateBefore)
			return j.claim(ctx, item, &claim, record.Started)
		}
		done.At = j.Now().UTC()
		claim.LastApply = &done
		return j.claim(ctx, item, &claim, record.Applied)
	}
	request.Rescue = func(state []byte) (string, error) { return j.rescue(ctx, request.Bundle.Manifest, state, key) }
	if err := j.Stacks.Apply(ctx, request); err != nil {
		return err
	}
	if err := j.claim(ctx, item, &claim, record.Settled); err != nil {
		return err
	}
	j.mention(ctx, applyTopic(name), report.Applied(name, planned.Counts, *claim.LastApply))
	j.progress(ctx, item, record.StatusApplied, planned.Counts)
	return nil
}

// approval returns who approved a plan and when, or refuses an answer that came before it.
func (j *Job) approval(ctx context.Context, choice record.Stack, attempt int, planned *record.Plan) (record.Apply, error) {
	done := record.Apply{Commit: j.Commit, Build: j.buildRef(), Proposer: j.decision.Proposer}
	if !planned.Ask {
		return done, nil
	}
	var block, planJob buildkite.Job
	if j.History != nil {
		build, err := j.History.API.Build(ctx, j.Env.BuildNumber)
		if err != nil {
			return done, fmt.Errorf("%s: cannot tell who approved it: %w.\nNothing was changed. Retry this job", choice.Name, err)
		}
		blockKey := j.builder().ApprovalKey(choice.Name, attempt)
		for _, job := range build.Jobs {
			if job.StepKey == blockKey {
				block = job
			} else if job.ID == planned.Job {
				planJob = job
			}
		}
	}
	if !j.isBehindBlock(choice.Name, attempt, block) {
		return done, fmt.Errorf("%s: its plan has not been approved, and this is not the step that waits for the answer.\nNothing was applied. Remove this step from the pipeline: generated steps do the applying", choice.Name)
	}
	done.Approver, done.ApprovedAt = cmp.Or(block.UnblockedBy.Name, j.Env.Unblocker, "someone whom Buildkite does not name"), block.UnblockedAt
	if !choice.Upfront {
		return done, nil
	}

	answered, err := j.answered(ctx, choice.Name)
	timed := !block.UnblockedAt.IsZero() && !planJob.FinishedAt.IsZero()
	switch {
	case err != nil:
		return done, err
	case planned.AnsweredEarly, !answered && timed && block.UnblockedAt.Before(planJob.FinishedAt):
		return done, fmt.Errorf("%s: its block was answered before its plan existed, which approves nothing.\nNothing was applied. Start a new build, and answer once the plan is shown", choice.Name)
	case !answered && !timed:
		return done, fmt.Errorf("%s: its block was answered without its field, so nothing shows that the plan existed by then.\n"+
			"Nothing was applied. Start a new build, and have the script that unblocks send the field, or give this job %s", choice.Name, buildkite.TokenVariable)
	}
	return done, nil
}

// isBehindBlock tells the generated apply step from one written by hand. block is empty without a token.
func (j *Job) isBehindBlock(name string, attempt int, block buildkite.Job) bool {
	if j.Env.StepKey != "" {
		return j.Env.StepKey == j.builder().ApplyKey(name, attempt)
	}
	return !block.UnblockedAt.IsZero() || block.ID == "" && j.Env.Unblocker != ""
}

func (j *Job) fetchPlan(ctx context.Context, planned *record.Plan, key *bundle.Key) (*bundle.Bundle, error) {
	sealed, err := j.Agent.DownloadArtifact(ctx, planned.Job, planned.Artifact)
	if err != nil {
		return nil, fmt.Errorf("downloading the plan: %w.\nRetry this job. If the artifact has expired, start a new build", err)
	}
	if bundle.Checksum(sealed) != planned.SHA256 {
		return nil, fmt.Errorf("artifact %s does not have the checksum that the plan job recorded.\nNothing was applied. Find out what changed it, then start a new build", planned.Artifact)
	}
	opened, err := key.Open(sealed)
	if err == nil && opened.Manifest.Job != planned.Job {
		return nil, fmt.Errorf("the plan was made by job %s, not by job %s as recorded.\nNothing was applied. Start a new build", opened.Manifest.Job, planned.Job)
	}
	return opened, err
}

func (j *Job) rescue(ctx context.Context, manifest bundle.Manifest, state []byte, key *bundle.Key) (where string, err error) {
	ctx, cancel := lastWords(ctx)
	defer cancel()
	sealed, err := key.Seal(&bundle.Bundle{Manifest: manifest, State: state})
	if err != nil {
		return "", err
	}
	name := "errored-state-" + j.Keys.ID(manifest.Stack) + key.Extension()
	return "this job's artifact " + name, j.Agent.UploadArtifact(ctx, name, sealed)
}

// replan follows a stale plan with a fresh one, which asks again.
func (j *Job) replan(ctx context.Context, choice record.Stack, attempt int, stale error) error {
	if choice.Upfront {
		return fmt.Errorf("%w.\nThis job applied nothing. Its steps are up front, so start a new build", stale)
	}
	if err := j.upload(ctx, j.builder().Replan(choice.Name, attempt+1)); err != nil {
		return errors.Join(stale, err)
	}
	return &ExitError{pipeline.ExitReplanned, fmt.Errorf("%w.\nThis job applied nothing. A fresh plan follows in this build, and will ask again", stale)}
}
