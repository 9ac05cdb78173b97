package image

import (
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
)

func TestASetInUseIsStillTracedToItsVendorAfterAPrune(t *testing.T) {
	w := newWorld(t)
	w.Graph.Image("base").Bases = func() []graph.Base { return []graph.Base{{Parameter: "/base"}} }
	w.cloud.BaseImage = ami.Image{ID: "ami-0bad"}
	base, app := w.release("base", "one"), w.release("app", "one")
	// EC2 tells what an AMI was made from.
	w.cloud.Image(app.AMIs[0].ID).CopyOf = base.AMIs[0].ID
	w.cloud.BaseImage.ID, w.cloud.UsedBy = "ami-0900d", map[string]string{app.AMIs[0].ID: "instance i-1"}
	w.release("base", "two")
	w.release("app", "one")

	_, err := w.Prune(t.Context(), PruneOptions{Delete: true})
	w.must(err)
	exposed, err := w.List(t.Context(), "app", "ami-0bad")
	w.must(err)
	expect(t, "exposed sets", len(exposed), 1)

	t.Log("Someone deletes the parent by hand")
	w.cloud.Images = w.cloud.Images[1:]
	all, err := w.List(t.Context(), "", "")
	w.must(err)
	expect(t, "untraced", Untraced(all), []string{app.AMIs[0].ID})
}

func TestRevokeTakesASetThatFoundItsBaseByALookup(t *testing.T) {
	w := newWorld(t)
	base := w.release("base", "one")
	w.Graph.Image("web").Bases = func() []graph.Base { return []graph.Base{{Parameter: "/amis/base"}} }
	w.cloud.BaseImage = ami.Image{ID: base.AMIs[0].ID}
	web := w.release("web", "one")
	_, err := w.Revoke(t.Context(), base.AMIs[0].ID)
	w.must(err)
	expect(t, "revoked", isRevoked(*w.cloud.Image(web.AMIs[0].ID)), true)
}
