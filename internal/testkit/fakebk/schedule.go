package fakebk

import "slices"

// Runnable returns the jobs that an agent could start now, oldest build first.
// Starting one may take the concurrency place of another, so ask again after each Start.
func (bk *Buildkite) Runnable() []*Job {
	var runnable []*Job
	for _, build := range bk.builds {
		for _, job := range build.Jobs {
			if job.state == Waiting && job.State() == Scheduled {
				runnable = append(runnable, job)
			}
		}
	}
	return runnable
}

// State works out the job's state. One that has not started moves between
// Waiting, Blocked, WaitingFailed, Limited and Scheduled as other jobs do.
func (j *Job) State() JobState {
	state := j.stateWithoutLimits()
	if state == Scheduled && j.isLimited() {
		return Limited
	}
	return state
}

func (j *Job) stateWithoutLimits() JobState {
	if j.state != Waiting {
		return j.state
	}
	switch outcome := j.node.prerequisites(); {
	case outcome >= failed:
		return WaitingFailed
	case outcome == passed && j.Step.asks():
		return Blocked
	case outcome == passed:
		return Scheduled
	case slices.ContainsFunc(j.node.blocksBefore(), func(block *Job) bool { return block.state == Waiting }):
		return Blocked
	}
	return Waiting
}

// isLimited applies the job's concurrency group. In an ordered one, an older job
// that only waits holds a place too. One directly behind a block holds none; one
// behind a block at a remove does, which is the worse of the two possibilities.
func (j *Job) isLimited() bool {
	if j.Step.ConcurrencyGroup == "" {
		return false
	}
	taken := 0
	for _, other := range j.Build.bk.groups[j.Step.ConcurrencyGroup] {
		switch {
		case other.state == Running, other.state == Canceling:
			taken++
		case other.state == Waiting && !j.Step.Eager && other.node.age < j.node.age:
			if state := other.stateWithoutLimits(); state == Waiting || state == Scheduled {
				taken++
			}
		}
	}
	return taken >= j.Step.Concurrency
}

// HoldsBuild reports whether this is an unanswered block whose earlier steps have all passed.
func (j *Job) HoldsBuild() bool {
	return j.Step.asks() && j.state == Waiting && j.node.prerequisites() == passed
}
