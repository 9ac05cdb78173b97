package e2e

import "testing"

func TestDoctorNamesEachFaultAndItsRemedy(t *testing.T) {
	w := NewWorld(t, Config("steps: {all: {agents: {queue: ops}}}"), Image("web"), ValueStack("app", "one"))
	w.Push("Start")
	w.TerminalEnv = w.AgentEnv.With(Env{"BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS": "300"})
	w.Server.Do(func() {
		w.Server.Scopes = []string{"read_builds", "read_pipelines", "read_agents"}
		w.Server.PipelineFields = map[string]any{"cancel_running_branch_builds": true, "cancel_running_branch_builds_filter": "!main"}
		w.Server.AgentTags = [][]string{{"queue=ops"}}
	})
	w.Terminal("doctor", "--pipeline", "acme/ops").WantSuccess().Stdout.Want("terraform 1.", "packer 1.", "can read the builds of acme/ops").WantNo("warn ", "FAIL", "check ")

	w.Server.Do(func() {
		w.Server.Scopes = append(w.Server.Scopes, "write_builds")
		w.Server.PipelineFields["cancel_running_branch_builds_filter"], w.Server.AgentTags = "", [][]string{{"queue=other"}}
		w.Server.PipelineFields["provider"] = map[string]any{"settings": map[string]any{"skip_builds_for_existing_commits": true, "skip_pull_request_builds_for_existing_commits": true}}
	})
	w.Repo.Append(".buildkite/pipeline-gen.yml", "\nstacks: {app: {binary: no-such-tool, approval: reviewed}}\n")
	w.Repo.Replace("app/backend.tf", "use_lockfile = true", "")
	w.Repo.Append("app/main.tf", `variable "anywhere" {}
output "x" { value = file(var.anywhere) }
data "aws_ami" "web" { name_regex = "^web-" }`)
	w.TerminalEnv = w.TerminalEnv.Without("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY").
		With(Env{"PIPELINE_GEN_PLAN_KEY": "a passphrase", "BUILDKITE_REDACTED_VARS": "*_TOKEN", "BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS": "9"})
	w.Terminal("doctor", "--pipeline", "acme/ops").WantFailure().Stdout.Want(
		"no-such-tool cannot be run", "use_lockfile = true", "inputs:", "tag:published", "pipeline-gen keygen", "credentials",
		"also has write_builds", "the filter !main", "Queue ops has no agents", "grace period is 9s", `warn   "Skip builds with existing commits"`, `warn   "Skip when pull request`, "redacted-vars")

	w.Server.Do(func() { w.Server.Scopes = []string{"read_agents"} })
	w.Terminal("doctor").WantFailure().Stdout.Want("lacks the scope read_builds")
}
