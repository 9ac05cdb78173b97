package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

var opsFixture = filepath.Join(testkit.ProjectRoot(), "fixtures", "ops")

// The main job on fixtures/ops as it stands, with the real AWS provider: from a pull request to a launch template.
// It is by far the longest scenario, so its file sorts first.
func TestAnImageGoesFromPullRequestToProduction(t *testing.T) {
	testkit.NeedProviders(t, "aws")
	w := NewWorld(t)
	w.Repo.CopyFrom(opsFixture)
	w.Repo.Append(configFile, "  '**': {validate_step: in-plan}\n")

	t.Log("Before any image is published, a plan says why it finds none")
	w.Repo.Git("commit", "--quiet", "--allow-empty", "--message", "Nothing yet")
	w.Repo.Git("push", "--quiet", "origin", "main")
	w.Branch("first")
	pending := w.Push("Add it all").RunOnly("generate", "image web", "plan stacks/staging")
	pending.Job("plan stacks/staging").WantState(fakebk.SoftFailed)
	pending.Annotations("").Want("image web has no published AMI yet", "image_vars")

	// Production is left for the merge to create, since each run of this provider takes many seconds.
	first := w.SquashMerge("first").RunOnly("generate", "publish web", "plan stacks/staging")
	first.Job("approve stacks/staging").Unblock()
	first.Job("apply stacks/staging").Run().WantState(fakebk.Passed)
	first.Cancel()
	oldAMI := w.Published("web")
	wantLaunchTemplate(w, "web-staging", oldAMI)

	t.Log("A pull request edits a provisioner script")
	w.Branch("add-jq")
	w.Repo.Append("images/web/scripts/install-nginx.sh", "sudo dnf install --assumeyes jq\n")
	stackJobs := []string{"plan stacks/staging", "plan stacks/production"}
	preview := w.Push("Install jq").RunOnly("generate", "image web").WantJobs(append(stackJobs, "image web")...)
	w.WantPackerRuns(2)
	w.WantPublished("web", oldAMI)
	newAMI := otherAMI(w, "web", oldAMI)
	preview.Summary().Want("install-nginx.sh")
	preview.Job("image web").Log().Want("Provisioning with shell script", newAMI)
	preview.Annotations("").Want(newAMI, "console.aws.amazon.com")
	wantLaunchTemplate(w, "web-staging", oldAMI)

	t.Log("A second push edits only Terraform")
	w.Repo.Replace("stacks/staging/main.tf", "t3.micro", "t3.nano")
	second := w.Push("Shrink staging").RunOnly("generate").WantJobs(stackJobs...)
	second.Summary().Want(preview.URL())

	t.Log("It is squash-merged")
	merge := w.SquashMerge("add-jq").Run().WantState(fakebk.BuildBlocked)
	w.WantPublished("web", newAMI)
	merge.Job("plan stacks/staging").Log().Want(oldAMI, newAMI, "t3.nano")
	wantLaunchTemplate(w, "web-staging", oldAMI)

	t.Log("Its instance refresh fails, and production waits until the hosts are right")
	w.AWS.Refreshes.FailWith("the new instances failed their health checks")
	merge.Job("approve stacks/staging").Unblock()
	merge.Run().WantState(fakebk.BuildFailed).Annotations("pipeline-gen-apply").Want("applied, and its rollout failed", "failed their health checks", "Rebuild build 2")
	wantLaunchTemplate(w, "web-staging", newAMI)
	w.Status().Want("failed ", "failed their health checks")
	w.Terminal("image", "list").WantSuccess().Stdout.Want("failed in stacks/staging")
	w.AWS.Refreshes.FailWith("")
	w.AWS.Refreshes.Start(w.AWS, "web-staging")
	merge.Job("settle stacks/staging").Retry()
	merge.Run().WantState(fakebk.BuildBlocked).Job("settle stacks/staging").Log().Want("group web-staging runs " + newAMI)
	w.Terminal("image", "list").WantSuccess().Stdout.WantNo("failed")
	merge.Job("plan stacks/production").WantState(fakebk.Passed)
	merge.Job("apply stacks/production").WantState(fakebk.Blocked)

	merge.Job("approve stacks/production").Unblock()
	merge.Run().WantState(fakebk.BuildPassed)
	wantLaunchTemplate(w, "web-production", newAMI)
	merge.Annotations("").Want(Author, Approver)
	w.WantPackerRuns(2)
}

func wantLaunchTemplate(w *World, name, ami string) {
	w.t.Helper()
	out, err := w.AWS.EC2(moto.Region).DescribeLaunchTemplateVersions(w.t.Context(),
		&ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &name, Versions: []string{"$Latest"}})
	testkit.Must(w.t, err)
	if got := *out.LaunchTemplateVersions[0].LaunchTemplateData.ImageId; got != ami {
		w.t.Fatalf("%s launches %s, want %s", name, got, ami)
	}
}

// otherAMI returns the one AMI of an image that is not among those known.
func otherAMI(w *World, image string, known ...string) string {
	w.t.Helper()
	others := slices.DeleteFunc(w.AMIs(image), func(id string) bool { return slices.Contains(known, id) })
	if len(others) != 1 {
		w.t.Fatalf("%s has the AMIs %v beside %v, want one", image, others, known)
	}
	return others[0]
}
