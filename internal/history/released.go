package history

import (
	"context"
	"maps"
	"slices"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
)

// The releases before the ledger recorded only what each build selected, and a claim for each item that it got to. This file
// makes a ledger of that: whatever their newest build did not select, or settled, is deployed as that build's commit has it.

// completeClaim gives a released version's claim what only its build's decision says.
func completeClaim(entry *record.Entry, task record.Task, decision *record.Decision) {
	if entry.Commit != decision.Commit {
		// A stack's fingerprint stays unknown, so that the next push plans it.
		entry.Commit, entry.Fingerprint = decision.Commit, task.Fingerprint
	}
	if entry.Name == "" {
		entry.Name = task.Name
	}
	if entry.Destroy = task.Request.Destroy; entry.Destroy && entry.Phase == record.Settled {
		entry.Phase = record.Destroyed
	}
	if entry.IsSettled() {
		entry.SettledAt = decision.Commit
	}
}

// convert completes a ledger that was folded from such builds alone.
func (r *reading) convert(ctx context.Context, ledger *record.Ledger, builds []*seen) error {
	// A rollback does not know of the stacks that came after its commit, nor a blind build of every orphan.
	var bases []*seen
	for _, s := range slices.Backward(builds) {
		if s.released == nil || !s.released.IsBase {
			continue
		}
		isWhole := !s.decision.Rollback && !s.released.Blind
		if len(bases) == 0 || isWhole {
			bases = slices.Insert(bases, 0, s)
		}
		if isWhole {
			break
		}
	}
	if len(bases) == 0 {
		return nil
	}
	kept := map[record.ID]bool{}
	for _, base := range bases {
		for _, orphan := range base.decision.Orphans {
			if ledger.Entries[orphan.ID] == nil {
				ledger.Entries[orphan.ID] = &record.Entry{ID: orphan.ID}
			}
			ledger.Entries[orphan.ID].Place, ledger.Orphans[orphan.ID], kept[orphan.ID] = orphan.Place, orphan, true
		}
		ledger.Base = record.Base{Build: base.Number, Commit: base.decision.Commit, Root: base.decision.Root, MaxParallel: base.decision.MaxParallel}
		g, err := r.GraphAt(ctx, base.decision.Commit)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			// Every stack is then planned once.
			return nil
		}
		adopt(ledger, base, g, kept, !base.decision.Rollback || len(bases) == 1)
		if base.decision.Root == "" {
			r.findOrphans(ctx, ledger, g, kept)
		}
	}
	if forward := bases[0]; !forward.decision.Rollback {
		ledger.Base.Commit = forward.decision.Commit
	}
	// The rest were renamed, destroyed or ignored long ago.
	maps.DeleteFunc(ledger.Entries, func(id record.ID, entry *record.Entry) bool {
		return !kept[id] && max(entry.Newest, ledger.Owed[id].Build) <= bases[0].Number
	})
	return nil
}

// findOrphans is for the first release, which named an orphan once and kept no list. Its claims show which stacks had resources.
func (r *reading) findOrphans(ctx context.Context, ledger *record.Ledger, now *graph.Graph, kept map[record.ID]bool) {
	for id, entry := range ledger.Entries {
		if kept[id] || entry.State == nil || entry.State.Resources == 0 {
			continue
		}
		// Without its code it can be neither told from a renamed stack nor destroyed.
		if then, err := r.GraphAt(ctx, entry.Commit); err == nil {
			if old := then.Stack(entry.Name); old != nil && now.Successor(old.Name, old.State) == nil {
				entry.Place, kept[id] = record.Place{Name: old.Name, Dir: old.Dir, Address: old.State}, true
			}
		}
	}
}

// adopt enters all that a base had.
func adopt(ledger *record.Ledger, base *seen, g *graph.Graph, kept map[record.ID]bool, isTip bool) {
	commit := base.decision.Commit
	enter := func(item record.Item, wanted record.Wanted, place record.Place) *record.Entry {
		id := item.ID()
		if ledger.Entries[id] == nil {
			ledger.Entries[id] = &record.Entry{ID: id}
		}
		entry, task := ledger.Entries[id], base.decision.On(item)
		if kept[id], entry.Place = true, place; isTip {
			ledger.Tip.Commit, ledger.Tip.Wanted[id] = commit, wanted
		}
		delete(ledger.Orphans, id)
		if entry.Newest > base.Number && (entry.Phase != record.Destroyed || entry.Commit != commit) {
			return entry
		}
		if selected := task.Do != record.Leave && task.Do != record.Validate; !selected {
			// That release judged it settled, as from a claim that has since expired.
			if debt := ledger.Owed[id]; debt.Build <= base.Number {
				delete(ledger.Owed, id)
			}
		} else if entry.Newest < base.Number || !entry.IsSettled() {
			entry.Fingerprint = ""
			return entry
		}
		if entry.Commit, entry.SettledAt, entry.Fingerprint = commit, commit, wanted.Fingerprint; !entry.IsSettled() {
			entry.Phase = record.Settled
		}
		return entry
	}
	for _, task := range base.decision.Of(record.Image) {
		wanted := record.Wanted{Name: task.Name, Fingerprint: task.Fingerprint}
		if entry := enter(task.Item(), wanted, task.Place); task.Known != nil && task.Do == record.Leave && entry.Newest <= base.Number {
			entry.AMIs, entry.Goal, entry.MadeBy = task.Known.AMIs, record.IDsOf(task.Known.AMIs), task.Known.MadeBy
		}
		if g.Image(task.Name) == nil {
			continue
		}
		for _, channel := range g.Image(task.Name).Channels {
			wanted.Name = config.ChannelName(task.Name, channel.Name)
			enter(record.ChannelItem(wanted.Name), wanted, record.Place{Name: wanted.Name})
		}
	}
	for _, stack := range g.Stacks {
		wanted := record.Wanted{Name: stack.Name, Address: stack.State, Fingerprint: stack.Fingerprint, Rules: record.RulesOf(g.Config, stack.Settings)}
		enter(record.StackItem(stack.Name), wanted, record.Place{Name: stack.Name, Dir: stack.Dir, Address: stack.State, FoundBy: stack.FoundBy})
	}
}
