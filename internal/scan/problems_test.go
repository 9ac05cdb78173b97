package scan_test

import (
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestEachProblemNamesItsRemedyAndGoesWithIt(t *testing.T) {
	const whole = "terraform {\n backend \"gcs\" { bucket = \"b\" }\n}\n"
	empty := func(kind string) tree { return tree{"app/main.tf": "terraform {\n backend \"" + kind + "\" {}\n}"} }
	for _, c := range []struct {
		files           tree
		problem, remedy string
	}{
		{empty("s3"), "lacks `bucket`, `key`, `region`. Add", "backend_config: [bucket=b, key=k], env: {AWS_REGION: r}"},
		{empty("gcs"), "lacks `bucket`", "backend_config: bucket=b"},
		{empty("azurerm"), "`storage_account_name`, `container_name`, `key`", "backend_config: [storage_account_name=a, container_name=c, key=k]"},
		{empty("http"), "`address`", "steps: {plan: {env: {TF_HTTP_ADDRESS: a}}}"},
		{empty("pg"), "`conn_str`", "env: {PG_CONN_STR: a}"},
		{empty("consul"), "`path`", "backend_config: path=p"},
		{empty("kubernetes"), "`secret_suffix`", "backend_config: secret_suffix=s"},
		{tree{"app/main.tf": strings.Replace(whole, `"b"`, `"<bucket>"`, 1)}, "lacks `bucket`", "backend_config: bucket=b"},
		{empty("local"), "a file in the checkout", "manual: true"},
		{tree{"app/main.tf": whole + "variable \"a\" {}\nvariable \"b\" { default = null }\nvariable \"pipeline_gen_commit\" {}"}, "the variable a. Add", "vars: {a: 1}"},
		{tree{"app/main.tf": whole + "locals { a = terraform.workspace }"}, "written for workspaces (`terraform.workspace`)", "workspace: default"},
		{tree{"app/main.tf": whole, "app/more.tofu": ""}, "OpenTofu's (.tofu files)", "binary: tofu"},
		{tree{"app/main.tf": whole, ".opentofu-version": "1.9.0"}, "(.opentofu-version)", "binary: tofu"},
		{tree{"app/main.tf": whole, "app/.terraform.lock.hcl": `provider "registry.opentofu.org/a/b" {}`}, "(its lock file)", "binary: tofu"},
	} {
		expectWarnings(t, graphOf(t, c.files).Stack("app").Problems, c.problem)
		expectWarnings(t, graphOf(t, c.files.with(tree{configFile: "stacks: {app: {" + c.remedy + "}}"})).Stack("app").Problems)
	}

	p := project(t, snapshots(t, tree{"app/main.tf": whole + `variable "a" {}`})[0])
	p.Getenv = func(name string) string { return map[string]string{"TF_VAR_a": "1"}[name] }
	onAgent, err := p.Stack("app")
	testkit.Must(t, err)
	expectWarnings(t, onAgent.Problems)
}

func TestPackerVariablesWithNoUsableValue(t *testing.T) {
	files := tree{
		"a/a.pkr.hcl": "variable \"v\" {}\nsource \"amazon-ebs\" \"a\" {}\nbuild { sources = [\"source.amazon-ebs.a\"] }",
		"b/b.json":    `{"variables": {"v": ""}, "builders": [{"type": "amazon-ebs", "source_ami": "{{user ` + "`v`" + `}}"}]}`,
	}
	g := graphOf(t, files)
	expectWarnings(t, slices.Concat(g.Image("a").Problems, g.Image("b").Problems), "the variable v. Add a file under `var_files`, set `vars`, or set PKR_VAR_v", "`source_ami` of source")
	g = graphOf(t, files.with(tree{configFile: `images: {"*": {vars: {v: x}}}`}))
	expectWarnings(t, slices.Concat(g.Image("a").Problems, g.Image("b").Problems))
}

func TestATemplateThatMakesNoAMI(t *testing.T) {
	files := tree{"box/box.pkr.hcl": "source \"docker\" \"a\" {}\nbuild { sources = [\"source.docker.a\"] }"}
	expectWarnings(t, graphOf(t, files).LeftOut, "box is a Packer template that makes no AMI (it builds with docker)")
	expectRefusal(t, files.with(tree{configFile: "images: {box: {template: box}}"}), "makes no AMI")
}

func TestWithNoWorkspaceChosenItsNameIsUnknown(t *testing.T) {
	files := tree{"app/main.tf": backend("k") + `locals { a = file("../org/${terraform.workspace}.yml") }`, "org/acme.yml": ""}
	expectSelections(t, files, map[string]string{"org/acme.yml": "app"})
	expectSelections(t, files.with(tree{configFile: "stacks: {app: {workspace: default}}"}), map[string]string{"org/acme.yml": ""})
}

func TestAChangeThatNothingReadsIsNamed(t *testing.T) {
	files := tree{"app/main.tf": backend("k"), configFile: "ignore: old\nstacks: {app: {var_files: vars/read.tfvars}}", "vars/read.tfvars": ""}
	for name, named := range map[string]bool{
		"vars/other.tfvars": true, "app/env/prod.tfvars": true, "backends/prod.hcl": true, "prod.tfbackend": true, "lib/main.tf": true, "x.pkrvars.hcl": true,
		"vars/read.tfvars": false, "app/terraform.tfvars": false, "app/main.tf": false, "old/a.tfvars": false, "notes.txt": false,
	} {
		warnings := deltaOf(t, files, files.touch(name)).Warnings
		expect(t, name, len(warnings) == 1 && strings.HasPrefix(warnings[0].Text, name+" changed, but no image or stack reads it"), named)
	}
	files = tree{"app/main.tf": backend("k"), "app/env/prod.tfvars": "", configFile: "stacks: {app: {workspace: prod}}"}
	expectWarnings(t, graphOf(t, files).Warnings, "does not read app/env/prod.tfvars")
	expectWarnings(t, graphOf(t, files.with(tree{configFile: "stacks: {app: {workspace: prod, var_files: app/env/prod.tfvars}}"})).Warnings)
}

func TestAWarningGoesAwayWhenItsAdviceIsFollowed(t *testing.T) {
	read := func(key string) string {
		return backend("k") + "data \"terraform_remote_state\" \"net\" {\n backend = \"s3\"\n config = { bucket = \"other\", key = " + key + " }\n}\n"
	}
	encrypted := tree{"app/main.tf": backend("k") + `variable "a" {}`, "app/secret.auto.tfvars": "\x00GITCRYPT\x00\xff{{../", "other.txt": ""}
	for _, c := range []struct {
		files           tree
		warning, remedy string
	}{
		{tree{"app/main.tf": read(`"net"`)}, "add `external_states: [net]`", "stacks: {app: {external_states: [net]}}"},
		{tree{"app/main.tf": read(`"net"`)}, "add `external_states: [net]`", `stacks: {"**": {external_states: "s3://other/**"}}`},
		{tree{"app/main.tf": read("var.unknown")}, "add `external_states: [net]`", "stacks: {app: {external_states: [net]}}"},
		{encrypted, "app/secret.auto.tfvars is encrypted with git-crypt", "ignore: app/secret.auto.tfvars"},
	} {
		expectWarnings(t, graphOf(t, c.files).Warnings, c.warning)
		expectWarnings(t, graphOf(t, c.files.with(tree{configFile: c.remedy})).Warnings)
	}
	expectSelections(t, encrypted, map[string]string{"other.txt": ""})
	expectWarnings(t, graphOf(t, tree{"app/main.tf": backend("k"), "app/shared.tf": link + "../shared/shared.tf", "shared/shared.tf": ""}).Warnings)
}

func TestASyntaxErrorSelectsByAnyChangeOnlyWhereItMayHideAPath(t *testing.T) {
	files := tree{
		"plain/main.tf": backend("a") + "resource \"a\" \"b\" {\n x = = 1\n}\n", "hides/main.tf": backend("b") + "resource \"a\" \"b\" {\n x = = file(\"../x\")\n}\n", "other.txt": "",
	}
	expectSelections(t, files, map[string]string{"other.txt": "hides"})
}
