package run

import (
	"context"
	"fmt"
	"time"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

// watchFor is how long builds go on watching a stack whose code and state have changed together.
const watchFor = 30 * 24 * time.Hour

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
	if turn.IsSettled() {
		turn.SettledAs = turn.Fingerprint
	}
	phase, note := record.Waiting, notice.StateUnreadable.With()
	moved := err != nil || turn.State == nil || !turn.State.Is(state.State)
	if err != nil {
		fmt.Fprintf(r.Log, "Warning: %v\n", err)
	} else {
		phase, note = watchedPhase(turn.Entry, task.Fingerprint, state.State, r.Now()), notice.AwaitingHand.With()
		turn.State = &state.State
	}
	if moved {
		turn.Moves, turn.SettledAs = turn.Moves.InDoubt(turn.NextRevision()), ""
	}
	if phase == record.Applied {
		note = notice.SeemsApplied.With()
	}
	progress := record.Progress{Status: record.StatusWatching, Note: note.Text}
	if phase == record.Settled {
		err, progress = turn.Settle(ctx), record.Progress{Status: record.StatusValid}
	} else {
		err = turn.Write(ctx, phase)
	}
	if err == nil {
		r.Reporter.Progress(ctx, task.Item(), progress)
	}
	return err
}

// watchedPhase returns a manual stack's phase after a look at its state. If the code and the state have both changed
// since the last look, someone may have applied this change before the merge, or an earlier one. The phase is then
// Applied, and builds go on watching for a time.
func watchedPhase(entry record.Entry, fingerprint string, state record.State, now time.Time) record.Phase {
	isSame, moved := entry.Fingerprint == fingerprint, entry.State == nil || !entry.State.Is(state)
	switch {
	case entry.State == nil && state.Resources == 0:
		return record.Waiting
	case entry.Phase == record.Unknown, isSame && (entry.IsSettled() || moved && entry.State != nil):
		return record.Settled
	case moved:
		return record.Applied
	case fingerprint == entry.SettledAs:
		// The change was reverted before anyone applied it.
		return record.Settled
	case !isSame || entry.Phase != record.Applied:
		return record.Waiting
	case now.Sub(time.Unix(entry.Moves.All, 0)) > watchFor:
		return record.Settled
	}
	return record.Applied
}
