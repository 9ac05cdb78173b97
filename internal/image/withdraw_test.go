package image

import (
	"strings"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func TestAnImageIsNotStaleForABaseThatWasRolledBackFrom(t *testing.T) {
	w := newWorld(t)
	image := w.Graph.Image("web")
	image.Bases, image.Settings.MaxAge = func() []graph.Base { return []graph.Base{{Parameter: "/base"}} }, 30*day
	w.cloud.BaseImage = ami.Image{ID: "ami-good"}
	good := w.release("web", "a")
	w.cloud.BaseImage.ID, w.now = "ami-bad", w.now.Add(40*day)
	bad := w.built(Request{Name: "web", Refresh: "nightly"})

	w.must(w.Withdraw(t.Context(), "web", "", bad.AMIs, nil, record.Withdrawal{Build: 6}))
	w.publish(bad)
	w.must(w.Withdraw(t.Context(), "web", "", good.AMIs, nil, record.Withdrawal{Build: 7}))
	w.publish(good)
	for id, want := range map[string]int{good.AMIs[0].ID: 0, bad.AMIs[0].ID: 7} {
		found, err := w.Inspect(t.Context(), []string{id}, nil)
		w.must(err)
		expect(t, "the build that withdrew "+id, found[0].Withdrawn.Build, want)
	}

	why, warnings, err := w.Staleness(t.Context(), "web")
	w.must(err)
	expect(t, "why", why.Text, "")
	expectText(t, strings.Join(notice.Texts(warnings), ""), "build 7 rolled back from "+bad.AMIs[0].ID)

	w.cloud.BaseImage.ID = "ami-mended"
	why, _, err = w.Staleness(t.Context(), "web")
	w.must(err)
	expect(t, "stale", !why.IsZero(), true)
}
