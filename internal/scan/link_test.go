package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

func filter(name, value string) string {
	return fmt.Sprintf("filter {\n  name = %q\n  values = [%s]\n}\n", name, value)
}

func TestWhichImagesALookupFinds(t *testing.T) {
	published := filter("tag:published", `"true"`)
	lookup := func(body string) string { return "variable \"n\" {}\n" + data("aws_ami", body) }
	dynamic := func(forEach string) string {
		return lookup("dynamic \"filter\" {\nfor_each = " + forEach + "\ncontent {\nname = \"tag:${filter.key}\"\nvalues = [filter.value]\n}\n}")
	}
	cases := map[string]struct{ code, launches string }{
		"tag":           {lookup(published + filter("tag:pipeline-gen:image", `"web"`)), "web"},
		"other-project": {lookup(published + filter("tag:pipeline-gen:image", `"web"`) + filter("tag:pipeline-gen:project", `"theirs"`)), ""},
		"name":          {lookup(published + filter("name", `"web-api-*"`)), "api"},
		"name-wide":     {lookup(published + filter("name", `"web-*"`)), "api web"},
		"name-partly":   {lookup(published + filter("name", `"${var.n}-api-*"`)), "api"},
		"regex":         {lookup(published + `name_regex = "^web-\\d+$"`), "web"},
		"own-tag":       {lookup(published + filter("tag:Role", `"api"`)), "api"},
		"wrong-tag":     {lookup(published + filter("name", `"web-*"`) + filter("tag:Role", `"db"`)), ""},
		"public":        {lookup("owners = [\"099720109477\"]\n" + filter("name", `"*"`)), ""},
		"foreign":       {lookup(filter("name", `"ubuntu/images/*"`)), ""},
		"module":        {call("../m", `image = "api"`), "api"},
		"dynamic":       {dynamic(`{ published = true, Role = "api" }`), "api"},
		"unknown":       {lookup(published + filter("tag:pipeline-gen:image", "var.n")), "api web"},
		"any-of-ours":   {lookup(published + filter("tag:pipeline-gen:project", `"ops"`)), "api web"},
		"unsafe":        {lookup(filter("tag:pipeline-gen:image", `"web"`)), "web"},
		"unsafe-maybe":  {dynamic(`var.n ? { published = true, Role = "api" } : {}`), "api"},
		"handed":        {"variable \"ami\" {}\n", "web"},
	}
	files := tree{
		"web/a.pkr.hcl": "locals { t = regex_replace(timestamp(), \"[- TZ:]\", \"\") }\n" + strings.Replace(template("web", ""), "{{timestamp}}", "${local.t}", 1),
		"api/a.pkr.hcl": strings.Replace(template("web-api", ""), "}\nbuild", "tags = { Role = \"api\" }\n}\nbuild", 1),
		"m/main.tf":     "locals { name = var.image }\n" + data("aws_ami", published+filter("tag:pipeline-gen:image", "local.name")),
		configFile:      "project: ops\nstacks: {handed: {image_vars: {ami: web}}}",
	}
	for name, c := range cases {
		files[name+"/main.tf"] = c.code + backend(name)
	}
	g := graphOf(t, files)
	for name, c := range cases {
		expect(t, name, strings.Join(g.Stack(name).Launches, " "), c.launches)
	}
	expect(t, "unsafe", append(g.Image("api").UnsafeLookups, g.Image("web").UnsafeLookups...),
		[]graph.Lookup{{Stack: "unsafe-maybe", File: "unsafe-maybe/main.tf", Line: 2}, {Stack: "unsafe", File: "unsafe/main.tf", Line: 2}})
	expectWarnings(t, g.Warnings, "taken to be any of api, web", `image web before it is published, even a pull request's. Add a filter with name = "tag:published"`, "image api before")
}

func reads(key string, more ...string) string {
	return data("terraform_remote_state", "backend = \"s3\"\nconfig = {\n  bucket = \"acme\"\n  key = "+key+"\n}\n"+strings.Join(more, "\n"))
}

