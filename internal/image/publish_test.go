package image

import (
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/notice"

	"pipeline-gen/internal/record"
)

func TestPublishMovesOneImagesTag(t *testing.T) {
	w := newWorld(t)
	w.regions, w.sources = []string{east, west}, []string{"amazon-ebs.arm", "amazon-ebs.x86"}
	base := w.release("base", "one")
	w.Project = "other"
	foreign := w.release("web", "one")
	w.Project = "ops"
	old := w.release("web", "one")
	next := w.built(Request{Name: "web", Refresh: "a"})

	// A renamed project's history may name AMIs that are no longer its own.
	previous := append([]record.AMI{foreign.AMIs[0], base.AMIs[0], next.AMIs[0]}, old.AMIs...)
	publication, err := w.Publish(t.Context(), "web", "", next.AMIs[:1], previous)
	w.must(err)
	w.expectPublished(base, foreign, next)
	next.Published, next.PublishedAt = true, w.now
	expect(t, "publication", publication, Publication{Set: next, Unpublished: old.AMIs})

	w.now = w.now.Add(day)
	expect(t, "publishing it again", w.publish(next), Publication{Set: next})
}

func TestARetryCompletesAPublishThatDiedAnywhere(t *testing.T) {
	for call := 1; ; call++ {
		w := newWorld(t)
		w.regions = []string{east, west}
		old := w.release("web", "one")
		next := w.built(Request{Name: "web", Refresh: "a"})
		w.failCall("", call)
		if _, err := w.Publish(t.Context(), "web", "", next.AMIs, old.AMIs); err == nil {
			expect(t, "some calls were failed", call > 6, true)
			return
		}
		for i := range old.AMIs {
			if !publishedTag.marks(*w.cloud.Image(old.AMIs[i].ID)) && !publishedTag.marks(*w.cloud.Image(next.AMIs[i].ID)) {
				t.Errorf("failing call %d left the lookup in %s empty", call, old.AMIs[i].Region)
			}
		}
		w.publish(next)
		w.expectPublished(next)
	}
}

func TestPublishRemovesThePreviousTagUnseen(t *testing.T) {
	w := newWorld(t)
	older, newer := w.release("web", "one"), w.release("web", "two")
	w.publish(older)
	// From here on reads show older alone, and miss that newer has been published since.
	w.cloud.Lag(1000)
	delete(w.cloud.Image(older.AMIs[0].ID).Tags, "published")
	w.cloud.Image(newer.AMIs[0].ID).Tags["published"] = "true"

	_, err := w.Publish(t.Context(), "web", "", older.AMIs, newer.AMIs)
	w.must(err)
	w.expectPublished(older)
}

func TestPublishRemovesATagThatAppearsLate(t *testing.T) {
	w := newWorld(t)
	first, second := w.built(web), w.built(Request{Name: "web", Refresh: "a"})
	w.cloud.Lag(3)
	w.cloud.Image(first.AMIs[0].ID).Tags["published"] = "true"

	expect(t, "unpublished", w.publish(second).Unpublished, first.AMIs)
	w.expectPublished(second)
}

func TestPublishFailsIfEC2NeverShowsIt(t *testing.T) {
	w := newWorld(t)
	set := w.built(web)
	w.cloud.Lag(1000)
	_, err := w.Publish(t.Context(), "web", "", set.AMIs, nil)
	expectError(t, err, "gave up waiting", "Retry to complete the publish")
}

func TestPublicationOrderSurvivesASlowClock(t *testing.T) {
	w := newWorld(t)
	first, second := w.built(web), w.built(Request{Name: "web", Refresh: "a"})
	w.publish(second)
	w.now = w.now.Add(-day)
	w.publish(first)
	w.release("web", "two")
	w.Graph.Image("web").Digest = "one"
	w.reuses(web, first, "it is the last published image of these inputs")
}

func TestPublishWarnsOfADroppedRegion(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	w.release("web", "one")
	w.regions = []string{east}
	publication := w.publish(w.built(Request{Name: "web", Refresh: "a"}))
	w.expectPublished(publication.Set)
	expectText(t, strings.Join(notice.Texts(publication.Notes), "\n"), "no longer has a published AMI of amazon-ebs.main in us-west-2")
}

func TestPublishRefusesWhatIsNotOneOfItsSets(t *testing.T) {
	w := newWorld(t)
	base, first, second := w.built(Request{Name: "base"}), w.built(web), w.built(Request{Name: "web", Refresh: "a"})
	for _, amis := range [][]record.AMI{nil, base.AMIs, {first.AMIs[0], second.AMIs[0]}} {
		_, err := w.Publish(t.Context(), "web", "", amis, nil)
		expectError(t, err, "pipeline-gen image build web")
	}
	w.expectPublished()
}

// Each seed is one order of the two publishes' calls.
func TestOfTwoPublishesAtOnceOneWins(t *testing.T) {
	for seed := range uint64(200) {
		w := newWorld(t)
		w.regions = []string{east, west}
		w.release("web", "one")
		sets := []Set{w.built(Request{Name: "web", Refresh: "a"}), w.built(Request{Name: "web", Refresh: "b"})}

		var pause func(struct{}) bool
		w.cloud.Before = func(string, string, string) error {
			mine := pause
			mine(struct{}{})
			pause = mine
			return nil
		}
		var running []func() (struct{}, bool)
		var passed []Set
		for _, set := range sets {
			resume, stop := iter.Pull(func(yield func(struct{}) bool) {
				pause = yield
				if _, err := w.Publish(t.Context(), "web", "", set.AMIs, nil); err == nil {
					passed = append(passed, set)
				} else if !errors.Is(err, errOvertaken) {
					t.Errorf("seed %d: %v", seed, err)
				}
			})
			t.Cleanup(stop)
			running = append(running, resume)
		}
		for dice := rand.New(rand.NewPCG(seed, 0)); len(running) > 0; {
			next := dice.IntN(len(running))
			if _, paused := running[next](); !paused {
				running = slices.Delete(running, next, next+1)
			}
		}
		if len(passed) == 0 {
			t.Fatalf("seed %d: neither passed", seed)
		}
		if w.expectPublished(passed[len(passed)-1]); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestARegionThatWasDroppedAndThenDeniedBlocksNothing(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	old := w.release("web", "one")
	w.regions = []string{east}
	w.cloud.Before = func(_, region, _ string) error {
		if region == west {
			return ami.ErrDenied
		}
		return nil
	}
	w.Graph.Image("web").Digest = "two"
	publication, err := w.Publish(t.Context(), "web", "", w.built(web).AMIs, old.AMIs)
	w.must(err)
	expectText(t, strings.Join(notice.Texts(publication.Notes), "\n"), "us-west-2, where access is now denied")

	// One that the image still has is needed.
	w.Graph.Image("web").Regions = []string{west}
	_, err = w.Build(t.Context(), web)
	expect(t, "denied", errors.Is(err, ami.ErrDenied), true)
}
