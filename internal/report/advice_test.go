package report

import (
	"strings"
	"testing"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

func TestAdviceStaysTextInAComment(t *testing.T) {
	plan := &stack.Plan{Advice: []stack.Advice{{Command: "cost", Output: "/merge\n```\n\x1b[33m@all\x1b[0m pays for \"a-value\"\n"}}}
	row := CommentRow{Name: "app", Progress: record.Progress{Status: record.StatusPlanned}, Shown: record.Shown{Said: CommentChecks(plan, nil, false)}}
	text := Comment{Decision: &record.Decision{}, Stacks: []CommentRow{row}}.Markdown(65536)
	if want := "```text\n /merge\n ``\\u0060\n @all pays for …\n```"; !strings.Contains(text, want) {
		t.Errorf("%q is missing from:\n%s", want, text)
	}
	if !strings.Contains(CommentChecks(plan, nil, true), "a-value") {
		t.Error("a comment that shows values has lost one")
	}
}
