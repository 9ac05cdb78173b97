package job

import (
	"encoding/json"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/tfplan"
)

func TestACommentLeavesOutAPlanThatPrintsASensitiveInput(t *testing.T) {
	j := &Job{Hide: func(text string) string { return text }}
	for marks, shows := range map[string]bool{`{}`: true, `{"triggers_replace":true}`: true, `{"input":true}`: false, `{"input":{"key":true}}`: false} {
		text := []byte(`{"format_version":"1.2","resource_changes":[{"address":"terraform_data.a","mode":"managed","type":"terraform_data",` +
			`"change":{"actions":["delete"],"before":{"input":"old","output":"old"},"before_sensitive":` + marks + `}}]}`)
		var shown tfjson.Plan
		if err := json.Unmarshal(text, &shown); err != nil {
			t.Fatal(err)
		}
		plan := &stack.Plan{Text: `- output = "old" -> null`, Summary: tfplan.Summarize(&shown, text), Edits: tfplan.Edits(&shown)}
		if got := j.commentText(plan); strings.Contains(got, `"old"`) != shows {
			t.Errorf("with the marks %s: %s", marks, got)
		}
	}
}
