package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

// accounts is fixtures/accounts, with w.AWS as the images' account.
type accounts struct {
	*World
	of map[string]*moto.Account
}

const configFile = ".buildkite/pipeline-gen.yml"

func newAccounts(t *testing.T) accounts {
	w := accounts{NewWorld(t), map[string]*moto.Account{}}
	w.Repo.CopyFrom(fixture("accounts"))
	w.Repo.Replace(configFile, "111111111111", w.AWS.ID)
	w.AWS.RegisterImage("hardened-1")
	for _, name := range []string{"web-staging", "web-production"} {
		w.of[name] = moto.NewAccount(t)
		w.of[name].CreateBucket(StateBucket)
		// This stands for the credentials of the environment's queue.
		w.Repo.Replace(configFile, "  "+name+":\n", fmt.Sprintf("  %s:\n    steps: {all: {env: {AWS_ENDPOINT_URL: %q}}}\n", name, w.of[name].URL))
	}
	return w
}

func (w accounts) wantRunning(stack, servers string) {
	w.t.Helper()
	state, _ := w.of[stack].Object(StateBucket + "/" + stack + ".tfstate")
	w.text("the state of "+stack, state).Want(`"value": "` + servers + `"`)
}

func (w accounts) terminalOf(stack string, args ...string) Result {
	w.t.Helper()
	return w.Exec(w.TerminalEnv.With(w.of[stack].Env()).Command(w.Repo.Dir, w.Binary, args...))
}

func TestAnImageGoesThroughStagingToProductionAcrossAccounts(t *testing.T) {
	w := newAccounts(t)
	first := w.Push("Start").Deploy()
	old := w.Published("web")
	w.wantRunning("web-production", "2 of "+old)

	w.Branch("change")
	w.Repo.Append("images/web/setup.sh", "echo two\n")
	preview := w.Push("Change the image").Run().WantState(fakebk.BuildPassed)
	tested := slices.DeleteFunc(w.AMIs("web"), func(id string) bool { return id == old })[0]
	preview.Job("plan web-production").Log().Want(tested)

	merge := w.SquashMerge("change").Run()
	merge.Job("plan web-staging").Log().Want(tested)
	merge.Summary().Want("channel <code>web:production</code></td><td>⏳ after web-staging")
	w.WantPublished("web", tested)

	t.Log("A hotfix to production meanwhile keeps the old AMI")
	w.Repo.Write(Files{"stacks/web/production.tfvars": "size = 3\n"})
	push := w.Push("Scale up").RunOnly("generate")
	push.Cancel()
	w.NewBuild(Env{"PIPELINE_GEN_ONLY": "web-production"}).Deploy().WantJobs("plan web-production", "approve web-production", "apply web-production")
	w.wantRunning("web-production", "3 of "+old)
	w.terminalOf("web-production", "plan", "web-production").WantSuccess().Output().WantNo(tested)
	w.Status().Want("behind ", old)

	t.Log("The next build carries the promotion")
	w.Repo.Write(Files{"notes.md": "More\n"})
	w.Push("Take notes").Deploy().Job("promote web:production").WantState(fakebk.Passed)
	w.wantRunning("web-staging", "1 of "+tested)
	w.wantRunning("web-production", "3 of "+tested)
	w.WantPackerRuns(2)
	w.Schedule(Env{"PIPELINE_GEN_MODE": "drift"}).RunOnly("generate", "plan web-production").Job("plan web-production").WantState(fakebk.Passed)

	t.Log("A Rebuild takes both back")
	first.Rebuild().Deploy()
	w.wantRunning("web-staging", "1 of "+old)
	w.wantRunning("web-production", "2 of "+old)
	w.WantPackerRuns(2)

	t.Log("A revocation is seen from every account")
	w.terminalOf("web-staging", "image", "revoke", old).WantSuccess().Output().Want("is still in channel production")
	w.terminalOf("web-production", "apply", "--yes", "web-production").WantFailure().Output().Want(old + " of image web, which is revoked")
	w.terminalOf("web-production", "image", "publish", "web", "--channel", "production", "--ami", tested).WantSuccess()
	w.terminalOf("web-production", "apply", "--yes", "web-production").WantSuccess()
	w.wantRunning("web-production", "3 of "+tested)
	w.WantPublished("web", old)
}

