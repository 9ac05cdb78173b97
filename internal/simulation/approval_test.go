package simulation

import (
	"testing"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func trusted() project { return only(stackSpec{name: "app", onlyDestructiveAsks: true}) }

func TestApprovalDestructiveAsksOnlyWhenThereIsSomethingToFear(t *testing.T) {
	s := newScenario(t, trusted())
	emptyState := s.run(s.push(change()))
	s.wantOpenBlocks(emptyState, 1)
	s.deploy(emptyState)

	harmless := s.run(s.push(change("app")))
	s.wantLive("app", "app v1")
	s.wantShown(harmless, "It needed no approval")

	destructive := s.run(s.push(func(t tree) { t["app"] = code{version: 2, destroys: true} }))
	s.wantOpenBlocks(destructive, 1)
	s.wantLive("app", "app v1")
	s.wantShown(s.deploy(destructive), "Approved by <strong>Grace")
}

func TestAFreshPlanAfterAStaleOneAlwaysAsks(t *testing.T) {
	s := deployed(t, trusted())
	build := s.runAllBut(s.push(change("app")), "apply app")
	s.deployments["app"].Serial++

	s.wantError(s.run(build), "apply app", bundle.ErrStale)
	s.wantOpenBlocks(build, 1)
	s.wantLive("app", "app v0")
}

// wantRollback runs a build of trusted's first commit, when its second is deployed.
func (s scenario) wantRollback(b *fakebk.Build) {
	s.t.Helper()
	s.wantShown(s.run(b), "This is a rollback")
	s.wantOpenBlocks(b, 1)
	s.wantLive("app", "app v1")
}

func TestARollbackSaysSoAndAlwaysAsks(t *testing.T) {
	s := deployed(t, trusted())
	s.deploy(s.push(change("app")))

	rollback := s.rebuild(s.bk.Build(1))
	s.wantRollback(rollback)
	s.deploy(rollback)
	s.wantLive("app", "app v0")

	s.wantState(s.run(s.push(change())), fakebk.BuildPassed)
	s.wantLive("app", "app v1")
}

func TestARebuildAndARevertBringBackTheOldImageWithoutPacker(t *testing.T) {
	s := deployed(t, webApp())
	refresh := s.deploy(s.refresh("web"))
	s.deploy(s.push(change("web")))

	s.deploy(s.revert(s.tip()))
	s.wantLive("app", "app v0 on ami-00000002")
	s.deploy(s.rebuild(s.bk.Build(1)))
	s.wantLive("app", "app v0 on ami-00000001")
	s.deploy(s.rebuild(refresh))
	s.wantLive("app", "app v0 on ami-00000002")
	s.wantPackerRuns(3)
}

func TestAFailedStagingHoldsProductionInThisBuildAndLaterOnes(t *testing.T) {
	for _, failure := range []call{applySavesAll, verify} {
		t.Run(string(failure), func(t *testing.T) {
			s := deployed(t, project{stacks: []stackSpec{{name: "staging"}, {name: "production", after: []string{"staging"}}}})
			s.failing(failure, "staging", func() {
				for _, edit := range []func(tree){change("staging", "production"), change("production"), change()} {
					s.wantState(s.approve(s.push(edit)), fakebk.BuildFailed)
					s.wantLive("production", "production v0")
				}
			})
			s.deploy(s.push(change()))
			s.wantLive("production", "production v2")
		})
	}
}

func TestARetryAfterFailedChecksDoesNotApplyAgain(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	build := s.push(change("app"))
	s.failing(verify, "app", func() { s.wantState(s.approve(build), fakebk.BuildFailed) })

	s.deploy(s.retryJob(build, "apply app"))
	s.wantApplies(2)
	s.wantSelected(s.deploy(s.push(change())))
}

func TestAnotherStateIsRefusedUntilABuildNamesTheStack(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.deploy(s.newBuild(nil))
	*s.deployments["app"] = deployment{address: s.deployments["app"].address}

	s.wantFailure(s.approve(s.push(change("app"))), "plan app", "is empty, but build 2 left")
	s.deploy(s.newBuild(map[string]string{request.NewStateVariable: "app"}))
	s.deploy(s.push(change("app")))
	s.wantLive("app", "app v2")
}

func TestWithoutATokenOnlyWhatTheBranchHasNowIsApplied(t *testing.T) {
	s := newScenario(t, only(stackSpec{name: "app"}))
	s.noToken = true
	s.wantShown(s.deploy(s.push(change())), "nothing says what is deployed")
	older, newer := s.run(s.push(change("app"))), s.run(s.push(change("app")))
	s.deploy(newer)
	s.wantError(s.approve(older), "apply app", decide.ErrSuperseded)
	s.wantLive("app", "app v2")
}

func TestWithoutATokenAKilledApplyIsStillNotRepeated(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.noToken = true
	build := s.run(s.push(change("app")))
	s.answerWaiting(build)
	s.pause(build, "apply app", applySavesPart).kill()

	s.wantError(s.run(s.retryJob(build, "apply app")), "apply app", bundle.ErrStale)
	s.wantLive("app", halfApplied)
}

func TestWithoutATokenARebuildStillGetsItsOriginalsImage(t *testing.T) {
	s := deployed(t, webApp())
	s.noToken = true
	s.deploy(s.refresh("web"))

	s.deploy(s.rebuild(s.bk.Build(1)))
	s.wantLive("app", "app v0 on ami-00000001")
}
