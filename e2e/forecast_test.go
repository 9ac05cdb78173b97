package e2e

import (
	"fmt"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
	"pipeline-gen/internal/testkit/vcsserver"
)

func readOf(name string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" %q {\n backend = \"s3\"\n config = { bucket = %q, key = \"%[1]s.tfstate\", region = %[3]q }\n}\n", name, StateBucket, moto.Region)
}

// chain returns a network, a database that is replaced with it, and an app that reads the database.
func chain() []Files {
	return []Files{
		Stack("net", `resource "terraform_data" "vpc" { triggers_replace = "range-1" }
resource "terraform_data" "tag" { input = "tag-1" }
output "vpc_id" { value = terraform_data.vpc.id }`),
		Stack("db", readOf("net")+`resource "terraform_data" "db" { triggers_replace = data.terraform_remote_state.net.outputs.vpc_id }
output "host" { value = terraform_data.db.id }`),
		Stack("app", readOf("db")+`resource "terraform_data" "app" { input = data.terraform_remote_state.db.outputs.host }
resource "terraform_data" "own" { input = "own-1" }`),
	}
}

func TestAPreviewShowsWhatAChangeDoesToItsReaders(t *testing.T) {
	host := vcsserver.GitHub(t)
	host.PullRequests[1] = &vcsserver.PullRequest{Author: "robin"}
	w := NewWorld(t, append(chain(), hostConfig(host, "addresses", `stacks:
  "*": {approval: reviewed, validate_step: in-plan}
  db: {protect: [terraform_data.db]}`))...)
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy()
	w.Branch("feature")

	w.Repo.Replace("net/main.tf", "tag-1", "tag-2")
	w.Repo.Replace("app/main.tf", "own-1", "own-2")
	quiet := pushHead(w, host, "Move no output").Run().WantState(fakebk.BuildPassed).WantJobs("plan net", "plan app", "comment for ops")
	quiet.Summary().Want("no plan needed").WantNo("forecast", "after the merge")

	w.Repo.Replace("net/main.tf", "range-1", "range-2")
	refused := pushHead(w, host, "Replace the network").Run().WantState(fakebk.BuildFailed)
	refused.Job("plan app #2").WantState(fakebk.Passed)
	refused.Job("plan app").Log().Want("in a later step").WantNo("Initialise")
	refused.Annotations("pipeline-gen-plan-db").Want("This is a forecast, because <code>net.vpc_id</code> changes", "which <code>protect</code> names")
	refused.Summary().Want("🔮 forecast", "forecast, because db.host changes")
	theComment(t, w, host).Want("1 failed", "forecast, because <code>db.host</code> changes", "terraform_data.app", "terraform_data.own")

	w.Terminal("plan", "--readers", "net").WantFailure().Output().Want("db: 1 to replace", "app: 2 to change", "because `db.host` changes", "`protect` names")
	if status := w.Repo.Git("status", "--porcelain", "--ignored"); status != "" {
		t.Errorf("the forecast left files: %s", status)
	}
}

func TestANewOutputAndItsFirstReaderGetAPlanThatIsNotTheReviewedOne(t *testing.T) {
	host := vcsserver.GitHub(t)
	host.PullRequests[1] = &vcsserver.PullRequest{Author: "robin"}
	w := NewWorld(t, ValueStack("net", "one"), Stack("app", readOf("net")), hostConfig(host, "plans", `stacks: {"*": {approval: reviewed, validate_step: in-plan}}`))
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy()
	w.Branch("feature")
	w.Repo.Write(Files{"net/more.tf": `output "zone" { value = "zone-a" }`, "app/more.tf": `resource "terraform_data" "it" { input = data.terraform_remote_state.net.outputs.zone }`})
	pushHead(w, host, "Add").Run().WantJobs("plan net", "plan app", "comment for ops").Job("plan app").WantState(fakebk.Passed)
	theComment(t, w, host).Want("Forecast of <code>app</code>", "zone-a")

	build := mergeApproved(w, host, "feature", "--squash").Run()
	build.Job("approve app").WantState(fakebk.Blocked)
	build.Annotations("pipeline-gen-plan-app").Want("only a forecast")
}

func TestWhatCannotBeForecastNeverReadsAsNoChanges(t *testing.T) {
	w := NewWorld(t, append(chain(), Config(`stacks: {"*": {validate_step: in-plan, apply_step: upfront}}`))...)
	w.Repo.Write(Files{"db/keys.tf": `resource "terraform_data" "keyed" { for_each = toset([data.terraform_remote_state.net.outputs.vpc_id]) }`})
	w.Push("Start").Deploy()
	w.Branch("feature")
	w.Repo.Replace("net/main.tf", "range-1", "range-2")
	uploads := len(w.Server.Uploads())
	build := w.Push("Replace the network").Run().WantState(fakebk.BuildPassed).WantJobs("plan net", "plan db", "plan app")
	build.Annotations("pipeline-gen-plan-db").Want("planned after the merge", "<code>net.vpc_id</code>", "<code>for_each</code>")
	build.Summary().Want("net.vpc_id changes", "the outputs of db may change").WantNo("no changes", "no plan needed")
	if added := len(w.Server.Uploads()) - uploads; added != 1 {
		t.Errorf("a build with all its steps up front had %d uploads", added)
	}
}

func TestAdviceIsShownAndAsks(t *testing.T) {
	testkit.Tool(t, "conftest")
	host := vcsserver.GitHub(t)
	host.PullRequests[1] = &vcsserver.PullRequest{Author: "robin"}
	w := NewWorld(t, ValueStack("app", "one"), Files{"policy/main.rego": `package main
warn contains "large hosts cost @money" if input.resource_changes[_].change.after.input == "large"
deny contains "nothing may be forbidden" if input.resource_changes[_].change.after.input == "forbidden"
`}, hostConfig(host, "addresses", `stacks:
  app:
    approval: never
    validate_step: in-plan
    checks: {policy: [conftest test], advice: [conftest test --fail-on-warn]}`))
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy()
	w.Branch("feature")
	w.Repo.Replace("app/main.tf", `"one"`, `"forbidden"`)
	pushHead(w, host, "Try").Run().WantState(fakebk.BuildFailed)
	theComment(t, w, host).Want("FAIL - main - nothing may be forbidden")

	w.Repo.Replace("app/main.tf", `"forbidden"`, `"large"`)
	pushHead(w, host, "Grow").Run().WantState(fakebk.BuildPassed).Annotations("pipeline-gen-plan").Want("large hosts cost @money")
	theComment(t, w, host).Want("```text\n WARN - main - large hosts cost @money", "closer look").WantNo("forbidden")
	mergeApproved(w, host, "feature", "--squash").Run().Job("approve app").WantState(fakebk.Blocked)
}
