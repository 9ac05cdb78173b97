package image

import (
	"strings"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/config"
)

func TestRevokeTakesTheSetAndItsDescendants(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	w.Graph.Image("web").Settings.Parent = &config.Parent{ImageRef: config.ImageRef{Image: "app"}, Variable: "source_ami"}
	goodBase, goodApp := w.release("base", "one"), w.release("app", "one")
	base, app, grandchild := w.release("base", "two"), w.release("app", "one"), w.release("web", "one")

	w.failCall("Tag", 3)
	_, err := w.Revoke(t.Context(), base.AMIs[1].ID)
	expectError(t, err, "Run the command again")
	revocation, err := w.Revoke(t.Context(), base.AMIs[1].ID)
	w.must(err)

	base.Revoked, app.Revoked, grandchild.Revoked = true, true, true
	expect(t, "revoked", revocation.Revoked, []Set{base, app, grandchild})
	for _, image := range w.cloud.Images {
		expect(t, "revoked tag of "+image.ID, isRevoked(*image), image.ID >= base.AMIs[0].ID)
	}
	w.expectPublished(base, app, grandchild)
	expectText(t, strings.Join(revocation.Advice, "\n"),
		"`pipeline-gen image publish base --ami us-east-1:"+goodBase.AMIs[0].ID+"`",
		"`pipeline-gen image publish app --ami us-east-1:"+goodApp.AMIs[0].ID+"`",
		"No earlier published image is left. To replace it, start a build with PIPELINE_GEN_REFRESH=web")

	published, _, err := w.Published(t.Context(), "base")
	w.must(err)
	expect(t, "published", published, base)
	_, err = w.Build(t.Context(), Request{Name: "app", Parent: base.AMIs})
	expectError(t, err, "image base", "it is revoked")
	w.built(Request{Name: "base", Prefer: base.AMIs})
}

func TestAParentRevokedDuringTheRunFailsItsChild(t *testing.T) {
	w := newWorld(t)
	base := w.built(Request{Name: "base"})
	w.afterPacker = func([]*ami.Image) error {
		revocation, err := w.Revoke(t.Context(), base.AMIs[0].ID)
		expect(t, "advice for an unpublished image", revocation.Advice, nil)
		return err
	}
	_, err := w.Build(t.Context(), Request{Name: "app"})
	expectError(t, err, "it is revoked")
	expect(t, "the child's fingerprint", w.cloud.Images[1].Tags[tagFingerprint], "")
}

func TestRevokeTouchesNoOtherProject(t *testing.T) {
	w := newWorld(t)
	set := w.built(web)
	w.Project = "other"
	_, err := w.Revoke(t.Context(), set.AMIs[0].ID)
	expectError(t, err, "is not an AMI of project other")
	expect(t, "revoked", isRevoked(*w.cloud.Images[0]), false)
}
