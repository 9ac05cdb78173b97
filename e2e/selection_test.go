package e2e

import (
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestNothingRunsOrAsksWithoutCause(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Image("images/web"))
	w.Push("Start").Deploy()

	w.Repo.Write(Files{"README.md": "Hello\n"})
	before := len(w.RESTRequests())
	w.Push("Add a README").Run().WantState(fakebk.BuildPassed).WantJobs().Summary().Want("nothing to do")
	if requests := w.RESTRequests()[before:]; len(requests) > 2 {
		t.Errorf("generate made more than two requests: %q", requests)
	}

	w.Repo.Append("app/main.tf", "# A comment changes no resource.\n")
	w.Repo.Commit("Comment")
	t.Log("Of two commits pushed at once, only the first touches a stack")
	w.Repo.Append("README.md", "again\n")
	w.Push("Edit the README").Run().WantState(fakebk.BuildPassed).WantJobs("validate app", "plan app")
}

func TestAForcePushThatRemovesTheBaseSelectsEverythingAndRunsNoPacker(t *testing.T) {
	w := NewWorld(t, Image("web"), ValueStack("app", "one"), Config(inPlan))
	w.Push("Start").Deploy()
	gone := w.Repo.Head()
	w.Repo.Git("commit", "--quiet", "--amend", "--message", "Start again")
	build := w.Push("")
	w.Repo.Git("-C", filepath.Join(w.dir, "ops.git"), "gc", "--quiet", "--prune=now")

	build.Run().WantState(fakebk.BuildPassed).WantJobs("publish web", "plan app")
	build.Summary().Want("Everything is selected, because commit " + gone[:12] + " could not be fetched")
	w.WantPackerRuns(1)
}