func TestStateReadsAreEdges(t *testing.T) {
	g := graphOf(t, tree{
		"net/main.tf": backend("net"), "web/main.tf": backend("web") + reads(`"net"`, "workspace = terraform.workspace"),
		"db/main.tf":      backend("db") + call("../m", `key = "${var.env}/dns"`),
		"db/prod.tfvars":  `env = "prod"`,
		"m/main.tf":       reads("var.key"),
		"dns/main.tf":     "terraform {\n  backend \"s3\" { key = \"prod/dns\" }\n}\n",
		"near/main.tf":    "terraform {\n  backend \"local\" {}\n}\n",
		"local/main.tf":   backend("local") + data("terraform_remote_state", "backend = \"local\"\nconfig = { path = \"${path.module}/../near/terraform.tfstate\" }"),
		"lost/main.tf":    backend("lost") + reads("var.key"),
		"foreign/main.tf": backend("foreign") + reads(`"theirs"`),
		"x/main.tf":       backend("x") + reads(`"y"`), "y/main.tf": backend("y") + reads(`"x"`) + reads(`"db"`),
		configFile: `stacks:
  "net-{env}": {dir: net, each: {env: [a, b]}, workspace: "{env}"}
  "web-{env}": {dir: web, each: {env: [a, b]}, workspace: "{env}"}
  web-b: {after: [web-a], needs: [db]}
  db: {var_files: [db/prod.tfvars]}`,
	})
	edges := map[string]string{}
	for _, s := range g.Stacks {
		if text := fmt.Sprint(s.Needs, s.After, s.CyclicReads); text != "[] [] []" {
			edges[s.Name] = text
		}
	}
	expect(t, "needs, after and reads", edges, map[string]string{
		"web-a": "[net-a] [] []", "web-b": "[db net-b] [web-a] []", "db": "[dns] [] []", "local": "[near] [] []", "x": "[] [] [y]", "y": "[db] [] [x]",
	})
	expectWarnings(t, g.Warnings, "lost/main.tf:7 reads cannot be worked out. If it is a stack of this project, name that under `needs`", "reads s3://acme/theirs", "x → y → x")
}

func TestEachBackendMatchesItsReads(t *testing.T) {
	cases := map[string]struct{ settings, state string }{
		"gcs":     {"bucket = \"b\"\nprefix = \"p/\"", "gcs://b/p/blue.tfstate"},
		"azurerm": {"storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"k\"", "azurerm://a/c/kenv:blue"},
		"consul":  {`path = "p"`, "consul://p-env:blue"},
		"http":    {`address = "https://user:secret@state.example.com/p"`, "http://state.example.com/p"},
		"remote":  {"organization = \"o\"\nworkspaces = { prefix = \"net-\" }", "remote://o/net-blue"},
		"s3":      {"bucket = \"b\"\nkey = \"k\"\nworkspace_key_prefix = \"w\"", "s3://b/w/blue/k"},
	}
	files := tree{configFile: `stacks: {"state/*": {workspace: blue}}`}
	for kind, c := range cases {
		files["state/"+kind+"/main.tf"] = fmt.Sprintf("terraform {\nbackend %q {\n%s\n}\n}\n", kind, strings.Replace(c.settings, "workspaces =", "workspaces", 1))
		files[kind+"/main.tf"] = backend(kind) + data("terraform_remote_state", fmt.Sprintf("backend = %q\nworkspace = \"blue\"\nconfig = {\n%s\n}", kind, c.settings))
	}
	g := graphOf(t, files)
	for kind, c := range cases {
		expect(t, kind, append(g.Stack(kind).Needs, g.Stack("state/"+kind).State), []string{"state/" + kind, c.state})
	}
}

func TestRefusals(t *testing.T) {
	base := tree{"a/main.tf": backend("a"), "network/main.tf": backend("b"), "web/a.pkr.hcl": template("a", ""), "base/a.pkr.hcl": template("a", "")}
	for settings, want := range map[string]string{
		"stacks: {a: {backend_config: [key=b]}}":                  "stacks a and network both keep their state in s3://acme/b",
		"stacks: {a: {needs: [netwrk]}}":                          `Did you mean "network"?`,
		"stacks: {a: {after: [zzz]}}":                             "`after` names the stack \"zzz\"",
		"stacks: {a: {needs: [network]}, network: {after: [a]}}":  "a → network → a",
		"stacks: {a: {image_vars: {ami: web}}}":                   "`image_vars` sets ami, which a does not declare",
		"stacks: {a: {image_vars: {ami: wbe}}}":                   `names the image "wbe"`,
		"stacks: {new: {dir: nowhere}}":                           "no Terraform code in nowhere",
		"stacks: {a: {dir: network}}":                             "Rename the declared one",
		"images: {new: {template: nowhere}}":                      "no single Packer template at nowhere",
		"images: {web: {parent: {image: bse, variable: source}}}": `Did you mean "base"?`,
		"images: {web: {parent: {image: base, variable: v}}, base: {parent: {image: web, variable: v}}}": "base → web → base",
	} {
		expectRefusal(t, base.with(tree{configFile: settings}), want)
	}
}

