package image

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/ami"
)

func TestACopyThatKeptItsTagsIsNoPartOfTheSet(t *testing.T) {
	for _, release := range []string{"this", "an earlier"} {
		t.Run("built by "+release+" release", func(t *testing.T) {
			w := newWorld(t)
			w.regions = []string{east, west}
			first := w.release("web", "a")
			if release != "this" {
				for _, image := range w.cloud.Images {
					delete(image.Tags, tagAMI)
				}
			}
			// One copy seems older than its original, and the other is of another region's AMI.
			original := w.cloud.Image(first.AMIs[0].ID)
			backups := []*ami.Image{w.cloud.Register(east, original.Created.Add(-time.Second)), w.cloud.Register(west, w.now)}
			for _, backup := range backups {
				backup.Tags = maps.Clone(original.Tags)
			}
			w.reuses(Request{Name: "web"}, first, "it is the published image")
			w.expectPublished(w.release("web", "b"))

			prune := func(keep, wantLeft int) {
				t.Helper()
				_, err := w.Prune(t.Context(), PruneOptions{Keep: keep, Delete: true})
				w.must(err)
				expect(t, "AMIs", len(w.cloud.Images), wantLeft)
				expect(t, "the copies exist", w.cloud.Image(backups[0].ID) != nil && w.cloud.Image(backups[1].ID) != nil, true)
			}
			prune(2, 6)
			_, err := w.Revoke(t.Context(), original.ID)
			w.must(err)
			expect(t, "the copy is revoked", isRevoked(*backups[0]), true)
			prune(1, 4)
			t.Log("The copies are all that is left of the set")
			prune(1, 4)
		})
	}
}

func TestPruneKeepsAnAMIThatSomethingNames(t *testing.T) {
	w, oldest := threeReleases(t)
	w.cloud.References = map[string]string{oldest.AMIs[1].ID: "arn:recipe/web"}
	verdicts, err := w.Prune(t.Context(), PruneOptions{Delete: true})
	w.must(err)
	expectText(t, reasons(verdicts)[oldest.AMIs[0].ID], "keep", "arn:recipe/web")
}

func TestABuildThatIsInterruptedWhileItTagsSaysSo(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var began time.Time
	w.afterPacker = func([]*ami.Image) error {
		began, w.cloud.Images = w.now, nil
		return nil
	}
	w.cloud.Before = func(string, string, string) error {
		if !began.IsZero() && w.now.Sub(began) > 40*time.Second {
			interrupt()
		}
		return nil
	}
	_, err := w.Build(ctx, Request{Name: "web"})
	expectError(t, err, "it was interrupted", "The run left")
	if strings.Contains(err.Error(), "gave up") || !errors.Is(err, context.Canceled) || w.now.Sub(began) > 90*time.Second {
		t.Errorf("after %s: %v", w.now.Sub(began), err)
	}
}
