package simulation

import (
	"testing"
	"time"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestHostsThatAPersonHasRolledBackSettleWithTheRevert(t *testing.T) {
	onBothStores(t, fleets(), func(s scenario) {
		old, bad := s.cloud.lookUp("web"), s.push(change("web"))
		s.failing(refreshEnds, "test", func() { s.approve(bad) })
		s.wantRefusal(bad, "settle test", "the new hosts are not healthy")

		reverted := s.runAllBut(s.revert(s.tip()), "plan test")
		s.applyByHand("test")
		s.wantHosts("test", old)
		s.deploy(reverted)
		s.wantSelected(s.deploy(s.push(change())))
	})
}

func TestARevertDoesNotWaitForTheAMIOfAKilledApply(t *testing.T) {
	s := deployed(t, fleets())
	bad := s.run(s.push(change("web")))
	s.answerWaiting(bad)
	s.pause(bad, "apply test", applyStarts).kill()
	if shows(s.deploy(s.revert(s.tip())), "may not run what was applied") {
		t.Error("the hosts are doubted, though they run the AMI that the stack launches")
	}
}

func TestAnImageLosesItsMarkOnceAChangeToTheStackMendsItsCheck(t *testing.T) {
	for name, p := range map[string]project{"with no rollout": imageToLive(), "with a rollout": fleets()} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, p)
			bad := s.push(change("web"))
			s.failing(verify, "test", func() { s.approve(bad) })
			s.wantShown(bad, "applied, and its check failed")
			if shows(s.deploy(s.push(change("test"))), "has failed its rollout") {
				t.Error("the image is still marked")
			}
		})
	}
}

func TestAnImageThatIsPublishedDuringADriftCheckIsNoDrift(t *testing.T) {
	p := project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{{name: "app", image: "web"}}}
	onBothStores(t, p, func(s scenario) {
		checking := s.generate(s.ask(request.ModeVariable, "drift"))
		s.wantOpenBlocks(s.run(s.push(change("web"))), 1)
		s.wantShown(s.run(checking), "no drift")
	})
}

func TestAStackThatIsRenamedDuringItsRolloutStillHoldsTheChannel(t *testing.T) {
	onBothStores(t, fleets(), func(s scenario) {
		old, first := s.cloud.lookUp("web"), s.run(s.push(change("web")))
		s.answerWaiting(first)
		s.runAllBut(first, "follow test")
		renamed := s.push(rename("test"))
		s.failing(refreshEnds, "", func() { s.approve(renamed) })
		s.wantShown(renamed, "applied, and its rollout failed")
		s.approve(first)
		s.wantHosts("live", old)

		s.mendHosts()
		s.deploy(s.push(change()))
		s.wantHosts("live", s.cloud.lookUp("web"))
	})
}

func TestAFreezeThatComesDuringARolloutHoldsTheChannel(t *testing.T) {
	onBothStores(t, fleets(), func(s scenario) {
		old, build := s.cloud.lookUp("web"), s.run(s.push(change("web")))
		s.answerWaiting(build)
		s.runAllBut(build, "follow test")
		frozen := s.push(freeze("live", true))
		s.wantState(s.approve(build), fakebk.BuildPassed)
		if got := s.cloud.lookUpBy(channelTag+"live", "web"); got != old {
			s.t.Fatalf("the channel has moved to %s", got)
		}
		s.deploy(frozen)
		s.deploy(s.push(freeze("live", false)))
		s.wantHosts("live", s.cloud.lookUp("web"))
	})
}

func TestAnOldBlockShipsNoImageThatAPersonHasRolledBackFrom(t *testing.T) {
	onBothStores(t, imageToLive(), func(s scenario) {
		old, waiting := s.cloud.lookUp("web"), s.run(s.push(change("web")))
		// `image publish --ami` leaves this mark. The published tag is left alone, since the oracle follows that.
		s.cloud.Image(s.cloud.lookUp("web")).Tags["pipeline-gen:withdrawn"] = decisionOf(waiting).At.Add(time.Second).Format(time.RFC3339)
		s.wantError(s.approve(waiting), "apply test", decide.ErrSuperseded)
		if got := s.cloud.lookUpBy(channelTag+"live", "web"); got != old {
			s.t.Errorf("the channel has moved to %s", got)
		}
	})
}

func TestAFrozenStackWhoseChannelIsEmptyFailsNoBuild(t *testing.T) {
	s := newScenario(t, imageToLive())
	s.noToken = true
	s.wantShown(s.deploy(s.push(freeze("live", true))), "frozen")
}

func TestARollbackWithdrawsWhatProductionRanThoughANewerSetIsPublished(t *testing.T) {
	handed := project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{{name: "live", image: "web", byVariable: true}}}
	for name, p := range map[string]project{"from a channel": imageToLive(), "from image_vars": handed} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, p)
			s.deploy(s.push(change("web")))
			s.run(s.push(change("web")))
			s.deploy(s.rebuild(s.bk.Build(1)))
			s.wantShown(s.run(s.revert(s.tip())), "which build 4 rolled back from")
		})
	}
}

func TestALookupThatAWaitingChangeRemovesIsNoDrift(t *testing.T) {
	p := project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{{name: "app", image: "web"}}}
	onBothStores(t, p, func(s scenario) {
		waiting := s.push(change("web", "app"))
		// The change takes the lookup out of the code.
		s.tip().graph.Stack("app").Launches = nil
		s.runAllBut(waiting, "plan app")
		s.wantShown(s.checkDrift(), "no drift")
	})
}
