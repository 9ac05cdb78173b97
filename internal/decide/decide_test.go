package decide

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
)

// project has a child image, and stacks in a line: net, iam (manual), db, app.
func project() *graph.Graph {
	return &graph.Graph{
		Config: &config.Config{},
		Images: []*graph.Image{{Name: "a-web", Settings: config.Image{Parent: &config.Parent{ImageRef: config.ImageRef{Image: "base"}}}}, {Name: "base"}},
		Stacks: []*graph.Stack{
			{Name: "app", Launches: []string{"a-web"}, Needs: []string{"db"}},
			{Name: "db", After: []string{"iam"}},
			{Name: "iam", ValidateOnly: notice.Reason{Text: "manual"}, After: []string{"net"}},
			{Name: "net", CyclicReads: []string{"x=y"}},
			{Name: "x=y"},
		},
	}
}

func requestsOf(g *graph.Graph, env map[string]string) (request.Requests, error) {
	return request.Read(func(name string) string { return env[name] }, g)
}

func changed(names ...string) map[string][]notice.Reason {
	reasons := map[string][]notice.Reason{}
	for _, name := range names {
		reasons[name] = notice.Stored("changed")
	}
	return reasons
}

func wantSelection(t *testing.T, facts Facts, want ...string) {
	t.Helper()
	decision := Decide(facts)
	var got []string
	for _, image := range decision.Images {
		if image.Action != record.Leave {
			got = append(got, fmt.Sprintf("%s %s: %s", image.Action, image.Name, strings.Join(notice.Texts(image.Reasons), "; ")))
		}
	}
	for _, stack := range decision.Stacks {
		got = append(got, fmt.Sprintf("%s %v: %s", stack.Name, stack.After, strings.Join(notice.Texts(stack.Reasons), "; ")))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSelectionFlowsAlongTheGraph(t *testing.T) {
	facts := Facts{Graph: project(), Kind: record.Deploy, Changes: []Change{{Delta: graph.Delta{Images: changed("base")}}}}
	wantSelection(t, facts, "build base: changed", "build a-web: is built from image base", "app []: launches image a-web")

	// after only orders, and a read in a cycle only selects.
	facts.Changes[0].Delta = graph.Delta{Stacks: changed("x=y")}
	wantSelection(t, facts, "net []: reads the state of stack x=y", "x=y []: changed")
}

func TestOrderHoldsThroughStacksThatAreNotPlanned(t *testing.T) {
	facts := Facts{Graph: project(), Kind: record.Deploy, Changes: []Change{{Delta: graph.Delta{Stacks: changed("app", "iam", "net")}}}}
	wantSelection(t, facts, "net []: changed", "app [net]: changed", "iam []: changed")
}

func TestAStackIsDestroyedAfterThoseThatRestOnIt(t *testing.T) {
	facts := Facts{Graph: project(), Kind: record.Deploy}
	var err error
	if facts.Requests, err = requestsOf(facts.Graph, map[string]string{request.DestroyVariable: "db, net"}); err != nil {
		t.Fatal(err)
	}
	wantSelection(t, facts, "app []: reads the state of stack db", "db [app]: PIPELINE_GEN_DESTROY names it", "net [db]: PIPELINE_GEN_DESTROY names it")
}

func TestAPreviewOnlyValidatesAnImageThatAnUnsafeLookupWouldLaunch(t *testing.T) {
	facts := Facts{Graph: project(), Kind: record.Preview, Changes: []Change{{Delta: graph.Delta{Images: changed("base")}}}}
	base := facts.Graph.Image("base")
	base.UnsafeLookups = []graph.Lookup{{File: "app/main.tf", Line: 3}}
	wantSelection(t, facts,
		"validate base: only validated: the lookup at app/main.tf:3 does not filter on the tag `published`, so it would launch a preview's AMI; changed",
		"validate a-web: only validated: its parent base is not built; is built from image base", "app []: launches image a-web")

	base.Settings.Preview = config.PreviewBuild
	wantSelection(t, facts, "build base: changed", "build a-web: is built from image base", "app []: launches image a-web")
}

func TestOrphansAndMovesAreReportedOnce(t *testing.T) {
	delta := graph.Delta{Orphans: []graph.Orphan{{Stack: "old one", State: "s3://b/k"}}, Moved: map[string]string{"app": "was"}}
	warnings := Decide(Facts{Graph: project(), Changes: []Change{{Commit: "abc", Delta: delta}, {Commit: "def", Label: "x", Delta: delta}}}).Warnings
	if len(warnings) != 2 || !strings.Contains(warnings[0], "app was called was") || !strings.Contains(warnings[1], "run `pipeline-gen apply --destroy --commit abc 'old one'`") {
		t.Errorf("got %q", warnings)
	}
}

func TestAnotherStateIsReportedOnce(t *testing.T) {
	delta := graph.Delta{StateChanges: []graph.StateChange{{Stack: "app", From: "s3://b/old", To: "s3://b/new"}}}
	warnings := Decide(Facts{Graph: project(), Changes: []Change{{Commit: "abc", Delta: delta}, {Commit: "def", Label: "x", Delta: delta}}}).Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0], "in s3://b/new, so what s3://b/old records is orphaned") {
		t.Errorf("got %q", warnings)
	}
}

