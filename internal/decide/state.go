package decide

import (
	"fmt"
	"slices"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// StateStanding is how the state that a plan found stands to the one that the ledger knows.
type StateStanding int

// The standings. From Emptied on, a plan is refused unless PIPELINE_GEN_NEW_STATE names its stack.
const (
	// AsLeft is the very version that the last job left, or an empty state of which nothing is known.
	AsLeft StateStanding = iota
	// WrittenOutside has been changed by something that the ledger did not hear of.
	WrittenOutside
	// Migrated has another lineage and the same resources.
	Migrated
	Emptied
	OtherLineage
	// Abandoned is the copy that a migration left behind.
	Abandoned
	// KilledElsewhere is empty, and an apply was killed at the stack's former address, where it may have left resources.
	KilledElsewhere
	// NotRecovered lacks what an apply did and could not save.
	NotRecovered
)

// StandingOfState compares what a plan found with the task's entry.
func StandingOfState(task record.Task, entry record.Entry, found record.State) StateStanding {
	known := entry.State
	isLeft := func(left record.Copy) bool {
		return left.State.Resources > 0 && left.State.Is(found) && (known == nil || known.Lineage != found.Lineage)
	}
	hasMoved := entry.Address != "" && task.Address != "" && entry.Address != task.Address
	switch {
	case entry.Phase == record.Unsaved && !isRecovered(entry, found):
		return NotRecovered
	case slices.ContainsFunc(entry.Left, isLeft):
		return Abandoned
	case entry.Phase == record.Started && found.Resources == 0 && (known == nil || known.Resources == 0) && hasMoved:
		return KilledElsewhere
	case known == nil && found.Resources == 0, known != nil && known.Is(found):
		return AsLeft
	case known == nil || known.Resources == 0:
	case found.Resources == 0 && task.Request.Destroy && task.Address == entry.Address:
		// The state is empty and a destroy is asked for, so the request is already met.
	case found.Resources == 0 && (!entry.IsHalfDone() || found.Lineage != known.Lineage):
		// After an apply that died, an empty state of the same lineage is accepted: that apply may have destroyed
		// everything.
		return Emptied
	case found.Lineage == known.Lineage:
	case found.ResourceDigest != "" && found.ResourceDigest == known.ResourceDigest:
		return Migrated
	default:
		return OtherLineage
	}
	return WrittenOutside
}

func isRecovered(entry record.Entry, found record.State) bool {
	rescued, stored := entry.Rescued, entry.State
	if rescued == nil {
		return true
	}
	isNewerThanStored := stored == nil || found.Serial > stored.Serial
	hasRescuedResources := found.ResourceDigest == rescued.ResourceDigest && found.Resources == rescued.Resources
	return found.Serial >= rescued.Serial && (isNewerThanStored || hasRescuedResources)
}

// JudgeState returns the refusal of a plan on such a state, or the warnings that it must carry.
func JudgeState(task record.Task, entry record.Entry, standing StateStanding) (warnings []notice.Warning, _ error) {
	if entry.Phase == record.Started {
		warnings = append(warnings, notice.ApplyWasKilled.With(entry.Writer()))
	}
	if entry.By != "" && entry.Revision > task.Revision && entry.Fingerprint != task.Fingerprint {
		warnings = append(warnings, notice.UndoesHand.With(entry.Writer()))
	}
	if standing < Emptied {
		return warnings, nil
	}
	if task.Request.NewState {
		return append(warnings, notice.NewStateAccepted.With(entry.Writer(), request.NewStateVariable)), nil
	}
	left := "resources"
	if entry.State != nil && entry.State.Resources == 1 {
		left = "1 resource"
	} else if entry.State != nil {
		left = fmt.Sprint(entry.State.Resources, " resources")
	}
	const checkKey = "Check the backend key and workspace. If the state is meant to be new"
	problem := map[StateStanding]string{
		Emptied:      fmt.Sprintf("is empty, but %s left %s in it.\n%s", entry.Writer(), left, checkKey),
		OtherLineage: fmt.Sprintf("is of another lineage than the one in which %s left %s.\n%s", entry.Writer(), left, checkKey),
		Abandoned: "is the copy that was left behind when it was migrated to " + entry.Address + ".\n" +
			"Use that address, or bring the state back with `terraform init -migrate-state`. To go on with the copy",
		KilledElsewhere: fmt.Sprintf("is empty, but the apply by %s was killed, and may have left resources in %s.\n"+
			"Bring them along with `terraform init -migrate-state`. If there are none", entry.Writer(), entry.Address),
		NotRecovered: fmt.Sprintf("lacks what the apply by %s did, which could not be saved. A plan would make that again.\n"+
			"Run `pipeline-gen recover` as that job's log says. To give the rescued state up", entry.Writer()),
	}[standing]
	state := "its state"
	if task.Address != "" {
		state = "state " + task.Address
	}
	return nil, fmt.Errorf("%s: %s %s, start a build with %s=%[1]s", task.Name, state, problem, request.NewStateVariable)
}
