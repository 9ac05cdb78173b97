package stack

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

func zipAt(path string) string {
	return `data "archive_file" "code" {
  type        = "zip"
  output_path = "` + path + `"
  source {
    content  = "print(1)"
    filename = "main.py"
  }
}
resource "local_file" "copy" {
  source   = data.archive_file.code.output_path
  filename = "${var.scratch}/copy.zip"
}`
}

func TestFilesMadeAtPlanTimeTravel(t *testing.T) {
	for path, want := range map[string]string{"${path.module}/code.zip": "app/code.zip", "../build/code.zip": "build/code.zip"} {
		t.Run(want, func(t *testing.T) {
			b := newBench(t, zipAt(path))
			b.providers("archive", "local")
			plan := b.plan()
			b.wantCleanCheckout()
			var packed []string
			for _, file := range plan.Bundle.Files {
				packed = append(packed, file.Path)
			}
			if !slices.Equal(packed, []string{"app/.terraform.lock.hcl", want}) {
				t.Errorf("it packed %q", packed)
			}
			testkit.Must(t, b.apply(plan, ApplyRequest{}))
			b.wantCleanCheckout()
			wantText(t, testkit.ReadFile(t, b.scratch, "copy.zip"), "main.py")
		})
	}
}

func TestAFileThatSetupMadeTravelsAsItWasPlanned(t *testing.T) {
	b := newBench(t, `resource "terraform_data" "a" { input = file("../stamp") }`)
	b.stack.Settings.Setup = []string{`basename "$PWD" >stamp`}
	b.stack.Inputs = []graph.Input{{Path: "stamp", File: "app/main.tf"}}
	b.deploy()
}

func TestFilesThatOnlyHappenToChangeAreLeftAlone(t *testing.T) {
	b := newBench(t, `data "external" "editor" { program = ["sh", "-c", "echo planning >>notes.txt; echo line >>$SCRATCH/busy.log; echo {}"] }
resource "terraform_data" "a" {
  input = "${var.scratch}/busy.log"
  provisioner "local-exec" { command = "echo applying >>notes.txt" }
}`)
	b.providers("external")
	terminal := b.checkout()
	terminal.Disposable = false
	plan, err := terminal.Plan(t.Context(), PlanRequest{Stack: b.stack, Purpose: ToApply})
	testkit.Must(t, err)
	testkit.WriteFiles(t, b.scratch, files{"busy.log": "more"})
	testkit.WriteFiles(t, terminal.Root, files{"app/notes.txt": "reading the plan\n"})
	testkit.Must(t, terminal.Apply(t.Context(), ApplyRequest{Stack: b.stack, Bundle: plan.Bundle}))
	if notes := testkit.ReadFile(t, terminal.Root, "app/notes.txt"); notes != "reading the plan\napplying\n" {
		t.Errorf("the user's file holds %q", notes)
	}

	t.Log("A saved plan does not overwrite a user's file")
	plan.Bundle.Files = append(plan.Bundle.Files, bundle.File{Path: "app/main.tf", Mode: 0o644})
	wantError(t, terminal.Apply(t.Context(), ApplyRequest{Stack: b.stack, Bundle: plan.Bundle}), "another app/main.tf")
}

func TestALinkedDataDirectoryKeepsItsContents(t *testing.T) {
	b := newBench(t, oneResource)
	testkit.WriteFiles(t, b.scratch, files{"cache/kept": "kept"})
	b.adjust = func(s *Service) { testkit.Must(t, os.Symlink(b.scratch+"/cache", s.Root+"/app/.terraform")) }
	b.plan()
	wantText(t, testkit.ReadFile(t, b.scratch, "cache/kept"), "kept")
}

func TestAPlanThatWouldFailHalfwayIsRefusedFirst(t *testing.T) {
	t.Run("a file made outside the project", func(t *testing.T) {
		b := newBench(t, zipAt("${var.scratch}/code.zip"))
		b.providers("archive", "local")
		plan := b.plan()
		testkit.Must(t, os.Remove(b.scratch+"/code.zip"))
		b.wantUntouched(plan, "depends on "+b.scratch+"/code.zip")
	})
	t.Run("a file that was edited", func(t *testing.T) {
		b := newBench(t, `resource "terraform_data" "a" { input = file("note") }`)
		b.files["app/note"], b.stack.Inputs = "one", []graph.Input{{Path: "app/note", File: "app/main.tf"}}
		plan := b.plan()
		b.files["app/note"] = "two"
		b.wantUntouched(plan, "depends on app/note")
	})
	t.Run("an absolute path", func(t *testing.T) {
		b := newBench(t, `resource "terraform_data" "a" { input = "--chdir=${abspath(path.root)}" }`)
		plan := b.plan()
		wantText(t, plan.Warnings, "`terraform_data.a` holds the checkout's absolute path")
		planned := b.last
		b.wantUntouched(plan, "absolute path "+planned.Checkout)
		testkit.Must(t, planned.Apply(t.Context(), ApplyRequest{Stack: b.stack, Bundle: plan.Bundle}))
	})
}