func TestRequests(t *testing.T) {
	requests, err := requestsOf(project(), map[string]string{request.ReplaceVariable: `x=y=a.b["c,d=e"], app=a.c` + "\r\napp=a.d[0]"})
	if diff := cmp.Diff(map[string][]string{"x=y": {`a.b["c,d=e"]`}, "app": {"a.c", "a.d[0]"}}, requests.Replace); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for variable, value := range map[string]string{
		request.RefreshVariable: "wbe", request.DestroyVariable: "all", request.NewStateVariable: "ap", request.UnprotectVariable: "*", request.ReplaceVariable: "app", request.UnlockVariable: "nope=id", "PIPELINE_GEN_MODE": "drfit",
	} {
		if _, err := requestsOf(project(), map[string]string{variable: value}); err == nil || !strings.Contains(err.Error(), variable) {
			t.Errorf("%s=%s gave %v", variable, value, err)
		}
	}
}

func TestWhatMakesAStackConditional(t *testing.T) {
	for want, edit := range map[string]func(net, app *graph.Stack, facts *Facts){
		"map[net:[vpc]]":     func(_, _ *graph.Stack, _ *Facts) {},
		"map[] needs":        func(_, app *graph.Stack, _ *Facts) { app.DeclaredNeeds = app.Needs },
		"map[] any output":   func(_, app *graph.Stack, _ *Facts) { app.Reads[0].AnyOutput = true },
		"map[] a cycle":      func(_, app *graph.Stack, _ *Facts) { app.Needs, app.CyclicReads = nil, app.Needs },
		"map[] manual":       func(net, _ *graph.Stack, _ *Facts) { net.ValidateOnly = notice.Manual.With() },
		"map[] changed, too": func(_, _ *graph.Stack, facts *Facts) { facts.Changes[0].Delta.Stacks = changed("net", "app") },
	} {
		net, app := &graph.Stack{Name: "net"}, &graph.Stack{Name: "app", Needs: []string{"net"}, Reads: []graph.Read{{Stacks: []string{"net"}, Outputs: []string{"vpc"}}}}
		delta := graph.Delta{Stacks: changed("net"), RemovedOutputs: map[string][]string{"net": {"unused", "vpc"}}}
		facts := Facts{Graph: &graph.Graph{Config: &config.Config{}, Stacks: []*graph.Stack{app, net}}, Kind: record.Preview, Changes: []Change{{Delta: delta}}}
		edit(net, app, &facts)
		decision := Decide(facts)
		if got := fmt.Sprint(decision.Stack("app").OnlyIf); got != strings.Fields(want)[0] {
			t.Errorf("got %s, want %s", got, want)
		}
		if len(decision.Warnings) != 1 || !strings.Contains(decision.Warnings[0], "removes the output vpc of net, which app still reads") {
			t.Errorf("%s: the warnings are %q", want, decision.Warnings)
		}
	}
}
