package image

import (
	"context"
	"strings"
	"testing"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func TestAdoptionSparesTheFirstBuild(t *testing.T) {
	w := newWorld(t)
	w.Graph.Image("web").Regions = []string{east, west}
	existing := w.cloud.Register(east, w.now.Add(-100*day))
	publication, err := w.adopt(t.Context(), Request{Name: "web", Commit: "abc"}, []string{existing.ID})
	w.must(err)
	expect(t, "AMIs", publication.Set.AMIs, []record.AMI{{ID: existing.ID, Region: east, Source: "amazon-ebs.main"}})
	expect(t, "calls", w.calls, []string{"verify"})
	expectText(t, strings.Join(notice.Texts(publication.Notes), "\n"), "is built for us-west-2 too")
	w.reuses(web, publication.Set, "it is the published image")
}

func TestAnAdoptionThatFailsItsChecksTagsNothing(t *testing.T) {
	w := newWorld(t)
	existing := w.cloud.Register(east, w.now)
	w.onCommand = func(string, string, map[string]string) error { return errBroken }
	_, err := w.adopt(t.Context(), web, []string{existing.ID})
	expectError(t, err, errBroken.Error())
	expect(t, "tags", existing.Tags, map[string]string{})
}

func TestARetryCompletesAnAdoptionThatDiedAnywhere(t *testing.T) {
	for call := 1; ; call++ {
		w := newWorld(t)
		w.Graph.Image("web").Sources = []string{"amazon-ebs.arm", "amazon-ebs.x86"}
		specs := []string{"x86=" + w.cloud.Register(east, w.now).ID, "amazon-ebs.arm=us-west-2:" + w.cloud.Register(west, w.now).ID}
		w.failCall("", call)
		if _, err := w.adopt(t.Context(), web, specs); err == nil {
			expect(t, "some calls were failed", call > 6, true)
			return
		}
		publication, err := w.adopt(t.Context(), web, specs)
		w.must(err)
		expect(t, "AMIs", publication.Set.AMIs, []record.AMI{
			{ID: "ami-00000002", Region: west, Source: "amazon-ebs.arm"}, {ID: "ami-00000001", Region: east, Source: "amazon-ebs.x86"},
		})
		w.expectPublished(publication.Set)
	}
}

func TestRollbackByHand(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	old := w.release("web", "one")
	w.release("web", "two")
	publication, err := w.adopt(t.Context(), web, []string{old.AMIs[0].ID})
	w.must(err)
	w.expectPublished(old)
	expect(t, "fingerprint", publication.Set.Fingerprint, old.Fingerprint)
}

func TestAdoptionRefusals(t *testing.T) {
	w := newWorld(t)
	w.Project = "other"
	foreign := w.built(web).AMIs[0].ID
	w.Project = "ops"
	base, revoked := w.built(Request{Name: "base"}).AMIs[0].ID, w.built(web).AMIs[0].ID
	_, err := w.Revoke(t.Context(), revoked)
	w.must(err)
	own, a, b := w.built(web).AMIs[0].ID, w.cloud.Register(east, w.now).ID, w.cloud.Register(east, w.now).ID
	w.Graph.Image("web").Sources = []string{"amazon-ebs.arm", "amazon-ebs.x86"}

	for want, specs := range map[string][]string{
		"name the AMIs":                          nil,
		"does not name an AMI":                   {"i-0123"},
		"owns no ami-dead in us-east-1":          {"ami-dead"},
		"owns no " + a + " in us-west-2":         {"us-west-2:" + a},
		"belongs to project other":               {foreign},
		"belongs to image base":                  {base},
		"is revoked":                             {revoked},
		"already belongs to a set":               {"arm=" + a, "x86=" + own},
		"write SOURCE=us-east-1:" + a:            {a},
		"one of: amazon-ebs.arm, amazon-ebs.x86": {"mips=" + a},
		"are both amazon-ebs.arm in us-east-1":   {"arm=" + a, "arm=" + b},
		"Add --ami amazon-ebs.x86=REGION:ID":     {"arm=" + a},
	} {
		_, err := w.adopt(t.Context(), web, specs)
		expectError(t, err, want)
	}
	w.expectPublished()
	expect(t, "tags", w.cloud.Image(a).Tags, map[string]string{})
}

// adopt does what `image publish --ami` does.
func (w *world) adopt(ctx context.Context, req Request, specs []string) (Publication, error) {
	amis, notes, err := w.Adopt(ctx, req, specs)
	if err != nil {
		return Publication{}, err
	}
	publication, err := w.Publish(ctx, req.Name, "", amis, nil)
	publication.Notes = append(notes, publication.Notes...)
	return publication, err
}
