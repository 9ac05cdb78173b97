package e2e

import (
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
)

func TestASecretIsHiddenBeforeAnAnnotationEscapesIt(t *testing.T) {
	w := NewWorld(t, Stack("app", `variable "DB_PASSWORD" {}
resource "terraform_data" "a" { count = tonumber(var.DB_PASSWORD) }`), Config(`stacks: {app: {validate_step: in-plan}}`))
	w.AgentEnv["TF_VAR_DB_PASSWORD"] = "hunter2 & 'hunter3' <hunter4>"
	build := w.Push("Start").Run().WantState(fakebk.BuildFailed)
	build.Job("plan app").Log().Want("[REDACTED]").WantNo("hunter")
	build.Annotations("").Want("[REDACTED]").WantNo("hunter")
}
