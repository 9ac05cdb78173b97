package image

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

var realTemplates = map[string]string{
	"base/main.pkr.hcl": `
source "amazon-ebs" "arm" {
  ami_name    = "base-arm"
  ami_regions = ["us-west-2"]
  tags        = { published = "true" }
}
source "amazon-ebs" "x86" { ami_name = "base-x86" }
build {
  name    = "release"
  sources = ["amazon-ebs.arm", "amazon-ebs.x86"]
}`,
	"app.json": `{
  "variables": {"source_ami": null},
  "builders": [{"type": "amazon-ebs", "ami_name": "app", "source_ami": "{{user ` + "`source_ami`" + `}}"}]
}`,
}

// onRealTools returns a Service that runs Packer, with the test builder, against an empty account in moto.
func onRealTools(t *testing.T, log io.Writer) (*Service, *moto.Account, testkit.Env) {
	t.Helper()
	testkit.NeedBuilder(t)
	account, root := moto.NewAccount(t), testkit.TempDir(t)
	env := testkit.NewEnv(t, "packer").With(account.Env())
	env.Apply(t)
	testkit.WriteFiles(t, root, realTemplates)
	return New("ops", root, &graph.Graph{Config: &config.Config{}, Images: []*graph.Image{
		{
			Name: "app", Template: "app.json", Workdir: ".", LegacyJSON: true, Sources: []string{"amazon-ebs.amazon-ebs"}, Digest: "one",
			Settings: config.Image{
				Parent: &config.Parent{ImageRef: config.ImageRef{Image: "base", Source: "x86"}, Variable: "source_ami"},
				Common: config.Common{Checks: config.Checks{Verify: []string{`echo "$PIPELINE_GEN_AMI_IDS" >verified`}}},
			},
		},
		{Name: "base", Template: "base", Workdir: "base", Sources: []string{"amazon-ebs.arm", "amazon-ebs.x86"}, Digest: "one"},
	}}, log, nil), account, env
}

func TestTheLifeOfAnImage(t *testing.T) {
	var log strings.Builder
	s, account, env := onRealTools(t, &log)
	ctx, client := t.Context(), account.EC2(east)
	testkit.Must(t, s.CheckAccess(ctx))

	t.Setenv(testkit.BuilderFail, "x86")
	_, err := s.Build(ctx, Request{Name: "base"})
	expectError(t, err, "timeout waiting for SSH", "The run left us-east-1:ami-")
	t.Setenv(testkit.BuilderFail, "")

	base, err := s.Build(ctx, Request{Name: "base"})
	testkit.Must(t, err)
	expect(t, "AMIs", spellChoices(base.Set.AMIs), "amazon-ebs.arm in us-east-1, amazon-ebs.arm in us-west-2, amazon-ebs.x86 in us-east-1")
	expectText(t, strings.Join(notice.Texts(base.Notes), "\n"), "sets the tag published=true")
	again, err := s.Build(ctx, Request{Name: "base"})
	testkit.Must(t, err)
	expect(t, "reused", again, Outcome{Set: base.Set, Why: "it is the newest image of these inputs"})
	expect(t, "sources started", len(env.BuilderEvents(t, "start")), 4)
	_, err = s.Publish(ctx, "base", "", base.Set.AMIs, nil)
	testkit.Must(t, err)

	app, err := s.Build(ctx, Request{Name: "app"})
	testkit.Must(t, err)
	expectText(t, log.String(), "Launching a source AWS instance from "+base.Set.AMIs[2].ID)
	expect(t, "verified", testkit.ReadFile(t, s.Root, "verified"), spell(app.Set.AMIs)+"\n")

	// Each adoption displaces the one before, so that prune meets each kind of user.
	var adopted []string
	for _, name := range []string{"instance", "template", "shared", "unused", "published"} {
		registered, err := client.RegisterImage(ctx, &ec2.RegisterImageInput{Name: &name})
		testkit.Must(t, err)
		amis, _, err := s.Adopt(ctx, Request{Name: "app"}, []string{*registered.ImageId})
		testkit.Must(t, err)
		_, err = s.Publish(ctx, "app", "", amis, nil)
		testkit.Must(t, err)
		adopted = append(adopted, *registered.ImageId)
	}
	_, err = client.RunInstances(ctx, &ec2.RunInstancesInput{ImageId: &adopted[0], MinCount: aws.Int32(1), MaxCount: aws.Int32(1)})
	testkit.Must(t, err)
	_, err = client.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String("app"), LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: &adopted[1]},
	})
	testkit.Must(t, err)
	_, err = client.ModifyImageAttribute(ctx, &ec2.ModifyImageAttributeInput{
		ImageId: &adopted[2], Attribute: aws.String("launchPermission"), OperationType: types.OperationTypeAdd, UserIds: []string{"210987654321"},
	})
	testkit.Must(t, err)

	revocation, err := s.Revoke(ctx, base.Set.AMIs[1].ID)
	testkit.Must(t, err)
	expect(t, "sets revoked, and advice", []int{len(revocation.Revoked), len(revocation.Advice)}, []int{7, 2})

	_, err = s.Prune(ctx, PruneOptions{Delete: true})
	testkit.Must(t, err)
	left := func(region string) []string { return slices.Sorted(maps.Keys(account.Images(region))) }
	want := distinct([]string{base.Set.AMIs[0].ID, base.Set.AMIs[2].ID, adopted[0], adopted[1], adopted[2], adopted[4]})
	expect(t, "AMIs left in the east", left(east), want)
	expect(t, "AMIs left in the west", left(west), []string{base.Set.AMIs[1].ID})
	snapshots, err := account.EC2(west).DescribeSnapshots(ctx, &ec2.DescribeSnapshotsInput{})
	testkit.Must(t, err)
	expect(t, "snapshots left in the west", len(snapshots.Snapshots), 1)
}

// cancelOn cancels once the log has shown all of its texts.
type cancelOn struct {
	texts  []string
	cancel func()
}

func (c *cancelOn) Write(p []byte) (int, error) {
	if c.texts = slices.DeleteFunc(c.texts, func(text string) bool { return strings.Contains(string(p), text) }); len(c.texts) == 0 {
		c.cancel()
	}
	return len(p), nil
}

func TestACanceledRunCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, account, env := onRealTools(t, &cancelOn{[]string{"Waiting for SSH", "amazon-ebs.arm' finished"}, cancel})
	t.Setenv(testkit.BuilderHang, "x86")
	_, err := s.Build(ctx, Request{Name: "base"})
	expect(t, "canceled", errors.Is(err, context.Canceled), true)
	expectError(t, err, "The run left us-east-1:ami-", "us-west-2:ami-")
	for _, region := range []string{east, west} {
		for id, tags := range account.Images(region) {
			expect(t, "the image and published tags of "+id, tags[tagImage]+tags[tagPublished], "base")
		}
	}
	expect(t, "sources that cleaned up", env.BuilderEvents(t, "canceled"), []string{"x86"})
}
