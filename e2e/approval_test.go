package e2e

import (
	"net/http"
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/bkserver"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestOnceABuildIsApprovedAnOlderIsSupersededAndANewerAsksAgain(t *testing.T) {
	w := NewWorld(t, Config(inPlan))
	push := func(value string) *Build {
		w.Repo.Write(ValueStack("app", value))
		return w.Push(value).Run().WantState(fakebk.BuildBlocked)
	}
	older, approved, newer := push("older"), push("approved"), push("newer")
	approved.Deploy().Annotations("pipeline-gen-apply").Want("proposed by", "Approved by <strong>"+Approver+"</strong> on 20")

	older.Job("approve app").Unblock()
	older.Run().WantState(fakebk.BuildFailed).Job("apply app").Log().Want("superseded by build 2", "Rebuild")
	older.Annotations("pipeline-gen-apply").Want("superseded by build 2")

	newer.Job("approve app").Unblock()
	newer.Run().WantState(fakebk.BuildBlocked).Annotations("").Want("stale", "1 to change")
	if status := newer.Job("apply app").WantState(fakebk.SoftFailed).ExitStatus(); status != pipeline.ExitReplanned {
		t.Errorf("the stale apply exited %d", status)
	}
	w.WantValue("app", "approved")
	newer.Deploy().Job("apply app #2").WantState(fakebk.Passed)
	w.WantValue("app", "newer")
}

func TestAnApplyNeedsAnAnswerFromTheAPIAndItsOwnArtifact(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config(inPlan))
	build := w.Push("Start").Run()
	build.Job("approve app").Unblock()
	apply := build.Job("apply app")
	refused := func(parts ...string) {
		t.Helper()
		apply.Run().WantState(fakebk.Failed).Log().Want(parts...)
		build.Annotations("pipeline-gen-apply").Want(parts...)
		w.WantValue("app", "")
		w.Server.ClearFaults()
		apply = apply.Retry()
	}
	w.AgentEnv["PIPELINE_GEN_API_TIMEOUT"] = "1s"
	w.Server.Inject(bkserver.Fault{Match: bkserver.REST, Status: bkserver.Hang})
	refused("cannot tell whether a newer build", "Retry this job")
	delete(w.AgentEnv, "PIPELINE_GEN_API_TIMEOUT")
	w.Server.Inject(bkserver.Fault{Match: bkserver.REST, Status: http.StatusInternalServerError})
	refused("500 Internal Server Error")

	token := w.AgentEnv["BUILDKITE_API_TOKEN"]
	delete(w.AgentEnv, "BUILDKITE_API_TOKEN")
	refused("has no PIPELINE_GEN_API_TOKEN or BUILDKITE_API_TOKEN, though the generate step had one")
	w.AgentEnv["BUILDKITE_API_TOKEN"] = token

	artifact := build.Artifacts()[0]
	damage := func() { w.Server.Do(func() { artifact.Content[len(artifact.Content)-1] ^= 1 }) }
	damage()
	refused("checksum")
	damage()

	w.Server.Inject(bkserver.Fault{Match: bkserver.REST, Status: http.StatusTooManyRequests, Times: 2})
	apply.Run().WantState(fakebk.Passed).Log().Want("rate limit is used up. Trying again in 1")
	w.WantValue("app", "one")
}

func TestAnApplyStepWrittenByHandDoesNotBypassTheBlock(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"))
	w.UseCommand("pipeline-gen generate --upload && pipeline-gen plan app && pipeline-gen apply app")
	w.Push("Start").RunOnly("generate").Job("generate").WantState(fakebk.Failed).Log().Want("has not been approved")
	w.WantValue("app", "")
}

func TestAnUpfrontBlockAnsweredEarlyApprovesNothing(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks: {app: {apply_step: upfront}}"))
	build := w.Push("Start").RunOnly("generate")
	build.Job("approve app").Unblock()
	build.Run().WantState(fakebk.BuildFailed).Annotations("pipeline-gen-apply").Want("before its plan existed", "Start a new build")
	w.WantValue("app", "")
}
