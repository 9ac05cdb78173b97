package simulation

import (
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func environments() project {
	var p project
	for _, name := range []string{"a", "b", "c"} {
		p.stacks = append(p.stacks, stackSpec{name: "staging-" + name, group: "staging"}, stackSpec{name: "production-" + name, group: "production", after: []string{"staging-" + name}})
	}
	return p
}

func freeze(name string, frozen bool) func(tree) {
	return func(t tree) {
		c := t[name]
		c.frozen = frozen
		t[name] = c
	}
}

func (s scenario) narrowed(only string, at *commit) *fakebk.Build {
	return s.build("a narrowed build", fakebk.Trigger{Source: fakebk.SourceUI, Commit: at.id, Env: map[string]string{request.OnlyVariable: only}})
}

func (s scenario) wantBlock(b *fakebk.Build, label, prompt string) {
	s.t.Helper()
	s.wantOpenBlocks(b, 1)
	if step := b.OpenBlocks()[0].Step; !strings.Contains(step.Label, label) || !strings.HasPrefix(step.Prompt, prompt) {
		s.t.Fatalf("the block is %q with the prompt %q", step.Label, step.Prompt)
	}
}

func TestAGroupSharesOneBlockWithDestroysFirst(t *testing.T) {
	s := deployed(t, environments())
	build := s.run(s.push(func(t tree) {
		change(s.project.names()...)(t)
		t["staging-c"] = code{version: 3, destroys: true}
	}))
	s.wantBlock(build, "Approve staging: 3 stacks, 1 to destroy, 2 to change", "staging-c has 1 to destroy. ")
	s.wantShown(build, "One block approves 3 stacks")
	s.answerWaiting(build)
	s.wantBlock(s.run(build), "Approve production: 3 stacks", "This approves")
	s.deploy(build)
}

func TestAFailedPlanOfAGroupHoldsOnlyItsDependents(t *testing.T) {
	s := deployed(t, environments())
	build := s.generate(s.push(change(s.project.names()...)))
	s.failing(planEnds, "staging-a", func() { s.approve(build) })
	s.wantLive("production-b", "production-b v1")
	s.wantLive("production-a", "production-a v0")

	s.wantBlock(s.run(s.retryJob(build, "plan staging-a")), "Approve staging-a", "")
	s.deploy(build)
}

func TestAPlanThatEndsWhileItsGroupIsGatheredIsNotLost(t *testing.T) {
	s := deployed(t, environments())
	build := s.generate(s.push(change("staging-a", "staging-b")))
	var gather *process
	s.failing(planEnds, "staging-a", func() { gather = s.pause(build, "ask staging", metaDataSetReply) })
	gather.runUntil(func(c call) bool { return c == metaDataSet })
	s.wantFailure(s.run(s.retryJob(build, "plan staging-a")), "plan staging-a", "may have missed it")
	gather.finish()
	s.deploy(s.retryJob(build, "plan staging-a"))
}

func TestAStalePlanOfAGroupAsksAlone(t *testing.T) {
	s := deployed(t, environments())
	build := s.run(s.push(change("staging-a", "staging-b")))
	s.deployments["staging-a"].Serial++
	s.answerWaiting(build)
	s.wantBlock(s.run(build), "Approve staging-a (attempt 2)", "")
	s.wantLive("staging-b", "staging-b v1")
}

func TestAThousandStacksInGroupsStayInsideBuildkitesLimits(t *testing.T) {
	s := monorepo(t, 1000, "production")
	s.fails = func(p *process, c call) bool { return c == metaDataKeys && p.kind != generateJob }
	build := s.deploy(s.push(change()))
	s.wantApplies(1000)
	s.wantCount("blocks", len(slices.DeleteFunc(slices.Clone(build.Jobs), func(j *fakebk.Job) bool { return j.Step.Kind != fakebk.Block })), 4)
}

func TestApprovalNeverAsksOnlyWhenSomethingIsUnusual(t *testing.T) {
	s := newScenario(t, only(stackSpec{name: "dev", neverAsks: true}))
	first := s.run(s.push(change()))
	s.wantOpenBlocks(first, 1) // An empty state is a guard's warning.
	s.deploy(first)
	s.wantState(s.run(s.push(func(t tree) { t["dev"] = code{version: 3, destroys: true} })), fakebk.BuildPassed)
	s.wantOpenBlocks(s.run(s.rebuild(first)), 1)
	s.wantOpenBlocks(s.run(s.narrowed("dev", s.repo.commit(deployBranch, change("dev")))), 1)
	s.repo.commit(deployBranch, change("dev"))
	s.wantOpenBlocks(s.run(s.newBuild(map[string]string{request.UnprotectVariable: "dev"})), 1)
}

func TestAFreezeHoldsAChangeUntilItEnds(t *testing.T) {
	s := deployed(t, shop())
	waiting := s.run(s.push(change("staging", "production")))
	frozen := s.run(s.push(freeze("staging", true)))
	s.wantState(frozen, fakebk.BuildPassed)
	s.wantShown(frozen, "Frozen (for the holidays): staging")
	s.wantShown(frozen, "it waits with staging")
	s.wantRefusal(s.approve(waiting), "apply staging", "has frozen it: for the holidays")

	s.deploy(s.rebuild(waiting))
	s.wantApplies(4)

	s.wantSelected(s.deploy(s.push(change("tools"))), "staging", "production", "tools")
	hotfix := s.deploy(s.narrowed("staging", s.tip()))
	s.wantShown(hotfix, "leaves these waiting, for the next push to bring: production")
	s.wantApplies(6)

	s.deploy(s.push(freeze("staging", false)))
	s.wantApplies(7)
}

func TestANarrowedBuildOfAnOlderCommitRollsBackOnlyWhatItNames(t *testing.T) {
	s := deployed(t, shop())
	before := s.tip()
	s.deploy(s.push(change("network", "tools")))
	back := s.run(s.narrowed("net*", before))
	s.wantSelected(back, "network")
	s.wantBlock(back, "Approve network", "This is a rollback")
	s.deploy(back)
	s.wantLive("tools", "tools v1")
	s.wantSelected(s.deploy(s.push(change())), "network", "staging")
}

func TestAnOrphanIsCarriedUntilItIsDestroyed(t *testing.T) {
	s := deployed(t, shop())
	remove := func(t tree) { delete(t, "tools") }
	s.wantShown(s.deploy(s.pullRequest("feature", remove)), "2 to destroy")
	s.deploy(s.merge("feature"))
	// A build that cannot read history does not lose it for those that follow.
	blind := s.push(change())
	s.failing(restRequest, "", func() { s.generate(blind) })
	s.deploy(blind)
	s.wantShown(s.deploy(s.push(change())), "PIPELINE_GEN_DESTROY=tools")
	s.wantLive("tools", "tools v0")

	destroy := s.run(s.newBuild(map[string]string{request.DestroyVariable: "tools"}))
	again := s.run(s.rebuild(destroy))
	s.wantShown(again, "This Rebuild has copied PIPELINE_GEN_DESTROY=tools")
	s.deploy(s.push(change()))
	s.deploy(again)
	s.wantLive("tools", "")
	if shows(s.deploy(s.push(change())), "orphaned") {
		t.Error("it is still named")
	}
}

func TestADestroyClearsNoOrphanThatALaterBuildMayBringBack(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "app"}, {name: "tools"}}})
	remove, destroy := func(t tree) { delete(t, "tools") }, map[string]string{request.DestroyVariable: "tools"}
	wantNamed := func(b *fakebk.Build, want bool) {
		t.Helper()
		if got := shows(s.deploy(b), "Stack tools is orphaned"); got != want {
			t.Fatalf("build %d names the orphan: %t, want %t", b.Number, got, want)
		}
	}
	s.deploy(s.newBuild(destroy))
	wantNamed(s.push(remove), false)

	rollback := s.run(s.rebuild(s.bk.Build(1)))
	wantNamed(s.push(change()), true)
	wantNamed(s.push(change()), true)
	s.deploy(rollback)
	s.wantLive("tools", "tools v0")

	// A second destroy that is left unapproved brings nothing back.
	first := s.run(s.newBuild(destroy))
	s.run(s.newBuild(destroy))
	wantNamed(s.push(change()), true)
	s.deploy(first)
	wantNamed(s.push(change()), false)
}

