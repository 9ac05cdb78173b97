package decide

import (
	"strings"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// pair is a deploy build in which net has changed since it was deployed, and app reads one of its outputs.
func pair() Facts {
	g := &graph.Graph{Config: &config.Config{}, Stacks: []*graph.Stack{
		{Name: "app", Fingerprint: "1", Needs: []string{"net"}, Reads: []graph.Read{{Stacks: []string{"net"}, Outputs: []string{"vpc"}}}},
		{Name: "net", Fingerprint: "2"},
	}}
	facts := factsOf(g, record.Deploy, graph.Delta{Stacks: changed("net")})
	facts.Ledger = record.NewLedger()
	for _, name := range []string{"app", "net"} {
		enter(facts.Ledger, record.Entry{Place: record.Place{Name: name}, Phase: record.Settled, Fingerprint: "1"})
	}
	return facts
}

func enter(ledger *record.Ledger, entry record.Entry) {
	if entry.ID == "" {
		entry.ID = record.StackItem(entry.Name).ID()
	}
	ledger.Entries[entry.ID] = &entry
}

// withOrphan adds a stack named old, which an earlier commit had.
func withOrphan(facts *Facts, phase record.Phase) *graph.Graph {
	then := &graph.Graph{Config: &config.Config{}, Stacks: []*graph.Stack{{Name: "old"}}}
	facts.Formers = []Former{{Commit: "abc", Graph: then, Stack: then.Stacks[0]}}
	enter(facts.Ledger, record.Entry{Place: record.Place{Name: "old"}, Phase: phase})
	return then
}

func TestEachRowOfTheTable(t *testing.T) {
	type env = map[string]string
	freeze := func(f *Facts) { f.Graph.Stack("net").Settings.Frozen = "for an audit" }
	preview := func(f *Facts) { f.Kind = record.Preview }
	tests := map[string]struct {
		edit  func(*Facts)
		env   env
		stack string
		// want is the stack's action, or words of the refusal or the warning.
		want string
	}{
		"request of a stack that is not planned": {
			func(f *Facts) { f.Graph.Stack("net").Settings.Manual = true }, env{request.UnlockVariable: "net=7"}, "net", "run `pipeline-gen unlock net 7 && pipeline-gen apply net`",
		},
		"destroy that is done":    {func(f *Facts) { withOrphan(f, record.Destroyed) }, env{request.DestroyVariable: "old"}, "old", notice.AlreadyDestroyed.With("old").Text},
		"request during a freeze": {freeze, env{request.ReplaceVariable: "net=a.b"}, "net", "which is frozen: for an audit"},
		"destroy of a stack that is back": {
			func(f *Facts) { f.Tip.Graph = withOrphan(f, record.Settled) }, env{request.DestroyVariable: "old"}, "old", notice.BackOnBranch.With("old").Text,
		},
		"manual stack with readers":         {func(f *Facts) { f.Graph.Stack("net").Settings.Manual = true }, nil, "net", string(record.Watch)},
		"stack that is not planned":         {func(f *Facts) { f.Graph.Stack("app").Settings.Manual = true }, nil, "app", string(record.Validate)},
		"reader on a preview":               {preview, nil, "app", string(record.Defer)},
		"stack that previews only validate": {func(f *Facts) { preview(f); f.Graph.Stack("net").Settings.Preview = config.PreviewValidate }, nil, "net", string(record.Validate)},
		"preview or drift check":            {func(f *Facts) { preview(f); freeze(f) }, nil, "net", string(record.Review)},
		"reader":                            {func(*Facts) {}, nil, "app", string(record.DeliverIfMoved)},
		"frozen stack":                      {freeze, nil, "net", string(record.Hold)},
		"any other":                         {freeze, env{request.OnlyVariable: "net"}, "net", string(record.Deliver)},
	}
	for _, row := range actions {
		t.Run(row.name, func(t *testing.T) {
			test, exists := tests[row.name]
			if !exists {
				t.Fatal("this row has no test")
			}
			facts := pair()
			test.edit(&facts)
			ask(t, &facts, test.env)
			decision, err := Decide(facts)
			switch {
			case row.refuse != nil:
				if err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
			case err != nil:
				t.Error(err)
			case row.note != 0:
				if decision.On(record.StackItem(test.stack)).HasStep() || !strings.Contains(strings.Join(decision.Warnings, "\n"), test.want) {
					t.Errorf("got %+v, want no step and %q", decision, test.want)
				}
			case string(decision.On(record.StackItem(test.stack)).Do) != test.want:
				t.Errorf("got %q, want %q", decision.On(record.StackItem(test.stack)).Do, test.want)
			}
		})
	}
}

func TestAPushSelectsByTheEntrysPhase(t *testing.T) {
	for phase, want := range map[record.Phase]record.Action{
		record.Unknown: record.Deliver, record.Waiting: record.Deliver, record.Started: record.Deliver, record.Failed: record.Deliver,
		record.Unsaved: record.Deliver, record.Applied: record.Deliver, record.Settled: record.Leave, record.Destroyed: record.Leave,
	} {
		facts := pair()
		enter(facts.Ledger, record.Entry{Place: record.Place{Name: "net"}, Phase: phase, Fingerprint: "2"})
		if got := decided(t, facts).On(record.StackItem("net")).Do; got != want {
			t.Errorf("%q: got %q, want %q", phase, got, want)
		}
	}
}
