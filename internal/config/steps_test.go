package config

import "testing"

func TestSteps(t *testing.T) {
	c := mustLoad(t, `
steps:
  all:
    agents: {queue: ops, os: linux}
    retry: {automatic: true}
    cancel_on_build_failing: true
    allowed_teams: [everyone]
    depends_on: tests
    artifact_paths: [a]
  validate: {soft_fail: true, retry: ~}
  plan: {agents: {queue: plan}, artifact_paths: [b], timeout_in_minutes: 30, env: {V: 1.10, W: 1.5}}
  approve: {prompt: "Sure?"}
stacks:
  web:
    steps:
      all: {agents: {queue: web}}
      apply: {retry: {automatic: false, manual: false}}
`)
	agents := func(queue string) values { return values{"queue": queue, "os": "linux"} }
	plan := values{
		"agents": agents("plan"), "retry": values{"automatic": true}, "depends_on": "tests",
		"cancel_on_build_failing": true, "artifact_paths": []any{"b"}, "timeout_in_minutes": 30, "env": values{"V": "1.10", "W": 1.5},
	}
	expect(t, "plan", MergeSteps(StepPlan, c.Steps), plan)
	expect(t, "approve", MergeSteps(StepApprove, c.Steps), values{"allowed_teams": []any{"everyone"}, "depends_on": "tests", "prompt": "Sure?"})
	expect(t, "validate", MergeSteps(StepValidate, c.Steps), values{"agents": agents("ops"), "depends_on": "tests", "artifact_paths": []any{"a"}, "soft_fail": true, "cancel_on_build_failing": true})
	expect(t, "publish", MergeSteps(StepPublish, c.Steps)["cancel_on_build_failing"], nil)
	expect(t, "apply", MergeSteps(StepApply, c.Steps), values{"agents": agents("ops"), "depends_on": "tests", "artifact_paths": []any{"a"}})

	own := c.Stack("web").Steps
	expect(t, "a stack's `all` over the project's `plan`", MergeSteps(StepPlan, c.Steps, own)["agents"], any(agents("web")))
	expect(t, "a stack's retry", MergeSteps(StepApply, c.Steps, own)["retry"], any(values{"manual": false}))
	expect(t, "no layers", MergeSteps(StepPlan, nil), values{})

	changed := MergeSteps(StepPlan, c.Steps)
	changed["agents"].(values)["os"], changed["artifact_paths"].([]any)[0] = "changed", "changed"
	expect(t, "plan after a caller changed its copy", MergeSteps(StepPlan, c.Steps), plan)
}

func TestPluginsKeepTheirOrder(t *testing.T) {
	c := mustLoad(t, "steps: {all: {plugins: {z#v1: ~, a#v1: {role: ops}}}, plan: {plugins: one#v1}}")
	expect(t, "mapping", MergeSteps(StepImage, c.Steps)["plugins"], any([]any{values{"z#v1": nil}, values{"a#v1": values{"role": "ops"}}}))
	expect(t, "one name", MergeSteps(StepPlan, c.Steps)["plugins"], any([]any{"one#v1"}))
}
