package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// fold adds to the stored ledger what each build was given and what it has done. Folding a build twice changes nothing.
func (r *reading) fold(ctx context.Context) (*record.Ledger, error) {
	ledger, builds := cmp.Or(r.stored, record.NewLedger()), r.oldestFirst()
	for _, s := range builds {
		if s.deploys() {
			foldTasks(ledger, s)
		}
		if s.damage != nil && s.Number > r.storedBy {
			ledger.Doubt = inBuild(s.Number, s.damage)
		}
		ledger.OtherProject = ledger.OtherProject || slices.ContainsFunc(slices.Collect(maps.Keys(s.MetaData)), r.Keys.IsOthersDecision)
	}
	if r.stored == nil {
		if err := r.convert(ctx, ledger, builds); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(ledger.Owed, func(id record.ID, debt record.Debt) bool {
		entry := ledger.Entries[id]
		return entry == nil || entry.IsSettled() && entry.Newest >= debt.Build
	})
	r.noteCommits(ledger, builds)
	return ledger, nil
}

func foldTasks(ledger *record.Ledger, s *seen) {
	for _, task := range s.decision.Tasks {
		if !task.HasStep() && task.Do != record.Hold {
			continue
		}
		if ledger.Entries[task.ID] == nil {
			ledger.Entries[task.ID] = &record.Entry{ID: task.ID, Place: task.Place}
		}
		entry := entryOf(s.records, s.Build, task.ID)
		if entry != nil && put(ledger, task.ID, entry) && entry.Revision == 0 {
			completeClaim(ledger.Entries[task.ID], task, s.decision)
		}
		// A rollback or a destroy is its own build's to finish. A conditional stack is owed only if it falls behind.
		isOwed := slices.Contains([]record.Action{record.Deliver, record.Hold, record.Publish, record.Promote}, task.Do) && !task.Request.Destroy && (!s.decision.Rollback || s.IsPush())
		if isOwed && s.Number >= ledger.Owed[task.ID].Build {
			ledger.Owed[task.ID] = debtOf(task, s, entry == nil, ledger.Owed[task.ID])
		}
	}
}

func debtOf(task record.Task, s *seen, untouched bool, earlier record.Debt) record.Debt {
	debt := record.Debt{Build: s.Number, Fingerprint: task.Fingerprint, Released: earlier.Released || s.released != nil}
	if task.Do != record.Hold {
		debt.Since = cmp.Or(task.OwedSince, s.Number)
	}
	if s.IsCanceled() {
		return debt
	}
	// A record that cannot be read is passed over, since neither decides what is selected.
	if task.Refresh != "" && !task.Restore {
		// A refresh that Packer failed would otherwise hold up every push.
		if built, _ := s.records.Built(task.Name); built == nil || !built.Failed {
			debt.Refresh = task.Refresh
		}
	}
	if task.Applies() && untouched {
		planned, _ := s.records.Plan(task.Name, 1)
		debt.Asking = planned != nil && planned.Ask
	}
	return debt
}

// entryOf returns what a build has written of an item, or nil. One that cannot be read counts as failed,
// because its build may have done anything. That selects the item, bars older builds and makes their plans stale.
func entryOf(records record.Reader, build buildkite.Build, id record.ID) *record.Entry {
	entry, err := records.Entry(id)
	if err != nil {
		return &record.Entry{Phase: record.Failed, Build: record.BuildRef{Number: build.Number, URL: build.URL}, LastStart: "unknown in " + build.ID}
	}
	return entry
}

// put keeps the later of two entries, and reports whether that is the new one.
func put(ledger *record.Ledger, id record.ID, entry *record.Entry) bool {
	known := ledger.Entry(id)
	next := entry.Claimed(known)
	if entry.Revision == 0 && entry.State == nil {
		next.State, next.LastApply = known.State, cmp.Or(next.LastApply, known.LastApply)
	}
	follows := known.Phase == record.Unknown || next.Follows(&known)
	if !follows {
		next, known = known, next
	}
	// A job without the ledger writes as if it were the first.
	if next.Revision > 0 {
		next.Newest, next.Changed, next.LastApply = max(next.Newest, known.Newest), max(next.Changed, known.Changed), cmp.Or(next.LastApply, known.LastApply)
	}
	ledger.Entries[id] = &next
	return follows
}

// noteCommits lists what the builds were of, and the builds whose work a push takes over.
func (r *reading) noteCommits(ledger *record.Ledger, builds []*seen) {
	waiting := map[int]bool{}
	for _, build := range ledger.Unstarted {
		waiting[build.Build] = true
	}
	ledger.Unstarted = slices.DeleteFunc(ledger.Unstarted, func(build record.Unstarted) bool { return r.seen[build.Build] != nil })
	for _, s := range builds {
		undecided := s.decision == nil && r.isEarlier(s.Build)
		if undecided && !s.IsPush() && (s.Number > max(r.storedBy, ledger.Base.Build) || waiting[s.Number]) {
			build := record.Unstarted{Build: s.Number, ID: s.ID}
			if !bool(s.RebuiltFrom) && !s.IsCanceled() {
				build.Refresh = s.Env[request.RefreshVariable]
			}
			ledger.Unstarted = slices.Insert(ledger.Unstarted, 0, build)
		}
		if s.deploys() && !s.decision.Rollback {
			ledger.Built = slices.Insert(ledger.Built, 0, record.Base{Build: s.Number, Commit: s.decision.Commit})
		} else if undecided && s.Commit != "HEAD" && s.Commit != "" && s.Number > r.storedBy {
			ledger.Built = slices.Insert(ledger.Built, 0, record.Base{Build: s.Number, Commit: s.Commit})
		}
	}
}
