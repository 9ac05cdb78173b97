package simulation

import (
	"strings"
	"testing"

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

func (s scenario) narrowed(only string, at *commit) *fakebk.Build {
	return s.build("a narrowed build", fakebk.Trigger{Source: fakebk.SourceUI, Commit: at.id, Env: map[string]string{request.OnlyVariable: only}})
}

func (s scenario) wantBlock(b *fakebk.Build, label, prompt string) {
	s.t.Helper()
	s.wantOpenBlocks(b, 1)
	if step := b.OpenBlocks()[0].Step; !strings.Contains(step.Label, label) || !strings.Contains(step.Prompt, prompt) {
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

func TestAGroupTooLargeForOneUploadGetsSeveralBlocks(t *testing.T) {
	s := monorepo(t, 450, "production")
	s.fails = func(p *process, c call) bool { return c == metaDataKeys && p.kind != generateJob }
	build := s.run(s.push(change()))
	// The first round holds the stacks that the others need. The second is the one that is too large.
	s.answerWaiting(build)
	s.wantOpenBlocks(s.run(build), 2)
	asked := len(s.oracle.spent)
	for _, block := range build.OpenBlocks() {
		asked += len(stacksBehind(block))
	}
	s.wantCount("stacks that are applied or asked for", asked, 450)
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

func TestBothBuildsSayWhenOneOvertakesTheOther(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.run(s.push(change("app")))
	older := s.generate(s.push(change("app")))
	s.wantShown(older, "This build overtakes build 2")
	s.generate(s.push(change("app")))
	s.wantBlock(s.run(older), "Approve app", "Build 4 is newer")
}

func TestARefreshThatANarrowedBuildLeavesOutIsRefused(t *testing.T) {
	s := deployed(t, shop())
	build := s.run(s.newBuild(map[string]string{request.RefreshVariable: "web", request.OnlyVariable: "production"}))
	s.wantFailure(build, "generate", "name it in both")
}
