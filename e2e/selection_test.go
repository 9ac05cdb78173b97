package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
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
	w.Push("Comment").Run().WantState(fakebk.BuildPassed).WantJobs("validate app", "plan app")
}

func TestNoChangeIsLost(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), ValueStack("other", "one"))
	w.Push("Start").Deploy()

	t.Log("Of three commits pushed at once, only the first touches a stack")
	w.Repo.Write(ValueStack("app", "two"))
	w.Repo.Commit("Change app")
	w.Repo.Write(Files{"README.md": "Hello\n"})
	w.Repo.Commit("Add a README")
	w.Repo.Append("README.md", "again\n")
	appJobs := []string{"validate app", "plan app", "approve app", "apply app"}
	w.Push("Edit the README").Run().WantState(fakebk.BuildBlocked).WantJobs(appJobs...)

	t.Log("Nobody approves it, so the next build plans it again")
	w.Repo.Append("README.md", "and again\n")
	next := w.Push("Edit the README again").Run().WantJobs(appJobs...)
	w.WantValue("app", "one")
	next.Deploy()
	w.WantValue("app", "two")

	w.Push("An empty commit").Run().WantState(fakebk.BuildPassed).WantJobs()
}

func TestNewBuildRepairsDrift(t *testing.T) {
	testkit.NeedProviders(t, "local")
	w := NewWorld(t, Stack("motd", `variable "scratch" {}
resource "local_file" "motd" {
  filename = "${var.scratch}/motd"
  content  = "as committed"
}`))
	w.Push("Start").Deploy()
	testkit.Must(t, os.WriteFile(filepath.Join(w.Scratch, "motd"), []byte("by hand"), 0o644))

	repair := w.NewBuild(nil).Run().WantState(fakebk.BuildBlocked)
	repair.Annotations("").Want("local_file.motd")
	repair.Deploy()
	if got := testkit.ReadFile(t, w.Scratch, "motd"); got != "as committed" {
		t.Errorf("the file holds %q", got)
	}
}

func TestAForcePushThatRemovesTheBaseSelectsEverythingAndRunsNoPacker(t *testing.T) {
	w := NewWorld(t, Image("web"), ValueStack("app", "one"))
	w.Push("Start").Deploy()
	gone := w.Repo.Head()
	w.Repo.Git("commit", "--quiet", "--amend", "--message", "Start again")
	build := w.Push("")
	w.Repo.Git("-C", filepath.Join(w.dir, "ops.git"), "gc", "--quiet", "--prune=now")

	build.Run().WantState(fakebk.BuildPassed).WantJobs("publish web", "validate app", "plan app")
	build.Summary().Want("Everything is selected, because commit " + gone[:12] + " could not be fetched")
	w.WantPackerRuns(1)
}
