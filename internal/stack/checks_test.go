package stack

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/secret"
	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/testkit"
)

func TestValidateAndLint(t *testing.T) {
	testkit.Tool(t, "tflint")
	b := newBench(t, `output "x" { value = var.missing }`)
	err := b.checkout().Validate(t.Context(), b.stack)
	wantError(t, err, "Reference to undeclared input variable")
	wantText(t, toolOutput(err), "on main.tf line 1")

	b.files["lint.sh"] = "#!/bin/sh\ntest -f main.tf\n"
	b.stack.Settings.Checks.Lint = []string{"./lint.sh", "tflint --only=terraform_unused_declarations"}
	err = b.code(oneResource).wantRefusal(PlanRequest{Validate: true}, "lint command `tflint").err
	wantText(t, toolOutput(err), `variable "scratch" is declared but not used`)
	testkit.Must(t, b.code(`output "x" { value = var.scratch }`).checkout().Validate(t.Context(), b.stack))
	b.wantCleanCheckout()
}

func TestPolicyReadsThePlansJSON(t *testing.T) {
	testkit.Tool(t, "conftest")
	b := newBench(t, oneResource)
	b.files["policy/main.rego"] = `package main
deny contains "nothing may be forbidden" if input.resource_changes[_].change.after.input == "forbidden"
`
	b.stack.Settings.Checks.Policy = []string{`echo "$PIPELINE_GEN_PLAN_JSON" >$SCRATCH/path`, "conftest test --no-color"}
	b.plan()
	err := b.code(strings.Replace(oneResource, "one", "forbidden", 1)).wantRefusal(PlanRequest{}, "policy command `conftest").err
	wantText(t, toolOutput(err), "nothing may be forbidden")
	if _, err := os.Stat(strings.TrimSpace(testkit.ReadFile(t, b.scratch, "path"))); err == nil {
		t.Error("the plan's JSON, which holds secrets, was left behind")
	}
}

func TestTheManualsRecipes(t *testing.T) {
	testkit.Tool(t, "conftest")
	testkit.Tool(t, "tflint")
	_, example, _ := strings.Cut(testkit.ReadFile(t, testkit.ProjectRoot(), "docs/stacks.md"), "    checks:\n")
	example, _, _ = strings.Cut(example, "      verify:")
	b := newBench(t, oneResource)
	testkit.Must(t, yaml.Unmarshal([]byte(example), &b.stack.Settings.Checks))
	b.files[".tflint.hcl"] = "config { disabled_by_default = true }\nrule \"terraform_naming_convention\" { enabled = true }\n"
	b.files["policy/main.rego"] = `package main
warn contains "large hosts cost money" if input.resource_changes[_].change.after.input == "large"
`
	testkit.Must(t, b.checkout().Validate(t.Context(), b.stack))
	calm := len(b.deploy().Warnings)
	if plan := b.plan(); calm != 1 || len(plan.Advice) > 0 {
		t.Errorf("the first plan had %d warnings, and an empty one has the advice %q", calm, plan.Advice)
	}
	plan := b.code(strings.Replace(oneResource, "one", "large", 1)).plan()
	if wantText(t, plan.Advice, "large hosts cost money"); plan.Harmless() || plan.Bundle == nil {
		t.Errorf("a warning must ask, and refuse nothing: %v", plan.Warnings)
	}
	wantText(t, toolOutput(b.code(`resource "terraform_data" "CamelCase" {}`).checkout().Validate(t.Context(), b.stack)), "terraform_naming_convention")
}

func TestAllAdviceIsHeardWithoutItsSecrets(t *testing.T) {
	b := newBench(t, oneResource)
	b.adjust = func(s *Service) {
		s.Secrets = &secret.Set{}
		s.Secrets.Add("hunter2-password")
	}
	b.stack.Settings.Checks.Advice = []string{"no-such-tool", "printf 'costs %s-password' hunter2;"}
	plan := b.plan()
	wantText(t, plan.Warnings, "`no-such-tool` asks for a closer look (exit status 127)")
	wantText(t, plan.Advice, "costs "+secret.Mask)
}

