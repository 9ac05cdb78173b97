package stack

import (
	"errors"
	"testing"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/tfplan"
)

// kill -9 is not counted as an OOM kill, so the test's own cgroup file stands in for the kernel's.
const countKill = `echo oom_kill 5 >$SCRATCH/sys/fs/cgroup/memory.events`

func TestAHealthyLookingPlanIsThrownAwayAfterAnOOMKill(t *testing.T) {
	b := newBench(t, `data "external" "certificate" { program = ["sh", "-c", "`+countKill+`; echo {}"] }
resource "terraform_data" "a" { input = data.external.certificate.result }`)
	b.providers("external")
	if err := b.wantRefusal(PlanRequest{}, "max_parallel").err; !errors.Is(err, ErrOutOfMemory) {
		t.Error(err)
	}
	if !b.plan().Changes {
		t.Error("with no further kill, the plan has no changes")
	}
}

func TestAnOOMKillDuringApplyLeavesTheStackUnsettled(t *testing.T) {
	b := newBench(t, "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \""+countKill+"\" }\n}")
	err := b.apply(b.plan(), ApplyRequest{Ended: func(_ *record.State, succeeded bool) error {
		if succeeded {
			t.Error("it counted as a success")
		}
		return nil
	}})
	if wantError(t, err, "lack of memory during the apply"); errors.Is(err, ErrOutOfMemory) {
		t.Error("it would be retried")
	}
}

func TestProtect(t *testing.T) {
	b := newBench(t, `module "db" { source = "./db" }`)
	b.files["app/db/main.tf"] = `resource "terraform_data" "main" { count = 1 }`
	b.stack.Settings.Protect = []string{"terraform_data.*"}
	b.deploy()
	for _, request := range []PlanRequest{{Destroy: true}, {Replace: []string{"module.db.terraform_data.main[0]"}}} {
		b.wantRefusal(request, "module.db.terraform_data.main[0], which `protect` names", "PIPELINE_GEN_UNPROTECT=app")
	}
	plan, err := b.code("").tryPlan(PlanRequest{Unprotect: true})
	testkit.Must(t, err)
	wantText(t, plan.Warnings, "lifts the protection", "keeps none of the state's resources")
}

func TestLocalStateOnAnAgent(t *testing.T) {
	b := newBench(t, `resource "terraform_data" "a" {}
import {
  to = terraform_data.a
  id = "existing"
}`)
	delete(b.files, "app/backend.tf")
	b.wantRefusal(PlanRequest{}, "would be lost", "ephemeral_state")

	b.stack.Settings.EphemeralState, b.stack.Settings.Converge = true, true
	for range 2 {
		plan, err := b.tryPlan(PlanRequest{})
		testkit.Must(t, err)
		if len(plan.Resources) != 1 || plan.Resources[0].Action != tfplan.Import || !plan.Harmless() {
			t.Errorf("got %+v", plan)
		}
		testkit.Must(t, b.apply(plan, ApplyRequest{}))
		b.wantCleanCheckout()
	}

	t.Log("A terminal keeps its local state")
	b.stack.Settings.EphemeralState = false
	terminal := b.checkout()
	terminal.Disposable = false
	plan, err := terminal.Plan(t.Context(), PlanRequest{Stack: b.stack, Purpose: ToApply})
	testkit.Must(t, err)
	testkit.Must(t, terminal.Apply(t.Context(), ApplyRequest{Stack: b.stack, Bundle: plan.Bundle}))
	wantText(t, testkit.ReadFile(t, terminal.Root, "app/terraform.tfstate"), "existing")
}

func TestAStateIsKnownByItsObjects(t *testing.T) {
	b := newBench(t, oneResource)
	b.deploy()
	plan := b.plan()
	state, err := b.checkout().State(t.Context(), b.stack)
	testkit.Must(t, err)
	if len(state.IDs) != 1 || state.IDs[0] != plan.IDs[0] || state.State != plan.State {
		t.Errorf("the state is %+v with %q, and its plan has %+v with %q", state.State, state.IDs, plan.State, plan.IDs)
	}
}

