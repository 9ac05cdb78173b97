package simulation

import (
	"testing"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestAFailedPlanJobLeavesItsRecordedPlanOnView(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	build := s.generate(s.push(change("app")))
	s.failing(upload, "app", func() { s.run(build) })
	s.wantShown(build, "the plan failed")
	s.failing(metaDataGet, "app", func() { s.run(s.retryJob(build, "plan app")) })

	s.run(s.retryJob(build, "plan app"))
	s.wantShown(build, "plan 2.")
	s.wantShown(build, "waiting for approval")
	s.deploy(build)
}

func TestARebuildOfAnOldCommitIsARollbackWhateverItsBase(t *testing.T) {
	for name, generate := range map[string]func(scenario) *fakebk.Build{
		"the base is the same rollback, unapproved": func(s scenario) *fakebk.Build {
			return s.rebuild(s.run(s.rebuild(s.bk.Build(1))))
		},
		"the base's commit cannot be read": func(s scenario) *fakebk.Build {
			build := s.rebuild(s.bk.Build(1))
			s.failing(gitCompare, "", func() { s.generate(build) })
			return build
		},
		"it is a second New Build of that commit": func(s scenario) *fakebk.Build {
			trigger := fakebk.Trigger{Source: fakebk.SourceUI, Commit: s.bk.Build(1).Commit}
			s.run(s.build("New Build", trigger))
			return s.build("New Build", trigger)
		},
		"there is no token": func(s scenario) *fakebk.Build {
			s.noToken = true
			return s.rebuild(s.bk.Build(1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, trusted())
			s.deploy(s.push(change("app")))
			s.wantRollback(generate(s))
		})
	}
}

func TestARebuildOfTheTipIsNoRollback(t *testing.T) {
	s := deployed(t, trusted())
	build := s.push(change("app"))
	check(build.Skip())
	s.wantState(s.run(s.rebuild(build)), fakebk.BuildPassed)
	s.wantLive("app", "app v1")
}

func TestAJobWhoseAgentIsLostIsRetriedUnlessItApplies(t *testing.T) {
	s := deployed(t, shop())
	build := s.push(change("web", "tools"))
	s.pause(build, "image build web", packerStarts).die(fakebk.AgentLost)
	s.wantError(s.run(build), "image build web", nil)
	for _, command := range []string{"validate tools", "plan tools"} {
		build = s.generate(s.push(change("tools")))
		s.pause(build, command, terraformInit).die(fakebk.AgentLost)
		s.wantError(s.run(build), command, nil)
	}
	s.answerWaiting(build)
	s.pause(build, "apply tools", terraformInit).die(fakebk.AgentLost)
	s.wantError(s.run(build), "apply tools", errKilled)
}

func TestARetryOfTheChecksDoesNotVouchForAnotherBuildsApply(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.noToken = true
	first := s.run(s.push(change("app")))
	s.failing(verify, "app", func() { s.approve(first) })
	s.deploy(s.push(change("app")))
	s.wantError(s.run(s.retryJob(first, "apply app")), "apply app", bundle.ErrStale)
	s.wantState(first, fakebk.BuildFailed)
}

func TestAnOlderPushDoesNotFinishAKilledRollback(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	older := s.generate(s.push(change("app")))
	s.deploy(s.push(change("app")))
	rollback := s.run(s.rebuild(older))
	s.answerWaiting(rollback)
	s.pause(rollback, "apply app", applySavesPart).kill()

	s.wantError(s.run(older), "plan app", decide.ErrSuperseded)
}
