package e2e

import "testing"

// imageAndStack is an image web and a stack app that launches it, with no provider to wait for.
func imageAndStack() []Files {
	return []Files{Image("images/web"), LaunchStack("app"), Config("stacks:\n  app:\n    image_vars: {ami: web}\n")}
}

func wantRolledOut(w *World, ami string) {
	w.t.Helper()
	w.WantPublished("web", ami)
	w.WantValue("app", ami)
}

func TestAScheduledRefreshRollsOutANewAMIWithNoCommit(t *testing.T) {
	w := NewWorld(t, imageAndStack()...)
	w.Push("Start").Deploy()
	oldAMI := otherAMI(w, "web")

	w.Schedule(Env{"PIPELINE_GEN_REFRESH": "all"}).Deploy()
	w.WantPackerRuns(2)
	wantRolledOut(w, otherAMI(w, "web", oldAMI))
}

func TestRollingBackRunsNoPacker(t *testing.T) {
	w := NewWorld(t, imageAndStack()...)
	first := w.Push("Start").Deploy()
	oldAMI := otherAMI(w, "web")
	w.Repo.Append("images/web/setup.sh", "echo two\n")
	second := w.Push("Change the image").Deploy()
	newAMI := otherAMI(w, "web", oldAMI)
	wantRolledOut(w, newAMI)

	t.Log("Rebuild goes back, and forward again")
	first.Rebuild().Deploy().Summary().Want("ollback")
	wantRolledOut(w, oldAMI)
	second.Rebuild().Deploy()
	wantRolledOut(w, newAMI)

	t.Log("So does a revert")
	w.Repo.Git("revert", "--no-edit", "HEAD")
	w.Push("").Deploy()
	wantRolledOut(w, oldAMI)
	w.WantPackerRuns(2)
}
