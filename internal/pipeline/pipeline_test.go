package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

func builderOf(t *testing.T, settings string, decision record.Decision) Builder {
	t.Helper()
	loaded, err := config.Parse(config.DefaultFile, []byte(settings), nil)
	testkit.Must(t, err)
	return Builder{Config: loaded, Keys: record.Keys{Project: "ops"}, Decision: &decision}
}

// parsed returns steps as Buildkite would read them, having held them to its schema.
func parsed(t *testing.T, steps []Step) []map[string]any {
	t.Helper()
	text, err := YAML(steps)
	testkit.Must(t, err)
	if check := testkit.PipelineChecker(t); check != nil {
		testkit.Must(t, check(text))
	}
	var pipeline struct{ Steps []map[string]any }
	testkit.Must(t, yaml.Unmarshal(text, &pipeline))
	return pipeline.Steps
}

func wantYAML(t *testing.T, got any, want string) {
	t.Helper()
	var wanted any
	testkit.Must(t, yaml.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Error(diff)
	}
}

// outline writes each step as "label < the labels of its dependencies", which must come earlier.
func outline(t *testing.T, steps []Step) (lines []string) {
	t.Helper()
	labels := map[any]string{}
	for _, step := range parsed(t, steps) {
		label, _ := step["label"].(string)
		block, _ := step["block"].(string)
		_, line, _ := strings.Cut(label+block, " ")
		labels[step["key"]] = line
		for _, key := range step["depends_on"].([]any) {
			line += " < " + labels[key]
		}
		lines = append(lines, line)
	}
	return lines
}

func TestShapes(t *testing.T) {
	decision := record.Decision{
		Images: []record.Image{{Name: "base", Action: record.Build}, {Name: "web", Parent: "base", Action: record.Build}, {Name: "idle"}},
		Stacks: []record.Stack{{Name: "net", Launches: []string{"idle"}}, {Name: "iam", ValidateOnly: notice.Reason{Text: "manual"}}, {Name: "app", Launches: []string{"web"}, After: []string{"net"}}},
	}
	check := func(want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, outline(t, builderOf(t, "", decision).Steps())); diff != "" {
			t.Error(diff)
		}
	}
	decision.Kind = record.Preview
	check("Build base", "Build web < Build base", "Validate net", "Plan net < Validate net", "Validate iam", "Validate app", "Plan app < Validate app < Build web")

	decision.Kind, decision.Stacks[0].Upfront, decision.Stacks[2].UnlockID = record.Deploy, true, "lock"
	check("Build base", "Publish base < Build base", "Build web < Publish base", "Publish web < Build web",
		"Validate net", "Plan net < Validate net", "Approve net < Plan net", "Apply net < Approve net", "Validate iam", "Validate app",
		"Release the state lock of app", "Unlock app < Release the state lock of app", "Plan app < Validate app < Unlock app < Publish web < Apply net")

	decision = record.Decision{Kind: record.Preview, Fork: true, Images: []record.Image{{Name: "web", Action: record.Validate}}, Stacks: decision.Stacks[1:2]}
	check("Run this fork's code", "Validate web < Run this fork's code", "Validate iam < Run this fork's code")
}

