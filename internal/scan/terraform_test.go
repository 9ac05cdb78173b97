package scan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
)

func resource(kind, body string) string {
	return fmt.Sprintf("resource %q \"r\" {\n%s\n}\n", kind, body)
}
func data(kind, body string) string { return fmt.Sprintf("data %q \"d\" {\n%s\n}\n", kind, body) }
func provisioner(kind, body string) string {
	return resource("terraform_data", fmt.Sprintf("provisioner %q {\n%s\n}", kind, body))
}

// Each stack spells its way to shared/conf/app.json, and none to other/app.yml.
func TestEverySpellingOfAPath(t *testing.T) {
	const path = `"../shared/conf/app.json"`
	const unset = "variable \"n\" {}\n"
	spellings := map[string]tree{
		"heredoc":      {"x.tf": output("<<-EOT\n  %{ for n in [\"app\"] }${file(\"../shared/conf/${n}.json\")}%{ endfor }\n  EOT")},
		"for":          {"x.tf": output(`{ for k, v in { app = "json" } : k => filemd5("../shared/conf/${k}.${v}") }`)},
		"nested":       {"x.tf": output(`base64encode(jsonencode(jsondecode(core::file(` + path + `))))`)},
		"exists":       {"x.tf": output(`fileexists (` + path + `)`)},
		"locals":       {"x.tf": "locals {\n  a = \"${path.root}/..\"\n  b = { dir = \"${local.a}/shared\" }\n}\n" + output(`file("${local.b.dir}/conf/app.json")`)},
		"cwd":          {"x.tf": output(`file("${path.cwd}/${path.module}/../shared/conf/app.json")`)},
		"abspath":      {"x.tf": output(`file("${dirname(abspath(path.module))}/shared/conf/app.json")`)},
		"format":       {"x.tf": output(`file(format("%s/../shared/%s/%s.json", path.module, lower("CONF"), trimsuffix("app.tpl", ".tpl")))`)},
		"join":         {"x.tf": output(`file(join("/", concat([".."], split(",", "shared,conf"), [replace("a-p.json", "-", "p")])))`)},
		"lookup":       {"x.tf": unset + output(`file(lookup(merge({ a = "x" }, { b = `+path+` }), var.n, "y"))`)},
		"conditional":  {"x.tf": unset + output(`file(var.n == "a" ? "x" : `+path+`)`)},
		"maybe-null":   {"x.tf": unset + "locals { a = var.n ? null : \"x\" }\n" + output(`file(local.a == "x" ? "x" : `+path+`)`)},
		"default":      {"x.tf": "variable \"p\" { default = " + path + " }\n" + output(`file(var.p)`)},
		"tfvars":       {"x.tf": "variable \"p\" { default = \"x\" }\n" + output(`file(var.p)`), "terraform.tfvars": `p = "y"`, "a.auto.tfvars.json": `{"p": ` + path + `}`},
		"unknown-name": {"x.tf": unset + output(`file("../shared/conf/${var.n}.json")`)},
		"unknown-dirs": {"x.tf": unset + output(`file("../shared/${var.n}.json")`)},
		"count":        {"x.tf": resource("a_b", "count = 2\nc = file(element([\"x\", "+path+"], count.index))")},
		"each":         {"x.tf": resource("a_b", "for_each = toset([\"app\"])\nc = file(\"../shared/conf/${each.key}.json\")")},
		"each-empty":   {"x.tf": resource("a_b", "for_each = {}\nc = file("+path+")")},
		"each-fileset": {"x.tf": resource("a_b", "for_each = fileset(path.module, \"../shared/**\")\nc = file(each.value)")},
		"dynamic":      {"x.tf": resource("a_b", "dynamic \"c\" {\nfor_each = [{ p = "+path+" }]\niterator = it\ncontent { d = file(it.value.p) }\n}")},
		"splat":        {"x.tf": output(`[for p in flatten([[{ p = ` + path + ` }][*].p]) : file(p)]`)},
		"app":          {"x.tf": output(`file("../shared/conf/${basename(path.cwd)}.json")`)},
		"spread":       {"x.tf": output(`file(merge([for n in ["app"] : { p = "../shared/conf/${n}.json" }]...).p)`)},
		"regexp":       {"x.tf": output(`file(replace("../shared/conf/123.json", "/[0-9]+/", "app"))`)},
		"attribute":    {"x.tf": resource("a_b", "c = "+path) + output(`filemd5(a_b.r.c)`)},
		"module-each":  {"x.tf": call("./m", "for_each = { a = { p = "+path+" } }", "p = each.value.p"), "m/x.tf": output(`file(var.p)`)},
		"from-vars":    {"x.tf": output(`[for p in var.conf.paths : file(p)]`)},
		"from-env":     {"x.tf": output(`file(var.paths[0])`)},
		"argument":     {"x.tf": call("./m", "p = "+path), "m/x.tf": call("./n", "q = var.p"), "m/n/x.tf": output(`file(var.q)`)},
		"path-module":  {"x.tf": call("./m"), "m/x.tf": output(`file("${path.module}/../../shared/conf/app.json")`)},
		"module-cwd":   {"x.tf": call("./m"), "m/x.tf": output(`file(` + path + `)`)},
		"output":       {"x.tf": call("./m") + output(`file(module._m.o)`), "m/x.tf": output(path)},
		"in-template":  {"x.tf": output(`templatefile("t.tpl", { d = "../shared" })`), "t.tpl": `$${x} ${file("${d}/conf/app.json")}`},
		"json":         {"x.tf.json": `{"locals": {"d": "..\/shared"}, "resource": [{"a_b": {"r": {"c": [{"d": "${file(\"${local.d}/conf/app.json\")}"}]}}}]}`},
		"tofu":         {"x.tofu": output(`file(` + path + `)`)},
		"override":     {"x.tf": call("./m", `p = "x"`), "a_override.tf": "module \"_m\" { p = " + path + " }\n", "m/x.tf": output(`file(var.p)`)},
		"windows":      {"x.tf": "\ufeff" + strings.ReplaceAll(output(`file(`+path+`)`), "\n", "\r\n")},
		"utf-16":       {"x.tf": "\xff\xfe" + strings.Join(strings.Split(output(`file(`+path+`)`), ""), "\x00") + "\x00"},
		"archive":      {"x.tf": data("archive_file", `source_dir = "${path.module}/../shared"`+"\noutput_path = \"../other/app.yml\"")},
		"local-file":   {"x.tf": data("local_file", "filename = "+path)},
		"external":     {"x.tf": data("external", "program = [\"python3\", \"conf/app.json\"]\nworking_dir = \"../shared\"")},
		"upload":       {"x.tf": provisioner("file", `source = "../shared/conf/"`)},
		"remote-exec":  {"x.tf": provisioner("remote-exec", "scripts = ["+path+"]")},
		"local-exec":   {"x.tf": provisioner("local-exec", `command = "jq . <'${path.module}/../shared/conf/app.json' && ls .."`)},
		"playbook":     {"x.tf": provisioner("local-exec", `command = "ansible-playbook -i x, ../shared/site.yml"`)},
		"registry":     {"x.tf": call("terraform-aws-modules/lambda/aws", `source_path = "../shared/conf"`)},
		"provider":     {"x.tf": resource("helm_release", `chart = "../shared"`)},
		"linked-dir":   {"conf": link + "../shared/conf"},
		"linked-chain": {"x.tf": output(`file("../hop/app.json")`)},
		"old-quotes":   {"x.tf": resource("a_b", "tags {\n\"Name\" = \"x\"\n}\nc = \"${file(\\\"../shared/conf/app.json\\\")}\"")},
		"unclosed":     {"x.tf": "resource \"a_b\" \"r\" {\n  c = file(" + path + "\n"},
		"broken-json":  {"x.tf.json": `{"output": {"o": {"a": 1,, "value": "${file(\"../shared/conf/app.json\")}"}}}`},
	}
	base := tree{"shared/conf/app.json": "{}", "shared/site.yml": "", "other/app.yml": "", "hop": link + "hop2", "hop2": link + "shared/conf"}
	base[configFile] = `stacks: {from-vars: {vars: {conf: {paths: [` + path + `]}}}, from-env: {env: {TF_VAR_paths: '[` + path + `]'}}}`
	for name, files := range spellings {
		base[name+"/backend.tf"] = backend(name)
		for file, content := range files {
			base[name+"/"+file] = content
		}
	}
	expectSelections(t, base, map[string]string{
		"shared/conf/app.json": strings.Join(slices.Sorted(maps.Keys(spellings)), " "),
		"other/app.yml":        "broken-json old-quotes unclosed",
	})
	expectWarnings(t, graphOf(t, base).Warnings, "old-quotes/x.tf:3 does not parse", "unclosed/x.tf:", "broken-json/x.tf.json:1 does not parse")
}

