package simulation

import (
	"testing"

	"pipeline-gen/internal/config"
	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func freeze(name string, frozen bool) func(tree) {
	return func(t tree) {
		c := t[name]
		if c.frozen = ""; frozen {
			c.frozen = "for the holidays"
		}
		t[name] = c
	}
}

func TestAFreezeHoldsAChangeUntilItEnds(t *testing.T) {
	s := deployed(t, shop())
	waiting := s.run(s.push(change("staging", "production")))
	frozen := s.run(s.push(freeze("staging", true)))
	s.wantState(frozen, fakebk.BuildPassed)
	s.wantShown(frozen, "Frozen (for the holidays): staging")
	s.wantShown(frozen, "it waits with staging")
	s.wantRefusal(s.approve(waiting), "apply staging", "is frozen: for the holidays")

	s.deploy(s.rebuild(waiting))
	s.wantApplies(4)

	s.wantSelected(s.deploy(s.push(change("tools"))), "staging", "production", "tools")
	hotfix := s.deploy(s.narrowed("staging", s.tip()))
	s.wantShown(hotfix, "leaves these waiting, for the next push to bring: production")
	s.wantApplies(6)

	s.deploy(s.push(freeze("staging", false)))
	s.wantApplies(7)
}

func TestABuildFromBetweenTwoFreezesAppliesNothing(t *testing.T) {
	s := deployed(t, appAndTools())
	s.deploy(s.push(func(t tree) { change("app")(t); freeze("app", true)(t) }))
	thawed := s.push(freeze("app", false))
	s.push(freeze("app", true))
	s.wantShown(s.deploy(thawed), "Frozen (for the holidays): app")
	s.wantLive("app", "app v0")
}

func TestABuildThatKnowsOfAFreezeIsNotStoppedByIt(t *testing.T) {
	s := deployed(t, appAndTools())
	first := s.push(func(t tree) { change("app")(t); freeze("app", true)(t) })
	s.generate(s.push(change("tools")))
	s.wantState(s.run(first), fakebk.BuildPassed)
}

func TestANarrowedBuildGoesOnlyThroughAFreezeThatItNames(t *testing.T) {
	s := deployed(t, appAndTools())
	s.run(s.push(change("app")))
	before := s.run(s.narrowed("*", s.tip()))
	s.deploy(s.push(freeze("app", true)))
	s.wantRefusal(s.approve(before), "apply app", "is frozen")

	during := s.run(s.narrowed("*", s.tip()))
	s.wantShown(during, "takes these through a freeze: app (for the holidays)")
	s.wantShown(s.run(s.narrowed("tools", s.tip())), "Not run: 1 stack")
	s.wantBlock(during, "Approve app", "This goes through a freeze")
	s.deploy(s.push(change()))
	s.deploy(during)
	s.wantLive("app", "app v1")
}

func TestAFreezeStopsTheDestroyOfAnOrphan(t *testing.T) {
	destroy := map[string]string{request.DestroyVariable: "tools"}
	t.Run("that is waiting", func(t *testing.T) {
		s := deployed(t, appAndTools())
		s.deploy(s.push(func(t tree) { delete(t, "tools") }))
		waiting, frozen := s.run(s.newBuild(destroy)), s.push(change())
		s.tip().graph.Config = must(config.Parse(config.DefaultFile, []byte("stacks: {tools: {frozen: until January}}"), nil))
		s.deploy(frozen)
		s.wantRefusal(s.approve(waiting), "apply tools", "is frozen: until January")
		s.wantFailure(s.run(s.newBuild(destroy)), "generate", "which is frozen")

		s.deploy(s.newBuild(map[string]string{request.DestroyVariable: "tools", request.OnlyVariable: "tools"}))
		s.wantLive("tools", "")
	})
	t.Run("that a Rebuild repeats", func(t *testing.T) {
		s := deployed(t, appAndTools())
		s.deploy(s.push(func(t tree) { delete(t, "tools") }))
		original := s.deploy(s.newBuild(destroy))
		s.deploy(s.push(change("tools")))
		s.deploy(s.push(freeze("tools", true)))
		s.wantFailure(s.run(s.rebuild(original)), "generate", "which is frozen")
	})
}

func TestAFreezeThatManyBuildsRecordStillEnds(t *testing.T) {
	s := deployed(t, appAndTools())
	s.deploy(s.push(func(t tree) { change("app")(t); freeze("app", true)(t) }))
	for range 52 {
		check(s.newBuild(nil).Skip())
		s.deploy(s.push(change()))
	}
	s.deploy(s.push(freeze("app", false)))
	s.wantLive("app", "app v1")
}

func TestAHotfixOfOneFreezeDoesNotGoThroughTheNext(t *testing.T) {
	s := deployed(t, appAndTools())
	s.deploy(s.push(func(t tree) { change("app")(t); freeze("app", true)(t) }))
	hotfix := s.run(s.narrowed("app", s.tip()))
	s.run(s.push(freeze("app", false)))
	again := s.push(freeze("app", true))
	s.tip().graph.Stack("app").Settings.Frozen = "for an audit"
	s.deploy(again)
	s.wantRefusal(s.approve(hotfix), "apply app", "is frozen: for an audit")
}

func TestAJobThatCannotFetchObeysAFreezeWhoseBuildCouldNotReadTheLedger(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.noFetch = true
	waiting := s.run(s.push(change("app")))
	frozen := s.push(freeze("app", true))
	s.failing(restRequest, "", func() { s.generate(frozen) })
	s.wantError(s.approve(waiting), "apply app", decide.ErrFrozen)
}

func TestOnlyOneBuildFillsAFrozenStacksChannel(t *testing.T) {
	s := newScenario(t, imageToLive())
	s.cancelBuild(s.generate(s.push(change())))
	first := s.run(s.push(freeze("live", true)))
	second := s.generate(s.push(change("web")))
	s.deploy(first)
	filled := s.cloud.lookUpBy(s.project.stack("live").tag(), "web")
	s.deploy(second)
	if now := s.cloud.lookUpBy(s.project.stack("live").tag(), "web"); filled == "" || now != filled {
		t.Errorf("the channel went from %q to %q", filled, now)
	}
}
