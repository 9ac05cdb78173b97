package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/config"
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

func task(item record.Item, do record.Action, after ...record.Item) record.Task {
	task := record.Task{Kind: item.Kind, Place: record.Place{Name: item.Name}, ID: item.ID(), Do: do, After: after}
	if item.Kind == record.Stack {
		task.Validation = record.InOwnStep
	}
	return task
}

func deliver(name string) record.Task { return task(record.StackItem(name), record.Deliver) }

func TestShapes(t *testing.T) {
	base, web, net := record.ImageItem("base"), record.ImageItem("web"), record.StackItem("net")
	tasks := func(image, stack record.Action) []record.Task {
		return []record.Task{
			task(base, image), task(web, image, base), task(record.ImageItem("idle"), record.Leave),
			task(net, stack), task(record.StackItem("iam"), record.Validate), task(record.StackItem("app"), stack, web, net),
		}
	}
	var decision record.Decision
	check := func(want ...string) {
		t.Helper()
		if diff := cmp.Diff(want, outline(t, builderOf(t, "", decision).Steps())); diff != "" {
			t.Error(diff)
		}
	}
	decision = record.Decision{Kind: record.Preview, Tasks: tasks(record.Build, record.Review)}
	check("Build base", "Build web < Build base", "Validate net", "Plan net < Validate net", "Validate iam", "Validate app", "Plan app < Validate app < Build web")

	decision = record.Decision{Kind: record.Deploy, Tasks: tasks(record.Publish, record.Deliver)}
	decision.Tasks[3].Upfront, decision.Tasks[5].Request.UnlockID = true, "lock"
	check("Build and publish base", "Build and publish web < Build and publish base",
		"Validate net", "Plan net < Validate net", "Approve net < Plan net", "Apply net < Approve net", "Validate iam", "Validate app",
		"Release the state lock of app", "Unlock app < Release the state lock of app", "Plan app < Validate app < Unlock app < Build and publish web < Apply net")

	decision = record.Decision{Kind: record.Preview, Fork: true, Tasks: []record.Task{task(web, record.Validate), decision.Tasks[4]}}
	check("Run this fork's code", "Validate web < Run this fork's code", "Validate iam < Run this fork's code")
}

// Scripts unblock by key, and builds of two releases share groups.
func TestKeysAndGroupsNeverChange(t *testing.T) {
	b := builderOf(t, "steps: {publish: {agents: {queue: deploy}}}", record.Decision{Kind: record.Deploy, Tasks: []record.Task{task(record.ImageItem("web"), record.Publish), deliver("stacks/web")}})
	steps := append(b.Steps(), b.ApplySteps(deliver("stacks/web"), 2, true, "")...)
	b.Decision.MaxParallel = 4
	var got []string
	for _, step := range append(steps, b.Replan(deliver("stacks/web"), 3)...) {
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

func TestOneJobBuildsAndPublishesOnlyWhereBothWouldRunAlike(t *testing.T) {
	for settings, want := range map[string]int{
		"": 1,
		"steps: {all: {agents: {queue: ops}}, image: {timeout_in_minutes: 45}}": 1,
		"steps: {image: {agents: {queue: packer}}}":                             2,
		"steps: {deploy: {publish: {plugins: [role#v1]}}}":                      2,
		"images: {web: {steps: {image: {env: {A: b}}}}}":                        2,
	} {
		steps := builderOf(t, settings, record.Decision{Kind: record.Deploy, Tasks: []record.Task{task(record.ImageItem("web"), record.Publish)}}).Steps()
		if last := steps[len(steps)-1]; len(steps) != want || last.Key() != "publish-web-2752a432f1" || last["concurrency_method"] != "ordered" {
			t.Errorf("under %q there are the steps %v, want %d", settings, steps, want)
		}
	}
}

func TestAPromotionAsksTodaysTeams(t *testing.T) {
	promotion := task(record.ChannelItem("web:live"), record.Promote)
	promotion.Rules.Teams = []string{"today"}
	block := builderOf(t, "steps: {approve: {allowed_teams: [then]}}", record.Decision{Kind: record.Deploy}).AskedPromotion(promotion, "")[0]
	if got := fmt.Sprint(block["allowed_teams"]); got != "[today]" {
		t.Errorf("it asks %s", got)
	}
}

func TestMaxParallelBoundsTheGroups(t *testing.T) {
	b, groups := builderOf(t, "", record.Decision{MaxParallel: 3}), map[string]bool{}
	for i := range 50 {
		groups[b.stackGroup(deliver(fmt.Sprint("stack", i)))] = true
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
`, record.Decision{Kind: record.Deploy})
	app := deliver("app")
	app.Rules = record.RulesOf(b.Config, b.Config.Stack("app"))
	b.Launcher = Launcher{Plugin: "acme/pipeline-gen#v1", Options: map[string]any{"root": "infra", "job": "apply", "attempt": 9}}
	steps := parsed(t, append(b.Replan(app, 1), b.ApplySteps(app, 1, true, "Go?")...))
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
		steps := b.Replan(deliver(name), 1)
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
