package e2e

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

func (w *World) wantParameter(name, want string) {
	w.t.Helper()
	found, err := w.AWS.SSM(moto.Region).GetParameter(w.t.Context(), &ssm.GetParameterInput{Name: &name})
	testkit.Must(w.t, err)
	if got := *found.Parameter.Value; got != want {
		w.t.Errorf("%s is %s, want %s", name, got, want)
	}
}

func TestAParameterHandsTheAMIOnAndFollowsARollback(t *testing.T) {
	w := NewWorld(t, Image("web"), Config(""))
	before := w.Push("Start").Deploy()
	old := w.Published("web")

	t.Log("A pull request declares the parameters, and a stack that reads one")
	w.Branch("read")
	w.Repo.Write(Config(`
images:
  web:
    ssm_parameter: /amis/web
    channels: {production: {after: staging, ssm_parameter: /amis/web-production}}
stacks: {staging: {validate_step: in-plan}}
`))
	w.Repo.Write(Stack("staging", `data "aws_ssm_parameter" "web" { name = "/amis/web" }
output "value" { value = data.aws_ssm_parameter.web.insecure_value }`))
	w.Push("Read it").Run().WantState(fakebk.BuildPassed).Annotations("pipeline-gen-plan").Want("the parameter /amis/web does not exist yet")
	w.SquashMerge("read").Deploy()
	w.WantValue("staging", old)
	w.wantParameter("/amis/web-production", old)
	w.WantPackerRuns(1)

	t.Log("A new image selects the reader, and the channel waits for it")
	w.Repo.Append("web/setup.sh", "echo two\n")
	w.Push("Change the image").RunOnly("generate", "publish web").WantJobs("publish web", "plan staging", "promote web:production")
	w.wantParameter("/amis/web", otherAMI(w, "web", old))
	w.wantParameter("/amis/web-production", old)

	t.Log("A rollback to a commit that had no parameter still moves it")
	before.Rebuild().RunOnly("generate", "publish web")
	w.WantPublished("web", old)
	w.wantParameter("/amis/web", old)
}

func TestARollbackDoesNotPassOnAParameterThatHasChangedHands(t *testing.T) {
	config := func(image string) Files {
		return Config("images: {" + image + ": {template: web, ssm_parameter: /amis/web}}\nstacks: {app: {validate_step: in-plan}}")
	}
	w := NewWorld(t, Image("web"), config("web"), Stack("app", `data "aws_ssm_parameter" "web" { name = "/amis/web" }
output "value" { value = data.aws_ssm_parameter.web.insecure_value }`))
	good := w.Push("Start").RunOnly("generate", "publish web")

	w.Repo.Write(config("www"))
	w.Push("Rename the image").RunOnly("generate", "publish www")
	rollback := good.Rebuild().Run().WantState(fakebk.BuildFailed)
	rollback.Job("publish web").Log().Want("/amis/web does not move")
	rollback.Job("plan app").Log().Want("has given the parameter /amis/web to image www")
}

func TestARevertedRenameTakesItsParameterBack(t *testing.T) {
	config := func(image string) Files {
		return Config("images: {" + image + ": {template: web, ssm_parameter: /amis/web}}")
	}
	w := NewWorld(t, Image("web"), config("web"))
	w.Push("Start").Deploy()
	w.Repo.Write(config("www"))
	w.Push("Rename the image").Deploy()
	w.Repo.Write(config("web"))
	w.Push("Revert that").Deploy()
	w.wantParameter("/amis/web", w.Published("web"))
}
