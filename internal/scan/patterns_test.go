package scan_test

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/scan"
	"pipeline-gen/internal/testkit"
)

const partial = "terraform {\n backend \"s3\" {\n key = %q\n }\n}\nresource \"terraform_data\" \"a\" {}\n"

var services = tree{
	"services/api/main.tf": fmt.Sprintf(partial, "api"), "services/[old]/main.tf": fmt.Sprintf(partial, "old"), "services/bare/main.tf": backend("bare"),
	"services/lib/main.tf": "", "services/lib/config/staging.tfvars": "",
	"services/api/config/staging.tfvars": "", "services/api/config/production.tfvars": "", "services/[old]/config/v1.2.tfvars": "",
	"services/api/config/x.auto.tfvars": "", "services/api/config/staging.backend.tfvars": "",
	"backends/staging.hcl": `bucket = "staging"`, "backends/production.hcl": `bucket = "production"`, "backends/v1.2.hcl": `bucket = "v1"`,
	configFile: `
stacks:
  "{dir}@{env}":
    dir: "services/*"
    each: {env: {files: "{dir}/config/{env}.tfvars"}}
    var_files: ["{dir}/config/{env}.tfvars"]
    backend_config: ["backends/{env}.hcl"]
    vars: {name: "{name}"}
  "**/*@production": {after: ["**/*@staging", "services/b*"], needs: "services/api@*"}
`,
}

func TestOneEntryCoversStacksAndEnvironments(t *testing.T) {
	g := graphOf(t, services)
	expect(t, "stacks", g.StackNames(), []string{"services/[old]@v1.2", "services/api@production", "services/api@staging", "services/bare"})
	production := g.Stack("services/api@production")
	expect(t, "settings", []any{production.Dir, production.State, production.Settings.Vars["name"]}, []any{"services/api", "s3://production/api", "api"})
	expect(t, "edges", [][]string{production.After, production.Needs}, [][]string{{"services/api@staging", "services/bare"}, {"services/api@staging"}})
	expectSelections(t, services, map[string]string{
		"services/api/config/staging.tfvars": "services/api@staging", "backends/production.hcl": "services/api@production",
		"services/api/main.tf": "services/api@production services/api@staging",
	})
	added := deltaOf(t, services, services.with(tree{"services/api/config/qa.tfvars": "", "backends/qa.hcl": `bucket = "qa"`}))
	expect(t, "a new environment", selected(added), "services/api@qa")
	alone, err := project(t, snapshots(t, services)[0]).Stack("services/api@staging")
	testkit.Must(t, err)
	expect(t, "read alone", alone.State, "s3://staging/api")
}

func TestPatternsAndTheirPlaceholders(t *testing.T) {
	code := tree{"s/a/main.tf": fmt.Sprintf(partial, "a"), "s/b/main.tf": fmt.Sprintf(partial, "b"), "s/[ab]/main.tf": fmt.Sprintf(partial, "c"), "v/x/eu.tfvars": "", "v/y/us.tfvars": ""}
	for entry, want := range map[string]string{
		`{"n-{name}": {dir: "s/{a,b}"}}`:                                                                  "n-a n-b s/[ab]",
		`{one: {dir: "s/[ab]"}}`:                                                                          "one s/a s/b",
		`{"{dir}-{name}": {dir: "s/?", each: {name: z}}}`:                                                 "s/[ab] s/a-z s/b-z",
		`{"{e}-{r}": {dir: s/a, each: [{e: x, r: eu}, {e: y, r: us}]}}`:                                   "s/[ab] s/b x-eu y-us",
		`{"{e}-{r}": {dir: s/a, each: {e: {files: "v/{e}/{r}.tfvars"}, r: {files: "v/{e}/{r}.tfvars"}}}}`: "s/[ab] s/b x-eu y-us",
		`{"n-{x}": {dir: "s/{x}", each: {x: {files: "s/{x}/main.tf"}}}}`:                                  "n-[ab] n-a n-b",
		"{\"n-{name}\": {dir: \"s/?\"}}\nignore: s/b":                                                     "n-a s/[ab]",
	} {
		expect(t, entry, strings.Join(graphOf(t, code.with(tree{configFile: "stacks: " + entry})).StackNames(), " "), want)
	}
	for entry, want := range map[string]string{
		`{one: {dir: "s/*"}}`: "Put {dir} in this one", `{"{dir}": {dir: "s/[*"}}`: "not a valid glob",
		`{"{e}": {dir: s/a, each: {e: {files: "v/*"}}}}`: "`files` must hold {e}",
		`{"{e}": {dir: s/a, each: [{e: x}, {f: y}]}}`:    "the same placeholders", `{"{e}": {dir: s/a, each: []}}`: "no rows",
	} {
		if _, err := scan.Open(snapshots(t, code.with(tree{configFile: "stacks: " + entry}))[0], ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", entry, err, want)
		}
	}
	expectWarnings(t, graphOf(t, code.with(tree{configFile: `stacks: {"{dir}": {dir: "t/*"}, "{e}": {dir: s/a, each: {e: {files: "w/{e}"}}}, s/b: {after: "t/*"}}`})).Warnings,
		`"{dir}" matches no stack`, `"{e}" matches no file`, "`after` names \"t/*\", which matches no other stack")
}
