package record

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Phase is how far the last job got with an item.
type Phase string

// The phases.
const (
	// Unknown means that no job has worked on the item.
	Unknown Phase = ""
	// Waiting means that a manual stack's code has changed, and its state has not yet.
	Waiting Phase = "waiting"
	// Started is written before the first side effect. It stays if the job is killed.
	Started Phase = "started"
	Failed  Phase = "failed"
	// Unsaved means that an apply ran, and the backend would not take its state.
	Unsaved Phase = "unsaved"
	// Applied means that only the checks after apply remain, or that a manual stack seems to have been applied.
	Applied Phase = "applied"
	// RollingOut means that a stack is applied, and its hosts have not yet been seen to run the change.
	RollingOut Phase = "rolling-out"
	Settled    Phase = "settled"
	Destroyed  Phase = "destroyed"
)

// Entry is what is known of one state, image or channel. Each write carries forward what the one before it knew.
//
// Releases before the ledger kept a smaller record for each item, called a claim. An entry has the same key and all of
// a claim's fields, so that it also stops the waiting builds of those releases.
type Entry struct {
	ID ID `json:"id,omitempty"`
	Place
	Phase Phase `json:"phase"`
	// Build and BuildID name the build that wrote the entry. If a terminal wrote it, By names the person instead.
	Build   BuildRef  `json:"build"`
	BuildID string    `json:"build_id,omitempty"`
	By      string    `json:"by,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Revision rises with each write, and is never below the writer's clock in seconds. It is 0 in a released version's
	// claim.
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
	// SettledBy is the last build to have settled it whose Rebuild would bring that back.
	SettledBy int `json:"settled_by,omitempty"`
	// SettledRevision is the revision at which a plan or an apply last settled a stack.
	SettledRevision int64 `json:"settled_revision,omitempty"`
	// SettledAs is the fingerprint that a manual stack's state is known to match, while a change to it waits.
	SettledAs string `json:"settled_as,omitempty"`
	// Read holds, for each item that this one takes values from, the revision which that item's entry had at the time.
	Read  map[ID]int64 `json:"read,omitempty"`
	Moves Moves        `json:"moves,omitzero"`

	// LastStart is the id of the last apply job that started on a stack, and Plan that of the job whose plan it had.
	LastStart   string `json:"last_start,omitempty"`
	Plan        string `json:"plan,omitempty"`
	StateBefore *State `json:"state_before,omitempty"`
	// State is the stack's state as it was last seen. Rescued is a newer state that the backend would not take.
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

	// Bar marks an entry that generate has written only to stop the waiting jobs of a release before the ledger, since
	// those do not check today's rules. This release ignores such an entry.
	Bar bool `json:"bar,omitempty"`
}

// ErrWrittenMeanwhile says that another writer has changed an entry since it was read.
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

// IsAfter reports whether the entry was written after another of the same item.
func (e *Entry) IsAfter(other *Entry) bool {
	switch {
	case other == nil:
		return true
	case e.Revision > 0 && other.Revision > 0:
		return e.Revision > other.Revision
	}
	// One of them is a claim, which has no revision. The higher build is then the later, because the releases that
	// wrote claims never wrote after a newer build had.
	return cmp.Or(e.Newest-other.Newest, cmp.Compare(e.Revision, other.Revision)) >= 0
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
