package e2e

import (
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/testkit/fakebk"
)

const (
	inPlan = "stacks: {'*': {validate_step: in-plan}}\n"
	inS3   = "ledger: s3://" + StateBucket + "/ledger\n"
)

func (w *World) commit(message string) {
	w.t.Helper()
	w.Repo.Commit(message)
}

func readerOf(dir, upstream string) Files {
	return Stack(dir, `data "terraform_remote_state" "it" {
  backend = "s3"
  config  = { bucket = "`+StateBucket+`", key = "`+upstream+`.tfstate", region = "us-east-1" }
}
output "value" { value = data.terraform_remote_state.it.outputs.value }`)
}

func TestWithTheLedgerInS3ATerminalCountsAndNoRequestIsMade(t *testing.T) {
	w := NewWorld(t, ValueStack("iam", "one"), readerOf("app", "iam"), Image("web"), Files{".gitignore": "*_override.tf\n"},
		Config(inS3+"stacks: {'*': {validate_step: in-plan}, iam: {manual: true}}"))
	w.commit("Start")
	w.Terminal("apply", "--yes", "iam").WantSuccess()
	first := w.Push("").Deploy()
	first.Annotations("pipeline-gen-apply").Want("Approved by <strong>" + Approver)
	w.Terminal("doctor").Output().Want("The ledger in s3://").WantNo("read_builds")

	t.Log("A hotfix that was applied by hand is not planned again")
	w.Repo.Append("app/main.tf", "output \"fix\" { value = 1 }\n")
	w.commit("Hotfix")
	w.Terminal("apply", "--yes", "app").WantSuccess()
	w.Push("").Run().WantJobs()

	t.Log("A checkout that lacks what is deployed applies nothing")
	w.Repo.Git("switch", "--quiet", "--detach", "HEAD~")
	w.Terminal("apply", "--yes", "app").WantFailure().Stderr.Want("this checkout lacks", "PIPELINE_GEN_ONLY=app")
	w.Repo.Git("switch", "--quiet", "main")

	t.Log("Code that git does not have is put right")
	w.Repo.Write(Files{"app/my_override.tf": "output \"fix\" { value = 2 }\n"})
	w.Terminal("apply", "--yes", "app").WantSuccess()
	w.Repo.Git("clean", "-fqX")
	w.Terminal("explain", "--format", "commands").WantSuccess().Stdout.Want("pipeline-gen apply app").WantNo("iam", "image")
	w.Repo.Write(Files{"notes": "one"})
	w.Push("Take notes").Deploy().WantJobs("plan app", "approve app", "apply app").Summary().Want("in a terminal applied")

	t.Log("The reader of a manual stack follows it")
	w.Repo.Write(ValueStack("iam", "two"))
	w.commit("Change iam")
	w.Terminal("apply", "--yes", "iam").WantSuccess()
	w.Push("").Deploy()
	w.WantValue("app", "two")

	t.Log("The next build notices an apply that the ledger was not told of")
	time.Sleep(time.Second) // S3 dates an object to the second.
	w.Repo.Append("app/main.tf", "output \"more\" { value = 1 }\n")
	w.Terminal("apply", "--yes", "--no-ledger", "app").WantSuccess()
	w.Repo.Git("checkout", "--quiet", "app")
	w.Repo.Write(Files{"notes": "two"})
	w.Push("Take notes").Run().WantState(fakebk.BuildBlocked).Summary().Want("written outside the ledger")
	w.Terminal("status").WantSuccess().Output().Want("waiting").WantNo("TOKEN")
	if requests := w.RESTRequests(); len(requests) > 0 {
		t.Errorf("the deploys made the requests %q", requests)
	}
}

func TestTheLedgerMovesWhileABlockWaits(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), ValueStack("old", "one"), Config(inPlan))
	w.Push("Start").Deploy()
	w.Repo.Git("rm", "-rq", "old")
	w.Repo.Write(ValueStack("app", "two"))
	waiting := w.Push("Change app").Run()

	w.Repo.Write(Config(inS3 + inPlan))
	w.Push("Move the ledger").RunOnly("generate").WantJobs("plan app").Summary().Want("has taken over", "Stack old is orphaned")
	w.AgentEnv = w.AgentEnv.Without("BUILDKITE_API_TOKEN", "PIPELINE_GEN_API_TOKEN")
	waiting.Deploy()
	w.WantValue("app", "two")

	w.Repo.Write(Config(strings.Replace(inS3, "/ledger", "/moved", 1) + inPlan))
	w.Push("Move it again").Deploy().Summary().Want("has taken over", "Stack old is orphaned")
	w.AWS.DeleteObject(StateBucket + "/app.tfstate")
	w.NewBuild(nil).Run().WantState(fakebk.BuildFailed).Annotations("").Want("is empty, but build")

	w.Repo.Write(Config("ledger: s3://no-such-bucket/ledger\n" + inPlan))
	w.Push("Mistype it").Run().WantState(fakebk.BuildFailed).Summary().Want("cannot read the ledger", "the bucket does not exist")
	w.Terminal("apply", "--yes", "app").WantFailure().Stderr.Want("--no-ledger")
}
