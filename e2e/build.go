package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// Build is a build in the test Buildkite. Its methods fail the test on error, and many return it for chaining.
type Build struct {
	w     *World
	model *fakebk.Build
}

// Number counts from 1.
func (b *Build) Number() int { return b.model.Number }

// URL is the build's page.
func (b *Build) URL() string { return b.model.URL() }

// State is the build's state now.
func (b *Build) State() fakebk.BuildState { return locked(b.w, b.model.State) }

// Run runs jobs until none can run: the build has ended, or waits for a block or another build.
func (b *Build) Run() *Build {
	b.w.t.Helper()
	b.w.Run(b)
	return b
}

// RunOnly is Run for the jobs of these titles alone.
func (b *Build) RunOnly(titles ...string) *Build {
	b.w.t.Helper()
	b.w.runJobs(func(job *fakebk.Job) bool { return job.Build == b.model && slices.Contains(titles, title(job)) })
	return b
}

// Deploy runs the build, answers each block once it is reached, and wants the build to pass.
func (b *Build) Deploy() *Build {
	b.w.t.Helper()
	for b.Run().State() == fakebk.BuildBlocked {
		for _, job := range b.Jobs() {
			if job.model.Step.Kind == fakebk.Block && locked(b.w, job.model.HoldsBuild) {
				job.Unblock()
			}
		}
	}
	return b.WantState(fakebk.BuildPassed)
}

// Rebuild is the Rebuild button.
func (b *Build) Rebuild() *Build { return &Build{w: b.w, model: locked(b.w, b.model.Rebuild)} }

// Cancel is the Cancel button. Running jobs hear of it within a second; Run or Job.Wait waits for them.
func (b *Build) Cancel() {
	b.w.t.Helper()
	testkit.Must(b.w.t, locked(b.w, b.model.Cancel))
}

// Skip drops a build that has not started.
func (b *Build) Skip() {
	b.w.t.Helper()
	testkit.Must(b.w.t, locked(b.w, b.model.Skip))
}

// Jobs returns the latest attempt at each command step, and the blocks.
func (b *Build) Jobs() []*Job {
	return slices.DeleteFunc(b.attempts(), func(job *Job) bool { return locked(b.w, job.model.Retried) })
}

func (b *Build) attempts() (jobs []*Job) {
	b.w.Server.Do(func() {
		for _, job := range b.model.Jobs {
			jobs = append(jobs, &Job{w: b.w, model: job})
		}
	})
	return jobs
}

// Titles returns the titles of Jobs, sorted.
func (b *Build) Titles() []string {
	var titles []string
	for _, job := range b.Jobs() {
		titles = append(titles, job.Title())
	}
	slices.Sort(titles)
	return titles
}

// Job returns the latest attempt of the job with that title, which must exist.
func (b *Build) Job(title string) *Job {
	b.w.t.Helper()
	for _, job := range b.Jobs() {
		if job.Title() == title {
			return job
		}
	}
	b.w.t.Fatalf("build %d has no job %q, only %q", b.Number(), title, b.Titles())
	return nil
}

// WantJobs ends the test unless the build has just these jobs beside generate, in any order.
func (b *Build) WantJobs(titles ...string) *Build {
	b.w.t.Helper()
	if want := slices.Sorted(slices.Values(append([]string{"generate"}, titles...))); !slices.Equal(b.Titles(), want) {
		b.w.t.Fatalf("build %d has the jobs %q, want %q", b.Number(), b.Titles(), want)
	}
	return b
}

// WantState ends the test unless the build is in that state.
func (b *Build) WantState(want fakebk.BuildState) *Build {
	b.w.t.Helper()
	if got := b.State(); got != want {
		b.w.t.Fatalf("build %d is %s, want %s", b.Number(), got, want)
	}
	return b
}

// MetaData returns a copy of the build's meta-data.
func (b *Build) MetaData() map[string]string {
	return locked(b.w, func() map[string]string { return maps.Clone(b.model.MetaData) })
}

// Annotations returns the bodies of all annotations whose context starts with prefix, joined.
func (b *Build) Annotations(prefix string) Text {
	var bodies []string
	b.w.Server.Do(func() {
		for _, note := range b.model.Annotations {
			if strings.HasPrefix(note.Context, prefix) {
				bodies = append(bodies, note.Body)
			}
		}
	})
	return b.w.text(fmt.Sprintf("build %d's annotations %s*", b.Number(), prefix), strings.Join(bodies, "\n"))
}

// Summary is the annotation that says what runs and why.
func (b *Build) Summary() Text { return b.Annotations("pipeline-gen-summary") }

// Artifacts returns all of the build's artifacts, those of retried jobs too.
func (b *Build) Artifacts() []*fakebk.Artifact {
	b.w.t.Helper()
	var artifacts []*fakebk.Artifact
	var err error
	b.w.Server.Do(func() { artifacts, err = b.model.Artifacts(fakebk.Search{IncludeRetriedJobs: true}) })
	testkit.Must(b.w.t, err)
	return artifacts
}

// describe lists the jobs, with the logs of those that did not end well, or of all.
func (b *Build) describe(everything bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "build %d (%s, %s) is %s\n", b.Number(), b.model.Branch, b.model.Source, b.State())
	for _, job := range b.attempts() {
		fmt.Fprintf(&text, "  %s: %s\n", job.Title(), job.State())
		if log := job.Log().String(); log != "" && (everything || job.State() != fakebk.Passed) {
			// What comes before is the agent's own set-up.
			start := max(0, strings.Index(log, "~~~ Running "))
			fmt.Fprintf(&text, "    | %s\n", strings.ReplaceAll(strings.TrimSpace(log[start:]), "\n", "\n    | "))
		}
	}
	if everything {
		text.WriteString(b.Annotations("").String())
	}
	return text.String()
}
