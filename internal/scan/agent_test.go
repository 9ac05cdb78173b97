package scan_test

import (
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/testkit"
)

type environment = map[string]string

// onAgent opens a project under an environment, in which CHECKOUT stands for the checkout's path.
func onAgent(t *testing.T, snapshot *gitrepo.Snapshot, env environment) *scan.Project {
	p := project(t, snapshot)
	p.Getenv = func(name string) string { return strings.ReplaceAll(env[name], "CHECKOUT", snapshot.Repo().Root()) }
	return p
}

func graphOnAgent(t *testing.T, files tree, env environment) *graph.Graph {
	t.Helper()
	g, err := onAgent(t, snapshots(t, files)[0], env).Graph()
	testkit.Must(t, err)
	return g
}

// expectOnAgent wants a change to one file to select an item, and a change to another not to.
func expectOnAgent(t *testing.T, name string, files tree, env environment, input, item string) {
	t.Helper()
	commits := snapshots(t, files, files.touch(input), files.touch("unrelated"))
	for i, want := range []string{item, ""} {
		delta, err := onAgent(t, commits[i+1], env).Compare(commits[0])
		testkit.Must(t, err)
		expect(t, name, selected(delta), want)
	}
}

func TestTheAgentsVariableChoosesAStacksInput(t *testing.T) {
	t.Parallel()
	staged := tree{
		"s/main.tf":         backend("s") + `variable "stage" { default = "dev" }` + "\n" + output(`file("../policies/${var.stage}.json")`),
		"policies/dev.json": "", "policies/production.json": "", "export.sh": `echo "TF_VAR_stage=$STAGE" >>"$PIPELINE_GEN_ENV"`,
	}
	production := environment{"TF_VAR_stage": "production"}
	expectOnAgent(t, "its own", staged, production, "policies/production.json", "s")
	expectOnAgent(t, "another agent's", staged, environment{"TF_VAR_stage": "dev"}, "policies/production.json", "s")
	for settings, want := range map[string]string{
		"steps: {deploy: {plan: {env: {TF_VAR_stage: production}}}}":  "s",
		"stacks: {s: {setup: ./export.sh, env: {TF_VAR_stage: dev}}}": "s",
		"stacks: {s: {setup: ./export.sh, vars: {stage: dev}}}":       "",
		"": "",
	} {
		expectOnAgent(t, settings, staged.with(tree{configFile: settings}), nil, "policies/production.json", want)
	}
	expectOnAgent(t, "under `env`", staged.with(tree{configFile: "stacks: {s: {env: {TF_VAR_stage: dev}}}"}), production, "policies/production.json", "")

	command := tree{"s/main.tf": backend("s") + "variable \"script\" {}\n" + data("external", "program = [var.script]"), "a.sh": ""}
	expectOnAgent(t, "a path", command, environment{"TF_VAR_script": "../a.sh"}, "a.sh", "s")
	expectOnAgent(t, "a path in the checkout", command, environment{"TF_VAR_script": "CHECKOUT/a.sh"}, "a.sh", "s")

	keyed := tree{"s/main.tf": "variable \"stage\" { default = \"dev\" }\n" + backend("${var.stage}") + output("file(var.stage)")}
	s := graphOnAgent(t, keyed, environment{"TF_VAR_stage": "hunter2"}).Stack("s")
	want := graphOf(t, keyed).Stack("s")
	want.Fingerprint = s.Fingerprint
	expect(t, "the state and inputs, which hold no value of the agent's", s, want)
}

