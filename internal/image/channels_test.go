package image

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image/imagetest"
	"pipeline-gen/internal/notice"
)

func (w *world) promote(set Set, channel string) {
	w.t.Helper()
	_, err := w.Publish(w.t.Context(), set.Image, channel, set.AMIs, nil)
	w.must(err)
}

func TestAChannelMovesApartFromThePublishedTag(t *testing.T) {
	w := newWorld(t)
	w.regions = []string{east, west}
	first := w.release("web", "a")
	w.promote(first, "production")
	second := w.release("web", "b")
	w.promote(second, "canary")
	holds := func(channel string, want Set) {
		t.Helper()
		got, _, err := w.InChannel(t.Context(), "web", channel)
		w.must(err)
		expect(t, channel, got.AMIs, want.AMIs)
	}
	holds("production", first)
	holds("new", Set{})
	statuses, err := w.Inspect(t.Context(), []string{first.AMIs[0].ID}, nil)
	w.must(err)
	expect(t, "an AMI in a channel may be launched", statuses[0].Published, true)

	w.promote(second, "production")
	w.promote(first, "canary")
	holds("production", second)
	holds("canary", first)
	w.expectPublished(second)
	expect(t, "the old set's tag", w.cloud.Image(first.AMIs[1].ID).Tags["pipeline-gen:channel:production"], "")
	expect(t, "the new set's tag", w.cloud.Image(second.AMIs[1].ID).Tags["pipeline-gen:channel:production"], "true")
}

func TestATemplateCannotPutItsAMIInAChannel(t *testing.T) {
	w := newWorld(t)
	w.afterPacker = func(amis []*ami.Image) error {
		amis[0].Tags[tagChannel+"production"] = "true"
		return nil
	}
	expect(t, "channels", w.built(Request{Name: "web"}).Channels, nil)
}

func TestRevokeAndPruneKnowChannels(t *testing.T) {
	w := newWorld(t)
	var sets []Set
	for i, digest := range []string{"a", "b", "c", "d", "e", "f"} {
		if sets = append(sets, w.release("web", digest)); i < 3 {
			w.promote(sets[i], "production")
		}
	}
	verdicts, err := w.Prune(t.Context(), PruneOptions{Keep: 2})
	w.must(err)
	for i, want := range []string{"drop", "keep: it is among the last 2 in channel production", "keep: it is in channel production", "drop", "keep", "keep"} {
		expectText(t, reasons(verdicts)[sets[i].AMIs[0].ID], want)
	}

	w.Graph.Stacks = []*graph.Stack{{Name: "shop", Channels: []string{"web:production"}}}
	w.cloud.SharedIDs = map[string]bool{sets[2].AMIs[0].ID: true}
	revocation, err := w.Revoke(t.Context(), sets[2].AMIs[0].ID)
	w.must(err)
	expectText(t, strings.Join(revocation.Advice, "\n"), "is still in channel production", "image publish web --channel production --ami "+spell(sets[1].AMIs), "the next plan of shop may still launch")
	_, err = w.Publish(t.Context(), "web", "canary", sets[2].AMIs, nil)
	expectError(t, err, "it is revoked")
}

