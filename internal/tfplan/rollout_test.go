package tfplan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

func TestRolloutNotes(t *testing.T) {
	var shown tfjson.Plan
	testkit.Must(t, json.Unmarshal([]byte(testkit.ReadFile(t, "testdata/rollout/plan.json")), &shown))
	certain, possible := RolloutNotes(&shown, []graph.IgnoredChange{
		{Resource: "aws_instance.ignores_the_same_image", Attributes: []string{"ami"}},
		{Resource: "aws_instance.ignores_image", Attributes: []string{"ami"}, File: "host/main.tf", Line: 7},
		{Resource: "aws_instance.ignores_all", Attributes: []string{"all"}},
		{Resource: "aws_launch_template.ignores_user_data", Attributes: []string{"user_data"}},
	})
	want := []string{
		"`aws_launch_template.web` changes, but the version that `aws_autoscaling_group.web[\"latest\"]` names does not",
		"`aws_autoscaling_group.web[\"no_refresh\"]` has no `instance_refresh`",
		"`aws_autoscaling_group.web[\"renamed\"]` is destroyed before its replacement exists",
		"`aws_instance.replaced` is destroyed before its replacement exists",
		"The user data of `aws_instance.updated` is updated in place",
		"`module.host.aws_instance.ignores_all` keeps its old image",
		"`module.host.aws_instance.ignores_image` keeps its old image: `ignore_changes` at host/main.tf:7",
	}
	wantText(t, certain, want...)
	wantText(t, possible, "hides any change to `user_data` of `aws_launch_template.ignores_user_data`")
	if len(certain) != len(want) || len(possible) != 1 {
		t.Errorf("there are notes on what is safe:\n%q\n%q", certain, possible)
	}
}

func wantText(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %v", part, text)
		}
	}
}
