package fakebk

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The values of Trigger.Source.
const (
	SourceWebhook  = "webhook"
	SourceUI       = "ui"
	SourceAPI      = "api"
	SourceSchedule = "schedule"
	SourceTrigger  = "trigger_job"
)

// Trigger is what a build is created from.
type Trigger struct {
	// Source defaults to SourceWebhook, Branch to the default branch, and Commit to "HEAD".
	Source  string
	Branch  string
	Commit  string
	Tag     string
	Message string
	Creator string
	Env     map[string]string

	PullRequest *PullRequest
}

// PullRequest is the pull request that a build is for.
type PullRequest struct {
	Number     int
	BaseBranch string
	// Repository is empty unless the branch is in a fork.
	Repository string
}

// BuildState is the state of a whole build.
type BuildState string

// The states of a build.
const (
	BuildScheduled BuildState = "scheduled"
	BuildRunning   BuildState = "running"
	BuildFailing   BuildState = "failing"
	BuildBlocked   BuildState = "blocked"
	BuildPassed    BuildState = "passed"
	BuildFailed    BuildState = "failed"
	BuildCanceling BuildState = "canceling"
	BuildCanceled  BuildState = "canceled"
	BuildSkipped   BuildState = "skipped"
)

// Build is one run of the pipeline. Callers read its fields and change it only through methods.
type Build struct {
	Trigger
	ID          string
	Number      int
	CreatedAt   time.Time
	RebuiltFrom *Build
	MetaData    map[string]string
	// Annotations are in the order of their first appearance.
	Annotations []Annotation
	// Jobs are command jobs and blocks in the order of their creation, retried ones included.
	Jobs []*Job
	// Uploads counts the uploads that were accepted.
	Uploads int
	// Expired says that retention has deleted it. Buildkite still lists it, so that a test can look back.
	Expired bool

	bk        *Buildkite
	top       []*node
	byKey     map[string]*node
	artifacts []*Artifact
	stopped   BuildState
	// version changes with anything that the scheduler reads, and so expires the nodes' memos.
	version int
}

// CreateBuild starts a build with the pipeline's own steps. It panics if Buildkite would reject those.
func (bk *Buildkite) CreateBuild(trigger Trigger) *Build {
	trigger.Source = cmp.Or(trigger.Source, SourceWebhook)
	trigger.Branch = cmp.Or(trigger.Branch, bk.DefaultBranch)
	trigger.Commit = cmp.Or(trigger.Commit, "HEAD")
	build := &Build{
		Trigger: trigger, ID: bk.newID(), Number: len(bk.builds) + 1, CreatedAt: bk.tick(),
		MetaData: map[string]string{}, bk: bk, byKey: map[string]*node{},
	}
	if err := build.check(bk.Steps); err != nil {
		panic("fakebk: the pipeline's own steps: " + err.Error())
	}
	build.add(bk.Steps, nil)
	bk.builds = append(bk.builds, build)
	return build
}

// Rebuild starts a new build of the same commit, branch, message, environment and pull request.
func (b *Build) Rebuild() *Build {
	trigger := b.Trigger
	if !b.bk.Guesses.RebuildKeepsSource {
		trigger.Source = SourceUI
	}
	rebuild := b.bk.CreateBuild(trigger)
	rebuild.RebuiltFrom = b
	if b.bk.Guesses.RebuildCopiesMetaData {
		rebuild.MetaData = maps.Clone(b.MetaData)
	}
	return rebuild
}

// URL is the build's page.
func (b *Build) URL() string {
	return fmt.Sprintf("https://buildkite.example/%s/%s/builds/%d", Organization, Pipeline, b.Number)
}

// Job returns the latest job of the step with that key, or nil.
func (b *Build) Job(key string) *Job {
	if n := b.byKey[key]; n != nil {
		return n.job
	}
	return nil
}

// HasStep reports whether a step of any kind has that key.
func (b *Build) HasStep(key string) bool { return b.byKey[key] != nil }

// State works out the build's state from its jobs.
func (b *Build) State() BuildState {
	var active, failed, blocked bool
	for _, job := range b.Jobs {
		if job.Retried() {
			continue
		}
		switch job.State() {
		case Scheduled, Limited, Running, Canceling:
			active = true
		case Failed, Canceled, WaitingFailed:
			failed = true
		case Blocked:
			blocked = true
		case Waiting:
			// With nothing active and no block to answer, the steps form a cycle and the build hangs.
			active = active || len(b.OpenBlocks()) == 0
		}
	}
	switch {
	case b.stopped == BuildCanceled && active:
		return BuildCanceling
	case b.stopped != "":
		return b.stopped
	case active && failed:
		return BuildFailing
	case active && !b.started():
		return BuildScheduled
	case active:
		return BuildRunning
	case failed:
		return BuildFailed
	case blocked:
		return BuildBlocked
	}
	return BuildPassed
}

// OpenBlocks returns the blocks that can be answered, including those whose earlier steps have not finished.
func (b *Build) OpenBlocks() []*Job {
	var blocks []*Job
	for _, job := range b.Jobs {
		if job.Step.asks() && job.state == Waiting {
			blocks = append(blocks, job)
		}
	}
	return blocks
}

func (b *Build) started() bool {
	return slices.ContainsFunc(b.Jobs, func(job *Job) bool { return !job.StartedAt.IsZero() })
}

// Cancel stops the build. Running jobs become Canceling and keep their concurrency place until Finish.
func (b *Build) Cancel() error {
	if state := b.State(); b.stopped != "" || state == BuildPassed || state == BuildFailed {
		return fmt.Errorf("build %d is already %s", b.Number, state)
	}
	b.stopped = BuildCanceled
	for _, job := range b.Jobs {
		job.cancel()
	}
	return nil
}

// Expire deletes a build that has no running job, as retention does.
func (b *Build) Expire() {
	b.Expired, b.MetaData, b.stopped = true, map[string]string{}, cmp.Or(b.stopped, BuildCanceled)
	for _, job := range b.Jobs {
		job.cancel()
	}
}

// Skip drops a build that has not started, as Skip Intermediate Builds does.
func (b *Build) Skip() error {
	if b.stopped != "" || b.started() {
		return errors.New("only a build that has not started can be skipped")
	}
	b.stopped = BuildSkipped
	for _, job := range b.Jobs {
		job.setState(Skipped)
	}
	return nil
}