func TestWhatAStackOwns(t *testing.T) {
	expectSelections(t, tree{
		"main.tf":                 backend("top") + call("./lib"),
		"lib/main.tf":             "",
		"s/main.tf":               backend("s") + call("./used") + call("../linked") + call("../vendor/net") + output(`file("read.md")`),
		"s/used/main.tf":          "",
		"s/unused/main.tf":        "",
		"s/inner/main.tf":         backend("inner"),
		"s/image/web.pkr.hcl":     template("web", ""),
		"linked":                  link + "real/module",
		"real/module/main.tf":     call("../sibling"),
		"real/sibling/main.tf":    "",
		"vendor":                  submodule + "1",
		"old/main.tf":             backend("old") + call("../lib"),
		"s/.terraform/x/main.tf":  backend("s"),
		"s/files/deep/config.yml": "",
	}, map[string]string{
		"notes.txt": "", "terraform.tfvars": ".", ".terraform.lock.hcl": ".", "lib/data.txt": ". old",
		"s/files/deep/config.yml": "s", "s/README.md": "", "s/read.md": "s", "s/used/x.sh": "s", "s/unused/x.sh": "",
		"s/inner/x.sh": "s/inner", "s/image/x.sh": "image:image", "real/sibling/main.tf": "s",
	})
	base := tree{"s/main.tf": backend("s") + call("../vendor/net"), "vendor": submodule + "1"}
	expect(t, "a submodule's commit", selected(deltaOf(t, base, base.with(tree{"vendor": submodule + "2"}))), "s")
}

