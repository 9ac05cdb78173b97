package image

import (
	"context"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/notice"
)

const webParameter = "/amis/web"

func (w *world) publishWithParameter(set Set) (Publication, error) {
	return w.Publish(w.t.Context(), set.Image, "", set.AMIs, nil, webParameter)
}

func (w *world) expectParameter(set Set) {
	w.t.Helper()
	for _, member := range set.AMIs {
		expect(w.t, "the parameter in "+member.Region, w.cloud.Parameters[member.Region+" "+webParameter].Value, member.ID)
	}
}

// twoSets builds two sets in two regions, and publishes the first.
func twoSets(t *testing.T) (w *world, first, second Set) {
	w = newWorld(t)
	w.regions = []string{east, west}
	w.Graph.Image("web").Regions = w.regions
	first = w.built(Request{Name: "web"})
	_, err := w.publishWithParameter(first)
	w.must(err)
	w.Graph.Image("web").Digest = "two"
	return w, first, w.built(Request{Name: "web"})
}

func TestARetryCompletesTheParameters(t *testing.T) {
	for call := 1; ; call++ {
		w, _, second := twoSets(t)
		w.failCall("", call)
		_, failure := w.publishWithParameter(second)
		if w.cloud.Before = nil; failure != nil {
			_, err := w.publishWithParameter(second)
			w.must(err)
		}
		w.expectPublished(second)
		if w.expectParameter(second); failure == nil {
			return
		}
	}
}

func TestAParameterEndsOnTheLaterOfTwoPublishes(t *testing.T) {
	w, first, second := twoSets(t)
	// A whole rollback comes between this publish's tags and its parameters.
	w.cloud.Before = func(method, _, _ string) (err error) {
		if method == "PutParameter" {
			w.cloud.Before = nil
			_, err = w.publishWithParameter(first)
		}
		return err
	}
	_, err := w.publishWithParameter(second)
	expectError(t, err, "another publish of it came at the same time")
	w.expectPublished(first)
	w.expectParameter(first)
}

// dropsWrites is SSM when it cannot look an AMI up.
type dropsWrites struct{ Cloud }

func (dropsWrites) PutParameter(context.Context, string, ami.Parameter) error { return nil }

func TestAValueThatSSMDropsFailsThePublish(t *testing.T) {
	w, _, second := twoSets(t)
	w.Cloud = dropsWrites{w.cloud}
	_, err := w.publishWithParameter(second)
	expectError(t, err, "gave up waiting for SSM", "ec2:DescribeImages", "Retry")
}

func TestASetThatAParameterCannotFollow(t *testing.T) {
	w, _, _ := twoSets(t)
	w.regions, w.Graph.Image("web").Digest = []string{east}, "three"
	narrower := w.built(Request{Name: "web"})
	publication, err := w.publishWithParameter(narrower)
	w.must(err)
	expect(t, "last note", publication.Notes[len(publication.Notes)-1], notice.ParameterLeft.With("web", west, webParameter))

	w.sources = []string{"amazon-ebs.arm", "amazon-ebs.main"}
	w.Graph.Image("web").Sources, w.Graph.Image("web").Digest = w.sources, "four"
	_, err = w.publishWithParameter(w.built(Request{Name: "web"}))
	expectError(t, err, "several AMIs in "+east)
	w.expectPublished(narrower)
}
