package e2e

import (
	"cmp"
	"regexp"
	"strings"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// Job is one attempt at a command step, or a block.
type Job struct {
	w     *World
	model *fakebk.Job
}

var (
	generatedKey   = regexp.MustCompile(`^(approve-unlock|[a-z]+)-(?:.*-)?[0-9a-f]{10}(?:-(\d+))?$`)
	generatedLabel = regexp.MustCompile(`(?s)^:\w+: (?:Release the state lock of|Build and publish|\w+) (.*?)(?: \(attempt \d+\))?$`)
)

func title(job *fakebk.Job) string {
	key, label := generatedKey.FindStringSubmatch(job.Step.Key), generatedLabel.FindStringSubmatch(job.Step.Label)
	switch {
	case key == nil || label == nil:
		return cmp.Or(job.Step.Key, job.Step.Label)
	case key[1] == "fork":
		return "fork"
	case key[2] != "":
		return key[1] + " " + label[1] + " #" + key[2]
	}
	return key[1] + " " + label[1]
}

// Title is the job's kind and name, such as "image web" or "approve stacks/app #2".
func (j *Job) Title() string { return title(j.model) }

// ID is the job's id.
func (j *Job) ID() string { return j.model.ID }

// Step is the job's step as it was uploaded.
func (j *Job) Step() *fakebk.Step { return j.model.Step }

// State is the job's state now.
func (j *Job) State() fakebk.JobState { return locked(j.w, j.model.State) }

// ExitStatus is that of a job which has ended.
func (j *Job) ExitStatus() int { return locked(j.w, func() int { return j.model.ExitStatus }) }

// Start gives the job to an agent, and does not wait for it.
func (j *Job) Start() *Job {
	j.w.t.Helper()
	testkit.Must(j.w.t, locked(j.w, j.model.Start))
	j.w.startAgent(j.model)
	return j
}

// Wait waits for a started job to end.
func (j *Job) Wait() *Job {
	j.w.t.Helper()
	j.w.runJobs(func(job *fakebk.Job) bool { return job == j.model })
	return j
}

// Run runs this one job to its end. Buildkite must allow it to start.
func (j *Job) Run() *Job {
	j.w.t.Helper()
	return j.Start().Wait()
}

// Retry is the Retry button. It returns the new job, not yet started.
func (j *Job) Retry() *Job {
	j.w.t.Helper()
	retry := &Job{w: j.w}
	var err error
	j.w.Server.Do(func() { retry.model, err = j.model.Retry() })
	testkit.Must(j.w.t, err)
	return retry
}

// Cancel cancels this job alone.
func (j *Job) Cancel() *Job {
	j.w.t.Helper()
	testkit.Must(j.w.t, locked(j.w, j.model.Cancel))
	return j
}

// Unblock has Approver answer the block, with its fields' defaults.
func (j *Job) Unblock() {
	j.w.t.Helper()
	testkit.Must(j.w.t, locked(j.w, func() error { return j.model.Unblock(Approver, nil) }))
}

// WantState ends the test unless the job is in that state.
func (j *Job) WantState(want fakebk.JobState) *Job {
	j.w.t.Helper()
	if got := j.State(); got != want {
		j.w.t.Fatalf("%s of build %d is %s, want %s", j.Title(), j.model.Build.Number, got, want)
	}
	return j
}

// Colours, and the agent's timestamps.
var decoration = regexp.MustCompile("\x1b\\[[0-9;]*[mK]|\x1b_bk;t=\\d+\a|\r")

// Log is the job's log so far, without colours. Server.Log has it raw.
func (j *Job) Log() Text {
	return j.w.text("the log of "+j.model.String(), decoration.ReplaceAllString(j.w.Server.Log(j.ID()), ""))
}

// AwaitLog waits until a running job has logged text.
func (j *Job) AwaitLog(text string) *Job {
	j.w.t.Helper()
	j.w.Await(j.Title()+" to log "+text, func() bool { return strings.Contains(j.Log().String(), text) })
	return j
}

// Artifacts returns the contents of the job's artifacts by path.
func (j *Job) Artifacts() Files {
	j.w.t.Helper()
	files := Files{}
	for _, artifact := range (&Build{w: j.w, model: j.model.Build}).Artifacts() {
		if artifact.Job == j.model {
			files[artifact.Path] = string(artifact.Content)
		}
	}
	return files
}
