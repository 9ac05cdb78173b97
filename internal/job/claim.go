package job

import (
	"context"
	"fmt"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
)

// latestClaim returns the newest claim on an item in any build; it is empty
// when there is none. It fails when a newer build holds it. The job's
// concurrency group keeps the answer true until the job ends.
func (j *Job) latestClaim(ctx context.Context, item record.Item, own *record.Claim) (record.Claim, error) {
	if j.History == nil && j.decision.HasToken {
		return record.Claim{}, fmt.Errorf("%s: this job has no %s, though the generate step had one, so it cannot tell whether a newer build has taken over.\n"+
			"Nothing was changed. Give this job's agent the token, and retry it", item.Name, buildkite.TokenVariable)
	}
	latest := own
	if j.History != nil {
		theirs, err := j.History.LatestClaim(ctx, item)
		if err != nil {
			return record.Claim{}, fmt.Errorf("%s: cannot tell whether a newer build has taken it over: %w.\nNothing was changed. Retry this job", item.Name, err)
		}
		if theirs != nil && theirs.Build.Number > j.Env.BuildNumber {
			return record.Claim{}, fmt.Errorf("%s: %w by build %d, which is newer and has already %s it.\n"+
				"Nothing was changed, and that build carries the rest. To go back to this commit, use Rebuild", item.Name, ErrSuperseded, theirs.Build.Number, theirs.Phase)
		}
		if own == nil {
			latest = theirs
		}
	}
	if latest == nil {
		return record.Claim{}, nil
	}
	return *latest, nil
}

// claim records how far this build has got with an item.
func (j *Job) claim(ctx context.Context, item record.Item, claim *record.Claim, phase record.Phase) error {
	// The marker goes first: a claim that other builds cannot find would bar nobody.
	if claim.Build.Number != j.Env.BuildNumber {
		if err := j.Agent.Set(ctx, j.Keys.Marker(item), record.MarkerValue); err != nil {
			return err
		}
	}
	claim.Phase, claim.Build = phase, j.buildRef()
	return j.store(ctx, j.Keys.Claim(item), claim)
}

// requireSettled holds a job back by the records too, whatever the scheduler made of its dependencies.
func (j *Job) requireSettled(ctx context.Context, name string, before []record.Item) error {
	for _, item := range before {
		claim, err := j.records(ctx).Claim(item)
		if err != nil {
			return err
		}
		if !claim.IsSettled() {
			return fmt.Errorf("%s: it comes after %s %s, which this build has not settled.\nFinish that, then retry this job", name, item.Kind, item.Name)
		}
	}
	return nil
}