func TestAlreadyExistsSuggestsImport(t *testing.T) {
	b := newBench(t, "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"echo EntityAlready$(echo Exists); exit 1\" }\n}")
	wantError(t, b.apply(b.plan(), ApplyRequest{}), "`import {")
}

func TestTheAMIsOfAPlan(t *testing.T) {
	ami := record.AMIStatus{AMI: record.AMI{ID: "ami-0123456789abcdef0", Region: "us-east-1"}, Image: "web", Available: true}
	b := newBench(t, `resource "terraform_data" "a" { input = "boot from `+ami.ID+`." }`)
	b.amis = []record.AMIStatus{ami}
	plan := b.plan()
	wantText(t, plan.Warnings, "which is not published")

	b.amis[0].Revoked = true
	b.wantUntouched(plan, "which is revoked", "New Build")
	b.wantRefusal(PlanRequest{}, "which is revoked")
	b.amis[0].Revoked, b.amis[0].Available = false, false
	b.wantUntouched(plan, "which is not available")
	b.amis = nil
	b.wantUntouched(plan, "no longer exists")
}

func TestAJobDoesNotPlanWithoutItsAgentEnv(t *testing.T) {
	b := newBench(t, oneResource)
	b.stack.Settings.AgentEnv = []string{"TF_VAR_password"}
	request := PlanRequest{Stack: b.stack, Purpose: ToApply}
	_, err := b.checkout().Plan(t.Context(), request)
	wantError(t, err, "nothing sets TF_VAR_password")

	b.stack.Settings.Setup = []string{`echo TF_VAR_password=fetched >> "$PIPELINE_GEN_ENV"`}
	_, err = b.checkout().Plan(t.Context(), request)
	testkit.Must(t, err)
}

func TestNoDefaultIsAppliedInPlaceOfAgentEnv(t *testing.T) {
	b := newBench(t, oneResource+"\nvariable \"password\" { default = \"sample\" }")
	b.stack.Settings.AgentEnv = []string{"TF_VAR_password", "VAULT_ADDR"}
	b.adjust = func(s *Service) { s.Disposable = false }
	b.wantRefusal(PlanRequest{}, "nothing sets TF_VAR_password, which")

	t.Log("A terminal may have it in a var file")
	b.files["app/terraform.tfvars"] = `password = "real"`
	plan := b.plan()

	t.Log("An apply job has the variables in its plan, and needs the rest")
	b.adjust = nil
	wantError(t, b.apply(plan, ApplyRequest{}), "nothing sets VAULT_ADDR, which")
	b.stack.Settings.Converge = true
	wantError(t, b.apply(plan, ApplyRequest{}), "nothing sets TF_VAR_password, VAULT_ADDR")

	t.Log("What setup exports wins, even if it is empty")
	b.stack.Settings.Env = map[string]string{"TF_VAR_password": "real", "VAULT_ADDR": "vault"}
	b.stack.Settings.Setup = []string{`echo TF_VAR_password= >> "$PIPELINE_GEN_ENV"`}
	b.wantRefusal(PlanRequest{}, "nothing sets TF_VAR_password, which")
}

func TestAJobDoesNotPlanWithoutAnIgnoredVarFile(t *testing.T) {
	b := newBench(t, oneResource)
	b.stack.Problems = []notice.Warning{notice.VariablesIgnored.With("app/terraform.tfvars.example", "hosts")}
	request := PlanRequest{Stack: b.stack, Purpose: ToApply}
	_, err := b.checkout().Plan(t.Context(), request)
	wantError(t, err, "git ignores its terraform.tfvars")

	t.Log("A hook may bring the file")
	b.files["app/terraform.tfvars"] = ""
	_, err = b.checkout().Plan(t.Context(), request)
	testkit.Must(t, err)
}
