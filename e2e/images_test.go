package e2e

import (
	"encoding/json"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"pipeline-gen/internal/image"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

func (w *World) buildByHand(name string) (set image.Set) {
	w.t.Helper()
	testkit.Must(w.t, json.Unmarshal([]byte(w.Terminal("image", "build", name).WantSuccess().Stdout.String()), &set))
	return set
}

func TestANewParentReachesTheStackOnAPullRequest(t *testing.T) {
	w := NewWorld(t, Image("base"), Image("web"), LaunchStack("app"), Config(`
images:
  web:
    parent: {image: base, variable: source_ami}
    checks: {verify: ['echo "$PIPELINE_GEN_AMI_IDS" >>$SCRATCH/verified']}
stacks:
  app: {image_vars: {ami: {image: web, region: eu-west-1}}}
`))
	w.Repo.Replace("web/web.pkr.hcl", "  region ", "  source_ami = var.source_ami\n  ami_regions = [\"eu-west-1\"]\n  region ")
	w.Repo.Append("web/web.pkr.hcl", "variable \"source_ami\" { type = string }\n")
	w.Push("Start")
	w.Terminal("image", "build", "web").WantFailure().Stderr.Want("image build base")

	w.Branch("patch")
	w.Repo.Append("base/setup.sh", "echo patched\n")
	preview := w.Push("Patch the base").Run().WantState(fakebk.BuildPassed).WantJobs("image base", "image web", "validate app", "plan app")
	copies := w.AWS.Images("eu-west-1")
	if len(copies) != 1 {
		t.Fatalf("eu-west-1 has %v", copies)
	}
	w.SquashMerge("patch").Deploy()
	for id := range copies {
		preview.Annotations("pipeline-gen-plan").Want(id)
		w.text("what verify saw", testkit.ReadFile(t, w.Scratch, "verified")).Want("eu-west-1:" + id)
		w.WantValue("app", id)
	}
	w.WantPackerRuns(2)
}

func TestAnAMIRevokedBeforeTheApprovalIsNotLaunched(t *testing.T) {
	w := NewWorld(t, Image("web"), LaunchStack("app"), Config("stacks: {app: {image_vars: {ami: web}, validate_step: in-plan}}"))
	build := w.Push("Start").Run().WantState(fakebk.BuildBlocked)
	revoked := w.Published("web")
	w.Terminal("image", "revoke", revoked).WantSuccess().Output().Want("Revoked web", "image build web")
	build.Job("approve app").Unblock()
	build.Run().WantState(fakebk.BuildFailed).Annotations("pipeline-gen-apply").Want(revoked + " of image web, which is revoked")
	w.WantValue("app", "")

	w.Terminal("image", "publish", "web", "--ami", revoked).WantFailure().Stderr.Want("revoked")
	replacement := w.buildByHand("web").AMIs[0].ID
	w.Terminal("image", "publish", "web").WantSuccess()
	w.WantPublished("web", replacement)

	w.Terminal("image", "prune", "--keep", "1", "--older-than", "0d").WantSuccess().Output().Want(revoked, "Add --yes")
	if amis := w.AMIs("web"); len(amis) != 2 {
		t.Fatalf("a listing left %v", amis)
	}
	w.Terminal("image", "prune", "--keep", "1", "--older-than", "0d", "--yes").WantSuccess().Stdout.Want("deleted")
	if amis := w.AMIs("web"); len(amis) != 1 || amis[0] != replacement {
		t.Errorf("pruning left %v", amis)
	}
}

func TestAdoptionAndUncommittedEditsInATerminal(t *testing.T) {
	w := NewWorld(t, Image("web"), Config(""))
	w.Repo.Commit("Start")
	existing, err := w.AWS.EC2(moto.Region).RegisterImage(t.Context(), &ec2.RegisterImageInput{Name: new("from before")})
	testkit.Must(t, err)
	w.Terminal("image", "publish", "web", "--ami", *existing.ImageId).WantSuccess()

	w.Repo.Append("web/setup.sh", "echo trying something\n")
	if dirty := w.buildByHand("web"); dirty.Commit != w.Repo.Head()+"-dirty" {
		t.Errorf("the image is of %s", dirty.Commit)
	}
	w.Repo.Git("checkout", ".")
	w.Push("").Deploy()
	w.WantPublished("web", *existing.ImageId)
	w.WantPackerRuns(1)
}

func TestALookupThatIgnoresPublishedKeepsPreviewsFromBuilding(t *testing.T) {
	w := NewWorld(t, Image("web"), Config(""), Stack("app", `data "aws_ami" "web" {
  owners      = ["self"]
  most_recent = true
  name_regex  = "^web-"
}`))
	w.Push("Start")
	w.Branch("change")
	w.Repo.Append("web/setup.sh", "echo two\n")
	build := w.Push("Change").RunOnly("generate", "image web")
	build.Job("image web").WantState(fakebk.Passed)
	build.Summary().Want("only validated: the lookup at app/main.tf:1", "tag:published")
	w.WantPackerRuns(0)
}

func TestEditingAButaneTemplatePlansTheStackAndBuildsNoImage(t *testing.T) {
	w := NewWorld(t)
	w.Repo.CopyFrom(fixture("flatcar"))
	w.Push("Start").Deploy()
	w.Repo.Replace("stacks/nodes/node.bu.tftpl", "--rm", "--rm --name $${HOSTNAME}")
	w.Push("Name the container").Deploy().WantJobs("validate stacks/nodes", "plan stacks/nodes", "approve stacks/nodes", "apply stacks/nodes")
	w.text("the user data", w.Value("stacks/nodes")).Want("--name ${HOSTNAME} -p ${COREOS_EC2_IPV4_LOCAL}:8080:80")
	w.WantPackerRuns(1)
}