// Scripts unblock by key, and builds of two releases share groups.
func TestKeysAndGroupsNeverChange(t *testing.T) {
	b := builderOf(t, "", record.Decision{Kind: record.Deploy, Images: []record.Image{{Name: "web", Action: record.Build}}, Stacks: []record.Stack{{Name: "stacks/web"}}})
	steps := append(b.Steps(), b.ApplySteps(b.Decision.Stacks[0], 2, true, "")...)
	b.Decision.MaxParallel = 4
	var got []string
	for _, step := range append(steps, b.Replan("stacks/web", 3)...) {
		got = append(got, fmt.Sprint(step["key"], " ", step["concurrency_group"], " ", step["concurrency_method"]))
	}
	want := []string{
		"image-web-2752a432f1 pipeline-gen/ops-27527afe83/image/web-2752a432f1 ordered",
		"publish-web-2752a432f1 pipeline-gen/ops-27527afe83/image/web-2752a432f1 ordered",
		"validate-stacks-web-5ad70980a0 <nil> <nil>",
		"plan-stacks-web-5ad70980a0 pipeline-gen/ops-27527afe83/stack/stacks-web-5ad70980a0 eager",
		"approve-stacks-web-5ad70980a0-2 <nil> <nil>",
		"apply-stacks-web-5ad70980a0-2 pipeline-gen/ops-27527afe83/stack/stacks-web-5ad70980a0 eager",
		"plan-stacks-web-5ad70980a0-3 pipeline-gen/ops-27527afe83/slot/1 eager",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMaxParallelBoundsTheGroups(t *testing.T) {
	b, groups := builderOf(t, "", record.Decision{MaxParallel: 3}), map[string]bool{}
	for i := range 50 {
		groups[b.stackGroup(fmt.Sprint("stack", i))] = true
	}
	if len(groups) != 3 {
		t.Errorf("got %v", groups)
	}
}

func TestAttributesPassThroughWithoutBreakingTheSteps(t *testing.T) {
	b := builderOf(t, `
steps:
  all: {agents: {queue: ops}, timeout_in_minutes: 7, retry: {automatic: {exit_status: -1, limit: 3}}, plugins: [{"acme/role#v1": {role: ci}}]}
  approve: {allowed_teams: [platform], depends_on: tests}
stacks:
  app: {steps: {apply: {agents: {queue: deploy}, priority: 5}}}
`, record.Decision{Kind: record.Deploy, Stacks: []record.Stack{{Name: "app"}}})
	b.Launcher = Launcher{Plugin: "acme/pipeline-gen#v1", Options: map[string]any{"root": "infra", "job": "apply", "attempt": 9}}
	steps := parsed(t, append(b.Replan("app", 1), b.ApplySteps(b.Decision.Stacks[0], 1, true, "Go?")...))
	plan, block, apply := steps[0], steps[1], steps[2]

	wantYAML(t, plan["plugins"], `[{"acme/role#v1": {role: ci}}, {"acme/pipeline-gen#v1": {root: infra, job: plan, name: app}}]`)
	wantYAML(t, []any{plan["agents"], plan["timeout_in_minutes"], plan["retry"]}, `[{queue: ops}, 7, {automatic: [{exit_status: 76, limit: 2}, {exit_status: -1, limit: 3}]}]`)
	wantYAML(t, []any{block["allowed_teams"], block["depends_on"], block["agents"]}, `[[platform], [tests], null]`)
	wantYAML(t, []any{apply["agents"], apply["priority"], apply["retry"]}, `[{queue: deploy}, 5, {automatic: false}]`)
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"no", "null", "1e3", "0o7", "2026-01-01", "a: b #c", "${x} $(y) $$", `it's "so"`, "é🐟\nline", "*a", " x ", "~"} {
		b := builderOf(t, "", record.Decision{Kind: record.Preview})
		b.Launcher.Plugin = "p"
		steps := b.Replan(name, 1)
		if got := parsed(t, steps)[0]["plugins"].([]any)[0].(map[string]any)["p"].(map[string]any)["name"]; got != name {
			t.Errorf("%q arrived as %#v", name, got)
		}
		plain, _ := YAML(steps)
		escaped, _ := EscapedYAML(steps)
		if strings.ReplaceAll(string(plain), "$", "$$") != string(escaped) {
			t.Errorf("%q is escaped as\n%s", name, escaped)
		}
	}
	if got, want := Command("my infra", Plan, "-x y", 2), "pipeline-gen -C 'my infra' plan --attempt 2 -- '-x y'"; got != want {
		t.Errorf("got %s", got)
	}
}
