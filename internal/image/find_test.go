package image

import (
	"strings"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

var web = Request{Name: "web"}

func TestRulesOfReuse(t *testing.T) {
	w := newWorld(t)
	first := w.built(web)
	second := w.built(Request{Name: "web", Refresh: "a"})
	third := w.built(Request{Name: "web", Refresh: "b"})
	w.reuses(web, third, "it is the newest image of these inputs")

	w.publish(second)
	w.publish(first)
	w.reuses(web, first, "it is the published image")
	w.reuses(Request{Name: "web", Prefer: second.AMIs}, second, "an earlier run of this build had it")
	w.reuses(Request{Name: "web", Prefer: second.AMIs, Refresh: "c"}, second, "an earlier run of this build had it")
	w.reuses(Request{Name: "web", Refresh: "b"}, third, "it was built for this refresh")

	changed := w.release("web", "two")
	w.Graph.Image("web").Digest = "one"
	w.reuses(web, first, "it is the last published image of these inputs")
	w.reuses(Request{Name: "web", Prefer: changed.AMIs}, first, "it is the last published image of these inputs")

	newest, _, err := w.Newest(t.Context(), "web")
	w.must(err)
	expect(t, "newest", newest.AMIs, third.AMIs)
	published, _, err := w.Published(t.Context(), "web")
	w.must(err)
	expect(t, "published", published, changed)
}

func TestNothingToFind(t *testing.T) {
	w := newWorld(t)
	_, found, err := w.Find(t.Context(), web)
	w.must(err)
	_, newest, err := w.Newest(t.Context(), "web")
	w.must(err)
	_, published, err := w.Published(t.Context(), "web")
	w.must(err)
	expect(t, "found, newest, published", []bool{found, newest, published}, []bool{false, false, false})
	expect(t, "tools run", w.calls, nil)
}

func TestAFlawedSetIsNeverReused(t *testing.T) {
	for name, spoil := range map[string]func(*world, *ami.Image){
		"deregistered":    func(w *world, image *ami.Image) { w.must(w.cloud.Delete(t.Context(), *image)) },
		"disabled":        func(_ *world, image *ami.Image) { image.State = "disabled" },
		"revoked":         func(_ *world, image *ami.Image) { image.Tags[tagRevoked] = "" },
		"not verified":    func(_ *world, image *ami.Image) { delete(image.Tags, tagFingerprint) },
		"another project": func(_ *world, image *ami.Image) { image.Tags[tagProject] = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.regions = []string{east, west}
			set := w.release("web", "one")
			spoil(w, w.cloud.Image(set.AMIs[1].ID))

			_, err := w.Publish(t.Context(), "web", "", set.AMIs, nil)
			expectError(t, err, "cannot be used")
			w.built(Request{Name: "web", Prefer: set.AMIs})
		})
	}
}

func TestAFailedLookupBuildsNothing(t *testing.T) {
	w := newWorld(t)
	w.failCall("Search", 1)
	_, err := w.Build(t.Context(), web)
	expectError(t, err, errBroken.Error())
	expect(t, "tools run", w.calls, nil)
}

func TestRegionsSearched(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{"eu-west-1", west}
	outcome, err := w.Build(t.Context(), web)
	w.must(err)
	expectText(t, strings.Join(notice.Texts(outcome.Notes), "\n"), "Set `regions: [eu-west-1, us-west-2]`")
	w.reuses(Request{Name: "web", Prefer: outcome.Set.AMIs}, outcome.Set, "an earlier run of this build had it")

	// One region is enough: the tags name the rest.
	image := w.Graph.Image("web")
	for _, name := range []func(){
		func() { w.cloud.Region = west },
		func() { image.Regions = []string{west} },
		func() { image.Settings.Regions = []string{west} },
		func() { image.Settings.Env = map[string]string{"AWS_REGION": west} },
	} {
		w.cloud.Region, image.Regions, image.Settings = "", nil, config.Image{}
		expectError(t, w.CheckAccess(t.Context()), "Set AWS_REGION")
		name()
		w.reuses(web, outcome.Set, "it is the newest image of these inputs")
	}
}

func TestParents(t *testing.T) {
	w := newWorld(t)
	app := Request{Name: "app"}
	_, err := w.Build(t.Context(), app)
	expectError(t, err, "is built from base", "pipeline-gen image build base")

	w.regions = []string{east, west}
	base := w.release("base", "one")
	child := w.built(app)
	expect(t, "variables", w.templates[1].Required, map[string]string{"source_ami": base.AMIs[0].ID})
	w.reuses(Request{Name: "app", Parent: base.AMIs}, child, "it is the newest image of these inputs")

	refreshed := w.built(Request{Name: "base", Refresh: "a"})
	w.reuses(app, child, "it is the newest image of these inputs")
	w.Graph.Image("app").BuildRegion = west
	second := w.built(Request{Name: "app", Parent: refreshed.AMIs})
	expect(t, "the parent in the child's region", w.templates[3].Required["source_ami"], refreshed.AMIs[1].ID)

	w.publish(refreshed)
	w.reuses(app, second, "it is the newest image of these inputs")
}

func TestRequestsThatMakeNoSense(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"app → base → app": func(w *world) {
			w.Graph.Image("base").Settings.Parent = &config.Parent{ImageRef: config.ImageRef{Image: "app"}}
		},
		`no image named "gone"`:    func(w *world) { w.Graph.Image("app").Settings.Parent.Image = "gone" },
		"has no fingerprint":       func(w *world) { w.Graph.Image("app").Digest = "" },
		"must each fit an EC2 tag": func(w *world) { w.Project = "" },
	} {
		w := newWorld(t)
		spoil(w)
		_, err := w.Build(t.Context(), Request{Name: "app"})
		expectError(t, err, want)
	}
}

func TestInspect(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	set := w.release("web", "one")
	w.cloud.Image(set.AMIs[1].ID).State = "disabled"
	w.cloud.Image(set.AMIs[1].ID).Tags[tagRevoked] = "yesterday"
	foreign := w.cloud.Register(east, w.now)

	statuses, err := w.Inspect(t.Context(), append(record.IDsOf(set.AMIs), foreign.ID, "ami-dead"), []string{west})
	w.must(err)
	expect(t, "statuses", statuses, []record.AMIStatus{
		{AMI: set.AMIs[0], Image: "web", Available: true, Published: true},
		{AMI: set.AMIs[1], Image: "web", Published: true, Revoked: true},
	})
}
