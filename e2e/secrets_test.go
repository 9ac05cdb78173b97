package e2e

import (
	"fmt"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestWhatSetupExportsIsRedactedFromLogsAndAnnotations(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config(`stacks:
  app:
    setup: ['printf "FETCHED=<hunter%s>\nSHORT=true\n" 2 >> "$PIPELINE_GEN_ENV"']
    checks: {lint: ['echo "it is $FETCHED and $SHORT"; false']}`))
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed)
	build.Job("validate app").Log().Want("it is [REDACTED] and true").WantNo("hunter2", "redactor add")
	build.Annotations("").Want("it is [REDACTED] and true").WantNo("hunter2")
}

func TestItsOwnTokenIsReadFirstAndReachesNoTool(t *testing.T) {
	w := NewWorld(t, Stack("app", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo tool: $${PIPELINE_GEN_API_TOKEN:-none} $BUILDKITE_API_TOKEN" }
}`), Config(`stacks: {app: {validate_step: in-plan, checks: {verify: ['echo check: ${PIPELINE_GEN_API_TOKEN:-none} $BUILDKITE_API_TOKEN']}}}`))
	// The other token is one that the API refuses, and too short for the agent to redact.
	w.AgentEnv["PIPELINE_GEN_API_TOKEN"], w.AgentEnv["BUILDKITE_API_TOKEN"] = w.AgentEnv["BUILDKITE_API_TOKEN"], "other"
	build := w.Push("Start").Deploy().WantState(fakebk.BuildPassed)
	build.Job("apply app").Log().Want("tool: none other", "check: none other")

	w.TerminalEnv = w.AgentEnv.Without("BUILDKITE_API_TOKEN")
	w.Terminal("doctor", "--pipeline", "acme/ops").Stdout.Want("PIPELINE_GEN_API_TOKEN can read the builds")
	w.Terminal("explain").Output().Want("--pipeline")
}

func TestWhatSetupExportsReachesNoRecord(t *testing.T) {
	code := `variable "url" {}
resource "terraform_data" "a" {}
check "up" {
  assert {
    condition     = var.url == ""
    error_message = "${jsonencode(var.url)} does not answer"
  }
}`
	w := NewWorld(t, Stack("a", code), Stack("b", code), Config(`stacks:
  "*":
    approval_group: all
    validate_step: in-plan
    setup: ['printf "TF_VAR_url=https://hunter%s?a&b\n" 2 >> "$PIPELINE_GEN_ENV"']`))
	build := w.Push("Start").Run().WantState(fakebk.BuildBlocked)
	build.Annotations("pipeline-gen-group").Want("[REDACTED]", "does not answer")
	build.Annotations("").WantNo("hunter2")
	w.text("the meta-data", fmt.Sprint(build.OpenedMetaData())).WantNo("hunter2")
}