func TestTheAgentsVariableChoosesAUnitsSource(t *testing.T) {
	t.Parallel()
	const remote, module = "git::https://git.example.invalid/acme/modules.git", "modules/extra/main.tf"
	files := live.with(tree{
		"live/dev/app/terragrunt.hcl": unit(remote + "//modules/extra?ref=v1"), module: "",
		"live/dev/vpc/terragrunt.hcl": deleted, "live/prod/vpc/terragrunt.hcl": deleted,
	})
	for variable, want := range map[string]string{
		"TG_SOURCE_MAP=git::ssh://other=../x," + remote + "=../../../": "live/dev/app",
		"TERRAGRUNT_SOURCE_MAP=" + remote + "=/builds/ops":             "live/dev/app",
		"TG_SOURCE=../../../modules//extra":                            "live/dev/app",
		"TERRAGRUNT_SOURCE=/builds/ops//modules/extra":                 "live/dev/app",
		"TG_SOURCE_MAP=" + remote + "=git::../../..?ref=v2":            "",
		"TG_SOURCE_MAP=git::ssh://other=../../..":                      "",
	} {
		name, value, _ := strings.Cut(variable, "=")
		expectOnAgent(t, variable, files, environment{name: value}, module, want)
		configured := files.with(tree{configFile: terragruntOn + "stacks: {live/dev/app: {env: {" + name + ": '" + value + "'}}}"})
		expectOnAgent(t, variable+" under `env`", configured, nil, module, want)
	}
	bare := files.with(tree{"live/dev/app/terragrunt.hcl": unit("git::ssh://example.invalid/extra.git?ref=v1")})
	expectOnAgent(t, "a source with no directory", bare, environment{"TG_SOURCE_MAP": "git::ssh://example.invalid/extra.git=../../../modules"}, module, "live/dev/app")

	flagged := withApp("feature \"on\" {\n  default = false\n}\nexclude {\n  if = !feature.on.value\n  actions = [\"all\"]\n}")
	expect(t, "a feature that the agent turns on", graphOnAgent(t, flagged, environment{"TG_FEATURE": "on=true"}).Stack("live/dev/app").IsPlanned(), true)
}

func TestTheAgentsVariableChoosesAnImagesInput(t *testing.T) {
	t.Parallel()
	image := func(variable, script string) tree {
		return tree{"web/a.pkr.hcl": variable + "\n" + template("a", shell(script)), "web/a.sh": "", "scripts/dev.sh": "", "scripts/production.sh": ""}
	}
	digest := func(files tree, env environment) string { return graphOnAgent(t, files, env).Image("web").Digest }
	production := environment{"PKR_VAR_stage": "production", "STAGE": "production"}
	expectOnAgent(t, "over a default", image(`variable "stage" { default = "dev" }`, "../scripts/${var.stage}.sh"), production, "scripts/production.sh", "image:web")
	whole := image(`variable "script" { default = env("SCRIPT") }`, "${var.script}")
	expectOnAgent(t, "a whole path", whole, environment{"SCRIPT": "../scripts/dev.sh"}, "scripts/dev.sh", "image:web")
	expectOnAgent(t, "a source's name", image("", "${source.name}.sh"), nil, "web/a.sh", "image:web")

	t.Log("Where the variable is not set, any change selects the image, and none rebuilds it")
	expectSelections(t, whole, map[string]string{"unrelated": "image:web"})
	expect(t, "digest", digest(whole.touch("unrelated"), nil), digest(whole, nil))

	t.Log("A fingerprint that had the file already stays")
	required := image(`variable "stage" {}`, "../scripts/${var.stage}.sh")
	expect(t, "digest", digest(required, production), digest(required, nil))
}

func TestWhichOfTheAgentsVariablesAnImageReads(t *testing.T) {
	t.Parallel()
	g := graphOf(t, tree{
		"new/a.pkr.hcl": `variable "stage" { default = env("STAGE") }
variable "fixed" {}
variable "db_password" {}
variable "licence" { sensitive = true }
variables {
  access_key = env("AWS_ACCESS_KEY_ID")
  note       = "${env("BUILDKITE_COMMIT")} ${env("BUILDKITE_BRANCH")}"
}
` + template("a", `provisioner "shell-local" { inline = ["make $TARGET -C $HOME"] }`+"\n"+`provisioner "shell" { inline = ["echo $REMOTE"] }`),
		"old/a.json": `{"variables": {"a": "{{env \"A\"}}", "b": "{{env \"B\"}}", "c": ""}, "sensitive-variables": ["b"], "builders": [{"type": "amazon-ebs"}]}`,
		configFile:   "images: {new: {vars: {fixed: 1}}}",
	})
	spell := func(image string) (text string) {
		for _, variable := range g.Image(image).AgentVariables {
			text += " " + variable.Name + map[bool]string{true: "?"}[variable.Private]
		}
		return text
	}
	expect(t, "in HCL", spell("new"), " BUILDKITE_BRANCH PKR_VAR_access_key? PKR_VAR_db_password? PKR_VAR_licence? PKR_VAR_note PKR_VAR_stage STAGE TARGET?")
	expect(t, "in JSON", spell("old"), " A B?")
}
