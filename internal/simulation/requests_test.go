package simulation

import (
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestARefreshLeavesABaseThatWasRolledBackFrom(t *testing.T) {
	s := deployed(t, webApp())
	s.cloud.BaseImage.ID = "ami-bad"
	s.deploy(s.refresh("stale"))
	s.deploy(s.rebuild(s.bk.Build(1)))
	s.wantShown(s.deploy(s.refresh("stale")), "ami-bad")
	s.wantPackerRuns(2)

	s.cloud.BaseImage.ID = "ami-mended"
	s.deploy(s.refresh("stale"))
	s.wantPackerRuns(3)
}

func TestARebuildWhoseAMIIsGoneFailsAndNamesIt(t *testing.T) {
	s := deployed(t, webApp())
	good := s.cloud.lookUp("web")
	s.deploy(s.refresh("all"))
	s.prune()
	s.wantRefusal(s.approve(s.rebuild(s.bk.Build(1))), "image build web", good)
}

func TestAReplacementOutlastsAPushThatChangesNothing(t *testing.T) {
	s := deployed(t, testAndLive())
	replace := s.run(s.ask(request.ReplaceVariable, "live=fake.host"))
	s.deploy(s.push(change()))
	s.deploy(replace)
	s.wantApplies(3)
}

func TestAReplacementAfterAFrozenStackIsRefused(t *testing.T) {
	s := deployed(t, testAndLive())
	s.deploy(s.push(freeze("test", true)))
	s.deploy(s.push(change("test")))
	s.wantRefusal(s.approve(s.ask(request.ReplaceVariable, "live=fake.host")), "plan live", "cannot be done now")
}

func TestTheBuildThatDestroyedAnOrphanCanBeRebuilt(t *testing.T) {
	s := deployed(t, appAndTools())
	s.deploy(s.push(func(t tree) { delete(t, "tools") }))
	destroy := s.deploy(s.ask(request.DestroyVariable, "tools"))
	s.deploy(s.push(change("app")))
	s.deploy(s.rebuild(destroy))
	s.wantLive("app", "app v0")
}

func TestTheDestroyOfAnOrphanThatATerminalHasDestroyedPasses(t *testing.T) {
	s := deployed(t, appAndTools())
	s.deploy(s.push(func(t tree) { delete(t, "tools") }))
	d := s.deployments["tools"]
	d.Serial, d.Resources, d.ResourceDigest, d.live = d.Serial+1, 0, "", ""
	s.deploy(s.ask(request.DestroyVariable, "tools"))
	if shows(s.deploy(s.push(change())), "orphaned") {
		t.Error("it is still named")
	}
}

func TestANameAddressesOneProjectOfSeveral(t *testing.T) {
	s := deployed(t, testAndLive())
	other := &graph.Graph{Stacks: []*graph.Stack{{Name: "live"}, {Name: "till"}}}
	s.neighbours = []request.Project{{Name: "shop", Graph: func() *graph.Graph { return other }}}
	s.tamper = func(_ *process, env map[string]string) { env["ROOT"] = "ops" }
	for _, only := range []string{"shop:live", "till"} {
		build := s.deploy(s.narrowed(only, s.tip()))
		if s.wantSelected(build); decisionOf(build).Idle != record.OtherProject {
			t.Errorf("%s gives this project work", only)
		}
	}
	own := s.deploy(s.narrowed("ops:live", s.tip()))
	s.wantSelected(own, "live")
	if label := s.job(own, "-C ops plan live").Step.Label; !strings.HasSuffix(label, " live in ops") {
		t.Errorf("the label is %q", label)
	}
}

func TestARollbackOutlastsABuildThatChangesNothing(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.deploy(s.push(change("app")))
	rollback := s.run(s.rebuild(s.bk.Build(1)))
	s.deploy(s.newBuild(nil))
	s.deploy(rollback)
	s.wantLive("app", "app v0")
}

func TestAnOldDestroyStopsWhereTheLedgerHasMissedNewerWork(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	s.noToken = true
	destroy := s.run(s.ask(request.DestroyVariable, "app"))
	s.deploy(s.push(change("app")))
	s.approve(destroy)
	s.wantLive("app", "app v1")
}

func TestDestroysInACycleOfReadsKeepTheOrderOfTheirOtherLinks(t *testing.T) {
	s := newScenario(t, project{stacks: []stackSpec{
		{name: "network", readsBack: []string{"live"}},
		{name: "test", needs: []string{"network"}},
		{name: "live", after: []string{"test"}, reads: []string{"network"}},
	}})
	s.deploy(s.push(change()))
	s.deploy(s.push(change()))
	destroy := s.run(s.ask(request.DestroyVariable, "network,test"))
	if s.job(destroy, "plan network").State() == fakebk.Passed {
		t.Error("the network's destroy was planned while the stack that needs it stands")
	}
}
