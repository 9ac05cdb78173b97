package e2e

import (
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

// answer clicks the build's one open block, which must be this one, and runs on.
func answer(t *testing.T, build *Build, label string) {
	t.Helper()
	open := slices.DeleteFunc(build.Jobs(), func(job *Job) bool { return job.Step().Kind != fakebk.Block || job.State() != fakebk.Blocked })
	if len(open) != 1 || !strings.Contains(open[0].Step().Label, label) {
		t.Fatalf("%d blocks are open, want only %q: %q", len(open), label, build.Titles())
	}
	open[0].Unblock()
	build.Run()
}

func TestAStackOfAGroupThatGoesStaleAsksAgainAlone(t *testing.T) {
	w := NewWorld(t, Config(`stacks: {"*": {approval_group: all, validate_step: in-plan}}`), ValueStack("a", "one"), ValueStack("b", "one"))
	build := w.Push("Start").Run()
	w.Repo.Replace("a/main.tf", "one", "by hand")
	w.Terminal("apply", "a", "--yes").WantSuccess()
	build.Annotations("pipeline-gen-group").Want("One block approves 2 stacks", "is empty")
	answer(t, build, "Approve all: 2 stacks, 2 to add")
	build.Annotations("pipeline-gen-apply").Want(Approver)
	w.WantValue("b", "one")
	w.WantValue("a", "by hand")
	answer(t, build, "Approve a (attempt 2)")
	w.WantValue("a", "one")
}

func TestAFreezeShowsWhatWaitsAndAHotfixWhatItLeaves(t *testing.T) {
	w := NewWorld(t, Config(`stacks: {"*": {validate_step: in-plan, frozen: Until January}}`), ValueStack("a", "fix"), ValueStack("b", "two"))
	w.Push("Freeze").RunOnly("generate", "plan a").WantJobs("plan a", "plan b").Summary().Want("Frozen (Until January): a, b", "1 to add")

	hotfix := w.NewBuild(Env{"PIPELINE_GEN_ONLY": "a", "PIPELINE_GEN_ONYL": "b"}).Deploy().WantJobs("plan a", "approve a", "apply a") //nolint:misspell // The mistake is the test.
	hotfix.Summary().Want("leaves these waiting, for the next push to bring: b", "Did you mean PIPELINE_GEN_ONLY?")
	w.WantValue("a", "fix")
}

func TestADeletedStackIsDestroyedFromItsLastCommitOnlyOnRequest(t *testing.T) {
	w := NewWorld(t, Config(`stacks: {"*": {validate_step: in-plan}}`), ValueStack("old", "one"), Files{"README": ""})
	w.Push("Start").Deploy()
	w.Branch("remove")
	w.Repo.Git("rm", "-rq", "old")
	w.Push("Remove it").Run().WantState(fakebk.BuildPassed).Annotations("pipeline-gen-plan").Want("1 to destroy")
	w.SquashMerge("remove").Deploy().WantJobs().Summary().Want("Stack old is orphaned")

	w.Repo.Replace(".buildkite/pipeline-gen.yml", "in-plan", "in-plan, protect: terraform_data.it")
	w.Push("Protect").Deploy().Summary().Want("PIPELINE_GEN_DESTROY=old")
	w.Status().Want("orphan ")
	w.NewBuild(Env{"PIPELINE_GEN_DESTROY": "old"}).Run().Annotations("").Want("<code>protect</code> names")
	w.WantValue("old", "one")

	w.NewBuild(Env{"PIPELINE_GEN_DESTROY": "old", "PIPELINE_GEN_UNPROTECT": "old"}).Deploy()
	w.WantValue("old", "")
	w.Status().WantNo("orphan")
}

func TestARenamedStackKeepsItsLastApply(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config("stacks: {'*': {validate_step: in-plan}}"))
	w.Push("Start").Deploy()
	applied := w.Repo.Head()[:12]
	w.Repo.Git("mv", "app", "shop")
	renamed := w.Push("Rename")
	w.Status("shop").Want("queued", applied)
	renamed.Run().WantState(fakebk.BuildPassed)
	w.Status("shop").Want("current", applied)
	w.Status().WantNo("orphan")
}
