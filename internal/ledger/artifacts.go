package ledger

import (
	"context"
	"fmt"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/record"
)

// SavePlan seals and uploads a plan, and notes in its record where it is.
func (l *Ledger) SavePlan(ctx context.Context, plan *bundle.Bundle, planned *record.Plan) (err error) {
	plan.Manifest.Job = planned.Job
	planned.Artifact, planned.SHA256, err = l.upload(ctx, "plan-", plan)
	return err
}

// upload seals a bundle, and stores it as an artifact that is named after its stack.
func (l *Ledger) upload(ctx context.Context, prefix string, b *bundle.Bundle) (name, checksum string, err error) {
	key, err := l.Key()
	if err != nil {
		return "", "", err
	}
	sealed, err := key.Seal(b)
	if err != nil {
		return "", "", err
	}
	name = prefix + l.Keys.ID(b.Manifest.Stack) + key.Extension()
	return name, bundle.Checksum(sealed), l.Data.UploadArtifact(ctx, name, sealed)
}

// LoadPlan returns the very plan that a record names.
func (l *Ledger) LoadPlan(ctx context.Context, planned *record.Plan) (*bundle.Bundle, error) {
	key, err := l.Key()
	if err != nil {
		return nil, err
	}
	sealed, err := l.Data.DownloadArtifact(ctx, planned.Job, planned.Artifact)
	if err != nil {
		return nil, fmt.Errorf("downloading the plan: %w.\nRetry this job. If the artifact has expired, start a new build", err)
	}
	if bundle.Checksum(sealed) != planned.SHA256 {
		return nil, fmt.Errorf("artifact %s does not have the checksum that the plan job recorded.\n"+
			"Nothing was applied. Find out what changed it, then start a new build", planned.Artifact)
	}
	opened, err := key.Open(sealed)
	if err == nil && opened.Manifest.Job != planned.Job {
		return nil, fmt.Errorf("the plan was made by job %s, not by job %s as recorded.\nNothing was applied. Start a new build",
			opened.Manifest.Job, planned.Job)
	}
	return opened, err
}

// SaveState uploads a state that its backend would not take, and says where it is.
func (l *Ledger) SaveState(ctx context.Context, manifest bundle.Manifest, state []byte) (where string, err error) {
	name, _, err := l.upload(ctx, "errored-state-", &bundle.Bundle{Manifest: manifest, State: state})
	return "this job's artifact " + name, err
}
