package graph

import "pipeline-gen/internal/notice"

// Delta is what differs directly between an earlier commit and this one,
// before anything flows along the graph.
type Delta struct {
	// Images and Stacks map each affected name to its reasons, such as
	// "images/web/setup.sh changed".
	Images map[string][]notice.Reason
	Stacks map[string][]notice.Reason
	// RemovedImages and Removed name the images and the stacks that the earlier commit had, and this one has not.
	RemovedImages, Removed []string
	// Moved maps a stack's present name to the earlier name that had its state.
	Moved map[string]string
	// StateChanges are the stacks that keep their name and have another state.
	StateChanges []StateChange
	// RemovedOutputs maps a stack to the outputs that it no longer has.
	RemovedOutputs map[string][]string
	// Warnings name the changes that may matter and select nothing.
	Warnings []notice.Warning
}

// StateChange holds a stack's earlier and present state. A star stands for a part that is not known.
type StateChange struct{ Stack, From, To string }
