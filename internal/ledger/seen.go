package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/record"
)

// Seen returns an item's entry as this build knows it: the one that it wrote, or else the one that generate read. It asks no store.
func (l *Ledger) Seen(ctx context.Context, id record.ID) (record.Entry, error) {
	own, err := l.Records(ctx).Entry(id)
	if err != nil && !errors.Is(err, record.ErrDamaged) {
		return record.Entry{}, err
	}
	if own != nil && own.Revision > 0 {
		return *own, nil
	}
	carried, err := l.Carried(ctx, id)
	if own != nil {
		return own.Claimed(carried.Entry(id)), err
	}
	return carried.Entry(id), err
}

// Know gives a terminal the ledger that it has read, in place of a build's stored one.
func (l *Ledger) Know(read *record.Ledger) { l.pages = read }

// Carried returns the ledger that generate read, with one item in it at least.
func (l *Ledger) Carried(ctx context.Context, id record.ID) (*record.Ledger, error) {
	if l.pages == nil {
		l.pages = record.NewLedger()
	}
	if l.pages.Entries[id] != nil {
		return l.pages, nil
	}
	stored, err := l.Records(ctx).Ledger(id)
	// A damaged page counts as none. The store is then asked, and what is read from the item counts as moved.
	if err != nil && !errors.Is(err, record.ErrDamaged) {
		return nil, err
	}
	if l.pages.Entries[id] = new(record.Entry{ID: id}); stored != nil {
		maps.Copy(l.pages.Entries, stored.Entries)
		maps.Copy(l.pages.Remarks, stored.Remarks)
	}
	return l.pages, nil
}

// Sources returns the entries of all that a task reads, as this build knows them.
func (l *Ledger) Sources(ctx context.Context, task record.Task) (map[record.ID]record.Entry, error) {
	sources := map[record.ID]record.Entry{}
	for _, read := range task.Reads {
		entry, err := l.Seen(ctx, read.ID)
		if err != nil {
			return nil, err
		}
		sources[read.ID] = entry
	}
	return sources, nil
}

// Revisions returns what a task that starts now has read. Another build may have moved a source since,
// and the item then counts as behind, though it may not be.
func (l *Ledger) Revisions(ctx context.Context, task record.Task) (revisions map[record.ID]int64, _ error) {
	sources, err := l.Sources(ctx, task)
	for id, entry := range sources {
		if revisions == nil {
			revisions = map[record.ID]int64{}
		}
		revisions[id] = max(entry.Revision, entry.Moves.All)
	}
	return revisions, err
}

// Unsettled is a task that must wait, since this build has not settled one that comes before it.
type Unsettled struct {
	Name   string
	Before record.Item
	// Held says that the other waits for the end of a freeze.
	Held bool
}

func (u *Unsettled) Error() string {
	return fmt.Sprintf("%s: it comes after %s %s, which this build has not settled.\nFinish that, then retry this job", u.Name, u.Before.Kind, u.Before.Name)
}

// RequireSettled fails unless this build has settled all that a task waits for. Step dependencies
// should ensure that already, but Buildkite does not document all that they rest on.
func (l *Ledger) RequireSettled(ctx context.Context, decision *record.Decision, task record.Task) error {
	for _, item := range task.After {
		before := decision.On(item)
		entry, err := l.Records(ctx).Entry(before.ID)
		if err != nil {
			return err
		}
		if entry.IsSettled() || entry != nil && before.Do == record.Watch {
			continue
		}
		outcome, err := l.Records(ctx).Outcome(item)
		if err != nil {
			return err
		}
		if outcome != record.NotNeeded {
			return &Unsettled{task.Name, item, outcome == record.Held || before.IsHeld() || before.AfterHold}
		}
	}
	return nil
}

// Carry stores the ledger for this build's jobs and for later builds.
func (l *Ledger) Carry(ctx context.Context, next, read *record.Ledger) error {
	keys, records := next.Records(l.Keys)
	for i, key := range keys {
		if err := l.Put(ctx, key, records[i]); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(next.Owed)) {
		if err := l.barReleased(ctx, id, next, read); err != nil {
			return err
		}
	}
	return nil
}

// HandOn gives a store the ledger that this build has stored, with the work that the build was given.
func (l *Ledger) HandOn(ctx context.Context, store Store, decision *record.Decision) error {
	next, err := l.Records(ctx).Ledger()
	if next == nil {
		return err
	}
	if next.Owe(decision, l.Build(), l.Env.IsPush()); !decision.Rollback {
		next.Built = []record.Base{{Build: l.Env.BuildNumber, Commit: decision.Commit}}
	}
	return store.Carry(ctx, next)
}

// barReleased stops a released version's waiting job where today's checks would. All that it heeds is the claim of a newer build.
func (l *Ledger) barReleased(ctx context.Context, id record.ID, next, read *record.Ledger) error {
	now, before := next.Tip.Wanted[id], read.Tip.Wanted[id]
	isMoved := now.Name != before.Name || now.Address != before.Address
	if !next.Owed[id].Released || now.UndoneBy == before.UndoneBy && !isMoved && fmt.Sprint(now.Rules) == fmt.Sprint(before.Rules) {
		return nil
	}
	bar := next.Entry(id)
	bar.Bar, bar.Build, bar.Phase = true, l.Build(), "changed the rules for, or taken back,"
	if err := l.Data.Set(ctx, l.Keys.Marker(id), record.MarkerValue); err != nil {
		return err
	}
	return l.Put(ctx, l.Keys.Entry(id), bar)
}
