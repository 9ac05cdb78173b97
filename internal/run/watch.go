package run

import (
	"context"
	"fmt"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// watch looks at the state of a stack that is applied where builds do not see it, so that its readers can follow.
// It stays unsettled from a change to its code until its state changes too.
func (r *Runner) watch(ctx context.Context, task record.Task) error {
	turn, err := r.Ledger.Turn(ctx, task)
	if err != nil {
		return err
	}
	if turn.Newest > r.Ledger.Env.BuildNumber {
		return r.end(ctx, task, record.NotNeeded, record.Progress{Status: record.StatusSuperseded})
	}
	state, err := r.stateAt(ctx, "", task.Name)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	moved := err != nil || turn.State == nil || !turn.State.Is(state.State)
	isSame := turn.Fingerprint == task.Fingerprint
	var settles bool
	switch {
	case err != nil:
		fmt.Fprintf(r.Log, "Warning: %v\n", err)
	case turn.State == nil:
		// The first look has nothing to compare with.
		settles = turn.Phase == record.Unknown && state.Resources > 0 || turn.IsSettled() && isSame
	case moved:
		// With two changes waiting, it cannot be told whether the second was applied.
		settles = turn.IsSettled() || isSame
	default:
		settles = turn.IsSettled() && isSame
	}
	if moved {
		turn.Moves = turn.Moves.InDoubt(turn.NextRevision())
	}
	progress := record.Progress{Status: record.StatusWatching, Note: notice.StateUnreadable.With().Text}
	if err == nil {
		turn.State, progress.Note = &state.State, notice.AwaitingHand.With().Text
	}
	if settles {
		err, progress = turn.Settle(ctx), record.Progress{Status: record.StatusValid}
	} else {
		err = turn.Write(ctx, record.Waiting)
	}
	if err == nil {
		r.Reporter.Progress(ctx, task.Item(), progress)
	}
	return err
}
