package scan_test

import (
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

func TestWhichStateADependencyMeans(t *testing.T) {
	t.Parallel()
	const (
		vpc      = "live/dev/vpc"
		staging  = "  staging: {dir: live/dev/vpc, workspace: staging}\n"
		twoNets  = staging + "  production: {dir: live/dev/vpc, workspace: production}\n"
		twoFiles = "  a: {dir: live/dev/vpc, backend_config: bucket=a}\n  b: {dir: live/dev/vpc, backend_config: bucket=b}\n"
	)
	for name, c := range map[string]struct {
		others, own    string
		want           []graph.Upstream
		needs, refusal string
	}{
		"its own workspace":     {others: twoNets, own: "workspace: production", want: []graph.Upstream{{Dir: vpc, Workspace: "production"}}, needs: "production"},
		"one with no workspace": {own: "workspace: production", want: []graph.Upstream{{Dir: vpc}}, needs: vpc},
		"the only one":          {others: staging, want: []graph.Upstream{{Dir: vpc, Workspace: "staging"}}, needs: "staging"},
		"the one that it needs": {others: twoNets, own: "workspace: qa, needs: staging", want: []graph.Upstream{{Dir: vpc, Workspace: "staging"}}, needs: "staging"},
		"its own backend":       {others: twoFiles, own: "backend_config: bucket=b", want: []graph.Upstream{{Dir: vpc, BackendConfig: []string{"bucket=b"}}}, needs: "b"},
		"either workspace":      {others: twoNets, own: "workspace: qa", refusal: "`dependency vpc` at live/dev/app/terragrunt.hcl:7 could mean the state of any of production, staging"},
		"either backend":        {others: twoFiles, refusal: "any of a, b"},
		"another workspace":     {others: staging, own: "workspace: production", refusal: "has no stack in workspace production"},
		"no stack":              {own: "workspace: production}\nignore: [live/dev/vpc]\nx-end: {", refusal: "is no stack of this project"},
	} {
		p := project(t, snapshots(t, live.with(tree{"live/root.hcl": strings.Replace(remoteState, `bucket = "acme", `, "", 1), configFile: terragruntOn + "stacks:\n" + c.others + "  app: {dir: live/dev/app, " + c.own + "}\n"}))[0])
		// A job asks for its own stack alone.
		app, err := p.Stack("app")
		testkit.Must(t, err)
		if why := app.Unit.UnclearUpstream; !strings.Contains(why, c.refusal) || (why == "") != (c.refusal == "") {
			t.Errorf("%s: the refusal is %q, want %q", name, why, c.refusal)
		}
		if c.refusal == "" {
			g, err := p.Graph()
			testkit.Must(t, err)
			c.want[0].Unit = g.Stack(c.needs).Unit
			expect(t, name, app.Unit.Upstreams, c.want)
			expect(t, name+": needs", g.Stack("app").Needs, []string{c.needs})
		}
	}
}

func TestMocksThatAFileOfUnknownNameMayHide(t *testing.T) {
	t.Parallel()
	loads := withApp(`locals { a = read_terragrunt_config(get_env("FILE")) }`)
	merges := loads.with(tree{"shared.hcl": dependency("vpc", "live/dev/vpc", `mock_outputs_merge_strategy_with_state = "shallow"`)})
	hidden := func(files tree) string { return graphOf(t, files).Stack("live/dev/app").Unit.HiddenMocks }
	expect(t, "with merged mocks", hidden(merges), "live/dev/app/terragrunt.hcl:7")
	expect(t, "without", hidden(loads), "")
	expect(t, "with inputs", hidden(merges.with(tree{configFile: terragruntOn + "stacks: {live/dev/app: {inputs: shared.hcl}}"})), "")
}

func TestAnAutoincludeIsPartOfItsUnit(t *testing.T) {
	t.Parallel()
	const auto = "live/prod/vpc/terragrunt.autoinclude.hcl"
	files := live.with(tree{
		auto: "terraform {\n  source = \"../../../modules//naming\"\n}\n" + dependency("dev", "../../dev/vpc") +
			`inputs = { a = dependency.dev.outputs.id, b = file("../../../shared/motd") }`,
	})
	expect(t, "reads", graphOf(t, files).Stack("live/prod/vpc").Reads, []graph.Read{{Stacks: []string{"live/dev/vpc"}, Outputs: []string{"id"}}})
	expectSelections(t, files, map[string]string{
		auto: "live/prod/vpc", "shared/motd": "live/dev/app live/prod/vpc", "modules/naming/main.tf": "live/dev/app live/prod/vpc",
		// An older Terragrunt ignores the file.
		"modules/vpc/main.tf":             "live/dev/vpc live/prod/vpc",
		"live/terragrunt.autoinclude.hcl": allLive,
	})
	expect(t, "a unit by it alone", namesIn(graphOf(t, files.with(tree{"live/prod/vpc/terragrunt.hcl": ""}))), allLive)
	excluded := live.with(tree{auto: "exclude {\n  if = true\n  actions = [\"all\"]\n}\n"})
	expect(t, "planned", graphOf(t, excluded).Stack("live/prod/vpc").IsPlanned(), false)
}
