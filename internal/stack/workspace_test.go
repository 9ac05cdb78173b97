package stack

import (
	"os"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestAUnitsPreviewMakesNoWorkspace(t *testing.T) {
	b := newUnit(t, newer, "terraform", `resource "terraform_data" "a" { input = terraform.workspace }`, "")
	b.stack.Settings.Workspace = "new"
	plan, err := b.checkout().Plan(t.Context(), PlanRequest{Stack: b.stack})
	testkit.Must(t, err)
	wantText(t, plan.Text, `input  = "new"`)
	if _, err := os.Stat(b.scratch + "/new"); err == nil {
		t.Error("the workspace was made")
	}
}
