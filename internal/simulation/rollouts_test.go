package simulation

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pipeline-gen/internal/decide"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

func fleets() project {
	p := imageToLive()
	p.stacks[0].rollsOut, p.stacks[1].rollsOut = true, true
	return p
}

func (s scenario) wantHosts(stack, want string) {
	s.t.Helper()
	if got := s.deployments[stack].hosts; got != want {
		s.t.Fatalf("the hosts of %s run %s, want %s", stack, got, want)
	}
}

func TestAChannelMovesOnlyOnceTheHostsBeforeItRunTheImage(t *testing.T) {
	for name, upfront := range map[string]bool{"with steps added later": false, "with every step up front": true} {
		t.Run(name, func(t *testing.T) {
			p := fleets()
			p.stacks[0].upfront, p.stacks[1].upfront = upfront, upfront
			s := deployed(t, p)
			old := s.cloud.lookUp("web")
			build := s.run(s.push(change("web")))
			s.answerWaiting(build)
			s.wantShown(s.runAllBut(build, "follow test"), "rolling out")
			if s.cloud.lookUpBy(channelTag+"live", "web") != old {
				t.Fatal("the channel has moved")
			}
			s.wantShown(s.deploy(build), "ops: deployed 1 image and 2 stacks")
			s.wantHosts("live", s.cloud.lookUp("web"))
		})
	}
}

func TestAFailedRolloutHoldsAllAfterItUntilItsHostsAreRight(t *testing.T) {
	s := deployed(t, fleets())
	old, bad := s.cloud.lookUp("web"), s.push(change("web"))
	s.failing(refreshEnds, "test", func() { s.approve(bad) })
	s.wantRefusal(bad, "settle test", "the new hosts are not healthy")
	s.wantShown(bad, "applied, and its rollout failed")
	s.wantFailure(bad, "settle test", "Rebuild build 1, or run `pipeline-gen image publish web --ami "+old)

	s.wantRefusal(s.approve(s.push(change())), "plan test", "the new hosts are not healthy")
	s.wantHosts("live", old)
	s.mendHosts()
	if shows(s.deploy(s.push(change())), "has failed its rollout") {
		t.Error("the image is still marked")
	}
	s.wantHosts("live", s.cloud.lookUp("web"))
}

func TestARollbackDoesNotWaitForARollout(t *testing.T) {
	s := deployed(t, fleets())
	old, bad := s.cloud.lookUp("web"), s.run(s.push(change("web")))
	s.answerWaiting(bad)
	following := s.pause(bad, "follow test", groupRead)
	s.deploy(s.rebuild(s.bk.Build(1)))
	s.wantHosts("test", old)
	following.finish()
	s.wantError(s.run(bad), "settle test", decide.ErrSuperseded)
}

func TestALostAgentAndThrottlingLoseNothingOfARollout(t *testing.T) {
	s := deployed(t, fleets())
	build := s.run(s.push(change("web")))
	s.answerWaiting(build)
	s.pause(build, "follow test", groupRead).die(fakebk.AgentLost)
	looks := 0
	s.fails = func(_ *process, c call) bool { looks++; return c == groupRead && looks%3 > 0 }
	s.deploy(build)
	s.wantHosts("live", s.cloud.lookUp("web"))
}

func TestAPromotionAsksWhereTheHostsBeforeItCannotBeSeen(t *testing.T) {
	s := deployed(t, fleets())
	s.deployments["test"].hidden = true
	build := s.reach(s.push(change("web")))
	s.wantShown(build, "autoscaling:DescribeAutoScalingGroups")
	if blocks := build.OpenBlocks(); len(blocks) != 1 || !strings.Contains(blocks[0].Step.Label, "web:live") {
		t.Fatalf("the open blocks are %v", blocks)
	}
	s.deploy(build)
}

func TestASetThatFailedInOneStackMakesAnotherAsk(t *testing.T) {
	s := deployed(t, project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{
		{name: "test", image: "web"}, {name: "other", image: "web", byVariable: true, neverAsks: true}, {name: "live", image: "web", byVariable: true, after: []string{"test"}},
	}})
	old, bad := s.cloud.lookUp("web"), s.runAllBut(s.push(change("web")), "apply other")
	s.answerWaiting(bad)
	s.failing(verify, "test", func() { s.runAllBut(bad, "apply other") })
	s.wantShown(bad, "applied, and its check failed")
	s.wantShown(s.run(bad), "has failed its rollout or its checks in test")
	s.wantLive("other", "other v0 on "+old)

	s.push(change("live"))
	s.deploy(s.narrowed("live", s.tip()))
	s.wantLive("live", "live v1 on "+old)
}

func TestAPlusTakesAnImagesStacksAlong(t *testing.T) {
	p := fleets()
	p.stacks = append(p.stacks, stackSpec{name: "tools"})
	s := deployed(t, p)
	old, before := s.cloud.lookUp("web"), s.tip()
	s.deploy(s.push(change("web", "tools")))
	s.wantShown(s.deploy(s.narrowed("web", before)), "stay on the AMI of web that they run now, since "+request.OnlyVariable+" does not name them: live, test")
	s.deploy(s.narrowed("web+", before))
	s.wantHosts("live", old)
	s.wantLive("tools", "tools v1")
}

func TestTheWayBackFromAFailedRolloutLeadsBack(t *testing.T) {
	for name, before := range map[string]func(scenario){
		"after a hotfix": func(s scenario) { s.deploy(s.narrowed("live", s.tip())); s.push(change("web")) },
		"after a freeze": func(s scenario) {
			s.deploy(s.push(func(t tree) { change("web")(t); freeze("live", true)(t) }))
			s.deploy(s.newBuild(nil))
			s.push(freeze("live", false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, fleets())
			old := s.cloud.lookUp("web")
			before(s)
			bad := s.bk.Build(len(s.bk.Builds()))
			s.failing(refreshEnds, "live", func() { s.approve(bad) })
			advised := regexp.MustCompile(`Rebuild build (\d+)`).FindStringSubmatch(s.errorOf(bad, "settle live").Error())
			s.approve(s.rebuild(s.bk.Build(must(strconv.Atoi(advised[1])))))
			if got := s.deployments["live"].ami; got != old {
				t.Errorf("after %q, live launches %s, want %s", advised[0], got, old)
			}
		})
	}
}
