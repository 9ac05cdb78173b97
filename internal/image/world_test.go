package image

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image/imagetest"
	"pipeline-gen/internal/packer"
	"pipeline-gen/internal/record"
)

const (
	east = "us-east-1"
	west = "us-west-2"
	day  = 24 * time.Hour
)

var errBroken = errors.New("broken on purpose")

// world is a Service on fakes, with the images base, its child app, and web.
type world struct {
	*Service
	t     *testing.T
	cloud *imagetest.Cloud
	now   time.Time

	// regions and sources are what each Packer run makes.
	regions, sources []string
	// afterPacker can change a run's AMIs, or fail it.
	afterPacker func(amis []*ami.Image) error
	// onCommand sees each call of the shell, and can fail it.
	onCommand func(purpose, dir string, env map[string]string) error
	templates []packer.Template
	// calls are "packer build", "packer validate" and the purposes of commands, in order.
	calls []string
}

func newWorld(t *testing.T) *world {
	w := &world{
		t: t, cloud: &imagetest.Cloud{Region: east}, now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		regions: []string{east}, sources: []string{"amazon-ebs.main"},
	}
	g := &graph.Graph{Config: &config.Config{}}
	for _, name := range []string{"app", "base", "web"} {
		g.Images = append(g.Images, &graph.Image{
			Name: name, Template: "images/" + name, Workdir: "images/" + name, Sources: w.sources, Digest: "one",
			Settings: config.Image{Common: config.Common{Checks: config.Checks{Verify: []string{"./boot-test"}}}},
		})
	}
	g.Image("app").Settings.Parent = &config.Parent{ImageRef: config.ImageRef{Image: "base"}, Variable: "source_ami"}
	w.Service = &Service{
		Project: "ops", Root: "/repo", Graph: g, Cloud: w.cloud, Packer: fakeTools{w}, Shell: fakeTools{w}, Log: io.Discard,
		Now: func() time.Time { return w.now },
		Sleep: func(ctx context.Context, pause time.Duration) error {
			w.now = w.now.Add(pause)
			return ctx.Err()
		},
	}
	return w
}

type fakeTools struct{ *world }

func (f fakeTools) Build(_ context.Context, template packer.Template) (_ packer.Result, err error) {
	var amis []record.AMI
	f.calls, f.templates, f.now = append(f.calls, "packer build"), append(f.templates, template), f.now.Add(time.Minute)
	var images []*ami.Image
	for _, source := range f.sources {
		for _, region := range f.regions {
			image := f.cloud.Register(region, f.now)
			images, amis = append(images, image), append(amis, record.AMI{ID: image.ID, Region: region, Source: source})
		}
	}
	if f.afterPacker != nil {
		err = f.afterPacker(images)
	}
	return packer.Result{AMIs: amis}, err
}

func (f fakeTools) Validate(_ context.Context, template packer.Template) error {
	f.calls, f.templates = append(f.calls, "packer validate"), append(f.templates, template)
	return nil
}

func (f fakeTools) Run(_ context.Context, purpose string, _ []string, dir string, env map[string]string) error {
	f.calls = append(f.calls, purpose)
	if f.onCommand != nil {
		return f.onCommand(purpose, dir, env)
	}
	return nil
}

func (f fakeTools) Setup(ctx context.Context, commands []string, dir string, env map[string]string) (map[string]string, error) {
	return nil, f.Run(ctx, "setup", commands, dir, env)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// built expects req to run Packer.
func (w *world) built(req Request) Set {
	w.t.Helper()
	outcome, err := w.Build(w.t.Context(), req)
	w.must(err)
	if !outcome.Built {
		w.t.Fatalf("%+v reused %v: %s", req, outcome.Set.AMIs, outcome.Why)
	}
	return outcome.Set
}

// reuses expects Find and Build to give want for req, without Packer.
func (w *world) reuses(req Request, want Set, why string) {
	w.t.Helper()
	before := len(w.calls)
	found, _, err := w.Find(w.t.Context(), req)
	w.must(err)
	outcome, err := w.Build(w.t.Context(), req)
	w.must(err)
	expect(w.t, "found", found.AMIs, want.AMIs)
	expect(w.t, "outcome", outcome, Outcome{Set: found, Why: why})
	expect(w.t, "tools run", len(w.calls), before)
}

func (w *world) publish(set Set) Publication {
	w.t.Helper()
	publication, err := w.Publish(w.t.Context(), set.Image, "", set.AMIs, nil)
	w.must(err)
	return publication
}

// release builds and publishes the named image from inputs that hash to digest.
func (w *world) release(name, digest string) Set {
	w.t.Helper()
	w.Graph.Image(name).Digest = digest
	return w.publish(w.built(Request{Name: name})).Set
}

// expectPublished expects the tag on the AMIs of sets, and on no others.
func (w *world) expectPublished(sets ...Set) {
	w.t.Helper()
	var got, want []string
	for _, image := range w.cloud.Images {
		if image.Tags["published"] == "true" {
			got = append(got, image.ID)
		}
	}
	for _, set := range sets {
		want = append(want, record.IDsOf(set.AMIs)...)
	}
	slices.Sort(want)
	expect(w.t, "published AMIs", got, want)
}

// failCall fails the nth call of method from now, counting from 1. An empty method counts every call.
func (w *world) failCall(method string, n int) {
	w.cloud.Before = func(called, _, _ string) error {
		if method == "" || called == method {
			if n--; n == 0 {
				return errBroken
			}
		}
		return nil
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func expectError(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q", want)
	}
	expectText(t, err.Error(), want...)
}
