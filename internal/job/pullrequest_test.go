package job

import (
	"context"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/vcs"
)

func TestTheNumberInAMergesMessage(t *testing.T) {
	for message, want := range map[string]string{
		"Merge pull request #12 from acme/feature\n\nFix it (#3)":              "12",
		"Fix it (#3) (#12)\n\nMore":                                            "12",
		"Merge branch 'a' into 'main'\n\nFix\n\nSee merge request acme/ops!12": "12",
		"Fix it\n\nAs in the last one (#3)":                                    "",
		`Revert "Fix it (#3)"`:                                                 "",
	} {
		if got := numberIn(message); got != want {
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

// unindexed is a host that finds its one pull request only by number.
type unindexed struct {
	Host
	request vcs.PullRequest
}

func (unindexed) Merged(context.Context, string, string) (*vcs.PullRequest, error) { return nil, nil }

func (h unindexed) PullRequest(context.Context, int) (vcs.PullRequest, error) { return h.request, nil }

func TestANumberInAMessageCountsOnlyIfTheHostConfirmsIt(t *testing.T) {
	j := &Job{Git: oneCommit{Message: "Fix it (#12)"}}
	j.Commit, j.DeployBranch = "tip", "main"
	for request, want := range map[vcs.PullRequest]bool{
		{Merged: true, MergedAs: "tip", Target: "main"}:     true,
		{MergedAs: "tip", Target: "main"}:                   false,
		{Merged: true, MergedAs: "earlier", Target: "main"}: false,
		{Merged: true, MergedAs: "tip", Target: "release"}:  false,
	} {
		if got, err := j.merged(t.Context(), unindexed{request: request}); (got != nil) != want || err != nil {
			t.Errorf("%+v gave %+v, %v", request, got, err)
		}
	}
}
