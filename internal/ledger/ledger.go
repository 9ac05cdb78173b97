package ledger

import (
	"context"
	"fmt"
	"time"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/record"
)

// Store is where the ledger lives between builds, as history.History and s3ledger.Store document it.
type Store interface {
	Read(ctx context.Context) (*record.Ledger, error)
	Newest(ctx context.Context, known record.Entry) (_ record.Entry, crowded bool, _ error)
	Tip(ctx context.Context, ids []record.ID) (record.Tip, error)
	Put(ctx context.Context, entry record.Entry, revision int64) error
	Remark(ctx context.Context, remarks record.Remarks) error
	Carry(ctx context.Context, next *record.Ledger) error
}

// Stores opens the store at a home. It returns nil for Buildkite's where there is no token.
type Stores func(config.Ledger) Store

// Data is one build's meta-data and artifacts, as buildkite.Agent documents it.
type Data interface {
	Get(ctx context.Context, buildID, key string) (string, error)
	Set(ctx context.Context, key, value string) error
	UploadArtifact(ctx context.Context, name string, content []byte) error
	DownloadArtifact(ctx context.Context, jobID, name string) ([]byte, error)
}

// Ledger is one job's access to the store and to its build's records.
type Ledger struct {
	Data Data
	Keys record.Keys
	// Env names no job or build id in a terminal.
	Env    buildkite.Env
	Commit string
	// Store is nil where there is none. NeedsStore says that the build was promised one.
	Store      Store
	NeedsStore bool
	// Former is the store that the build was decided with, where the ledger has moved since.
	Former Store
	// Locate, if set, runs before each turn, and may change the two.
	Locate func(context.Context, record.Task) error
	// By names the person in a terminal.
	By string
	// IsRoutine says that a push started the build, so that later builds expect all that it may do.
	IsRoutine bool
	// Key returns what seals plans, or nil to leave them in clear.
	Key func() (*bundle.Key, error)
	Now func() time.Time

	// pages holds the entries that have been read from the build's stored ledger.
	pages *record.Ledger
	clock int64
}

// Records reads this build's records.
func (l *Ledger) Records(ctx context.Context) record.Reader {
	return record.Reader{Keys: l.Keys, BuildID: l.Env.BuildID, Get: func(key string) (string, error) { return l.Data.Get(ctx, "", key) }}
}

// Put stores a record.
func (l *Ledger) Put(ctx context.Context, key string, value any) error {
	return record.Write(l.Env.BuildID, key, value, func(key, text string) error { return l.Data.Set(ctx, key, text) })
}

// Remark says something of an item, for `status` and for later builds.
func (l *Ledger) Remark(ctx context.Context, remarks record.Remarks) error {
	if err := l.Put(ctx, l.Keys.Remarks(remarks.ID), remarks); err != nil || l.Store == nil {
		return err
	}
	return l.Store.Remark(ctx, remarks)
}

// Build points to this build.
func (l *Ledger) Build() record.BuildRef {
	return record.BuildRef{Number: l.Env.BuildNumber, URL: l.Env.BuildURL}
}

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
		return nil, fmt.Errorf("artifact %s does not have the checksum that the plan job recorded.\nNothing was applied. Find out what changed it, then start a new build", planned.Artifact)
	}
	opened, err := key.Open(sealed)
	if err == nil && opened.Manifest.Job != planned.Job {
		return nil, fmt.Errorf("the plan was made by job %s, not by job %s as recorded.\nNothing was applied. Start a new build", opened.Manifest.Job, planned.Job)
	}
	return opened, err
}

// SaveState uploads a state that its backend would not take, and says where it is.
func (l *Ledger) SaveState(ctx context.Context, manifest bundle.Manifest, state []byte) (where string, err error) {
	name, _, err := l.upload(ctx, "errored-state-", &bundle.Bundle{Manifest: manifest, State: state})
	return "this job's artifact " + name, err
}

// Memory is a terminal's Data, which lasts for one command.
type Memory map[string]string

// Get implements Data.
func (m Memory) Get(_ context.Context, _, key string) (string, error) { return m[key], nil }

// Set implements Data.
func (m Memory) Set(_ context.Context, key, value string) error {
	m[key] = value
	return nil
}

// UploadArtifact implements Data.
func (m Memory) UploadArtifact(ctx context.Context, name string, content []byte) error {
	return m.Set(ctx, name, string(content))
}

// DownloadArtifact implements Data.
func (m Memory) DownloadArtifact(_ context.Context, _, name string) ([]byte, error) {
	return []byte(m[name]), nil
}