func TestPathLostInBrokenFileSelectsOnAnyChange(t *testing.T) {
	expectSelections(t, tree{"s/main.tf": backend("s") + "locals {\n  a = file(=\n"}, map[string]string{"anything": "s"})
}

func TestSyntaxErrorHidesNoStackOrImage(t *testing.T) {
	const unclosed = "locals {\n  a = [\n"
	g := graphOf(t, tree{
		"after/main.tf":     unclosed + backend("after"),
		"cloud/main.tf":     unclosed + "terraform {\n  cloud {\n  }\n}\n",
		"json/main.tf.json": `{"locals": {,}, "terraform": {"backend": {"s3": {"key": "json"}}}}`,
		"old/main.tf":       "terraform {\n  backend \"s3\" { bucket = \"acme\", key = \"old\" }\n}\n",
		"module/main.tf":    unclosed + "# backend \"s3\" {}\n",
		"caller/main.tf":    backend("caller") + call("../module"),
		configFile:          "stacks: {after: {image_vars: {ami: web}}}",
		"sound/main.tf":     "# caf\xe9\n" + backend("sound"),
		"web/a.pkr.hcl":     unclosed + template("web", ""),
	})
	expect(t, "found", append(g.ImageNames(), g.StackNames()...), []string{"web", "after", "caller", "cloud", "json", "old", "sound"})
}

