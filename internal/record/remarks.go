package record

import (
	"cmp"
	"strings"
	"time"
)

// Remarks are what jobs and people say of an item without changing it. No check rests on them.
type Remarks struct {
	ID ID `json:"id"`
	// Job describes the last job that asked for approval, failed or was superseded, or that began after an image's block.
	Job   *JobRemark  `json:"job,omitempty"`
	Drift *DriftCheck `json:"drift,omitempty"`
	// FailedRefresh is the id of the build whose refresh Packer failed. It is not tried again.
	FailedRefresh string `json:"failed_refresh,omitempty"`
	// ByHand is the last unlock or recovery.
	ByHand *Deed `json:"by_hand,omitempty"`
}

// JobRemark says how a job ended. It is out of date once the item's entry has another revision.
type JobRemark struct {
	Status   Status    `json:"status"`
	Build    BuildRef  `json:"build"`
	At       time.Time `json:"at"`
	Counts   Counts    `json:"counts,omitzero"`
	Revision int64     `json:"revision,omitempty"`
}

// DriftCheck is what a stack's last drift check found. Since is zero if it found none.
type DriftCheck struct {
	Since     time.Time `json:"since,omitzero"`
	CheckedAt time.Time `json:"checked_at"`
	Build     BuildRef  `json:"build"`
	// Addresses are the first few that have drifted.
	Addresses []string `json:"addresses,omitempty"`
	// Revision is the revision that the stack's entry had when it was checked.
	Revision int64 `json:"revision,omitempty"`
}

// Deed is something that a person did in a terminal.
type Deed struct {
	What string    `json:"what"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
}

// Recovered is the deed of pushing a state that an apply could not save.
const Recovered = "recovered"

// With returns the later of each remark.
func (r Remarks) With(other Remarks) Remarks {
	if other.Job != nil && (r.Job == nil || other.Job.replaces(*r.Job)) {
		r.Job = other.Job
	}
	if other.Drift != nil && (r.Drift == nil || !other.Drift.CheckedAt.Before(r.Drift.CheckedAt)) {
		r.Drift = other.Drift
	}
	if other.ByHand != nil && (r.ByHand == nil || !other.ByHand.At.Before(r.ByHand.At)) {
		r.ByHand = other.ByHand
	}
	r.ID, r.FailedRefresh = cmp.Or(other.ID, r.ID), cmp.Or(other.FailedRefresh, r.FailedRefresh)
	return r
}

// replaces reports whether a remark counts before another. That a job was superseded says nothing of a newer build's.
func (j JobRemark) replaces(other JobRemark) bool {
	if j.Build.Number != other.Build.Number && (j.Status == StatusSuperseded || other.Status == StatusSuperseded) {
		return j.Build.Number > other.Build.Number
	}
	return !j.At.Before(other.At)
}

// LastJob returns what a stack's last job said, unless its entry has been written since.
func (l *Ledger) LastJob(id ID) JobRemark {
	if l == nil || l.Remarks[id].Job == nil || l.Remarks[id].Job.Revision != l.Entry(id).Revision {
		return JobRemark{}
	}
	return *l.Remarks[id].Job
}

// Drifted returns a stack's drift, unless a clean check or a deploy has ended it.
func (l *Ledger) Drifted(id ID) *DriftCheck {
	if l == nil {
		return nil
	}
	drift, entry := l.Remarks[id].Drift, l.Entry(id)
	settled := entry.SettledRevision
	if entry.IsSettled() {
		settled = entry.Revision
	}
	if drift == nil || drift.Since.IsZero() || settled > drift.Revision {
		return nil
	}
	return drift
}

const remarksSuffix = "remarks"

// Remarks is the key of what a build has said of an item.
func (k Keys) Remarks(id ID) string { return k.of(id.Item(), remarksSuffix) }

// Remarks reads the record under a key, if that holds remarks on one of the project's items.
func (r Reader) Remarks(key string) (Remarks, bool) {
	if strings.HasSuffix(key, remarksSuffix) {
		// One that is damaged says nothing.
		if remarks, _ := read[Remarks](r, key); remarks != nil && r.Keys.Remarks(remarks.ID) == key {
			return *remarks, true
		}
	}
	return Remarks{}, false
}
