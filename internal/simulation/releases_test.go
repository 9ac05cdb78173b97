package simulation

import (
	"strings"
	"testing"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

// announcing has an image whose Packer run is a release, and a child that waits for it.
func announcing() project {
	return project{
		images: []imageSpec{{name: "base", announces: true}, {name: "web", parent: "base"}},
		stacks: []stackSpec{{name: "app", image: "web"}},
	}
}

func ruleOf(name string, r rules) func(tree) {
	return func(t tree) { c := t[name]; c.rules = r; t[name] = c }
}

func TestAPackerRunThatReleasesAsksFirstAndStallsNoLaterBuild(t *testing.T) {
	s := deployed(t, announcing())
	s.run(s.pullRequest("feature", change("base")))
	waiting := s.run(s.merge("feature"))
	s.wantOpenBlocks(waiting, 1)
	s.wantShown(waiting, "1 waiting for approval")
	s.wantShown(waiting, "asks first, since a registry hands its AMIs on")
	s.wantPackerRuns(2)

	s.deploy(s.push(change("base")))
	s.wantPackerRuns(4)
	s.wantError(s.approve(waiting), "image build base", decide.ErrSuperseded)
	s.wantPackerRuns(4)
}

func TestAnImageThatStaysAsItIsAsksNobody(t *testing.T) {
	s := deployed(t, announcing())
	s.wantState(s.run(s.newBuild(nil)), fakebk.BuildPassed)

	// Generate cannot see that the AMI is gone, so the job has to refuse.
	s.cloud.Images = nil
	s.wantRefusal(s.run(s.newBuild(nil)), "image build base", "this build has not asked")
	s.wantPackerRuns(2)
	for _, run := range s.cloud.runs {
		run.usableSince = 0
	}
	s.deploy(s.newBuild(map[string]string{request.OnlyVariable: "base"}))
	s.deploy(s.push(change()))
	s.wantPackerRuns(4)
}

func TestARefreshOfAParentAsksForTheChildThatReleases(t *testing.T) {
	p := announcing()
	p.images[0].announces, p.images[1].announces = false, true
	s := deployed(t, p)
	refresh := s.generate(s.refresh("base"))
	if shows(refresh, "waiting for approval") {
		t.Error("the child waits for approval before its parent is published")
	}
	s.wantShown(s.run(refresh), "1 waiting for approval")
	s.wantPackerRuns(3)
	s.deploy(refresh)
	s.wantPackerRuns(4)
}

func TestAPackerRunThatReleasesBarsOlderBuildsBeforeItsPublish(t *testing.T) {
	s := deployed(t, announcing())
	older, newer := s.run(s.push(change("base"))), s.run(s.push(change("base")))
	s.answerWaiting(newer)
	s.pause(newer, "image build base", packerEnds).die(137)
	s.wantError(s.approve(older), "image build base", decide.ErrSuperseded)
	s.wantPackerRuns(3)
}

func TestAnImagesApprovalIsARuleOfTheTip(t *testing.T) {
	s := deployed(t, announcing())
	s.deploy(s.push(ruleOf("base", rules{approval: "never"})))
	s.runAllBut(s.push(change("base")), "plan app")
	s.wantPackerRuns(4)

	unasked := s.generate(s.push(change("web")))
	s.push(ruleOf("web", rules{approval: "always"}))
	s.wantRefusal(s.run(unasked), "image publish web", "this build has not asked")
}

func TestAnImagesBlockMustBeForTodaysApprovers(t *testing.T) {
	s := deployed(t, announcing())
	forAnyone := s.run(s.push(change("base")))
	forTeam := s.push(ruleOf("base", rules{team: "platform"}))
	s.wantRefusal(s.approve(forAnyone), "image build base", "its block was not limited")
	s.deploy(forTeam)
}

func TestAnOlderRefreshReleasesNothingOverANewerOne(t *testing.T) {
	s := deployed(t, announcing())
	older := s.run(s.refresh("base"))
	s.deploy(s.refresh("base"))
	s.wantError(s.approve(older), "image build base", decide.ErrSuperseded)
	s.wantPackerRuns(4)
}

func TestWithoutATokenNoChildOfAnOldParentIsReleased(t *testing.T) {
	p := announcing()
	p.images[0].announces, p.images[1].announces = false, true
	s := deployed(t, p)
	s.noToken = true
	older := s.run(s.refresh("base"))
	s.deploy(s.refresh("base"))
	s.wantError(s.approve(older), "image build web", decide.ErrSuperseded)
	s.wantPackerRuns(5)
}

func TestAnImageThatAlwaysAsksIsCheckedBeforePackerToo(t *testing.T) {
	p := announcing()
	p.images[0].announces = false
	s := deployed(t, p)
	s.deploy(s.push(ruleOf("base", rules{approval: "always"})))
	older := s.run(s.push(change("base")))
	s.deploy(s.push(change("base")))
	s.wantError(s.approve(older), "image build base", decide.ErrSuperseded)
	s.wantPackerRuns(4)
}

func TestADeclinedImageStallsNoLaterChange(t *testing.T) {
	s := deployed(t, announcing())
	changeApp := func() {
		t.Helper()
		s.wantError(s.run(s.push(change("app"))), "plan app", nil)
	}
	s.run(s.push(change("base")))
	s.revert(s.tip())
	changeApp()

	s.cancelBuild(s.run(s.refresh("base")))
	changeApp()
	s.wantPackerRuns(2)
}

func TestTheCommentTellsThatAnImageWaits(t *testing.T) {
	p := announcing()
	p.reviewed = true
	s := deployed(t, p)
	request, preview := s.open(change("base"))
	s.run(preview)
	s.run(s.land(request))
	if !strings.Contains(request.comment, "waiting for approval") {
		t.Errorf("the comment says %s", request.comment)
	}
}
