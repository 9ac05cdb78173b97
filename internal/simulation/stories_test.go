package simulation

import (
	"testing"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/testkit/fakebk"
)

// These are about an old block, which must ask what the deploy branch says now.

func testAndLive() project {
	return project{stacks: []stackSpec{{name: "test"}, {name: "live", after: []string{"test"}}}}
}

// imageToLive has live launch from a channel that follows test.
func imageToLive() project {
	return project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{
		{name: "test", image: "web"}, {name: "live", image: "web", promotedAfter: []string{"test"}},
	}}
}

func edit(name string, how func(*code)) func(tree) {
	return func(t tree) {
		c := t[name]
		how(&c)
		t[name] = c
	}
}

func dropDatabase(c *code) { c.version, c.destroys = c.version+1, true }

// reach answers the blocks that wait now, and runs the build as far as the next.
func (s scenario) reach(b *fakebk.Build) *fakebk.Build {
	s.answerWaiting(s.run(b))
	return s.run(b)
}

func (s scenario) ask(variable, value string) *fakebk.Build {
	return s.newBuild(map[string]string{variable: value})
}

func TestARevertedChangeCannotBeApprovedIntoProduction(t *testing.T) {
	for name, isBuilt := range map[string]bool{"while the revert waits": true, "before the revert's build starts": false} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, testAndLive())
			bad := s.reach(s.push(change("test", "live")))
			if revert := s.revert(s.tip()); isBuilt {
				s.run(revert)
			}
			s.wantRefusal(s.approve(bad), "apply live", "has undone a change")
			s.wantLive("live", "live v0")
		})
	}
}

func TestAVersionThatPassedStagingShipsWhileTheNextWaitsThere(t *testing.T) {
	s := deployed(t, testAndLive())
	first := s.reach(s.push(change("test", "live")))
	s.run(s.push(change("test", "live")))
	s.deploy(first)
	s.wantLive("live", "live v1")
}

func TestProtectThatIsMergedWhileAPlanWaitsStopsIt(t *testing.T) {
	s := deployed(t, testAndLive())
	waiting := s.run(s.push(edit("live", dropDatabase)))
	s.push(edit("live", func(c *code) { c.protect = true }))
	s.wantFailure(s.approve(waiting), "apply live", "`protect` has grown")
	s.wantError(waiting, "plan --attempt 2 live", errProtected)
	s.wantLive("live", "live v0")
}

func TestARebuildIsHeldToTodaysProtectAndApprovers(t *testing.T) {
	s := deployed(t, testAndLive())
	without := s.deploy(s.push(edit("live", dropDatabase)))
	harmless := s.deploy(s.push(change("live")))
	s.deploy(s.push(edit("live", func(c *code) { c.version, c.protect, c.team = c.version+1, true, "dba" })))

	s.wantError(s.run(s.rebuild(without)), "plan live", errProtected)
	blocks := s.run(s.rebuild(harmless)).OpenBlocks()
	if teams, _ := blocks[0].Step.Attributes["allowed_teams"].([]any); len(blocks) != 1 || len(teams) != 1 || teams[0] != "dba" {
		t.Errorf("the rollback's block has %v, want only dba to be asked", blocks[0].Step.Attributes)
	}
}

func TestAHotfixDoesNotPassAFreezeWhoseReasonHasChanged(t *testing.T) {
	s := deployed(t, testAndLive())
	s.deploy(s.push(freeze("live", true)))
	s.deploy(s.push(change("live")))
	hotfix := s.run(s.narrowed("live", s.tip()))
	s.push(edit("live", func(c *code) { c.frozen = "for an audit" }))
	s.wantError(s.approve(hotfix), "apply live", decide.ErrFrozen)
	s.wantLive("live", "live v0")
}

func TestAChannelStaysWhenItsImageWasRolledBackMeanwhile(t *testing.T) {
	s := deployed(t, imageToLive())
	good, before := s.cloud.lookUp("web"), s.tip()
	bad := s.run(s.push(change("web")))
	s.deploy(s.narrowed("web", before))
	s.wantRefusal(s.approve(bad), "apply test", "has rolled back from")
	s.wantLive("live", "live v0 on "+good)
	if got := s.cloud.lookUpBy(channelTag+"live", "web"); got != good {
		t.Errorf("the channel has %s, want %s", got, good)
	}
}

