package record

import (
	"cmp"
	"maps"
	"slices"
)

// These are how a ledger takes in what builds and jobs have written, whichever store it is in. Taking a thing in twice changes nothing.

// Put keeps the later of two entries, and reports whether that is the new one.
func (l *Ledger) Put(id ID, entry *Entry) bool {
	known := l.Entry(id)
	next := entry.Claimed(known)
	if entry.Revision == 0 && entry.State == nil {
		next.State, next.LastApply = known.State, cmp.Or(next.LastApply, known.LastApply)
	}
	follows := known.Phase == Unknown || next.Follows(&known)
	if !follows {
		next, known = known, next
	}
	// A job without the ledger writes as if it were the first.
	if next.Revision > 0 {
		next.Newest, next.Changed, next.LastApply = max(next.Newest, known.Newest), max(next.Changed, known.Changed), cmp.Or(next.LastApply, known.LastApply)
	}
	l.Entries[id] = &next
	return follows
}

// Remark takes in what was said of an item.
func (l *Ledger) Remark(remarks Remarks) { l.Remarks[remarks.ID] = l.Remarks[remarks.ID].With(remarks) }

// Owe notes the work that a deploy build was given. A rollback or a destroy is
// its own build's to finish, and a conditional stack is owed only if it falls behind.
func (l *Ledger) Owe(decision *Decision, by BuildRef, isPush bool) {
	build := by.Number
	for _, task := range decision.Tasks {
		isOwed := slices.Contains([]Action{Deliver, Hold, Publish, Promote}, task.Do) && !task.Request.Destroy && (!decision.Rollback || isPush)
		earlier := l.Owed[task.ID]
		if !isOwed || build < earlier.Build {
			continue
		}
		// Only a released version's decision has no tip.
		debt := Debt{Build: build, URL: by.URL, At: decision.At, Fingerprint: task.Fingerprint, Revision: task.Revision, Released: earlier.Released || decision.Tip == ""}
		if entry := l.Entry(task.ID); !entry.IsSettled() || entry.Newest < earlier.Build || entry.Newest >= build {
			debt.Commits = earlier.Commits
		}
		if task.Fingerprint != earlier.Fingerprint && !slices.Contains(debt.Commits, decision.Commit) {
			const kept = 5
			debt.Commits = append(slices.Clone(debt.Commits[max(0, len(debt.Commits)+1-kept):]), decision.Commit)
		}
		if task.Do != Hold {
			debt.Since = cmp.Or(task.OwedSince, build)
		}
		if !task.Restore {
			debt.Refresh = task.Refresh
		}
		l.Owed[task.ID] = debt
	}
}

// DropPaid drops the work that has been done: by its build, by a later one, or by hand.
func (l *Ledger) DropPaid() {
	for id, debt := range l.Owed {
		entry := l.Entry(id)
		// A refresh that Packer failed would otherwise hold up every push.
		if debt.Refresh == l.Remarks[id].FailedRefresh {
			debt.Refresh = ""
			l.Owed[id] = debt
		}
		byHand := entry.By != "" && entry.Revision > debt.Revision && entry.Fingerprint == debt.Fingerprint && debt.Refresh == ""
		if l.Entries[id] == nil || entry.IsSettled() && (entry.Newest >= debt.Build || byHand) {
			delete(l.Owed, id)
		}
	}
}

// Join takes in another ledger of the same project. What generate writes comes from the one that the later build wrote.
func (l *Ledger) Join(other *Ledger) {
	for id, entry := range other.Entries {
		if known := l.Entries[id]; known == nil || known.Phase == Unknown && (entry.Phase != Unknown || other.CarriedBy >= l.CarriedBy) {
			l.Entries[id] = entry
		} else if entry.Revision > 0 {
			l.Put(id, entry)
		} else if known.Revision == 0 && entry.Phase != Unknown && entry.Follows(known) {
			l.Entries[id] = entry
		}
	}
	for id, debt := range other.Owed {
		if debt.Build >= l.Owed[id].Build {
			l.Owed[id] = debt
		}
	}
	for _, remarks := range other.Remarks {
		l.Remark(remarks)
	}
	l.Built = slices.Concat(l.Built, other.Built)
	slices.SortFunc(l.Built, func(a, b Base) int { return b.Build - a.Build })
	l.Built = slices.CompactFunc(l.Built, func(a, b Base) bool { return a.Build == b.Build })
	if other.Base.Build >= l.Base.Build && other.Base.Commit != "" {
		l.Base = other.Base
	}
	if other.CarriedBy >= l.CarriedBy && other.Tip.Commit != "" {
		l.CarriedBy, l.Tip, l.Orphans, l.Unstarted = other.CarriedBy, other.Tip, maps.Clone(other.Orphans), other.Unstarted
	}
	maps.Copy(l.Doubted, other.Doubted)
	l.Doubt = cmp.Or(l.Doubt, other.Doubt)
	l.DropPaid()
}
