package simulation

import (
	"slices"
	"testing"

	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestAChangeDoesNotSkipAStageThroughOneThatIsDestroyed(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{
		{name: "test"}, {name: "canary", after: []string{"test"}}, {name: "live", after: []string{"canary"}, onlyDestructiveAsks: true},
	}})
	s.run(s.push(change("test", "canary", "live")))
	destroy := s.run(s.ask(request.DestroyVariable, "canary"))
	s.wantLive("live", "live v0")
	s.deploy(destroy)
	s.wantLive("live", "live v1")
}

func TestAReaderIsDestroyedBeforeWhatItReads(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "network"}, {name: "app", reads: []string{"network"}}}})
	s.deploy(s.push(func(t tree) { delete(t, "network"); delete(t, "app") }))
	destroy := s.reach(s.ask(request.DestroyVariable, "network,app"))
	s.wantLive("app", "")
	s.wantLive("network", "network v0")
	s.deploy(destroy)
	s.wantLive("network", "")
}

func TestStacksInACycleFollowEachOtherOnlyWhenAnOutputMoves(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "a", readsBack: []string{"b"}}, {name: "b", reads: []string{"a"}}}})
	s.deploy(s.push(change()))
	s.wantTerraform(s.deploy(s.push(change("b"))), "b")
	s.wantTerraform(s.deploy(s.push(change("b"))), "b", "a")
	s.wantLive("a", "a v0 [1.0]")

	// a moves b's output, which a has already read.
	s.deploy(s.push(change("a")))
	s.wantShown(s.deploy(s.push(change("a"))), "next")
	s.deploy(s.push(change()))
	s.wantLive("a", "a v2 [1.1]")
	s.wantSelected(s.deploy(s.push(change())))
}

func TestADeclinedChangeDoesNotHoldTheRestOfItsGroup(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{
		{name: "a-test"}, {name: "b-test"}, {name: "a-live", after: []string{"a-test"}, group: "live"}, {name: "b-live", after: []string{"b-test"}, group: "live"},
	}})
	s.run(s.push(change("a-test", "a-live")))
	later := s.run(s.push(change("b-test", "b-live")))
	for range 2 {
		for _, block := range later.OpenBlocks() {
			if block.HoldsBuild() && !slices.Contains(stacksBehind(block), "a-test") {
				s.answer(block)
			}
		}
		s.run(later)
	}
	s.wantLive("b-live", "b-live v1")
	s.wantLive("a-live", "a-live v0")
}

func TestAHotfixDoesNotShipAnImageThatWasMergedDuringTheFreeze(t *testing.T) {
	for name, live := range map[string]stackSpec{
		"image_vars": {name: "live", image: "web", byVariable: true},
		"a channel":  {name: "live", image: "web", promotedAfter: []string{"test"}},
		"a lookup":   {name: "live", image: "web"},
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{{name: "test", image: "web"}, live}})
			old := s.cloud.lookUp("web")
			s.deploy(s.push(freeze("live", true)))
			s.deploy(s.push(change("web")))
			s.deploy(s.push(change("live")))
			hotfix := s.approve(s.narrowed("live", s.tip()))
			if live.byVariable || live.channel() != "" {
				s.wantLive("live", "live v1 on "+old)
			} else {
				s.wantRefusal(hotfix, "plan live", "would also take")
			}
			s.deploy(s.push(freeze("live", false)))
			s.wantLive("live", "live v1 on "+s.cloud.lookUp("web"))
		})
	}
}

func TestTheReaderOfAManualStackFollowsItsApply(t *testing.T) {
	for name, appliedAfter := range map[string]int{"before the merge's build": 0, "after it": 1, "some pushes later": 3} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, project{stacks: []stackSpec{{name: "iam", manual: true}, {name: "app", reads: []string{"iam"}}}})
			s.applyByHand("iam")
			s.deploy(s.push(change()))
			build := s.push(edit("iam", func(c *code) { c.version = 2 }))
			for range appliedAfter {
				s.deploy(build)
				build = s.push(change())
			}
			s.applyByHand("iam")
			s.deploy(build)
			s.wantLive("app", "app v0 [1]")
			s.wantTerraform(s.deploy(s.push(change())))
		})
	}
}

func TestWithUpfrontStepsOnlyGenerateUploads(t *testing.T) {
	s := deployed(t, project{reviewed: true, stacks: []stackSpec{
		{name: "test", upfront: true}, {name: "live", after: []string{"test"}, upfront: true}, {name: "tools", upfront: true},
	}})
	wantOneUpload := func(b *fakebk.Build) {
		t.Helper()
		if uploads := s.approve(b).Uploads; uploads > 1 {
			t.Errorf("build %d made %d uploads", b.Number, uploads)
		}
	}
	wantOneUpload(s.push(func(t tree) { delete(t, "tools") }))
	wantOneUpload(s.ask(request.DestroyVariable, "tools"))
	s.wantLive("tools", "")
	wantOneUpload(s.push(freeze("test", true)))
	wantOneUpload(s.push(change("live")))
	s.failing(terraformInit, "live", func() { wantOneUpload(s.push(change("live"))) })
}

func TestThePageSaysWhichCanceledPlanHoldsAGroup(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "a", group: "all"}, {name: "b", group: "all"}}})
	build := s.runAllBut(s.push(change("a", "b")), "plan b")
	s.cancelJob(s.job(build, "plan b"))
	s.wantOpenBlocks(s.run(build), 0)
	s.wantShown(build, "waits for <code>b</code>. If one of those jobs was canceled, retry it")
	s.deploy(s.retryJob(build, "plan b"))
	s.wantLive("a", "a v1")
}
