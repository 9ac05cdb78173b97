package tfplan

import (
	"encoding/json"
	"fmt"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

func summarized(t *testing.T, sections string) Summary {
	t.Helper()
	var shown tfjson.Plan
	text := []byte(`{"format_version": "1.2", ` + sections + `}`)
	testkit.Must(t, json.Unmarshal(text, &shown))
	return Summarize(&shown, text)
}

func TestKeepDrift(t *testing.T) {
	// The group's size and a tag were changed by hand. Its template differs for a reason that is no drift, and so does the queue.
	const plan = `"resource_changes": [
		{"address": "module.m.aws_autoscaling_group.web[0]", "mode": "managed", "change": {"actions": ["update"],
			"before": {"size": 5, "template": 1, "tags": {"Owner": "x", "Team": "a"}, "tags_all": {"Owner": "x"}}, "after": {"size": 2, "template": 2, "tags": {"Team": "a"}, "tags_all": {}}}},
		{"address": "aws_sqs_queue.jobs", "mode": "managed", "change": {"actions": ["create"], "after": {}}}],
	"resource_drift": [{"address": "module.m.aws_autoscaling_group.web[0]", "mode": "managed", "change": {"actions": ["update"], "before": {"size": 2, "tags": {}}, "after": {"size": 5, "tags": {"Owner": "x"}}}}],
	"output_changes": {"size": {"actions": ["update"]}}`
	for _, test := range []struct {
		globs       []string
		onlyOutside bool
		want        string
	}{
		{want: "[size tags.Owner template] [] [] "},
		{onlyOutside: true, want: "[size tags.Owner] "},
		{globs: []string{"aws_autoscaling_group.web*.size", "*.tags.Owner"}, want: "[template] [] [] "},
		{globs: []string{"*.size", "*.tags"}, onlyOutside: true},
		{globs: []string{"aws_autoscaling_group.web"}, want: "[] "},
	} {
		summary, got := summarized(t, plan), ""
		summary.KeepDrift(test.globs, test.onlyOutside)
		for _, change := range summary.Resources {
			got += fmt.Sprint(change.Attributes, " ")
		}
		if got != test.want {
			t.Errorf("%q, %t: got %q, want %q", test.globs, test.onlyOutside, got, test.want)
		}
	}
}

func TestWhatOnlyFollowsMutedDriftIsNone(t *testing.T) {
	// A tag on the template gives it a new version, which the group, a policy and a host take.
	const plan = `"resource_changes": [
		{"address": "a.template", "mode": "managed", "change": {"actions": ["update"],
			"before": {"version": 1, "tags": {"Scanned": "x"}}, "after": {"tags": {}}, "after_unknown": {"version": true}}},
		{"address": "a.group", "mode": "managed", "change": {"actions": ["update"],
			"before": {"template": [{"version": 1}]}, "after": {"template": [{}]}, "after_unknown": {"template": [{"version": true}]}}},
		{"address": "a.host", "mode": "managed", "change": {"actions": ["delete", "create"],
			"before": {"version": 1}, "after": {}, "after_unknown": {"version": true}, "replace_paths": [["version"]]}},
		{"address": "a.resized", "mode": "managed", "change": {"actions": ["delete", "create"],
			"before": {"version": 1, "size": 2}, "after": {"size": 1}, "after_unknown": {"version": true}, "replace_paths": [["version"]]}},
		{"address": "a.tainted", "mode": "managed", "change": {"actions": ["delete", "create"], "before": {"id": 1}, "after": {}, "after_unknown": {"id": true}}},
		{"address": "a.edited", "mode": "managed", "change": {"actions": ["update"], "before": {"policy": "all"}, "after": {}, "after_unknown": {"policy": true}}}],
	"resource_drift": [{"address": "a.edited", "mode": "managed", "change": {"actions": ["update"], "before": {"policy": "few"}, "after": {"policy": "all"}}},
		{"address": "a.resized", "mode": "managed", "change": {"actions": ["update"], "before": {"size": 1}, "after": {"size": 2}}}]`
	for glob, want := range map[string]string{
		"*.tags.Scanned": "a.resized a.tainted a.edited ",
		"*.other":        "a.host a.resized a.tainted a.edited a.group a.template ",
	} {
		summary, got := summarized(t, plan), ""
		summary.KeepDrift([]string{glob}, false)
		for _, change := range summary.Resources {
			got += change.Address + " "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", glob, got, want)
		}
	}
}

func TestAnImportIntoAnEmptyStateIsNoAlarm(t *testing.T) {
	summary := summarized(t, `"resource_changes": [{"address": "a.b", "mode": "managed", "change": {"actions": ["no-op"], "before": {}, "after": {}, "importing": {"id": "1"}}}]`)
	if risks := summary.Risks(1, false); len(risks) > 0 || summary.Counts != (record.Counts{Import: 1}) {
		t.Errorf("got %v and %+v", risks, summary.Counts)
	}
	if risks := summary.Risks(2, false); len(risks) != 1 || risks[0].Kind != notice.KeepsNothing {
		t.Errorf("with another resource that is not kept, got %v", risks)
	}
}

func TestGroups(t *testing.T) {
	var shown tfjson.Plan
	testkit.Must(t, json.Unmarshal([]byte(testkit.ReadFile(t, "testdata/rollout/plan.json")), &shown))
	got := ""
	for _, group := range Groups(&shown) {
		got += fmt.Sprintln(group.Group, group.Refreshes, group.AMI != "" && group.AMI != group.Was, group.Provider)
	}
	if want := "c false true aws\na false true aws\nb true true aws\n"; got != want {
		t.Errorf("got:\n%s", got)
	}
}
