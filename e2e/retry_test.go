package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestRetryingOneJobCarriesTheBuildOn(t *testing.T) {
	w := NewWorld(t, Stack("app", `variable "scratch" {}
output "value" { value = file("${var.scratch}/outside") }`))
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed).WantJobs("validate app", "plan app")
	build.Job("plan app").WantState(fakebk.Failed).Log().Want("no file exists")

	testkit.WriteFiles(t, w.Scratch, Files{"outside": "mended"})
	build.Job("plan app").Retry().Run()
	allJobs := []string{"validate app", "plan app", "approve app", "apply app"}
	build.WantState(fakebk.BuildBlocked).WantJobs(allJobs...)
	build.Annotations("").WantNo("no file exists")

	t.Log("Retrying generate adds nothing twice")
	build.Job("generate").Retry().Run().WantState(fakebk.Passed)
	build.WantJobs(allJobs...).Deploy()
	w.WantValue("app", "mended")
}
