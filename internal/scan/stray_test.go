package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/testkit"
)

func TestLookupsOutsideStacksAreFound(t *testing.T) {
	byName := func(value, more string) string {
		return "data \"aws_ami\" \"it\" {\n filter {\n name = \"name\"\n values = [" + value + "]\n }\n" + more + "\n}\n"
	}
	startsFrom := func(filters string) string {
		return strings.Replace(template("app", ""), "\n", "\n source_ami_filter {\n owners = [\"self\"]\n filters = {"+filters+"}\n }\n", 1)
	}
	const (
		published = "filter {\n name = \"tag:published\"\n values = [\"true\"]\n}"
		search    = "aws ec2 describe-images --owners self \\\n --filters \"Name=name,Values=web-${V}*\" "
		newest    = "\\\n --query 'sort_by(Images, &CreationDate)[-1].ImageId'"
	)
	unsafe := byName(`"web-*"`, "")
	files := tree{
		"ops/" + configFile: "ignore: old", "ops/web/web.pkr.hcl": template("web", ""),

		"ops/exported/main.tf":    unsafe,
		"ops/old/main.tf":         backend("old") + unsafe,
		"other/main.tf":           unsafe,
		"ops/bare/main.tf":        call("../host", `name = "web-*"`),
		"ops/host/main.tf":        byName("var.name", "") + `variable "name" {}`,
		"ops/app/app.pkr.hcl":     startsFrom(`name = "web-*"`),
		"ops/old/packer/app.json": `{"builders": [{"type": "amazon-ebs", "source_ami_filter": {"owners": ["self"], "filters": {"name": "web-*"}}}]}`,
		"ops/launch.sh":           "set -e\nid=$(" + search + newest + ")",

		"ops/live/main.tf":         backend("live") + call("../used"),
		"ops/used/main.tf":         unsafe,
		"ops/safe/main.tf":         byName(`"web-*"`, published) + byName(`"db-*"`, "") + byName(`"web-*"`, `owners = ["amazon"]`),
		"ops/open/main.tf":         byName("var.name", "") + `variable "name" {}`,
		"ops/safe/app.pkr.hcl":     startsFrom(`name = "web-*", "tag:published": "true"`),
		"ops/safe.sh":              search + "Name=tag:published,Values=true " + newest,
		"ops/clean.sh":             search + "--query 'sort_by(Images, &CreationDate)[:-3].ImageId'",
		"ops/.terraform/m/main.tf": unsafe,
		// Code that cannot be read, which is why it is ignored, hides no other.
		"ops/old/deep/main.tf": "locals { a = " + strings.Repeat("[", 100000) + strings.Repeat("]", 100000) + " }",
		"ops/old/loop/main.tf": link + "main.tf", "ops/old/loop/more.tf": "",
	}
	p, err := scan.Open(snapshots(t, files)[0], "ops")
	testkit.Must(t, err)
	g, err := p.Graph()
	testkit.Must(t, err)
	lookups, err := g.Image("web").StrayLookups()
	testkit.Must(t, err)
	got := map[string]bool{}
	for _, lookup := range lookups {
		got[fmt.Sprintf("%s:%d", lookup.File, lookup.Line)] = true
	}
	expect(t, "stray lookups", got, map[string]bool{
		"exported/main.tf:1": true, "old/main.tf:7": true, "../other/main.tf:1": true, "host/main.tf:1": true,
		"app/app.pkr.hcl:2": true, "old/packer/app.json:1": true, "launch.sh:2": true,
	})
	_, err = p.Inventory()
	testkit.Must(t, err)
}
