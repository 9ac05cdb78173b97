package simulation

import (
	"slices"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

const promoteProduction = "image publish --channel production web"

// handed has an image that is built and published on different queues, and two stacks that are handed it.
func handed() project {
	return project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{
		{name: "staging", image: "web", byVariable: true},
		{name: "production", image: "web", byVariable: true, promotedAfter: []string{"staging"}},
	}}
}

func TestANewImageTakesSixJobsInARowToProduction(t *testing.T) {
	s := deployed(t, handed())
	build, rounds := s.push(change("web")), 0
	for ; build.State() != fakebk.BuildPassed && rounds < 10; rounds++ {
		s.answerWaiting(build)
		// The tags move last, so that each plan is made before its own has.
		for _, j := range slices.Backward(s.bk.Runnable()) {
			s.start(j).finish()
		}
	}
	s.wantCount("jobs in a row", rounds, 6)
	s.wantApplies(4)
	s.wantSelected(s.deploy(s.push(change())))
}

func TestABlockAndAnApplyWaitForTheTagThatTheirPlanDidNot(t *testing.T) {
	p := handed()
	p.stacks[1].neverAsks = true
	s := deployed(t, p)
	build := s.runAllBut(s.push(change("web")), "image publish web")
	s.wantError(build, "plan staging", nil)
	if s.answerWaiting(build) {
		t.Fatal("staging asks before its AMI is published")
	}
	s.answerWaiting(s.run(build))
	s.wantError(s.runAllBut(build, promoteProduction), "plan production", nil)
	s.wantApplies(3)

	t.Log("A freeze holds the channel, and its end does not let the plan through")
	frozen := s.repo.commit(deployBranch, ruleOf("production", rules{frozen: "for an audit"}))
	s.start(s.job(build, promoteProduction)).finish()
	s.repo.commit(deployBranch, changes(frozen, frozen.parent))
	s.wantState(s.run(build), fakebk.BuildPassed)
	s.wantApplies(3)
	s.deploy(s.push(change()))
	s.wantApplies(4)
}

func TestAnEmptyPlanSettlesNothingBeforeItsTagHasMoved(t *testing.T) {
	s := deployed(t, handed())
	// The revert finds the stacks as they should be, and the tag on another set.
	s.run(s.push(change("web")))
	build := s.runAllBut(s.revert(s.tip()), "image publish web")
	if j := s.job(build, promoteProduction); j.State() != fakebk.Waiting {
		t.Fatalf("%v is %s before the image is published", describe(j), j.State())
	}
	s.wantError(s.deploy(build), "plan --attempt 2 staging", nil)
	s.wantApplies(2)
}

func TestAPlanWhoseUnseenLookupFoundTheOldSetIsMadeAgain(t *testing.T) {
	p := handed()
	p.stacks[0].looksUpUnseen = true
	s := deployed(t, p)
	s.deploy(s.runAllBut(s.push(change("web", "staging")), "image publish web"))
	s.wantLive("staging", "staging v1 on "+s.cloud.lookUp("web"))
}
