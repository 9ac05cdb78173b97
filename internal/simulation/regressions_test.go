package simulation

import "testing"

func TestAFailedPlanJobLeavesItsRecordedPlanOnView(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	build := s.generate(s.push(change("app")))
	s.failing(upload, "app", func() { s.run(build) })
	s.wantShown(build, "the plan failed")
	s.failing(metaDataGet, "app", func() { s.run(s.retryJob(build, "plan app")) })

	s.run(s.retryJob(build, "plan app"))
	s.wantShown(build, "plan 2.")
	s.wantShown(build, "waiting for approval")
	s.deploy(build)
}
