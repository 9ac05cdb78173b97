package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
)

func channelProject(channels string, stacks map[string]string) tree {
	files := tree{"web/web.pkr.hcl": template("web", ""), ".buildkite/pipeline-gen.yml": "images: {web: {channels: {" + channels + "}}}\n"}
	for name, tag := range stacks {
		files[name+"/main.tf"] = backend(name) + "variable \"n\" {}\n" +
			data("aws_ami", filter("tag:pipeline-gen:image", `"web"`)+"filter {\nname = \"tag:"+tag+"\"\nvalues = [\"true\"]\n}")
	}
	return files
}

func TestALookupByAChannelIsLinkedAndSafeForPreviews(t *testing.T) {
	g := graphOf(t, channelProject("canary: {after: stag*}, production: {after: canary}", map[string]string{
		"staging": "published", "canary": "pipeline-gen:channel:canary", "production": "pipeline-gen:channel:production",
		"unknown": "pipeline-gen:channel:${var.n}", "typo": "pipeline-gen:channel:prod",
	}))
	for name, want := range map[string]string{
		"staging": "[web] []", "canary": "[] [web:canary]", "production": "[] [web:production]",
		"unknown": "[web] [web:canary web:production]", "typo": "[web] []",
	} {
		expect(t, name, fmt.Sprint(g.Stack(name).Launches, g.Stack(name).Channels), want)
	}
	expect(t, "after", g.Channel("web:canary").After, []string{"staging"})
	expect(t, "unsafe lookups", len(g.Image("web").UnsafeLookups), 0)
	expectWarnings(t, g.Warnings, "the channel `prod`, which no build moves")
}

func TestMistakesInChannels(t *testing.T) {
	const config = ".buildkite/pipeline-gen.yml"
	two := map[string]string{"a": "pipeline-gen:channel:one", "b": "pipeline-gen:channel:two"}
	expectRefusal(t, channelProject("one: {after: b}, two: {after: a}", two), "a → channel web:one → b → channel web:two → a")
	expectRefusal(t, channelProject("one: {after: c}", two), `image web: `+"`channels.one.after`"+` names the stack "c"`)
	expectRefusal(t, channelProject("one: {after: 'c*'}", two), "matches no stack, so the channel would take")
	files := channelProject("one: {after: b}", two)
	expectRefusal(t, files.with(tree{config: files[config] + "stacks: {b: {manual: true}}"}), "names b, which builds only validate")
	expectRefusal(t, files.with(tree{config: files[config] + "stacks: {a: {image_vars: {n: {image: web, channel: won}}}}"}), `the channel "won", which image web does not have`)
	expectWarnings(t, graphOf(t, files.with(tree{"b/main.tf": backend("b")})).Warnings, "none of those is seen to launch the image")
}

func TestWhatASourceStartsFrom(t *testing.T) {
	const search = "owners = [\"amazon\"]\nfilters = { name = \"al2023-${var.arch}\" }\n"
	found := []graph.Base{{Region: "eu-west-1", Owners: []string{"amazon"}, Filters: map[string]string{"name": "al2023-arm64"}}}
	unknown := []graph.Base{{Unknown: "amazon-ebs.web"}}
	for name, test := range map[string]struct {
		argument, more string
		want           []graph.Base
	}{
		"filter":         {"source_ami_filter {\n" + search + "}", "", found},
		"data":           {"source_ami = local.id", "locals { id = data.amazon-ami.os.id }\ndata \"amazon-ami\" \"os\" {\nregion = \"eu-west-1\"\n" + search + "}", found},
		"parameter":      {"source_ami = data.amazon-parameterstore.os.value", `data "amazon-parameterstore" "os" { name = "/os/${var.arch}" }`, []graph.Base{{Parameter: "/os/arm64"}}},
		"pinned":         {`source_ami = "ami-0123"`, `data "amazon-parameterstore" "secret" { name = "/password" }`, []graph.Base{{Fixed: "ami-0123"}}},
		"unset variable": {"source_ami = var.id", `variable "id" {}`, unknown},
		"unknown filter": {"source_ami_filter {\nowners = [\"self\"]\nfilters = { name = \"os-${var.id}\" }\n}", `variable "id" {}`, unknown},
		"unknown owner":  {"source_ami_filter {\nowners = var.id\nfilters = { name = \"os\" }\n}", `variable "id" {}`, unknown},
	} {
		code := "variable \"arch\" { default = \"arm64\" }\n" + test.more + "\n" + strings.Replace(template("web", ""), "ami_name", "region = \"eu-west-1\"\n"+test.argument+"\nami_name", 1)
		expect(t, name, graphOf(t, tree{"web/web.pkr.hcl": code}).Image("web").Bases(), test.want)
	}
	legacy := `{"variables": {"arch": "arm64"}, "builders": [{"type": "amazon-ebs", "region": "eu-west-1", "ami_name": "web",
		"source_ami_filter": {"owners": ["amazon"], "filters": {"name": "al2023-{{user ` + "`arch`" + `}}"}}}]}`
	expect(t, "legacy JSON", graphOf(t, tree{"web/packer.json": legacy}).Images[0].Bases(), found)
}