func TestWithNoRoleADriftCheckInAnotherAccountTakesTheAMIFromTheLedger(t *testing.T) {
	w := newAccounts(t)
	w.Repo.Replace(configFile, "role: ", "# role: ")
	w.Push("Start").Deploy()
	w.Schedule(Env{"PIPELINE_GEN_MODE": "drift"}).Run().WantState(fakebk.BuildPassed).Summary().Want("no drift in 2 stacks")
	w.terminalOf("web-production", "plan", "web-production").WantFailure().Output().Want("has no published AMI in channel production", "set `role` on the image")
}

func TestANightlyRefreshRunsPackerOnlyWhenTheBaseHasMoved(t *testing.T) {
	w := NewWorld(t, Image("base"), Image("web"), LaunchStack("app"),
		Config("images: {web: {parent: {image: base, variable: from}}}\nstacks: {app: {image_vars: {ami: web}, validate_step: in-plan}}"))
	w.Repo.Replace("base/base.pkr.hcl", "  region", "  source_ami_filter {\n    owners = [\"self\"]\n    filters = { name = \"os-*\" }\n  }\n  region")
	w.Repo.Replace("web/web.pkr.hcl", "  region", "  source_ami = var.from\n  region")
	w.Repo.Append("web/web.pkr.hcl", "variable \"from\" { type = string }\n")
	os1 := w.AWS.RegisterImage("os-1")
	waiting := w.Push("Start").Run()
	nightly := func() *Build { return w.Schedule(Env{"PIPELINE_GEN_REFRESH": "stale"}) }
	nightly().Run().WantState(fakebk.BuildPassed).WantJobs().Summary().Want("no image is stale").WantNo("⚠️")
	waiting.Deploy()

	_, err := w.AWS.EC2(moto.Region).DeregisterImage(t.Context(), &ec2.DeregisterImageInput{ImageId: &os1})
	testkit.Must(t, err)
	nightly().Run().WantState(fakebk.BuildFailed).Summary().Want("cannot tell whether image base is stale", "gives no AMI")
	os2 := w.AWS.RegisterImage("os-2")
	w.Status().Want("stale")
	nightly().Deploy().Summary().Want("its base is now " + os2)
	w.WantValue("app", w.Published("web"))
	fresh := nightly().Run().WantJobs()
	fresh.Rebuild().Run().WantState(fakebk.BuildFailed).Summary().Want("has no AMIs to go back to")

	t.Log("In a terminal, a set that was rolled back by hand stays published while it is not stale")
	good := w.Published("web")
	withRefresh := func(value string, args ...string) {
		w.Exec(w.TerminalEnv.With(Env{"PIPELINE_GEN_REFRESH": value}).Command(w.Repo.Dir, w.Binary, args...)).WantSuccess()
	}
	withRefresh("web", "image", "build", "web")
	withRefresh("stale", "image", "build", "web")
	withRefresh("stale", "image", "publish", "web")
	w.WantPublished("web", good)
	w.WantPackerRuns(5)
}

func TestAChannelWaitsForWhatALookupReallyFound(t *testing.T) {
	lookup := func(dir, tag string) Files {
		return Stack(dir, `data "aws_ami" "web" {
  owners = ["self"]
  filter {
    name   = "tag:`+tag+`"
    values = ["true"]
  }
}
output "value" { value = data.aws_ami.web.id }`)
	}
	w := NewWorld(t, Image("web"), lookup("staging", "published"), Config("images: {web: {channels: {production: {after: staging}}}}\nstacks: {staging: {validate_step: in-plan}}"))
	w.Push("Start").Deploy()
	id := w.Published("web")
	w.WantValue("staging", id)
	if tags := w.AWS.Images(moto.Region)[id]; tags["pipeline-gen:channel:production"] != "true" {
		t.Errorf("the AMI has the tags %v", tags)
	}
	// A plan with no changes must say what it found too.
	w.NewBuild(nil).Run().WantState(fakebk.BuildPassed).Job("promote web:production").WantState(fakebk.Passed)
}