func TestModuleSourceFromVariable(t *testing.T) {
	base := tree{"s/main.tf": backend("s") + "variable \"v\" { default = \"a\" }\n" + "module \"m\" { source = \"../m/${var.v}\" }\n", "m/a/x.tf": "", "m/b/x.tf": ""}
	expectSelections(t, base, map[string]string{"m/a/x.tf": "s", "m/b/x.tf": ""})
	base["s/main.tf"] = strings.Replace(base["s/main.tf"], `default = "a"`, "", 1)
	expectSelections(t, base, map[string]string{"m/a/data": "s", "m/b/x.tf": "s", "other/x.tf": ""})
}

func TestInputsAreExplained(t *testing.T) {
	base := tree{
		"s/main.tf": "variable \"n\" {}\n" + output(`file("../jobs/${var.n}.nomad")`) + output(`file(var.n)`) + call("../m") + backend("s"),
		"m/x.tf":    link + "../x.tf",
		"x.tf":      resource("aws_instance", "lifecycle {\n  ignore_changes = [tags[\"ami\"], ami, \"user_data\"] # not image_id\n}"),
	}
	g := graphOf(t, base)
	s := g.Stack("s")
	expect(t, "inputs", s.Inputs, []graph.Input{
		{Path: "s", Why: "own directory"},
		{Path: "m", Why: "module _m", File: "s/main.tf", Line: 9},
		{Path: "x.tf", Why: "symlink from m/x.tf"},
		{Path: "jobs/*.nomad", Why: "file()", File: "s/main.tf", Line: 3},
	})
	expect(t, "facts", [][]string{s.Modules, s.Variables, s.Outputs, {s.State}}, [][]string{{"m"}, {"n"}, {"o"}, {"s3://acme/s"}})
	expect(t, "ignored", s.Ignored, []graph.IgnoredChange{{Resource: "aws_instance.r", Attributes: []string{"ami", "user_data"}, File: "x.tf", Line: 3}})
	expectWarnings(t, g.Warnings, "file() at s/main.tf:6 cannot be worked out, so any change selects it. List that file under `inputs:`")
}

func TestDeclaredInputs(t *testing.T) {
	expectSelections(t, tree{
		"s/main.tf": backend("s") + output(`file("docs/used.txt")`),
		configFile:  `stacks: {s: {inputs: ["app/**", "!app/docs/**", "app/docs/api.yml", lib, "!s/docs", "!**/*.tf"]}}`,
	}, map[string]string{
		"app/x/y.py": "s", "app/docs/y.txt": "", "app/docs/api.yml": "s", "lib/z/y.py": "s", "library/y.py": "",
		"s/docs/x.txt": "", "s/docs/used.txt": "s", "s/main.tf": "s",
	})
}

func TestStacksThatShareADirectory(t *testing.T) {
	base := tree{
		"web/main.tf":           "terraform {\n  backend \"s3\" {}\n}\n" + output(`file("../conf/${var.size}-${terraform.workspace}.json")`),
		"web/staging.tfvars":    `size = "small"`,
		"web/production.tfvars": `size = "large"`,
		"web/staging.backend":   `bucket = "one"`, "web/production.backend": `bucket = "two"`,
		configFile: `stacks: {"web-{env}": {dir: web, each: {env: [staging, production]}, workspace: "{env}", var_files: ["web/{env}.tfvars"], backend_config: ["web/{env}.backend", "key=web"]}}`,
	}
	expectSelections(t, base, map[string]string{
		"web/staging.tfvars": "web-staging", "web/production.backend": "web-production", "web/main.tf": "web-production web-staging",
		"conf/small-staging.json": "web-staging", "conf/small-production.json": "",
	})
	expect(t, "state", graphOf(t, base).Stack("web-staging").State, "s3://one/env:/staging/web")
}