func TestWithoutATokenAnOlderBuildThatStartsLatePublishesNothing(t *testing.T) {
	s := newScenario(t, project{images: []imageSpec{{name: "web"}}})
	s.noToken = true
	older := s.push(change("web"))
	s.deploy(s.push(change("web")))
	newer := s.cloud.lookUp("web")
	s.wantError(s.approve(older), "image publish web", decide.ErrSuperseded)
	if got := s.cloud.lookUp("web"); got != newer {
		t.Errorf("%s is published, want %s", got, newer)
	}
}

func TestAQueuedBuildDoesNotUndoWhatATerminalApplied(t *testing.T) {
	s := deployed(t, trusted())
	queued := s.push(change("app"))
	s.push(change("app"))
	s.applyByHand("app")
	s.wantError(s.run(queued), "plan app", decide.ErrSuperseded)
	s.wantLive("app", "app v2")
}

func TestOnlyAPushIsAPush(t *testing.T) {
	for _, event := range []string{"check_run", "deployment"} {
		for name, expires := range map[string]bool{"with history": false, "once every build has expired": true} {
			t.Run(event+" "+name, func(t *testing.T) {
				s := deployed(t, only(stackSpec{name: "app", neverAsks: true}))
				old := s.tip()
				if s.deploy(s.push(change("app"))); expires {
					s.expire(2)
				}
				build := s.run(s.event(event, old))
				s.wantRollback(build)
				s.wantLive("app", "app v1")
				s.deploy(build)
				s.wantLive("app", "app v0")
			})
		}
	}
}

func TestABuildOfTheNewestCommitThatIsOvertakenIsNoRollback(t *testing.T) {
	s := deployed(t, webApp())
	// A step before generate has told Buildkite which commit HEAD was.
	overtaken := s.build("New Build", fakebk.Trigger{Source: fakebk.SourceUI, Commit: s.tip().id})
	s.deploy(s.push(change("web")))
	if s.wantError(s.run(overtaken), "image publish web", decide.ErrSuperseded); decisionOf(overtaken).Rollback {
		t.Error("it is a rollback")
	}
}

func TestAScheduleOfAnOlderCommitIsNoRollback(t *testing.T) {
	s := deployed(t, webApp())
	old := s.tip()
	s.deploy(s.push(change("web")))
	s.wantError(s.run(s.build("a schedule", fakebk.Trigger{Source: "schedule", Commit: old.id})), "image publish web", decide.ErrSuperseded)
}

func TestAPlanThatDidNotAskIsHeldToTodaysApproval(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app", neverAsks: true}))
	unasked := s.runAllBut(s.push(change("app")), "apply app")
	s.push(edit("app", func(c *code) { c.approval = "always" }))
	s.wantOpenBlocks(s.run(unasked), 1)
	s.wantLive("app", "app v0")
}

func TestAChannelTakesNoSetThatTheStackBeforeItDidNotRun(t *testing.T) {
	s := deployed(t, imageToLive())
	old := s.cloud.lookUp("web")
	build := s.runAllBut(s.push(change("web")), "plan test")
	// Someone moves the tag back by hand, so the lookup finds the old AMI.
	delete(s.cloud.Image(s.cloud.lookUp("web")).Tags, publishedTag)
	s.cloud.Image(old).Tags[publishedTag] = "true"
	s.wantRefusal(s.approve(build), "image publish --channel live web", "stays where it is")
}

func TestABlockFromBeforeTheApproversWereNamedApprovesNothing(t *testing.T) {
	s := deployed(t, testAndLive())
	waiting := s.run(s.push(change("live")))
	s.push(edit("live", func(c *code) { c.team = "dba" }))
	s.wantOpenBlocks(s.reach(waiting), 1)
	s.wantLive("live", "live v0")
}