func TestAnOrphanThatANarrowedRollbackBringsBackIsNamedAgain(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "app"}, {name: "tools"}, {name: "jobs"}}})
	destroy := func(name string) { s.deploy(s.newBuild(map[string]string{request.DestroyVariable: name})) }
	s.deploy(s.push(func(t tree) { delete(t, "tools"); delete(t, "jobs") }))
	destroy("tools")
	destroy("jobs")
	s.deploy(s.push(change()))

	// It is named while the plan still waits, since no later build looks at that one again.
	rollback := s.run(s.bk.CreateBuild(fakebk.Trigger{Source: fakebk.SourceUI, Commit: s.bk.Build(1).Commit, Env: map[string]string{request.OnlyVariable: "tools"}}))
	for range 2 {
		next := s.deploy(s.push(change()))
		if s.wantShown(next, "Stack tools is orphaned"); shows(next, "Stack jobs is orphaned") {
			t.Error("a stack that the rollback did not name is an orphan again")
		}
	}
	s.deploy(rollback)
	s.wantLive("tools", "tools v0")
	destroy("tools")
	s.wantLive("tools", "")
	if shows(s.deploy(s.push(change())), "orphaned") {
		t.Error("it is still named")
	}
}

func TestANarrowedRollbackLeavesAnOrphanItsLastCommit(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "app"}, {name: "tools"}}})
	last := s.deploy(s.push(change("tools")))
	s.deploy(s.push(func(t tree) { delete(t, "tools") }))
	s.run(s.bk.CreateBuild(fakebk.Trigger{Source: fakebk.SourceUI, Commit: s.bk.Build(1).Commit, Env: map[string]string{request.OnlyVariable: "tools"}}))
	next := s.deploy(s.push(change()))
	if got := must(record.FromMap(keys, next.ID, next.MetaData).Decision()).Orphan("tools").Commit; got != last.Commit {
		t.Errorf("it would be destroyed from %s, want %s", got, last.Commit)
	}
}

