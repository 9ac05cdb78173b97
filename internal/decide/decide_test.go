package decide

import (
	"errors"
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
			{Name: "iam", ValidateOnly: notice.Manual.With(), After: []string{"net"}},
			{Name: "net", CyclicReads: []string{"x=y"}},
			{Name: "x=y"},
		},
	}
}

func factsOf(g *graph.Graph, kind record.Kind, delta graph.Delta) Facts {
	return Facts{Graph: g, Tip: Tip{Graph: g}, Kind: kind, Changes: []Change{{Delta: delta}}}
}

func ask(t *testing.T, facts *Facts, env map[string]string) {
	t.Helper()
	var err error
	if facts.Requests, err = request.ReadWithOrphans(func(name string) string { return env[name] }, facts.Graph, func(string) bool { return true }); err != nil {
		t.Fatal(err)
	}
}

func changed(names ...string) map[string][]notice.Reason {
	reasons := map[string][]notice.Reason{}
	for _, name := range names {
		reasons[name] = notice.Stored("changed")
	}
	return reasons
}

func decided(t *testing.T, facts Facts) *record.Decision {
	t.Helper()
	decision, err := Decide(facts)
	if err != nil {
		t.Fatal(err)
	}
	return decision
}

func wantTasks(t *testing.T, facts Facts, want ...string) {
	t.Helper()
	var got []string
	for _, task := range decided(t, facts).Tasks {
		var after []string
		for _, item := range task.After {
			after = append(after, item.Name)
		}
		if task.Do != record.Leave {
			got = append(got, fmt.Sprintf("%s %s %v: %s", task.Do, task.Name, after, strings.Join(notice.Texts(task.Reasons), "; ")))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSelectionFlowsAlongTheGraph(t *testing.T) {
	wantTasks(t, factsOf(project(), record.Deploy, graph.Delta{Images: changed("base")}),
		"publish base []: changed", "publish a-web [base]: is built from image base", "apply app [a-web]: launches image a-web")

	// after only orders, and in a cycle the stack that changed goes first.
	wantTasks(t, factsOf(project(), record.Deploy, graph.Delta{Stacks: changed("x=y")}),
		"apply x=y []: changed", "apply-if-moved net [x=y]: reads the state of stack x=y")
}

func TestOrderHoldsThroughStacksThatAreNotPlanned(t *testing.T) {
	wantTasks(t, factsOf(project(), record.Deploy, graph.Delta{Stacks: changed("app", "iam", "net")}),
		"apply net []: changed", "apply app [net]: changed", "validate iam []: changed")
}

func TestADestroyReversesTheOrderOnlyAmongTheDestroyed(t *testing.T) {
	facts := factsOf(project(), record.Deploy, graph.Delta{})
	ask(t, &facts, map[string]string{request.DestroyVariable: "db, net"})
	wantTasks(t, facts, "apply app []: reads the state of stack db", "apply db []: PIPELINE_GEN_DESTROY names it", "apply net [db]: PIPELINE_GEN_DESTROY names it")
}

func TestAChannelWaitsForItsStacksThoughOnlyAManualOneLaunchesFromIt(t *testing.T) {
	g := &graph.Graph{
		Config: &config.Config{},
		Images: []*graph.Image{{Name: "web", Channels: []graph.Channel{{Name: "live", After: []string{"test"}}}}},
		Stacks: []*graph.Stack{{Name: "live", ValidateOnly: notice.Manual.With(), Channels: []string{"web:live"}}, {Name: "test", Launches: []string{"web"}}},
	}
	after := decided(t, factsOf(g, record.Deploy, graph.Delta{Images: changed("web")})).On(record.ChannelItem("web:live")).After
	if diff := cmp.Diff([]record.Item{record.ImageItem("web"), record.StackItem("test")}, after); diff != "" {
		t.Error(diff)
	}
}

func TestAPreviewOnlyValidatesAnImageThatAnUnsafeLookupWouldLaunch(t *testing.T) {
	facts := factsOf(project(), record.Preview, graph.Delta{Images: changed("base")})
	base := facts.Graph.Image("base")
	base.UnsafeLookups = []graph.Lookup{{File: "app/main.tf", Line: 3}}
	wantTasks(t, facts,
		"validate base []: only validated: the lookup at app/main.tf:3 does not filter on the tag `published`, so it would launch a preview's AMI; changed",
		"validate a-web []: only validated: its parent base is not built; is built from image base", "review app []: launches image a-web")

	base.UnsafeLookups, base.StrayLookups = nil, func() ([]graph.Lookup, error) { return nil, errors.New("no origin") }
	wantTasks(t, facts,
		"validate base []: only validated: the repository could not be searched for lookups that would launch a preview's AMI: no origin; changed",
		"validate a-web []: only validated: its parent base is not built; is built from image base", "review app []: launches image a-web")

	base.Settings.Preview = config.PreviewBuild
	wantTasks(t, facts, "build base []: changed", "build a-web [base]: is built from image base", "review app [a-web]: launches image a-web")
}

func TestAnotherStateIsReportedOnce(t *testing.T) {
	delta := graph.Delta{StateChanges: []graph.StateChange{{Stack: "app", From: "s3://b/old", To: "s3://b/new"}}}
	facts := factsOf(project(), record.Preview, delta)
	facts.Changes = append(facts.Changes, Change{Commit: "def", Label: "x", Delta: delta})
	if warnings := decided(t, facts).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "s3://b/new") {
		t.Errorf("got %q", warnings)
	}
}

func TestWhenAReaderGetsAForecast(t *testing.T) {
	for name, test := range map[string]struct {
		edit    func(net, app *graph.Stack)
		want    record.Forecast
		follows int
	}{
		"by default":                    {func(_, _ *graph.Stack) {}, record.ForecastIfMoved, 1},
		"previews only validate it":     {func(_, app *graph.Stack) { app.Settings.Preview = config.PreviewValidate }, record.NoForecast, 1},
		"a person applies the upstream": {func(net, _ *graph.Stack) { net.ValidateOnly = notice.Manual.With() }, record.NoForecast, 1},
		"only generate uploads": {func(net, app *graph.Stack) {
			net.Settings.ApplyStep, app.Settings.ApplyStep = config.ApplyUpfront, config.ApplyUpfront
		}, record.ForecastUpfront, 1},
	} {
		net, app := &graph.Stack{Name: "net"}, &graph.Stack{Name: "app", Needs: []string{"net"}}
		test.edit(net, app)
		decision := decided(t, factsOf(&graph.Graph{Config: &config.Config{}, Stacks: []*graph.Stack{app, net}}, record.Preview, graph.Delta{Stacks: changed("net")}))
		if got := decision.On(record.StackItem("app")); got.Forecast != test.want || len(got.Upstreams) != test.follows {
			t.Errorf("%s: got %q after %q", name, got.Forecast, got.Upstreams)
		}
	}
}

func TestWhatMakesAStackConditional(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(net, app *graph.Stack, facts *Facts)
		want record.Action
	}{
		"a read by name": {func(_, _ *graph.Stack, _ *Facts) {}, record.Defer},
		"a cycle":        {func(_, app *graph.Stack, _ *Facts) { app.Needs, app.CyclicReads = nil, app.Needs }, record.Defer},
		"needs":          {func(_, app *graph.Stack, _ *Facts) { app.DeclaredNeeds = app.Needs }, record.Review},
		"any output":     {func(_, app *graph.Stack, _ *Facts) { app.Reads[0].AnyOutput = true }, record.Review},
		"manual":         {func(net, _ *graph.Stack, _ *Facts) { net.ValidateOnly = notice.Manual.With() }, record.Review},
		"changed, too":   {func(_, _ *graph.Stack, facts *Facts) { facts.Changes[0].Delta.Stacks = changed("net", "app") }, record.Review},
	} {
		net, app := &graph.Stack{Name: "net"}, &graph.Stack{Name: "app", Needs: []string{"net"}, Reads: []graph.Read{{Stacks: []string{"net"}, Outputs: []string{"vpc"}}}}
		delta := graph.Delta{Stacks: changed("net"), RemovedOutputs: map[string][]string{"net": {"unused", "vpc"}}}
		facts := factsOf(&graph.Graph{Config: &config.Config{}, Stacks: []*graph.Stack{app, net}}, record.Preview, delta)
		test.edit(net, app, &facts)
		decision := decided(t, facts)
		if got := decision.On(record.StackItem("app")).Do; got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
		if len(decision.Warnings) != 1 || !strings.Contains(decision.Warnings[0], "removes the output vpc of net, which app still reads") {
			t.Errorf("%s: the warnings are %q", name, decision.Warnings)
		}
	}
}
