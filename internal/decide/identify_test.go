package decide

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
)

func TestWhichEntryIsAStacks(t *testing.T) {
	// The ledger has a at state 1, which it migrated from 0, and b at state 2. Each stack is written NAME@STATE.
	for stacks, want := range map[string]string{
		"a@1 b@2":     "map[a:stack:a b:stack:b] []",
		"c@1 b@2":     "map[b:stack:b c:stack:a] []",
		"a@2 b@1":     "map[a:stack:b b:stack:a] []",
		"a@3 b@2":     "map[a:stack:a b:stack:b] []",
		"a@ b@":       "map[a:stack:a b:stack:b] []",
		"c@0 b@2":     "map[b:stack:b c:stack:a] []",
		"c@3 b@2":     "map[b:stack:b c:stack:c] [a]",
		"a@3 c@1 b@2": "map[a:stack:a#2 b:stack:b c:stack:a] []",
	} {
		facts := Facts{Graph: &graph.Graph{}, Ledger: record.NewLedger()}
		enter(facts.Ledger, record.Entry{Place: record.Place{Name: "a", Address: "1"}, Left: []record.Copy{{ID: "stack:a", Address: "0"}}})
		enter(facts.Ledger, record.Entry{Place: record.Place{Name: "b", Address: "2"}})
		for _, stack := range strings.Fields(stacks) {
			name, state, _ := strings.Cut(stack, "@")
			facts.Graph.Stacks = append(facts.Graph.Stacks, &graph.Stack{Name: name, State: state})
		}
		ids, unpaired := IDs(facts)
		var orphans []string
		for _, entry := range unpaired {
			orphans = append(orphans, entry.Name)
		}
		if got := fmt.Sprint(ids, orphans); got != want {
			t.Errorf("%s: got %s, want %s", stacks, got, want)
		}
	}
}

func TestRulesMustFollowAStackThatMoves(t *testing.T) {
	const old = "old: {frozen: audit, protect: [a.b], steps: {approve: {allowed_teams: [dba]}}}"
	for entries, want := range map[string]string{
		old:                                      "its `frozen` and `protect` and `steps.approve.allowed_teams` behind",
		old + ", new: {frozen: other}":           "its `protect` and `steps.approve.allowed_teams` behind",
		"old: {protect: [a.b]}, n*: {frozen: x}": "its `protect` behind",
		strings.Replace(old, "old", "new", 1):    "",
		"'*': {protect: [a.b]}":                  "",
		old + `, new: {frozen: false, protect: [], steps: {approve: {allowed_teams: [sre]}}}`: "",
	} {
		settings, err := config.Parse(config.DefaultFile, []byte("stacks: {"+entries+"}"), nil)
		if err != nil {
			t.Errorf("%s: %v", entries, err)
			continue
		}
		stack := &graph.Stack{Name: "new", Settings: settings.Stack("new")}
		err = RequireRulesFollow(&graph.Graph{Config: settings, Stacks: []*graph.Stack{stack}}, record.Place{Name: "old"}, stack)
		if (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entries, err, want)
		}
	}
}

func TestOnlyAMigrationBackRevivesTheEntryOfACopy(t *testing.T) {
	for want, left := range map[record.ID][]record.Copy{"stack:new": nil, "stack:old": {{ID: "stack:new", Address: "1"}}} {
		facts := Facts{Graph: &graph.Graph{Stacks: []*graph.Stack{{Name: "old", State: "0"}}}, Ledger: record.NewLedger()}
		facts.Ledger.Entries["stack:new"] = &record.Entry{
			ID: "stack:new", Place: record.Place{Name: "new", Address: "1"}, Revision: 1, Left: []record.Copy{{ID: "stack:old", Address: "0"}},
		}
		facts.Ledger.Entries["stack:old"] = &record.Entry{ID: "stack:old", Place: record.Place{Name: "old", Address: "0"}, Revision: 2, Left: left}
		if ids, _ := IDs(facts); ids["old"] != want {
			t.Errorf("with %v left, the stack has the entry %s, want %s", left, ids["old"], want)
		}
	}
}