func TestAPlanIsAppliedOnlyWhereItWasMeantFor(t *testing.T) {
	older := testkit.OlderTerraform(t)
	b := newBench(t, oneResource)
	plan := b.plan()
	original := *b.stack
	for want, change := range map[string]func(){
		"made at commit c0ffee":       func() { b.adjust = func(s *Service) { s.Commit = "decade" } },
		"stack app of project ops":    func() { b.stack.Name = "other" },
		"and this is terraform 1.14.": func() { b.stack.Settings.Binary = older },
		`would use "staging"`:         func() { b.stack.Settings.Workspace = "staging" },
		"min_free_space":              func() { b.adjust = func(s *Service) { s.MinFreeSpace = 1 << 60 } },
	} {
		change()
		b.wantUntouched(plan, want)
		*b.stack, b.adjust = original, nil
	}
}

func TestAPlanIsAppliedOnceAndRecordsTheStateAroundIt(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, oneResource)
		b.stack.Settings.Binary = binary
		if err := b.wantUntouched(b.deploy(), "has changed").err; !errors.Is(err, bundle.ErrStale) {
			t.Error(err)
		}
		stored := testkit.ReadFile(t, b.scratch, "state")

		plan := b.code(strings.Replace(oneResource, "one", "two", 1)).plan()
		var before, after record.State
		testkit.Must(t, b.apply(plan, ApplyRequest{
			Starting: func(state record.State) error { before = state; return nil },
			Ended:    func(state *record.State, _ bool) error { after = *state; return nil },
		}))
		if before != plan.State || after.Serial <= before.Serial || after.Lineage != before.Lineage || !strings.Contains(stored, before.Lineage) {
			t.Errorf("planned %+v, before %+v, after %+v", plan.State, before, after)
		}

		t.Log("The bundle's state brings back the one before the apply")
		testkit.Must(t, os.WriteFile(b.scratch+"/state", plan.Bundle.State, 0o600))
		if restored := b.code(oneResource).plan(); restored.Changes || restored.State != before {
			t.Errorf("got %+v", restored)
		}
	})
}

func TestAFailureToRecordTheStartStopsTheApply(t *testing.T) {
	b := newBench(t, oneResource)
	err := b.apply(b.plan(), ApplyRequest{Starting: func(record.State) error { return errors.New("no record") }})
	wantError(t, err, "no record")
	if state := b.plan().State; state.Resources != 0 {
		t.Errorf("the state is %+v", state)
	}
}

func TestARescuedStateIsNoPlan(t *testing.T) {
	newBench(t, oneResource).wantUntouched(&Plan{Bundle: &bundle.Bundle{State: []byte("{}")}}, "pipeline-gen recover")
}

func TestAddressesOnlyHidesSecretsThatTerraformDoesNotKnow(t *testing.T) {
	b := newBench(t, "")
	b.stack.Settings.PlanDetail = config.DetailAddresses
	b.stack.Settings.Env = files{"TF_VAR_token": "canary"}
	plan := b.code(`variable "token" {}
resource "terraform_data" "a" {
  input = var.token
  provisioner "local-exec" { command = "echo ${var.token}; exit 1" }
}
output "token" { value = var.token }`).plan()
	err := b.apply(plan, ApplyRequest{})
	wantError(t, err, "plan_detail: addresses")
	shown := b.log.text.String() + plan.Text + err.Error() + toolOutput(err)
	wantText(t, shown, "terraform_data.a: Creating", "with terraform_data.a,")
	if strings.Contains(shown, "canary") || plan.Resources[0].Address != "terraform_data.a" {
		t.Errorf("it showed:\n%s", shown)
	}
}

func TestInheritedVariables(t *testing.T) {
	b := newBench(t, `resource "terraform_data" "a" { input = terraform.workspace }`)
	t.Setenv("TF_WORKSPACE", "staging")
	b.deploy()
	wantText(t, testkit.ReadFile(t, b.scratch, "staging/terraform.tfstate"), `"value": "staging"`)

	t.Setenv("TF_CLI_ARGS", "-no-color")
	t.Setenv("TF_CLI_ARGS_plan", "-parallelism=2 -destroy")
	if plan := b.plan(); plan.Changes || len(plan.Warnings) != 1 || !strings.HasPrefix(plan.Warnings[0].Text, "TF_CLI_ARGS_plan is set, and was ignored") {
		t.Errorf("got %+v", plan)
	}
	b.stack.Settings.Workspace = "production"
	b.wantRefusal(PlanRequest{}, `TF_WORKSPACE is "staging"`)
}
