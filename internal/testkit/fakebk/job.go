package fakebk

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// JobState is the state of a job or a block.
type JobState string

// The states of a job.
const (
	// Waiting is behind unfinished steps.
	Waiting JobState = "waiting"
	// WaitingFailed is behind a failed step. A retry of that step revives it.
	WaitingFailed JobState = "waiting_failed"
	// Blocked is a block that holds the build, or a job directly behind an unanswered one.
	Blocked   JobState = "blocked"
	Unblocked JobState = "unblocked"
	// Limited is ready, but for its concurrency group.
	Limited JobState = "limited"
	// Scheduled can start now.
	Scheduled  JobState = "scheduled"
	Running    JobState = "running"
	Canceling  JobState = "canceling"
	Passed     JobState = "passed"
	SoftFailed JobState = "soft_failed"
	Failed     JobState = "failed"
	Canceled   JobState = "canceled"
	Skipped    JobState = "skipped"
)

// AgentLost is the exit status of a job whose agent vanished.
const AgentLost = -1

// Job is one attempt at a command step, or a block. Callers read its fields and change it only through methods.
type Job struct {
	ID    string
	Build *Build
	Step  *Step

	StartedAt  time.Time
	FinishedAt time.Time
	ExitStatus int
	// RetryCount is the number of earlier attempts, and RetriedBy the next one.
	RetryCount int
	RetriedBy  *Job

	UnblockedAt time.Time
	UnblockedBy string

	node      *node
	state     JobState
	artifacts int
}

func (n *node) newJob() *Job {
	bk := n.build.bk
	job := &Job{ID: bk.newID(), Build: n.build, Step: n.step, node: n, state: Waiting}
	if n.step.Skip {
		job.state = Skipped
	}
	if n.job != nil {
		n.job.RetriedBy, job.RetryCount = job, n.job.RetryCount+1
	}
	n.job, bk.jobs[job.ID] = job, job
	n.build.Jobs = append(n.build.Jobs, job)
	n.build.version++
	if group := n.step.ConcurrencyGroup; group != "" {
		bk.groups[group] = append(bk.groups[group], job)
	}
	return job
}

func (j *Job) String() string {
	return fmt.Sprintf("build %d, %s", j.Build.Number, cmp.Or(j.Step.Key, j.Step.Label, j.ID))
}

// StepID is the id that all attempts at the step share.
func (j *Job) StepID() string { return j.node.id }

// Retried reports whether a later attempt has replaced this one.
func (j *Job) Retried() bool { return j.RetriedBy != nil }

func (j *Job) setState(state JobState) {
	j.state = state
	j.Build.version++
}

// Start hands a Scheduled job to an agent.
func (j *Job) Start() error {
	if state := j.State(); state != Scheduled {
		return fmt.Errorf("%v cannot start: it is %s", j, state)
	}
	j.StartedAt = j.Build.bk.tick()
	j.setState(Running)
	return nil
}

// Finish ends a started job. If an automatic retry rule matches, RetriedBy is then the new job.
func (j *Job) Finish(exitStatus int) error {
	if j.state != Running && j.state != Canceling {
		return fmt.Errorf("%v cannot finish: it is %s", j, j.State())
	}
	j.ExitStatus, j.FinishedAt = exitStatus, j.Build.bk.tick()
	switch {
	case j.state == Canceling:
		j.setState(Canceled)
		return nil
	case exitStatus == 0:
		j.setState(Passed)
	case j.Step.SoftFail.has(exitStatus):
		j.setState(SoftFailed)
	default:
		j.setState(Failed)
	}
	for _, rule := range j.Step.AutomaticRetries {
		if rule.Statuses.has(exitStatus) {
			if j.attemptsEndingIn(rule.Statuses) <= rule.Limit && j.Build.checkRoomFor(1) == nil {
				j.node.newJob()
			}
			break
		}
	}
	return nil
}

// attemptsEndingIn counts for one rule, since each has a limit of its own.
func (j *Job) attemptsEndingIn(statuses Statuses) int {
	count := 0
	for _, attempt := range j.Build.Jobs {
		if attempt.node == j.node && statuses.has(attempt.ExitStatus) {
			count++
		}
	}
	return count
}

// Retry is the Retry button. It reopens a canceled build, whose other jobs stay canceled.
func (j *Job) Retry() (*Job, error) {
	switch {
	case j.Step.Kind != Command || j.Step.NoManualRetry || j.Build.Expired:
		return nil, fmt.Errorf("%v does not allow a manual retry", j)
	case j.Retried():
		return nil, fmt.Errorf("%v has already been retried", j)
	case j.state == Failed, j.state == SoftFailed, j.state == Canceled, j.state == Passed && j.Step.RetryWhenPassed:
	default:
		return nil, fmt.Errorf("%v cannot be retried: it is %s", j, j.State())
	}
	if err := j.Build.checkRoomFor(1); err != nil {
		return nil, err
	}
	j.Build.stopped = ""
	return j.node.newJob(), nil
}

// Cancel stops one command job. A running one is Canceling until Finish.
func (j *Job) Cancel() error {
	if j.Step.Kind != Command || j.state != Waiting && j.state != Running {
		return fmt.Errorf("%v cannot be canceled: it is %s", j, j.State())
	}
	j.cancel()
	return nil
}

func (j *Job) cancel() {
	switch j.state {
	case Waiting:
		j.setState(Canceled)
	case Running:
		j.setState(Canceling)
	}
}

// Unblock answers a block, even before its earlier steps have finished. The
// answers, or else the fields' defaults, become meta-data.
func (j *Job) Unblock(by string, answers map[string]string) error {
	if !j.Step.asks() || j.state != Waiting {
		return fmt.Errorf("%v cannot be unblocked: it is %s", j, j.State())
	}
	values := map[string]string{}
	for _, field := range j.Step.Fields {
		switch value := cmp.Or(answers[field.Key], field.Default); {
		case value == "" && field.Optional:
		case value == "":
			return errors.New("the field " + field.Key + " is required")
		case field.Options != nil && !slices.Contains(field.Options, value):
			return fmt.Errorf("the field %s has no option %q", field.Key, value)
		default:
			values[field.Key] = value
		}
	}
	maps.Copy(j.Build.MetaData, values)
	j.UnblockedBy, j.UnblockedAt = by, j.Build.bk.tick()
	j.setState(Unblocked)
	return nil
}