func TestVerifyRunsAfterApplyAndAfterNoChanges(t *testing.T) {
	b := newBench(t, oneResource+"\noutput \"word\" { value = terraform_data.a.output }")
	b.stack.Settings.Checks.Verify = []string{`terraform -chdir="$PIPELINE_GEN_STACK_DIR" output -raw word >>$SCRATCH/seen`, "test -f $SCRATCH/healthy"}
	plan, err := b.tryPlan(PlanRequest{Verify: true})
	testkit.Must(t, err)
	retry := ApplyRequest{ChecksOnly: true}
	first := ApplyRequest{Ended: func(after *record.State, _ bool) error { retry.Left = after; return nil }}
	wantError(t, b.apply(plan, first), "verify command", "not settled")
	b.wantRefusal(PlanRequest{Verify: true}, "verify command")
	testkit.WriteFiles(t, b.scratch, files{"healthy": ""})
	testkit.Must(t, b.apply(plan, retry))
	if seen := testkit.ReadFile(t, b.scratch, "seen"); seen != "oneoneone" {
		t.Errorf("verify saw %q", seen)
	}

	// They judge only the state that the apply left.
	wantError(t, b.apply(plan, ApplyRequest{ChecksOnly: true}), "stale", "would prove nothing")
	b.code(strings.Replace(oneResource, "one", "two", 1) + "\noutput \"word\" { value = terraform_data.a.output }").deploy()
	wantError(t, b.apply(plan, retry), "stale", "would prove nothing")
}

func TestConverge(t *testing.T) {
	b := newBench(t, `variable "pipeline_gen_commit" {}
variable "sizes" { type = list(number) }
variable "release" { type = string }
resource "terraform_data" "a" { input = [var.pipeline_gen_commit, var.sizes, var.release] }`)
	b.stack.Variables, b.stack.Settings.Vars, b.stack.Settings.Converge = []string{"pipeline_gen_commit"}, map[string]any{"sizes": []any{1, 2}, "release": json.Number("1.30")}, true
	wantText(t, b.deploy().Text, `"c0ffee"`, `"1.30"`)

	b.files["app/more.tf"] = `resource "terraform_data" "restless" { input = uuid() }`
	err := b.apply(b.plan(), ApplyRequest{})
	wantError(t, err, "converge: true")
	wantText(t, toolOutput(err), "terraform_data.restless will be updated")
}

func TestWhatAFailedPlanWaitsFor(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, `data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "${var.scratch}/net" }
}
output "x" { value = data.terraform_remote_state.net.outputs.vpc }`)
		b.stack.Settings.Binary = binary
		if missing, only := OnlyMissing(b.wantRefusal(PlanRequest{}).err); !only || !missing.State {
			t.Errorf("with no state: %+v, %v", missing, only)
		}
		testkit.WriteFiles(t, b.scratch, files{"net": `{"version":4,"serial":1,"lineage":"x","outputs":{"old":{"value":1,"type":"number"}}}`})
		if missing, only := OnlyMissing(b.wantRefusal(PlanRequest{}).err); !only || strings.Join(missing.Outputs, ",") != "vpc" {
			t.Errorf("with no output: %+v, %v", missing, only)
		}
		b.files["app/more.tf"] = `output "y" { value = file("${data.terraform_remote_state.net.outputs.old}.txt") }`
		if missing, only := OnlyMissing(b.wantRefusal(PlanRequest{}).err); only {
			t.Errorf("with another fault too: %+v", missing)
		}
	})
}

func TestJobsOnOneHostNeverShareAProviderCache(t *testing.T) {
	testkit.NewEnv(t).Apply(t)
	preferred := t.TempDir()
	first, releaseFirst := terraform.LockProviderCache(preferred)
	second, releaseSecond := terraform.LockProviderCache(preferred)
	testkit.Must(t, releaseFirst())
	third, releaseThird := terraform.LockProviderCache(preferred)
	if first != preferred || second == first || second == "" || third != preferred {
		t.Errorf("got %q, %q and %q", first, second, third)
	}
	testkit.Must(t, releaseSecond())
	testkit.Must(t, releaseThird())
}
