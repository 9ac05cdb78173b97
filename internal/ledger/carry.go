package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"pipeline-gen/internal/record"
)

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
	next.Owe(decision, l.Build(), l.Env.IsPush())
	if !decision.Rollback {
		next.Recent = []record.DeployBuild{{Build: l.Env.BuildNumber, Commit: decision.Commit}}
	}
	return store.Carry(ctx, next)
}

// barReleased stops the waiting job of a release before the ledger, if the item's rules have changed or the branch has
// taken its change back. Such a job stops only for a newer build's claim, so this writes one.
func (l *Ledger) barReleased(ctx context.Context, id record.ID, next, read *record.Ledger) error {
	now, before := next.Tip.Wanted[id], read.Tip.Wanted[id]
	isMoved := now.Name != before.Name || now.Address != before.Address
	isUndone := now.UndoneBy != before.UndoneBy
	hasOtherRules := fmt.Sprint(now.Rules) != fmt.Sprint(before.Rules)
	if !next.Owed[id].Released || !isUndone && !isMoved && !hasOtherRules {
		return nil
	}
	bar := next.Entry(id)
	bar.Bar, bar.Build = true, l.Build()
	// That release prints the phase in its refusal, between the build's number and the item.
	bar.Phase = "changed the rules for, or taken back,"
	if err := l.Data.Set(ctx, l.Keys.Marker(id), record.MarkerValue); err != nil {
		return err
	}
	return l.Put(ctx, l.Keys.Entry(id), bar)
}
