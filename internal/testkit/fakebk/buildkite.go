// Package fakebk models one Buildkite pipeline in memory: its builds, their
// steps and the scheduler. It has no HTTP, no goroutines and no real clock, so
// the same calls always give the same result. It is not safe for concurrent use.
//
// Nothing happens by itself. The caller picks a job from Runnable, calls Start,
// acts as the job would, and calls Finish.
//
// The rules come from Buildkite's documentation; the hosted service was never
// run. What the documentation leaves open is either a field of Guesses or says
// so in a comment. Steps that the model cannot evaluate are refused, not ignored.
package fakebk

import (
	"fmt"
	"time"
)

// The slugs of the one organization and pipeline.
const (
	Organization = "acme"
	Pipeline     = "ops"
)

// Limits are what Buildkite refuses to exceed. A test may lower them.
type Limits struct {
	JobsPerUpload   int
	JobsPerBuild    int
	UploadsPerBuild int
	MetaDataBytes   int
	AnnotationBytes int
	ArtifactsPerJob int
}

// Guesses picks between behaviours that Buildkite does not document. The product must be safe under each.
type Guesses struct {
	// UploadsOutliveFailure runs uploaded steps even though their uploader failed.
	UploadsOutliveFailure bool
	// RebuildCopiesMetaData starts a rebuild with the original's meta-data.
	RebuildCopiesMetaData bool
	// RebuildKeepsSource gives a rebuild the original's source, in place of "ui".
	RebuildKeepsSource bool
}

// Buildkite is the service. Set its fields before the first build.
type Buildkite struct {
	// Steps are the pipeline's own, which every build starts with.
	Steps         []Step
	Repository    string
	DefaultBranch string
	Limits        Limits
	Guesses       Guesses

	builds []*Build
	jobs   map[string]*Job
	// groups holds every job of each concurrency group.
	groups map[string][]*Job
	ticks  int
}

// New returns a pipeline with Buildkite's default limits.
func New(steps ...Step) *Buildkite {
	return &Buildkite{
		Steps:         steps,
		Repository:    "git@git.example:acme/ops.git",
		DefaultBranch: "main",
		Limits: Limits{
			JobsPerUpload: 500, JobsPerBuild: 4000, UploadsPerBuild: 500,
			MetaDataBytes: 100_000, AnnotationBytes: 1 << 20, ArtifactsPerJob: 5000,
		},
		jobs:   map[string]*Job{},
		groups: map[string][]*Job{},
	}
}

// Builds returns every build, oldest first. The caller must not change the slice.
func (bk *Buildkite) Builds() []*Build { return bk.builds }

// Build returns the build of that number, or nil.
func (bk *Buildkite) Build(number int) *Build {
	if number < 1 || number > len(bk.builds) {
		return nil
	}
	return bk.builds[number-1]
}

// BuildByID returns the build of that id, or nil.
func (bk *Buildkite) BuildByID(id string) *Build {
	for _, build := range bk.builds {
		if build.ID == id {
			return build
		}
	}
	return nil
}

// Job returns the job of that id, or nil.
func (bk *Buildkite) Job(id string) *Job { return bk.jobs[id] }

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// tick advances the logical clock: each event is one second after the last.
func (bk *Buildkite) tick() time.Time {
	bk.ticks++
	return epoch.Add(time.Duration(bk.ticks) * time.Second)
}

// newID returns a UUID-shaped id that no earlier call returned.
func (bk *Buildkite) newID() string {
	bk.ticks++
	return fmt.Sprintf("01900000-0000-7000-8000-%012x", bk.ticks)
}