func TestAStackThatWasDestroyedOnRequestStaysSoUntilItIsSelected(t *testing.T) {
	s := deployed(t, shop())
	s.deploy(s.newBuild(map[string]string{request.DestroyVariable: "tools"}))
	s.wantSelected(s.deploy(s.push(change())))
	s.wantLive("tools", "")
	s.deploy(s.push(change("tools")))
	s.wantLive("tools", "tools v1")
}

func TestADestroyThatFindsNothingStandsOnlyIfItsClaimWasStored(t *testing.T) {
	// The plan job stores its claim before its plan's record, and may fail at either.
	for _, failed := range []struct{ write, live string }{{"claim", "tools v0"}, {"plan", ""}} {
		t.Run(failed.write, func(t *testing.T) {
			s := newScenario(t, only(stackSpec{name: "tools"}))
			build := s.generate(s.newBuild(map[string]string{request.DestroyVariable: "tools"}))
			claim := keys.Claim(record.StackItem("tools"))
			s.fails = func(p *process, c call) bool {
				_, claimed := build.MetaData[claim]
				return c == metaDataSet && p.unchanged && claimed == (failed.write == "plan")
			}
			s.wantFailure(s.run(build), "plan tools", "simulated failure")
			s.fails = nothingFails
			s.deploy(s.push(change()))
			s.wantLive("tools", failed.live)
		})
	}
}

func TestADestroyThatFindsNothingStandsBeforeItsJobEnds(t *testing.T) {
	s := newScenario(t, only(stackSpec{name: "tools"}))
	build := s.generate(s.newBuild(map[string]string{request.DestroyVariable: "tools"}))
	plan := s.pause(build, "plan tools", exit)
	s.wantSelected(s.deploy(s.push(change())))
	plan.finish()
	s.wantLive("tools", "")
}

func TestBothBuildsSayWhenOneOvertakesTheOther(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.run(s.push(change("app")))
	older := s.generate(s.push(change("app")))
	s.wantShown(older, "This build overtakes build 2")
	s.generate(s.push(change("app")))
	s.wantBlock(s.run(older), "Approve app", "Build 4 is newer")
}
