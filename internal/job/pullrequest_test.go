package job

import (
	"context"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
)

func TestTheNumberInAMergesMessage(t *testing.T) {
	for message, want := range map[string]string{
		"Merge pull request #12 from acme/feature\n\nFix it (#3)":              "12",
		"Fix it (#3) (#12)\n\nMore":                                            "12",
		"Merge branch 'a' into 'main'\n\nFix\n\nSee merge request acme/ops!12": "12",
		"Fix it\n\nAs in the last one (#3)":                                    "",
		`Revert "Fix it (#3)"`:                                                 "",
	} {
		got := ""
		if numbers := mergeMessage.FindStringSubmatch(message); numbers != nil {
			got = strings.Join(numbers[1:], "")
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", message, got, want)
		}
	}
}

type oneCommit gitrepo.Commit

func (c oneCommit) ReadCommit(context.Context, string) (gitrepo.Commit, error) {
	return gitrepo.Commit(c), nil
}

func TestATestMergePreviewsTheCommitThatItMerges(t *testing.T) {
	j := &Job{Git: oneCommit{Parent: "base", Merged: "head"}}
	if j.Commit = "test merge"; !j.previews(t.Context(), "head") || j.previews(t.Context(), "later") {
		t.Error("a test merge must stand for its own head, and no other")
	}
}