func TestWhatIsReportedAndNotPlanned(t *testing.T) {
	const cloud = "terraform {\n  cloud {\n    organization = \"acme\"\n  }\n}\n"
	g := graphOf(t, tree{
		"example/main.tf": call("../module"), "module/main.tf": "",
		"live/terragrunt.hcl": "terraform { source = \"../units//app\" }\n", "units/app/main.tf": "terraform {\n  backend \"s3\" {}\n}\n",
		"both/terragrunt.hcl": "inputs = { a = 1 }\n", "both/main.tf": backend("both"),
		"hosted/main.tf": cloud, "ours/main.tf": cloud, "iam/main.tf": backend("iam"),
		configFile: "stacks: {iam: {manual: true}, ours: {dir: ours}, typo: {converge: true}}",
	})
	planned := map[string]bool{}
	for _, s := range g.Stacks {
		planned[s.Name] = s.IsPlanned()
	}
	expect(t, "planned", planned, map[string]bool{"hosted": false, "iam": false, "ours": true})
	expectWarnings(t, g.Warnings, "nothing calls is never planned: example.", "Terragrunt units are never planned: both, live.", "typo")
}

func TestPathsThatArriveByName(t *testing.T) {
	expectSelections(t, tree{
		"m/main.tf":     "variable \"source_dir\" {}\n" + data("external", "program = [\"zip\"]\nquery = { from = var.source_dir }"),
		"query/main.tf": backend("query") + call("../m", `source_dir = "../src/query"`),
		"local/main.tf": backend("local") + "locals {\napp = \"${local.top}/local\"\ntop = \"${path.module}/../src\"\n}\n" + call("acme/app/aws", "code = local.app"),
		"env/main.tf": backend("env") + "variable \"app\" { default = \"../src/env\" }\n" +
			"resource \"acme_app\" \"a\" { code = var.app }\n",
		"src/query/a": "", "src/local/a": "", "src/env/a": "",
	}, map[string]string{"src/query/a": "query", "src/local/a": "local", "src/env/a": "env"})
}

func TestReferencesThroughAnIndex(t *testing.T) {
	files := tree{
		"m/main.tf": output(`"../a.json"`),
		"s/main.tf": backend("s") + "module \"m\" {\nsource = \"../m\"\ncount = 1\n}\n" + "data \"archive_file\" \"z\" {\ncount = 1\noutput_path = \"z.zip\"\n}\n" +
			output(`[file(module.m[0].o), filemd5(data.archive_file.z[0].output_path), filemd5(data.archive_file.z[count.index].output_path)]`),
	}
	expectSelections(t, files, map[string]string{"a.json": "s"})
	expectWarnings(t, graphOf(t, files).Warnings)
}

func TestCommandsThatAskTheShellForADirectory(t *testing.T) {
	expectSelections(t, tree{
		"s/main.tf": backend("s") + data("external", `program = ["sh", "-c", "$PWD/../a.sh $(git rev-parse --show-toplevel)/b.sh $(pwd)"]`),
		"a.sh":      "", "b.sh": "",
	}, map[string]string{"a.sh": "s", "b.sh": "s", "c.sh": ""})
}

func TestDefaultsInATypeConstraint(t *testing.T) {
	files := tree{
		"m/main.tf": output("file(var.policy)"),
		"s/main.tf": backend("s") + call("../m", "for_each = var.teams", "policy = each.value.policy") + `variable "teams" {
  type    = map(object({ policy = optional(string, "../usual.json"), size = optional(number) }))
  default = { a = { policy = "../special.json" }, b = {} }
}`,
	}
	expectSelections(t, files, map[string]string{"usual.json": "s", "special.json": "s", "other.json": ""})
	expectWarnings(t, graphOf(t, files).Warnings)
}

func TestPathsHandedDownUnderAnyName(t *testing.T) {
	expectSelections(t, tree{
		"s/main.tf":     backend("s") + call("../outer", `app = "../src"`),
		"outer/main.tf": call("../inner", "code = var.app"),
		"inner/main.tf": "resource \"acme_app\" \"a\" { bundle = var.code }\n",
		"src/a":         "",
	}, map[string]string{"src/a": "s"})
}
