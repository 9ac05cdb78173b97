package config

import (
	"encoding/json"
	"fmt"
	"testing"

	"pipeline-gen/internal/notice"
)

func TestExample(t *testing.T) {
	c := mustLoad(t, readFile(t, "testdata/example.yml"))
	expect(t, "declared images", c.DeclaredImages(), []string{"web"})
	expect(t, "declared stacks", c.DeclaredStacks(), []string{"web-production", "web-staging"})
	expect(t, "image", c.Image("web"), Image{
		Common: Common{
			Inputs: []string{"ansible/**", "!ansible/docs/**"},
			Setup:  []string{"make assets"},
			Checks: Checks{Verify: []string{"./boot-test.sh"}},
		},
		Template: "images/web", Workdir: ".",
		Parent: &Parent{ImageRef: ImageRef{Image: "base"}, Variable: "source_ami"},
	})
	expect(t, "stack", c.Stack("web-production"), Stack{
		Common: Common{
			VarFiles: []string{"stacks/web/production.tfvars"},
			Checks:   Checks{Lint: []string{"tflint"}, Policy: []string{"./policy.sh"}, Verify: []string{"./smoke-test.sh"}},
		},
		Dir: "stacks/web", Binary: "tofu", Workspace: "production",
		BackendConfig: []string{"stacks/web/production.backend"},
		ImageVars:     map[string]ImageRef{"web_ami": {Image: "web"}},
		Needs:         []string{"stacks/network"}, After: []string{"web-staging"},
		ApplyStep: ApplyUpfront, Approval: ApprovalAlways, PlanDetail: DetailFull,
		Protect: []string{"aws_db_instance.*"}, LockTimeout: "5m",
	})
}

func TestTheMoreSpecificEntryWins(t *testing.T) {
	c := mustLoad(t, `
stacks:
  a/b: {binary: exact, manual: false, inputs: "!z", setup: [], env: {B: exact}, vars: {tags: {b: exact}}, checks: {lint: exact}}
  "a/{x}": {each: {x: b}, binary: each, workspace: each}
  "a/**": {binary: long, workspace: long, lock_timeout: 1m, inputs: y, protect: q, needs: long}
  "**":
    {binary: short, lock_timeout: 2m, manual: true, converge: true, inputs: x, protect: p, needs: short, setup: short,
     env: {A: short, B: short}, vars: {tags: {a: short}}, checks: {lint: short, verify: short}}
  "*": {ephemeral_state: true}
`)
	want := Stack{
		Common: Common{
			Inputs: []string{"x", "y", "!z"},
			Env:    map[string]string{"A": "short", "B": "exact"},
			Vars:   map[string]any{"tags": map[string]any{"a": "short", "b": "exact"}},
			Checks: Checks{Lint: []string{"exact"}, Verify: []string{"short"}},
		},
		Binary: "exact", Workspace: "each", LockTimeout: "1m", Converge: true, Needs: []string{"long"}, Protect: []string{"p", "q"},
		ApplyStep: ApplyOnChange, Approval: ApprovalAlways, PlanDetail: DetailFull,
	}
	first := c.Stack("a/b")
	expect(t, "stack", first, want)

	first.Inputs[0], first.Needs[0], first.Env["A"] = "changed", "changed", "changed"
	expect(t, "stack after a caller changed its copy", c.Stack("a/b"), want)
}

func TestEach(t *testing.T) {
	c := mustLoad(t, `
stacks:
  "{env}/{region}":
    each: {env: [dev, "1.10"], region: [eu-west-1, us-east-1], mode: upfront}
    dir: stacks/web
    apply_step: "{mode}"
    setup: 'echo {env} ${env} $${env} {other} {a,b}'
    backend_config: ['key={env}\{region}//', './{env}.backend']
    image_vars: {ami: {image: web, region: "{region}"}}
    steps: {all: {agents: {queue: "{env}"}}}
`)
	expect(t, "names", c.DeclaredStacks(), []string{"1.10/eu-west-1", "1.10/us-east-1", "dev/eu-west-1", "dev/us-east-1"})
	stack := c.Stack("1.10/eu-west-1")
	expect(t, "setup", stack.Setup, []string{"echo 1.10 ${env} $${env} {other} {a,b}"})
	expect(t, "backend_config", stack.BackendConfig, []string{`key=1.10\eu-west-1//`, "1.10.backend"})
	expect(t, "apply_step", stack.ApplyStep, ApplyUpfront)
	expect(t, "image_vars", stack.ImageVars["ami"], ImageRef{Image: "web", Region: "eu-west-1"})
	expect(t, "steps", MergeSteps(StepPlan, stack.Steps), values{"agents": values{"queue": "1.10"}})
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	image := mustLoad(t, `
images:
  web:
    vars: {version: 1.10, count: 3, account: 012345670123, mode: 0x1F, day: 2024-01-02, country: no, quoted: "3", flag: True, none: ~, list: [1, a]}
    env: {VERSION: 1.10, DEBUG: true, EMPTY: }
`).Image("web")
	expect(t, "vars", image.Vars, map[string]any{
		"version": json.Number("1.10"), "count": json.Number("3"), "account": "012345670123", "mode": "0x1F", "day": "2024-01-02",
		"country": "no", "quoted": "3", "flag": true, "none": nil, "list": []any{json.Number("1"), "a"},
	})
	expect(t, "env", image.Env, map[string]string{"VERSION": "1.10", "DEBUG": "true", "EMPTY": ""})
}

func TestUnmatched(t *testing.T) {
	c := mustLoad(t, `images:
  wbe: {}
stacks:
  "**": {}
  "[legacy]": {manual: true}
  network: {}
  "environments/*": {}
  something-else: {}
`)
	expect(t, "warnings", notice.Texts(c.Unmatched([]string{"web"}, []string{"[legacy]", "stacks/network"})), []string{
		`.buildkite/pipeline-gen.yml:2: "wbe" matches no image, so its settings do nothing. Did you mean "web"?`,
		`.buildkite/pipeline-gen.yml:6: "network" matches no stack, so its settings do nothing. Did you mean "stacks/network"?`,
		`.buildkite/pipeline-gen.yml:7: "environments/*" matches no stack, so its settings do nothing. Correct or remove the entry: * stops at a slash, ** does not.`,
		".buildkite/pipeline-gen.yml:8: \"something-else\" matches no stack, so its settings do nothing. Remove the entry, or declare the stack with `dir`.",
	})
	expect(t, "a name that looks like a glob", c.Stack("[legacy]").Manual, true)
}

func BenchmarkThousandStacks(b *testing.B) {
	text := readFile(b, "testdata/example.yml") + fmt.Sprintf("  's{n}': {each: {n: %s}, dir: 'stacks/{n}', var_files: '{n}.tfvars'}\n", numbers(1000))
	b.ReportAllocs()
	for b.Loop() {
		c := mustLoad(b, text)
		for _, name := range c.DeclaredStacks() {
			c.Stack(name)
		}
	}
}
