package record

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Phase is how far the last job got with an item.
type Phase string

// The phases.
const (
	// Unknown is that of an item on which no job has worked.
	Unknown Phase = ""
	// Waiting is that of a manual stack whose change has not been seen in its state.
	Waiting Phase = "waiting"
	// Started is written before the first side effect. It stays if the job is killed.
	Started Phase = "started"
	Failed  Phase = "failed"
	// Unsaved is that of an apply whose state the backend would not take.
	Unsaved Phase = "unsaved"
	// Applied means that only the checks after apply remain, or that a manual stack seems to have been applied.
	Applied Phase = "applied"
	// RollingOut is that of a stack whose hosts have yet to be seen running what was applied.
	RollingOut Phase = "rolling-out"
	Settled    Phase = "settled"
	Destroyed  Phase = "destroyed"
)

// Entry is what is known of one state, image or channel. Each carries forward what the one before it knew.
//
// It is stored where released versions keep their claims, and has the fields of one, so that it bars their builds too.
type Entry struct {
	ID ID `json:"id,omitempty"`
	Place
	Phase Phase `json:"phase"`
	// Build is the one that wrote it, and BuildID its id. By names the person instead, where a terminal did.
	Build   BuildRef  `json:"build"`
	BuildID string    `json:"build_id,omitempty"`
	By      string    `json:"by,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Revision rises with each write, and is never below the writer's clock in seconds. It is 0 in a released version's claim.
	Revision int64 `json:"revision,omitempty"`
	// Newest is the highest build to have written the entry, and Changed the highest to have started a change.
	Newest  int `json:"newest,omitempty"`
	Changed int `json:"changed,omitempty"`

	// Commit, Fingerprint, Goal and Destroy say what the writer was bringing about. Goal holds the ids of AMIs.
	Commit      string   `json:"commit,omitempty"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	Goal        []string `json:"goal,omitempty"`
	Destroy     bool     `json:"destroy,omitempty"`
	// SettledAt is the last commit that the item was known to match.
	SettledAt string `json:"settled_at,omitempty"`
	// SettledBy is the last build to have settled it.
	SettledBy int `json:"settled_by,omitempty"`
	// SettledAs is the fingerprint that a manual stack's state is known to match, while a change to it waits.
	SettledAs string `json:"settled_as,omitempty"`
	// Read holds the revision of each item that it takes values from, as it last took them.
	Read  map[ID]int64 `json:"read,omitempty"`
	Moves Moves        `json:"moves,omitzero"`

	// LastStart is the id of the last apply job that started on a stack, and Plan that of the job whose plan it had.
	LastStart   string `json:"last_start,omitempty"`
	Plan        string `json:"plan,omitempty"`
	StateBefore *State `json:"state_before,omitempty"`
	// State is the stack's state as last seen. Rescued is the one that the backend would not take.
	State     *State `json:"state,omitempty"`
	Rescued   *State `json:"rescued,omitempty"`
	LastApply *Apply `json:"last_apply,omitempty"`
	// Left holds the copies that migrations of the state have left behind.
	Left []Copy `json:"left,omitempty"`
	// Launched holds the AMIs that a stack was handed or looked up, when it was last applied or found unchanged.
	// Handed gives the former by variable.
	Launched []string          `json:"launched,omitempty"`
	Handed   map[string]string `json:"handed,omitempty"`
	Hosts

	// AMIs is the set being published or promoted, and Replaces those published before it.
	AMIs     []AMI  `json:"amis,omitempty"`
	Replaces []AMI  `json:"replaces,omitempty"`
	MadeBy   string `json:"made_by,omitempty"`

	// Bar marks a copy that only stops the jobs of a released version, which know nothing of today's rules.
	Bar bool `json:"bar,omitempty"`
}

// ErrWrittenMeanwhile is an entry that another writer got to first.
var ErrWrittenMeanwhile = errors.New("its entry in the ledger has just been written")

// Writer names who wrote the entry.
func (e *Entry) Writer() string {
	if e.By != "" {
		return e.By + " in a terminal"
	}
	return fmt.Sprint("build ", e.Build.Number)
}

// IsSettled reports whether the last job finished with the item.
func (e *Entry) IsSettled() bool { return e != nil && (e.Phase == Settled || e.Phase == Destroyed) }

// IsHalfDone reports whether a change began and did not end well.
func (e *Entry) IsHalfDone() bool {
	return e.Phase == Started || e.Phase == Failed || e.Phase == Unsaved
}

// Follows reports whether the entry was written after another of the same item.
func (e *Entry) Follows(other *Entry) bool {
	switch {
	case other == nil:
		return true
	case e.Revision > 0 && other.Revision > 0:
		return e.Revision > other.Revision
	}
	// A released version writes only where no newer build has.
	return cmp.Or(e.Newest-other.Newest, cmp.Compare(e.Revision, other.Revision)) >= 0
}

// Copy is a state at an address that its stack has left.
type Copy struct {
	// ID is that of the entry which had it.
	ID      ID     `json:"id"`
	Address string `json:"address"`
	State   State  `json:"state"`
}

// Moves holds the revision at which each of an item's outputs last moved. It holds no value, and no hash of one.
type Moves struct {
	// All is when any of them may have, and Named when each has since.
	All   int64            `json:"all,omitempty"`
	Named map[string]int64 `json:"named,omitempty"`
	// Applied is when an apply last started.
	Applied int64 `json:"applied,omitempty"`
}

// maxNamed bounds the size of an entry.
const maxNamed = 50

// With returns the moves after some more.
func (m Moves) With(outputs []string, revision int64) Moves {
	named := map[string]int64{}
	maps.Copy(named, m.Named)
	for _, output := range outputs {
		named[output] = revision
	}
	if len(named) > maxNamed {
		return m.InDoubt(revision)
	}
	m.Named = named
	return m
}

// InDoubt returns the moves once any output may have moved.
func (m Moves) InDoubt(revision int64) Moves { return Moves{All: revision, Applied: m.Applied} }

// Since returns the outputs that a reader uses, and that have moved since a revision. doubt says that others may have.
func (m Moves) Since(revision int64, read Read) (moved []string, doubt bool) {
	for _, output := range slices.Sorted(maps.Keys(m.Named)) {
		if m.Named[output] > revision && (read.Uses != NamedOutputs || slices.Contains(read.Outputs, output)) {
			moved = append(moved, output)
		}
	}
	return moved, m.All > revision || read.Uses == AnyApply && m.Applied > revision
}

// State identifies one version of a Terraform state, and holds none of its values.
type State struct {
	Lineage   string `json:"lineage,omitempty"`
	Serial    uint64 `json:"serial"`
	Resources int    `json:"resources"`
	// Holds is a digest of its resources' ids, which a copy at another address shares. It is empty when they have none.
	Holds string `json:"holds,omitempty"`
}

// Is reports whether two states are the same version. The tools make up a lineage on each read of one that was never written.
func (s State) Is(other State) bool {
	neverWritten := s.Serial == 0 && s.Resources == 0 && other.Resources == 0
	return s.Serial == other.Serial && (s.Lineage == other.Lineage || neverWritten)
}

// Apply is one finished apply.
type Apply struct {
	Commit   string   `json:"commit"`
	Build    BuildRef `json:"build"`
	Proposer string   `json:"proposer,omitempty"`
	// Approver is empty when the plan needed no approval.
	Approver   string    `json:"approver,omitempty"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
	At         time.Time `json:"at"`
	// By names the person, where it was applied in a terminal.
	By     string `json:"by,omitempty"`
	Counts Counts `json:"counts,omitzero"`
}
