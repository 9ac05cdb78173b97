package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheMainJobFromATerminal(t *testing.T) {
	w := NewWorld(t, imageAndStack()...)
	for name := range w.TerminalEnv {
		if strings.HasPrefix(name, "BUILDKITE") {
			t.Fatalf("the terminal has %s", name)
		}
	}
	w.Push("Start")
	for _, command := range []string{"image build web", "image publish web", "apply app --yes"} {
		w.Terminal(strings.Fields(command)...).WantSuccess()
	}
	oldAMI := otherAMI(w, "web")
	wantRolledOut(w, oldAMI)

	t.Log("A branch edits a provisioner script")
	w.Branch("two")
	w.Repo.Append("images/web/setup.sh", "echo two\n")
	w.Repo.Commit("Change the image")
	w.Terminal("explain", "--format", "commands").WantSuccess().
		Stdout.Want("image build web", "plan app").WantNo("publish", "apply")
	w.Terminal("image", "build", "web").WantSuccess()
	newAMI := otherAMI(w, "web", oldAMI)
	w.Terminal("validate", "app").WantSuccess()
	w.Terminal("plan", "app").WantSuccess()
	wantRolledOut(w, oldAMI)

	t.Log("A second commit edits only Terraform")
	w.Repo.Append("app/main.tf", "output \"more\" { value = 2 }\n")
	w.Repo.Commit("Add an output")
	w.Terminal("image", "build", "web").WantSuccess().Output().Want(newAMI)

	t.Log("It is squash-merged")
	w.SquashMerge("two")
	w.Terminal("image", "build", "web").WantSuccess()
	w.Terminal("image", "publish", "web").WantSuccess()
	w.WantPublished("web", newAMI)
	plan := filepath.Join(w.Scratch, "app.plan")
	w.Terminal("plan", "app", "--out", plan).WantSuccess().Output().Want(oldAMI, newAMI)
	w.Terminal("apply", "app", "--plan", plan).WantFailure().Stderr.Want("--yes")
	w.WantValue("app", oldAMI)
	w.Terminal("apply", "app", "--plan", plan, "--yes").WantSuccess()
	wantRolledOut(w, newAMI)
	w.WantPackerRuns(2)
	if requests := w.Server.Requests(""); len(requests) > 0 {
		t.Errorf("Buildkite was asked %q", requests)
	}
}