func TestOneStackIsReadAlone(t *testing.T) {
	files := estate.with(tree{"api/huge.tf": "a = " + strings.Repeat("(", 5000)})
	s, err := project(t, snapshots(t, files)[0]).Stack("a")
	testkit.Must(t, err)
	expect(t, "modules", s.Modules, []string{"modules/inner", "modules/outer"})

	_, err = project(t, snapshots(t, estate)[0]).Stack("api-v3")
	expect(t, "error", fmt.Sprint(err), `no stack is named "api-v3". Did you mean "api-v2"?`)
}

func TestSurvey(t *testing.T) {
	survey, err := project(t, snapshots(t, tree{
		"bare/main.tf": backend("bare"), "locked/main.tf": backend("locked"), "partial/main.tf": "terraform {\n  backend \"s3\" {}\n}\n",
		"none/main.tf": "", "far/main.tf": "terraform {\n  backend \"local\" { path = \"/var/state\" }\n}\n",
		configFile: "stacks: {locked: {backend_config: [use_lockfile=true]}, none: {dir: none}}",
	})[0]).Inventory()
	testkit.Must(t, err)
	var unlocked, local []string
	for _, s := range survey.Stacks {
		if s.Backend.Unlocked {
			unlocked = append(unlocked, s.Name)
		}
		if s.Backend.InCheckout {
			local = append(local, s.Name)
		}
	}
	expect(t, "survey", [][]string{unlocked, local}, [][]string{{"bare"}, {"none"}})
}

func TestStacksThatDifferOnlyInTheirWorkspacePrefix(t *testing.T) {
	prefixed := func(prefix string) string {
		return strings.Replace(backend("k"), "key =", "workspace_key_prefix = \""+prefix+"\"\nkey =", 1)
	}
	files := tree{
		"a/main.tf": prefixed("a"), "b/main.tf": prefixed("b"), "c/main.tf": prefixed("c"),
		"reader/main.tf": backend("reader") + reads(`"a/prod/k"`), configFile: "stacks: {c: {workspace: prod}}",
	}
	g := graphOf(t, files)
	expect(t, "planned", []bool{g.Stack("a").IsPlanned(), g.Stack("c").IsPlanned()}, []bool{false, true})
	expect(t, "needs", g.Stack("reader").Needs, []string{"a"})
	expectWarnings(t, g.Warnings, "only validated: a, b.")
	expectSelections(t, files, map[string]string{"a/main.tf": "a", "reader/main.tf": "reader"})
	pair := files.with(tree{"c/main.tf": deleted, configFile: deleted})
	expect(t, "one deleted", deltaOf(t, pair, pair.with(tree{"b/main.tf": deleted})), graph.Delta{
		Stacks: reasons(map[string][]string{"a": {"it was only validated before"}}), Removed: []string{"b"},
	})
	moved := pair.with(tree{"b/main.tf": strings.Replace(prefixed("b"), `"k"`, `"other"`, 1)})
	expect(t, "one given a key of its own", deltaOf(t, pair, moved).Stacks["a"], reasons(map[string][]string{"a": {"it was only validated before"}})["a"])
	expectRefusal(t, tree{"a/main.tf": prefixed("a"), "copy/main.tf": prefixed("a")}, "both keep their state")
}

func TestTagsThatPackerFillsIn(t *testing.T) {
	g := graphOf(t, tree{
		"web/a.pkr.hcl": strings.Replace(template("web", ""), "}\nbuild", "tags = { Name = \"web-{{ .BuildRegion }}\" }\n}\nbuild", 1),
		"s/main.tf":     backend("s") + data("aws_ami", filter("tag:Name", `"web-us-east-1"`)),
	})
	expect(t, "launches", g.Stack("s").Launches, []string{"web"})
}

func TestABaseThatIsNoDeclaredParent(t *testing.T) {
	from := func(name, owner string) string {
		return strings.Replace(template(name, ""), "}\nbuild", "source_ami_filter {\nfilters = { name = \"base-*\" }\nowners = [\""+owner+"\"]\n}\n}\nbuild", 1)
	}
	g := graphOf(t, tree{
		"base/a.pkr.hcl": from("base", "self"), "web/a.pkr.hcl": from("web", "self"), "public/a.pkr.hcl": from("public", "amazon"),
		"declared/a.pkr.hcl": from("declared", "self"), configFile: "images: {declared: {parent: {image: base, variable: v}}}",
		"data/a.pkr.hcl": data("amazon-ami", `filters = { "tag:pipeline-gen:image" = "web" }`) + template("data", ""),
		"old/a.json":     `{"builders": [{"type": "amazon-ebs", "ami_name": "old", "source_ami_filter": {"filters": {"name": "web-*"}}}]}`,
	})
	expectWarnings(t, g.Warnings, "web/a.pkr.hcl:3 starts from an AMI of base,", "data/a.pkr.hcl:1 starts from an AMI of web,", "old/a.json:1 starts from an AMI of web,")
}
