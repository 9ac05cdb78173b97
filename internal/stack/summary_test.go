package stack

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/tfplan"
)

func TestEachKindOfChangeIsShownAsWhatItIs(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, `
resource "terraform_data" "updated" { input = 1 }
resource "terraform_data" "replaced" { triggers_replace = 1 }
resource "terraform_data" "renamed" { input = "twin" }
resource "terraform_data" "before" {}
resource "terraform_data" "forgotten" {}`)
		b.stack.Settings.Binary = binary
		wantText(t, b.deploy().Warnings, "is empty")
		if again := b.plan(); again.Changes || again.Bundle != nil || again.State.Resources != 5 || again.State.Lineage == "" {
			t.Errorf("a second plan gave %+v", again)
		}

		lifecycle := map[string]string{"terraform": "lifecycle { destroy = false }"}[binary]
		plan := b.code(`
resource "terraform_data" "updated" { input = 2 }
resource "terraform_data" "replaced" { triggers_replace = 2 }
resource "terraform_data" "twin" { input = "twin" }
resource "terraform_data" "after" {}
moved {
  from = terraform_data.before
  to   = terraform_data.after
}
removed {
  from = terraform_data.forgotten
  ` + lifecycle + `
}
resource "terraform_data" "imported" {}
import {
  to = terraform_data.imported
  id = "x"
}
output "new" { value = 1 }`).deploy()
		want := []tfplan.Change{
			{Action: tfplan.Destroy, Address: "terraform_data.renamed"},
			{Action: tfplan.Replace, Address: "terraform_data.replaced", Attributes: []string{"triggers_replace"}},
			{Action: tfplan.Forget, Address: "terraform_data.forgotten"},
			{Action: tfplan.Update, Address: "terraform_data.updated", Attributes: []string{"input"}},
			{Action: tfplan.Create, Address: "terraform_data.twin"},
			{Action: tfplan.Import, Address: "terraform_data.imported", Imported: true},
			{Action: tfplan.Move, Address: "terraform_data.after", From: "terraform_data.before"},
			{Action: tfplan.Output, Address: "output.new"},
		}
		if diff := cmp.Diff(want, plan.Resources, cmpopts.IgnoreUnexported(tfplan.Change{})); diff != "" || plan.Counts != (record.Counts{Add: 1, Change: 1, Replace: 1, Destroy: 1, Forget: 1, Import: 1, Move: 1, Output: 1}) {
			t.Error(diff, plan.Counts)
		}
		wantText(t, plan.Notes, "`from = terraform_data.renamed` and `to = terraform_data.twin`")
		wantText(t, plan.Text[:60], "used the selected providers")

		b.files["app/more.tf"] = `output "only" { value = 1 }`
		if outputOnly := b.plan(); !outputOnly.Changes || !outputOnly.Harmless() {
			t.Errorf("an output alone gave %+v", outputOnly)
		}
	})
}

func TestDriftIsToldApartFromTheCommitsChanges(t *testing.T) {
	b := newBench(t, `resource "local_file" "f" {
  filename = "${var.scratch}/file"
  content  = "x"
}
`+oneResource)
	b.providers("local")
	b.deploy()
	testkit.Must(t, os.Remove(b.scratch+"/file"))
	b.files["app/more.tf"] = `resource "terraform_data" "b" {}`

	plan := b.plan()
	want := []any{[]tfplan.Drift{{Address: "local_file.f", Deleted: true}}, []tfplan.Change{{Action: tfplan.Create, Address: "local_file.f", UndoesDrift: true}, {Action: tfplan.Create, Address: "terraform_data.b"}}}
	if diff := cmp.Diff(want, []any{plan.Drift, plan.Resources}, cmpopts.IgnoreUnexported(tfplan.Change{})); diff != "" {
		t.Error(diff)
	}
}

func TestDestroyAndReplaceOnRequestAlwaysAsk(t *testing.T) {
	b := newBench(t, oneResource)
	b.deploy()
	replace, err := b.tryPlan(PlanRequest{Replace: []string{"terraform_data.a"}})
	testkit.Must(t, err)
	wantText(t, replace.Warnings, "replaced on request")
	b.wantRefusal(PlanRequest{Replace: []string{"terraform_data.typo"}}, "nothing at terraform_data.typo")

	b.stack.Settings.Checks.Verify, b.stack.Settings.Converge = []string{"false"}, true
	b.stack.Settings.Protect = []string{"terraform_data.typo"}
	destroy, err := b.tryPlan(PlanRequest{Destroy: true, Dependents: []string{"web"}})
	testkit.Must(t, err)
	wantText(t, destroy.Warnings, "destroys the whole stack", "once it is gone: `web`", "`protect` names `terraform_data.typo`")
	testkit.Must(t, b.apply(destroy, ApplyRequest{}))
	if left := b.plan().State.Resources; replace.Counts.Replace != 1 || left != 0 {
		t.Errorf("the counts were %+v, and %d resources are left", replace.Counts, left)
	}
}

func TestAKindOfChangeThatIsNotKnownIsNeverHarmless(t *testing.T) {
	shown := &tfjson.Plan{ResourceChanges: []*tfjson.ResourceChange{
		{Address: "aws_instance.web", Mode: tfjson.ManagedResourceMode, Change: &tfjson.Change{Actions: tfjson.Actions{"teleport"}}},
	}}
	plan := &Plan{Summary: tfplan.Summarize(shown, nil)}
	plan.Warnings = plan.Risks(5, false)
	wantText(t, plan.Resources, "aws_instance.web")
	if plan.Harmless() {
		t.Errorf("got %+v", plan)
	}
}
