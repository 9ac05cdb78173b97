package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
)

const (
	terragruntOn = "terragrunt: true\n"
	includeRoot  = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n"
	remoteState  = `remote_state {
  backend = "s3"
  config = { bucket = "acme", key = "${path_relative_to_include()}/tfstate", region = "eu-west-1" }
}
`
)

// unit returns a Terragrunt file that includes root.hcl.
func unit(source string, rest ...string) string {
	return includeRoot + "terraform {\n  source = \"" + source + "\"\n}\n" + strings.Join(rest, "\n") + "\n"
}

func dependency(label, path string, rest ...string) string {
	return fmt.Sprintf("dependency %q {\n  config_path = \"%s\"\n%s\n}\n", label, path, strings.Join(rest, "\n"))
}

var live = tree{
	configFile:                     terragruntOn,
	"live/root.hcl":                remoteState,
	"live/dev/vpc/terragrunt.hcl":  unit("../../../modules//vpc"),
	"live/dev/app/terragrunt.hcl":  unit("${get_repo_root()}/modules//app", dependency("vpc", "../vpc"), "inputs = { vpc = dependency.vpc.outputs.id }"),
	"live/prod/vpc/terragrunt.hcl": unit("../../../modules//vpc"),
	"modules/vpc/main.tf":          "terraform {\n  backend \"s3\" {}\n}\n" + output("1"),
	"modules/app/main.tf":          "variable \"vpc\" {}\n" + call("../naming") + output(`file("${path.module}/../../shared/motd")`),
	"modules/naming/main.tf":       output("1"),
	"shared/motd":                  "",
}

const allLive = "live/dev/app live/dev/vpc live/prod/vpc"

// withApp replaces what the unit live/dev/app has after its source.
func withApp(rest ...string) tree {
	return live.with(tree{"live/dev/app/terragrunt.hcl": unit("../../../modules//app", rest...)})
}

func namesIn(g *graph.Graph) string { return strings.Join(g.StackNames(), " ") }

func TestUnitsAreStacks(t *testing.T) {
	t.Parallel()
	g := graphOf(t, live)
	expect(t, "stacks", namesIn(g), allLive)
	expectWarnings(t, g.Warnings)
	app := g.Stack("live/dev/app")
	expect(t, "unit", app.Unit, &graph.Unit{})
	expect(t, "directory and state", []string{app.Dir, app.State}, []string{"live/dev/app", "s3://acme/dev/app/tfstate"})
	expect(t, "modules", app.Modules, []string{"modules/app", "modules/naming"})
	expect(t, "needs", app.Needs, []string{"live/dev/vpc"})
	expect(t, "reads", app.Reads, []graph.Read{{Stacks: []string{"live/dev/vpc"}, Outputs: []string{"id"}}})
	expect(t, "problems", app.Problems, nil)
	expectSelections(t, live, map[string]string{
		"live/root.hcl":                    allLive,
		"live/dev/root.hcl":                "live/dev/app live/dev/vpc",
		"live/dev/vpc/terragrunt.hcl":      "live/dev/vpc",
		"live/dev/vpc/extra.tf":            "live/dev/vpc",
		"live/dev/vpc/.terraform.lock.hcl": "live/dev/vpc",
		"live/dev/vpc/README.md":           "",
		"live/prod/.terragrunt-version":    "live/prod/vpc",
		"live/prod/.terraform-version":     "live/prod/vpc",
		"modules/vpc/main.tf":              "live/dev/vpc live/prod/vpc",
		"modules/naming/main.tf":           "live/dev/app",
		"shared/motd":                      "live/dev/app",
		"root.hcl":                         "",
	})
}

func TestUnitsNeedTheSetting(t *testing.T) {
	t.Parallel()
	g := graphOf(t, live.with(tree{configFile: deleted, "live/terragrunt.stack.hcl": ""}))
	expect(t, "stacks", namesIn(g), "")
	expectWarnings(t, g.Warnings, "Terragrunt units are never planned", "nothing calls is never planned")
}
