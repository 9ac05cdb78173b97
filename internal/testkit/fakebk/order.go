package fakebk

// outcome is how far a step, or all that a step waits for, has come. Of several, the greatest counts.
type outcome int

const (
	passed outcome = iota
	pending
	failed
	// canceled stops even the steps that allow failure.
	canceled
)

// node is a step in a build.
type node struct {
	step  *Step
	id    string
	build *Build
	// age orders jobs in a concurrency group; a retry keeps it.
	age int
	// job is the latest attempt; nil for waits and groups.
	job *Job

	group    *node
	members  []*node
	uploader *node
	uploaded []*node
	// named parallels step.DependsOn, with nil for a key that the build lacked.
	named   []*node
	follows []*node

	memo        outcome
	memoVersion int
}

// prerequisites is the outcome of all that must pass before the step starts.
func (n *node) prerequisites() outcome {
	if n.memoVersion == n.build.version {
		return n.memo
	}
	// A cycle finds this memo, and waits for ever.
	n.memo, n.memoVersion = pending, n.build.version

	result := passed
	need := func(o outcome, allowFailure bool) {
		if o != failed || !allowFailure {
			result = max(result, o)
		}
	}
	if n.group != nil {
		need(n.group.prerequisites(), false)
	}
	if n.uploader != nil {
		need(n.uploader.own(), n.step.AllowDependencyFailure || n.build.bk.Guesses.UploadsOutliveFailure)
	}
	for _, earlier := range n.follows {
		need(earlier.own(), n.step.AllowDependencyFailure)
	}
	for i, dependency := range n.named {
		allowFailure := n.step.AllowDependencyFailure || n.step.DependsOn[i].AllowFailure
		switch {
		case dependency == nil:
			need(failed, false)
		case n.descendsFrom(dependency):
			need(dependency.own(), allowFailure)
		default:
			need(dependency.withUploads(), allowFailure)
		}
	}
	n.memo = result
	return result
}

func (n *node) descendsFrom(ancestor *node) bool {
	return n.uploader != nil && (n.uploader == ancestor || n.uploader.descendsFrom(ancestor))
}

// own is the outcome of the step itself.
func (n *node) own() outcome {
	if n.job == nil {
		return combine(n.prerequisites(), n.members, (*node).own)
	}
	switch n.job.state {
	case Passed, SoftFailed:
		return passed
	case Failed:
		return failed
	case Canceled:
		return canceled
	case Unblocked, Skipped:
		return n.prerequisites()
	case Waiting:
		return max(pending, n.prerequisites())
	}
	return pending
}

// withUploads is what depending on the step means: it, and whatever it uploaded.
func (n *node) withUploads() outcome {
	return combine(combine(n.own(), n.members, (*node).withUploads), n.uploaded, (*node).withUploads)
}

func combine(result outcome, nodes []*node, of func(*node) outcome) outcome {
	for _, n := range nodes {
		result = max(result, of(n))
	}
	return result
}

// blocksBefore returns the blocks that the step waits for directly.
func (n *node) blocksBefore() []*Job {
	var blocks []*Job
	if n.group != nil {
		blocks = n.group.blocksBefore()
	}
	for _, nodes := range [][]*node{n.named, n.follows} {
		for _, earlier := range nodes {
			if earlier != nil && earlier.step.asks() {
				blocks = append(blocks, earlier.job)
			}
		}
	}
	return blocks
}
