package scan_test

import (
	"strings"
	"testing"
)

func TestAConfigurationUnderANearNameIsRefused(t *testing.T) {
	t.Parallel()
	const freeze = "stacks: {app: {frozen: Year end}}\n"
	app := tree{"app/main.tf": backend("app")}
	near := tree{"buildkite/pipeline-gen.yml": "stacks:\n\tapp: {}", "pipeline-gen.json": `{"project": "ops"}`, "pipeline-gen.toml": "[stacks.app]\nmanual = true"}
	for _, name := range strings.Fields(`pipeline-gen.yml .pipeline-gen.yaml .buildkite/pipeline_gen.yml .buildkite/pipeline-gen.yml.txt
		.buildkite/Pipeline-Gen.YML .buildkite/pipline-gen.yml .buildkite/pipeline-gen .Buildkite/pipeline-gen.yml .builkite/pipeline-gen.yml`) {
		near[name] = freeze
	}
	_, err := project(t, snapshots(t, app.with(near))[0]).Graph()
	for name := range near {
		if err == nil || !strings.Contains("\n"+err.Error(), "\n"+name+" looks like a configuration") {
			t.Errorf("%s is not named by: %v", name, err)
		}
	}
	stray := app.with(tree{"pipeline-gen.yml": freeze})
	expectRefusal(t, stray.with(tree{configFile: "project: ops"}), "pipeline-gen.yml looks like")
	expect(t, "the commit that moves it", selected(deltaOf(t, stray, app.with(tree{configFile: freeze}))), "app")
	expect(t, "other files", namesIn(graphOf(t, stray.with(tree{
		configFile: "ignore: [pipeline-gen.yml]", ".buildkite/pipeline.gen.yml": "steps: [wait]", ".buildkite/pipeline-gen.yml.bak": freeze,
		"pipeline-gen.example.yml": freeze, "pipeline-gen.md": "Write: this: \nstacks:", ".buildkite/pipeline-gen.sh": "echo stacks", "docs/pipeline-gen.yml": freeze,
	}))), "app")
}

func TestAReferenceThatNoShellExpandsIsRefused(t *testing.T) {
	t.Parallel()
	code := tree{"app/main.tf": backend("app"), "web/web.pkr.hcl": template("web", "")}
	for setting, where := range map[string]string{
		`images: {web: {vars: {password: "${ROOT_PASSWORD}"}}}`:   "images.web.vars.password",
		`stacks: {app: {vars: {a: [{b: "hunter2-${NAME:-x}"}]}}}`: "stacks.app.vars.a.b",
		`stacks: {app: {env: {PATH: "$PATH:/opt"}}}`:              "stacks.app.env.PATH",
		`stacks: {app: {workspace: $STAGE}}`:                      "stacks.app.workspace",
		`stacks: {app: {backend_config: ["bucket=${BUCKET}"]}}`:   "stacks.app.backend_config",
	} {
		_, err := project(t, snapshots(t, code.with(tree{configFile: setting}))[0]).Graph()
		if err == nil || !strings.HasPrefix(err.Error(), configFile+":1: "+where+": a `${NAME}`") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v", setting, err)
		}
	}
	wrong := code.with(tree{configFile: `images: {web: {vars: {a: "x${A}", b: [$B], c: "pa$$WORD ${var.c}"}, setup: ["echo ${A}"]}}`})
	meant := code.with(tree{configFile: `images: {web: {vars: {a: "x$${A}", b: [$$B], c: "pa$$WORD ${var.c}"}, setup: ["echo ${A}"]}}`})
	expect(t, "the literal text", graphOf(t, meant).Image("web").Settings.Vars, map[string]any{"a": "x${A}", "b": []any{"$B"}, "c": "pa$$WORD ${var.c}"})
	expect(t, "what escaping selects", selected(deltaOf(t, wrong, meant)), "")
}