func TestPruneOfSharedAMIs(t *testing.T) {
	w := newWorld(t)
	launched, named, idle := w.release("web", "a").AMIs[0].ID, w.release("web", "b").AMIs[0].ID, w.release("web", "c").AMIs[0].ID
	w.release("web", "d")
	w.now = w.now.Add(90 * day)
	w.cloud.SharedIDs, w.cloud.References = map[string]bool{launched: true, named: true, idle: true}, map[string]string{named: "arn:parameter/web"}
	w.cloud.Image(launched).LastLaunched, w.cloud.Image(idle).LastLaunched = w.now.Add(-29*day), w.now.Add(-31*day)
	var log strings.Builder
	w.Log = &log
	options := PruneOptions{OlderThan: 30 * day, IncludeShared: true}
	verdicts, err := w.Prune(t.Context(), options)
	w.must(err)
	for id, want := range map[string]string{launched: "keep: " + launched + " was launched on", named: "is named by arn:parameter/web", idle: "drop"} {
		expectText(t, reasons(verdicts)[id], want)
	}
	expect(t, "AMIs after listing", len(w.cloud.Images), 4)

	w.failCall("Reference", 1)
	_, err = w.Prune(t.Context(), options)
	expectError(t, err, "Nothing was deleted")
	w.cloud.Before = func(method, _, _ string) error { return map[string]error{"Reference": ami.ErrDenied}[method] }
	_, err = w.Prune(t.Context(), options)
	expectError(t, err, "Nothing was deleted")
	w.cloud.Before = func(method, _, _ string) error { return map[string]error{"Reference": errors.ErrUnsupported}[method] }
	w.cloud.References = nil
	_, err = w.Prune(t.Context(), options)
	w.must(err)
	expectText(t, log.String(), "Their running instances", "Image Builder recipes in "+east+" were not checked")
}

func TestStaleness(t *testing.T) {
	w := newWorld(t)
	web, base := w.Graph.Image("web"), graph.Base{Parameter: "/base"}
	web.Bases, web.Settings.MaxAge = func() []graph.Base { return []graph.Base{base} }, 30*day
	w.cloud.BaseImage = ami.Image{ID: "ami-base1", Created: w.now.Add(-day)}
	want := func(why, warning string) {
		t.Helper()
		got, warnings, err := w.Staleness(t.Context(), "web")
		w.must(err)
		expect(t, "why", got.Text, why)
		expect(t, "warns", len(warnings) > 0, warning != "")
		expectText(t, strings.Join(notice.Texts(warnings), ""), warning)
	}
	want("", "")
	tags := w.cloud.Image(w.release("web", "a").AMIs[0].ID).Tags
	want("", "")
	// A base can also go back, to an older AMI.
	w.cloud.BaseImage.ID = "ami-base0"
	want("its base is now ami-base0", "")

	t.Log("An AMI of the first release does not name its base")
	delete(tags, tagBase)
	want("", "do not say which base")
	w.cloud.BaseImage.Created = w.now.Add(time.Hour)
	want("its base is now ami-base0", "")

	w.failCall("Base", 1)
	_, _, err := w.Staleness(t.Context(), "web")
	expectError(t, err, "looking up its base")
	base = graph.Base{Unknown: "amazon-ebs.web"}
	want("", "cannot be worked out from its code, so only its age")
	w.now = w.now.Add(31 * day)
	want("it is older than 30d", "")
}

func TestEachImageIsKeptInTheAccountOfItsRole(t *testing.T) {
	w := newWorld(t)
	old := w.release("web", "a")
	accounts := map[string]Cloud{"": &imagetest.Cloud{Region: east}, "images": w.cloud, "twin": w.cloud}
	w.Cloud, w.Assume = accounts[""], func(role string) Cloud { return accounts[role] }
	w.Graph.Image("web").Settings.Role, w.Graph.Image("base").Settings.Role = "images", "twin"
	w.expectPublished(w.release("web", "b"))
	_, err := w.Revoke(t.Context(), old.AMIs[0].ID)
	w.must(err)
	statuses, err := w.Inspect(t.Context(), []string{old.AMIs[0].ID}, nil)
	w.must(err)
	expect(t, "seen once, as revoked", len(statuses) == 1 && statuses[0].Revoked, true)

	t.Log("Another image's role fails")
	accounts["twin"] = &imagetest.Cloud{Region: east, Before: func(string, string, string) error { return errors.New("no role") }}
	_, err = w.Inspect(t.Context(), []string{old.AMIs[0].ID}, nil)
	w.must(err)
	statuses, err = w.Inspect(t.Context(), []string{old.AMIs[0].ID, "ami-foreign"}, nil)
	expectError(t, err, "no role")
	expect(t, "still seen", len(statuses), 1)
	accounts["twin"] = w.cloud
	_, err = w.Prune(t.Context(), PruneOptions{Delete: true})
	w.must(err)
	expect(t, "AMIs left", len(w.cloud.Images), 1)
}
