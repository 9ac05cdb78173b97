package simulation

import (
	"testing"

	"pipeline-gen/internal/request"
	"pipeline-gen/internal/testkit/fakebk"
)

// onBothStores runs a test with the ledger in Buildkite, and then in S3 with no token.
func onBothStores(t *testing.T, p project, test func(s scenario)) {
	for name, inS3 := range map[string]bool{"in Buildkite": false, "in S3": true} {
		t.Run(name, func(t *testing.T) {
			p.inS3 = inS3
			s := newScenario(t, p)
			s.noToken = inS3
			s.deploy(s.push(change()))
			test(s)
		})
	}
}

func (s scenario) checkDrift() *fakebk.Build { return s.run(s.ask(request.ModeVariable, "drift")) }

func (s scenario) editByHand(stack string) {
	s.deployments[stack].live = "edited by hand"
	s.oracle.changedByHand(stack)
}

func TestAChangeThatWaitsIsNoDriftAndHidesNone(t *testing.T) {
	p := project{images: []imageSpec{{name: "web"}}, stacks: []stackSpec{{name: "app", image: "web", byVariable: true}, {name: "tools"}}}
	onBothStores(t, p, func(s scenario) {
		s.run(s.push(func(t tree) { change("web", "app", "tools")(t); rename("tools")(t) }))
		s.wantShown(s.checkDrift(), "no drift in 2 stacks")
		s.editByHand("tools")
		drifted := s.checkDrift()
		s.wantShown(drifted, "1 drifted, of 2 stacks")
		s.wantShown(drifted, request.OnlyVariable+"=tools_1\n")
	})
}

func TestDriftIsRememberedUntilAnApplyOrACleanCheck(t *testing.T) {
	onBothStores(t, appAndTools(), func(s scenario) {
		drift := func() { s.editByHand("app") }
		drift()
		s.wantShown(s.checkDrift(), "new in this check")
		s.deploy(s.push(change("tools")))
		s.failing(terraformInit, "app", func() { s.wantShown(s.checkDrift(), "1 could not be checked") })
		s.wantShown(s.checkDrift(), "has drifted: since 20")

		s.deploy(s.narrowed("app", s.tip()))
		drift()
		s.wantShown(s.checkDrift(), "new in this check")
		s.deployments["app"].live = "app v0"
		s.wantShown(s.checkDrift(), "no drift")
		drift()
		s.wantShown(s.checkDrift(), "new in this check")
		s.deploy(s.narrowed("app", s.tip()))
	})
}

func TestDriftThatHasEndedDoesNotComeBackWithAFailedDeploy(t *testing.T) {
	onBothStores(t, appAndTools(), func(s scenario) {
		s.editByHand("app")
		s.checkDrift()
		s.deploy(s.narrowed("app", s.tip()))
		s.failing(verify, "app", func() { s.approve(s.push(change("app"))) })
		s.editByHand("app")
		s.wantShown(s.checkDrift(), "new in this check")
	})
}
