package image

import (
	"slices"
	"testing"

	"pipeline-gen/internal/ami"
)

// reasons maps the first AMI of each set to "keep: why" or "drop: why".
func reasons(verdicts []Verdict) map[string]string {
	byID := map[string]string{}
	for _, verdict := range verdicts {
		action := "drop: "
		if verdict.Keep {
			action = "keep: "
		}
		byID[verdict.Set.AMIs[0].ID] = action + verdict.Why
	}
	return byID
}

func TestPrune(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	want := map[string]string{}
	// add expects a verdict on set, and returns its second AMI: a set is kept whole.
	add := func(set Set, verdict string) *ami.Image {
		want[set.AMIs[0].ID] = verdict
		return w.cloud.Image(set.AMIs[1].ID)
	}
	w.cloud.UsedBy = map[string]string{add(w.release("web", "a"), "keep: ami-00000002 is used by instance i-1").ID: "instance i-1"}
	w.cloud.SharedIDs = map[string]bool{add(w.release("web", "b"), "keep: ami-00000004 is shared with another account").ID: true}
	add(w.release("web", "c"), "keep: ami-00000006 is protected from deregistration").Protected = true
	add(w.release("web", "d"), "keep: ami-00000008 is still pending").State = ami.StatePending
	add(w.release("web", "e"), "drop: it is old and unused")
	add(w.release("web", "f"), "keep: it is among the last 2 published")
	add(w.release("web", "g"), "drop: it is old and unused, and it is revoked").Tags[tagRevoked] = "once"
	add(w.release("web", "h"), "keep: it is the published image")
	add(w.built(Request{Name: "web", Refresh: "preview"}), "drop: it is old and unused")
	add(w.built(Request{Name: "base"}), "keep: it is the parent of ami-00000015 of image app, which is kept")
	add(w.release("app", "a"), "keep: it is the published image")

	untagged, foreign, byHand := w.cloud.Register(east, w.now), w.cloud.Register(east, w.now), w.cloud.Register(east, w.now)
	foreign.Tags[tagProject], foreign.Tags[tagRun], byHand.Tags[tagProject] = "other", "run", "ops"
	want[byHand.ID] = "keep: pipeline-gen neither built nor adopted it"
	w.now = w.now.Add(31 * day)
	add(w.built(Request{Name: "web", Refresh: "today"}), "keep: it is younger than 30d")
	// The AMIs of an image that was deleted from the repository are still the project's.
	w.Graph.Images = nil

	options, before := PruneOptions{Keep: 2, OlderThan: 30 * day}, len(w.cloud.Images)
	verdicts, err := w.Prune(t.Context(), options)
	w.must(err)
	expect(t, "listed", reasons(verdicts), want)
	expect(t, "AMIs after listing", len(w.cloud.Images), before)

	options.Delete = true
	verdicts, err = w.Prune(t.Context(), options)
	w.must(err)
	expect(t, "deleted", reasons(verdicts), want)
	for _, verdict := range verdicts {
		expect(t, "Deleted", verdict.Deleted, !verdict.Keep)
		for _, member := range verdict.Set.AMIs {
			expect(t, member.ID+" exists", w.cloud.Image(member.ID) != nil, verdict.Keep)
		}
	}
	expect(t, "others' AMIs exist", slices.Contains(w.cloud.Images, untagged) && slices.Contains(w.cloud.Images, foreign), true)
}

func threeReleases(t *testing.T) (*world, Set) {
	w := newWorld(t)
	w.regions = []string{east, west}
	oldest := w.release("web", "a")
	w.release("web", "b")
	w.release("web", "c")
	return w, oldest
}

func TestAFailedLookupDeletesNothing(t *testing.T) {
	for method, lastCall := range map[string]int{"Search": 2, "Users": 2, "Shared": 4} {
		w, _ := threeReleases(t)
		w.failCall(method, lastCall)
		_, err := w.Prune(t.Context(), PruneOptions{Delete: true})
		expectError(t, err, "Nothing was deleted")
		expect(t, "AMIs after a failed "+method, len(w.cloud.Images), 6)
	}
}

func TestPruneSparesARollbackThatOvertakesIt(t *testing.T) {
	w, oldest := threeReleases(t)
	w.cloud.Before = func(method, _, _ string) error {
		if method == "Delete" {
			w.cloud.Image(oldest.AMIs[0].ID).Tags["published"] = "true"
		}
		return nil
	}
	verdicts, err := w.Prune(t.Context(), PruneOptions{Delete: true})
	w.must(err)
	expect(t, "verdict", reasons(verdicts)[oldest.AMIs[0].ID], "keep: it was published while this command ran")
	expect(t, "AMIs", len(w.cloud.Images), 4)
}

func TestPruneFinishesAHalfDeletedSet(t *testing.T) {
	w, _ := threeReleases(t)
	w.failCall("Delete", 4)
	verdicts, err := w.Prune(t.Context(), PruneOptions{Delete: true})
	expectError(t, err, "deleting us-east-1:ami-00000001")
	expect(t, "deleted", []bool{verdicts[1].Deleted, verdicts[2].Deleted}, []bool{true, false})

	_, err = w.Prune(t.Context(), PruneOptions{Delete: true})
	w.must(err)
	expect(t, "AMIs", len(w.cloud.Images), 2)
}

func TestPruneRefusesNegativeOptions(t *testing.T) {
	_, err := newWorld(t).Prune(t.Context(), PruneOptions{OlderThan: -day})
	expectError(t, err, "cannot be negative")
}
