package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

func fixture(name string) string { return filepath.Join(testkit.ProjectRoot(), "fixtures", name) }

func TestSixStacksRollOutByHandAndASharedModuleSelectsThemInOrder(t *testing.T) {
	w := NewWorld(t)
	w.Repo.CopyFrom(fixture("environments"))
	w.Repo.Append(configFile, "  '**': {validate_step: in-plan}\n")
	w.Repo.Commit("Start")

	t.Log("The first roll-out is by hand, as on the day that Buildkite is down")
	script := w.Terminal("explain", "--all", "--format", "commands").WantSuccess().Stdout.String()
	byHand := w.TerminalEnv.With(Env{"PATH": filepath.Dir(w.Binary) + ":" + w.TerminalEnv["PATH"]})
	w.Exec(byHand.Command(w.Repo.Dir, "sh", "-c", strings.ReplaceAll(script, " apply ", " apply --yes "))).WantSuccess()
	w.WantValue("production/web", "web-production using database.production.internal in network-production")
	if status := w.Repo.Git("status", "--porcelain", "--ignored"); status != "" {
		t.Errorf("the terminal left:\n%s", status)
	}

	w.Repo.Replace("modules/naming/main.tf", ".internal", ".example")
	build := w.Push("Move the hosts").RunOnly("generate", "plan network-staging", "plan database-staging")
	build.Summary().Want("of 6 stacks", "after database-staging", "network-staging</code></td><td>✔️ no changes", "database-staging</code></td><td>✋ waiting for approval</td><td>1 to change")
	for _, title := range []string{"plan web-staging", "plan database-production", "plan web-production"} {
		build.Job(title).WantState(fakebk.Waiting)
	}

	t.Log("One environment's file selects only its own stacks")
	w.Repo.Append("environments/staging.tfvars", "# edited\n")
	w.Terminal("explain", "--worktree", "--base", "HEAD").WantSuccess().Stdout.Want("* web-staging", "- web-production", "- network-production")
}

func TestTheCoreStoriesWithOpenTofu(t *testing.T) {
	testkit.Tool(t, "tofu")
	w := NewWorld(t, Config(`stacks: {"**": {binary: tofu, validate_step: in-plan}, app: {workspace: blue, vars: {suffix: "!"}}}`), ValueStack("net", "vpc"))
	w.Push("Start").Deploy().Job("apply net").Log().Want("tofu 1.")

	t.Log("A new stack in a new workspace is forecast from an output that comes with it")
	w.Branch("app")
	w.Repo.Append("net/main.tf", `output "subnet" { value = "subnet" }`)
	w.Repo.Write(Stack("app", `variable "suffix" {}
data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = "`+StateBucket+`", key = "net.tfstate", region = "us-east-1" }
}
output "value" { value = "${data.terraform_remote_state.net.outputs.subnet}${var.suffix}" }`))
	preview := w.Push("Add the app").Run().WantState(fakebk.BuildPassed)
	preview.Job("plan app").WantState(fakebk.Passed)
	preview.Annotations("").Want("because <code>net.subnet</code> changes", "subnet!")

	w.SquashMerge("app").Deploy().Summary().Want("reads the state of stack net")
	w.WantValue("env:/blue/app", "subnet!")
}

func TestADriftCheckFailsAndANewBuildRepairsIt(t *testing.T) {
	testkit.NeedProviders(t, "local")
	w := NewWorld(t, Config(inPlan), Stack("app", `variable "scratch" {}
resource "local_file" "motd" {
  filename = "${var.scratch}/motd"
  content  = "hello"
}`))
	w.Push("Start").Deploy()
	drift := Env{"PIPELINE_GEN_MODE": "drift"}
	w.Schedule(drift).Run().WantState(fakebk.BuildPassed)

	testkit.WriteFiles(t, w.Scratch, Files{"motd": "changed by hand"})
	check := w.Schedule(drift).Run().WantState(fakebk.BuildFailed).WantJobs("plan app")
	check.Annotations("").Want("1 drifted", "new in this check", "local_file.motd", "PIPELINE_GEN_ONLY=app")
	w.Status().Want("drifted just now: local_file.motd")
	if status := check.Job("plan app").ExitStatus(); status != pipeline.ExitDrift || len(check.Artifacts()) > 0 {
		t.Errorf("it exited %d, with %d artifacts", status, len(check.Artifacts()))
	}
	w.Repo.Write(Files{"README.md": "words"})
	w.Push("The next push is not disturbed").Run().WantJobs()

	w.NewBuild(nil).Run().WantState(fakebk.BuildBlocked).Deploy().Annotations("").Want("local_file.motd")
	w.text("the file", testkit.ReadFile(t, w.Scratch, "motd")).Want("hello")
}

func TestDestroyingAStackAsksAndIsHeldByProtect(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks: {app: {validate_step: in-plan, approval: destructive, protect: [terraform_data.it]}}"))
	w.Push("Start")
	w.Terminal("apply", "app", "--yes").WantSuccess()
	destroy := Env{"PIPELINE_GEN_DESTROY": "app"}
	w.NewBuild(destroy).Run().WantState(fakebk.BuildFailed).WantJobs("plan app").Annotations("").Want("PIPELINE_GEN_UNPROTECT=app", "1 to destroy")
	w.NewBuild(destroy.With(Env{"PIPELINE_GEN_UNPROTECT": "app"})).Run().WantState(fakebk.BuildBlocked).Deploy()
	w.WantValue("app", "")
}

func TestStatusShowsWhatIsInProduction(t *testing.T) {
	w := NewWorld(t, Config("stacks: {app: {image_vars: {ami: web}, validate_step: in-plan}}"), Image("web"), LaunchStack("app"))
	w.Push("Start").Deploy()
	deployed, ami := w.Repo.Head(), w.Published("web")
	w.Terminal("status").WantSuccess().Output().Want("unknown", ami, "BUILDKITE_API_TOKEN")

	w.Repo.Append("app/main.tf", "# edited\n")
	w.Push("Edit")
	w.TerminalEnv = w.TerminalEnv.With(w.Server.Env())
	w.Status("app").Want(deployed[:12], Approver, "app/main.tf changed")

	w.Repo.Append("web/setup.sh", "echo by hand\n")
	w.Terminal("image", "publish", "--build", "web").WantSuccess()
	w.Repo.Git("checkout", "--quiet", "web")
	w.Status("web").Want("pending", "replaced by hand")

	w.TerminalEnv = w.TerminalEnv.Without("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	var status report.Status
	testkit.Must(t, json.Unmarshal([]byte(w.Terminal("status", "--pipeline", "acme/ops", "--format", "json").WantSuccess().Stdout.String()), &status))
	stack, image := status.Stacks[0], status.Images[0]
	if stack.State != "pending" || stack.LastApply.Commit != deployed || stack.LastApply.Build.Number != 1 || image.State != "unknown" || len(status.Warnings) != 1 {
		t.Errorf("got %+v", status)
	}
}

func TestARepositoryWithAPartialBackendDeploysAfterInitWithNoEdit(t *testing.T) {
	w := NewWorld(t)
	w.Repo.CopyFrom(fixture("conventions"))
	w.Repo.Commit("Start")
	testkit.Must(t, os.RemoveAll(filepath.Join(w.Repo.Dir, ".buildkite/pipeline-gen.yml")))
	w.Terminal("init").WantSuccess().Output().Want("stack app@production").WantNo("Problems")
	w.Push("Set up").Deploy()
	w.WantValue("staging/app", "small")
	w.WantValue("production/app", "large")
}
