package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// imageAndStack is an image web and a stack app that launches it, with no provider to wait for.
func imageAndStack() []Files {
	return []Files{Image("images/web"), LaunchStack("app"), Config("stacks:\n  app:\n    image_vars: {ami: web}\n")}
}

func wantRolledOut(w *World, ami string) {
	w.t.Helper()
	w.WantPublished("web", ami)
	w.WantValue("app", ami)
}

func TestAScheduleRollsOutANewAMIAndARebuildBringsTheOldOneBack(t *testing.T) {
	w := NewWorld(t, imageAndStack()...)
	w.Repo.Append(configFile, `    validate_step: in-plan
    approval: destructive
    checks: {policy: ['while test -e "$SCRATCH/hold"; do echo is held; sleep 0.2; done']}
steps: {publish: {agents: {queue: publisher}}}
`)
	first := w.Push("Start").RunOnly("generate", "image web", "publish web").Deploy()
	oldAMI := otherAMI(w, "web")

	t.Log("The plan does not wait for the tag, nor ask for lack of it")
	refresh := w.Schedule(Env{"PIPELINE_GEN_REFRESH": "all"}).RunOnly("generate", "image web")
	testkit.WriteFiles(t, w.Scratch, Files{"hold": ""})
	plan := refresh.Job("plan app").Start().AwaitLog("is held")
	refresh.Job("publish web").Run()
	testkit.Must(t, os.Remove(filepath.Join(w.Scratch, "hold")))
	plan.Wait()
	refresh.Run().WantState(fakebk.BuildPassed).WantJobs("image web", "publish web", "plan app", "apply app")
	wantRolledOut(w, otherAMI(w, "web", oldAMI))

	w.Repo.Write(Files{"README.md": "Hello\n"})
	w.Push("Move on")
	first.Rebuild().RunOnly("generate", "image web", "publish web").Deploy().Summary().Want("ollback")
	wantRolledOut(w, oldAMI)
	w.WantPackerRuns(2)
}

func TestATemplateThatDeletesItsAMIAsksBeforePackerRuns(t *testing.T) {
	w := NewWorld(t, Image("web"), Config(inS3))
	w.Repo.Replace("web/web.pkr.hcl", `"web-${uuidv4()}"`, "\"web\"\n  force_deregister = true")
	w.Repo.Commit("Start")
	w.Terminal("image", "publish", "--build", "web").WantSuccess()
	inUse := w.Published("web")

	w.Repo.Append("web/setup.sh", "echo two\n")
	build := w.Push("Change it").Run().WantState(fakebk.BuildBlocked)
	build.Summary().Want("1 waiting for approval", "asks first, since `force_deregister`")
	w.WantPublished("web", inUse)
	w.Terminal("status", "--waiting").WantSuccess().Stdout.Want("web", "waiting for approval", build.URL())
	build.Deploy().Summary().Want("published")
	w.Terminal("status", "--waiting").WantSuccess().Stderr.Want("Nothing awaits approval")
	w.WantPublished("web", otherAMI(w, "web", inUse))

	t.Log("A checkout that lacks what is published deletes nothing")
	w.Repo.Git("reset", "--quiet", "--hard", "HEAD~")
	w.Terminal("image", "build", "web").WantFailure().Stderr.Want("this checkout lacks")
	w.WantPackerRuns(2)
}
