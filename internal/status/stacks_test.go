package status

import (
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
)

func TestARecoveredStateIsNotShownAsUnsaved(t *testing.T) {
	id, failed := record.StackItem("app").ID(), time.Now()
	for since, want := range map[time.Duration]string{-time.Hour: "run pipeline-gen recover", time.Hour: "start a New Build"} {
		ledger := record.NewLedger()
		ledger.Entries[id] = &record.Entry{ID: id, Phase: record.Unsaved, At: failed}
		ledger.Remark(record.Remarks{ID: id, ByHand: &record.Deed{What: record.Recovered, At: failed.Add(since)}})
		row := rowOf("app", id, ledger)
		if row.fillActive(id, ledger); !strings.HasSuffix(row.Detail, want) {
			t.Errorf("got %q, want %q", row.Detail, want)
		}
	}
}

func TestOnlyWorkThatCanGoOnIsShownAsActive(t *testing.T) {
	id := record.StackItem("app").ID()
	// Build 5 has left the stack in a phase, or else has asked for approval.
	for name, test := range map[string]struct {
		phase         record.Phase
		age           time.Duration
		hasEnded      bool
		state, frozen string
		freezeSeenBy  int
		want          report.Phase
	}{
		"a plan":                           {want: report.PhaseWaiting},
		"a plan from before a freeze":      {frozen: "year end", freezeSeenBy: 6},
		"a freeze that no build has seen":  {frozen: "year end"},
		"a hotfix":                         {frozen: "year end", freezeSeenBy: 4, want: report.PhaseWaiting},
		"a plan of what is now manual":     {state: "manual"},
		"a rollout":                        {phase: record.RollingOut, want: report.PhaseRollingOut},
		"a rollout whose build has ended":  {phase: record.RollingOut, hasEnded: true, want: report.PhaseFailed},
		"a rollout that outlasts its step": {phase: record.RollingOut, age: 48 * time.Hour, want: report.PhaseFailed},
	} {
		ledger, build := record.NewLedger(), record.BuildRef{Number: 5}
		ledger.Ended = map[int]bool{5: test.hasEnded}
		ledger.Entries[id] = &record.Entry{ID: id, Phase: test.phase, Build: build, At: time.Now().Add(-test.age)}
		if test.phase == record.Unknown {
			ledger.Remark(record.Remarks{ID: id, Job: &record.JobRemark{Status: record.StatusAsking, Build: build}})
		}
		if test.freezeSeenBy > 0 {
			ledger.Tip.Wanted = map[record.ID]record.Wanted{id: {Rules: record.Rules{Frozen: test.frozen}, FreezeSeenBy: test.freezeSeenBy}}
		}
		row := rowOf("app", id, ledger)
		row.State, row.Frozen, row.Phase = test.state, test.frozen, ""
		if row.fillActive(id, ledger); row.Phase != test.want {
			t.Errorf("%s: got %q, want %q", name, row.Phase, test.want)
		}
	}
}
