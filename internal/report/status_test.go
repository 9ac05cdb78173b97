package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/record"
)

func TestTheStatusOf300StacksFitsOneScreenWithTroubleFirst(t *testing.T) {
	now := time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	var status Status
	for i := range 300 {
		status.Stacks = append(status.Stacks, StackStatus{Name: fmt.Sprintf("services/service-%03d@production", i), Phase: PhaseCurrent, Since: now.Add(-time.Hour)})
	}
	stacks, url := status.Stacks, "https://buildkite.com/acme/ops/builds/412"
	stacks[10].Phase = PhaseQueued
	stacks[20].DriftedSince, stacks[20].Drifted = &now, []string{"aws_security_group.web"}
	stacks[30].Phase, stacks[30].Detail, stacks[30].BuildURL = PhaseWaiting, "2 to change", url
	stacks[40].Phase, stacks[40].Detail = PhaseFailed, "applied, but group web had an instance refresh that failed: "+strings.Repeat("hosts are unhealthy, ", 5)
	var out strings.Builder
	status.Text(&out, Style{}, now)

	rest := out.String()
	for _, part := range []string{"failed", "service-040", "service-030", url, "service-020", "drifted", "service-010", "296 stacks"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, out.String())
		}
	}
	lines := strings.Split(out.String(), "\n")
	for _, line := range lines {
		if len(line) > 80 || len(lines) > 24 {
			t.Fatalf("it does not fit 80 by 24:\n%s", out.String())
		}
	}
}

func TestAPromptNamesTheFirstDestroysAndBothAMIs(t *testing.T) {
	got := Prompt(&record.Plan{
		Counts: record.Counts{Change: 1, Destroy: 5, Move: 1}, Destroys: []string{"a.a", "a.b", "a.c", "a.d", "a.e"},
		Dropped: []string{"ami-01d"}, Launched: []string{"ami-0e3"},
	})
	for _, want := range []string{"5 to destroy", "1 to move", "a.a, a.b, a.c", "from ami-01d to ami-0e3"} {
		if !strings.Contains(got, want) || strings.Contains(got, "a.e") {
			t.Errorf("got %q, want %q and only the first destroys", got, want)
		}
	}
}
