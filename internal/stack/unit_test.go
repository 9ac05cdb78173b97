package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/host"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/terragrunt"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

const (
	newer = "1.0"
	older = "0.67"
)

// newUnit makes "app" a Terragrunt unit whose source is the module code, beside a unit "net".
func newUnit(t *testing.T, release, binary, code, config string) *bench {
	t.Helper()
	program := testkit.Tool(t, "terragrunt")
	if release == older {
		program = testkit.OlderTerragrunt(t)
	}
	testkit.Tool(t, binary)
	b := newBench(t, "")
	t.Setenv("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
	b.stack.Unit, b.stack.Settings.Binary = &graph.Unit{}, binary
	b.files = files{
		"root.hcl": fmt.Sprintf(`remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "%s/${path_relative_to_include()}.tfstate", workspace_dir = "%[1]s" }
}`, b.scratch),
		"modules/app/main.tf": code + "\n",
		"net/terragrunt.hcl":  includeRoot,
		"net/main.tf":         "",
	}
	return b.unit("", config)
}

const includeRoot = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"

// unit writes the unit's file, with more in its terraform block and at its top.
func (b *bench) unit(terraform, top string) *bench {
	b.files["app/terragrunt.hcl"] = includeRoot + "terraform {\n source = \"../modules//app\"\n" + terraform + "\n}\n" + top + "\n"
	return b
}

// netOutputs stands for an apply of the unit "net".
func (b *bench) netOutputs(outputs string) {
	testkit.WriteFiles(b.t, b.scratch, files{"net.tfstate": `{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"net","resources":[],"outputs":{` + outputs + `}}`})
}

func (b *bench) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(b.scratch, name))
	return string(content)
}

func hook(kind, name, command, script string) string {
	return fmt.Sprintf("%s_hook %q {\n commands = [%q]\n execute = [\"sh\", \"-c\", %q]\n%s}\n", kind, name, command, script, map[string]string{"error": " on_errors = [\".*\"]\n"}[kind])
}

func noteHook(kind, command string) string {
	return hook(kind, kind+command, command, "echo "+kind+"-"+command+" | tee -a $SCRATCH/hooks")
}

func withBothReleases(t *testing.T, test func(t *testing.T, release, binary string)) {
	t.Run(newer, func(t *testing.T) { test(t, newer, "terraform") })
	t.Run(older, func(t *testing.T) { test(t, older, "tofu") })
}

func TestAUnitIsPlannedInOneCheckoutAndAppliedInAnother(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	for _, release := range []string{newer, older} {
		t.Run(release, func(t *testing.T) {
			withBothTools(t, func(t *testing.T, binary string) { testUnitsLife(t, release, binary) })
		})
	}
}

func testUnitsLife(t *testing.T, release, binary string) {
	b := newUnit(t, release, binary, `
variable "word" {}
variable "zones" { type = set(string) }
variable "size" { type = object({ n = number, on = optional(bool, true) }) }
variable "count_of" { type = number }
variable "nothing" { default = "something" }
variable "from_file" {}
variable "from_flag" {}
variable "token" {
  ephemeral = true
  default   = "none"
}
resource "terraform_data" "a" {
  input = "${var.word} ${join(",", var.zones)} ${var.size.n} ${var.count_of} ${var.nothing == null} ${var.from_file} ${var.from_flag}"
  provisioner "local-exec" { command = "echo apply-${var.token} >> $SCRATCH/hooks" }
}
output "value" { value = terraform_data.a.output }`, "")
	b.unit(noteHook("before", "init")+noteHook("before", "plan")+noteHook("after", "plan")+noteHook("before", "apply")+noteHook("after", "apply")+`
extra_arguments "vars" {
  commands           = ["plan", "apply", "destroy"]
  arguments          = ["-var", "from_flag=${get_env("WORD")}", "-lock-timeout=1s"]
  required_var_files = ["extra.tfvars"]
}`, `inputs = {
  word = get_env("WORD"), token = get_env("WORD"), zones = ["b", get_env("WORD")], size = { n = 2 }, count_of = 3
  nothing = get_env("WORD") == "planned" ? null : "later"
}`)
	b.files["app/extra.tfvars"] = `from_file = "file"`
	b.stack.Settings.Checks.Verify = []string{binary + ` -chdir="$PIPELINE_GEN_STACK_DIR" output -raw value > $SCRATCH/verified`}
	t.Setenv("WORD", "planned")
	testkit.Must(t, b.checkout().Validate(t.Context(), b.stack))
	testkit.Must(t, os.Remove(b.scratch+"/hooks"))
	plan := b.plan()
	b.wantCleanCheckout()

	t.Log("Inputs that differ at apply change nothing, but for an ephemeral one")
	t.Setenv("WORD", "changed")
	testkit.Must(t, b.apply(plan, ApplyRequest{}))
	b.wantCleanCheckout()
	const value = "planned b,planned 2 3 true file planned"
	if got := b.read("verified"); got != value {
		t.Errorf("it applied %q, want %q", got, value)
	}
	if got, want := strings.Join(strings.Fields(b.read("hooks")), " "), "before-init before-plan after-plan before-init before-apply apply-changed after-apply"; got != want {
		t.Errorf("the order was %q, want %q", got, want)
	}

	// The other commands run once with each release, and once with each tool.
	if (release == newer) != (binary == "tofu") {
		return
	}
	var stdout strings.Builder
	status, err := b.checkout().Exec(t.Context(), b.stack, nil, terraform.Command{Args: []string{"output", "-raw", "value"}, Stdout: &stdout, Stderr: b.log})
	if status != 0 || err != nil || stdout.String() != value {
		t.Errorf("exec gave %q, status %d, %v", &stdout, status, err)
	}
	drift, err := b.checkout().Plan(t.Context(), PlanRequest{Stack: b.stack, Purpose: ToFindDrift})
	if testkit.Must(t, err); !drift.Changes {
		t.Error("the changed inputs are no drift")
	}
	destroy, err := b.tryPlan(PlanRequest{Destroy: true})
	testkit.Must(t, err)
	testkit.Must(t, b.apply(destroy, ApplyRequest{}))
	if state, _ := terraform.ParseState([]byte(b.read("app.tfstate"))); state.Resources != 0 || state.Serial == 0 {
		t.Errorf("the destroy left %+v", state.State)
	}
}

func TestAPlanOnMockOutputsIsMarkedAndNeverApplied(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, "variable \"id\" {}\nresource \"terraform_data\" \"a\" { input = var.id }", `
dependency "net" {
  config_path  = "../net"
  mock_outputs = { id = "mock", subnet = "same", long_gone = "mock" }
  mock_outputs_merge_strategy_with_state = "shallow"
}
inputs = { id = "${dependency.net.outputs.id}/${dependency.net.outputs.subnet}" }`)
		preview, err := b.checkout().Plan(t.Context(), PlanRequest{Stack: b.stack})
		testkit.Must(t, err)
		wantText(t, preview.Warnings, "mock outputs (`net.id`, `net.subnet`)")

		t.Log("Terragrunt merges one mock into real outputs with no warning")
		b.netOutputs(`"id":{"value":"real","type":"string"}`)
		b.wantRefusal(PlanRequest{}, "app: the plan uses mock outputs (`net.subnet`)")

		t.Log("A mock that nothing uses does not count, nor an output that equals its mock")
		b.netOutputs(`"id":{"value":"real","type":"string"},"subnet":{"value":"same","type":"string"}`)
		wantText(t, b.plan().Text, "real/same")
		if left, _ := filepath.Glob(b.last.Root + "/net/.terra*"); len(left) > 0 {
			t.Errorf("the dependency was left with %q", left)
		}
	})
}

func TestMocksAreFoundInAFileThatAUnitLoads(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, "variable \"id\" {}\nresource \"terraform_data\" \"a\" { input = var.id }",
			`inputs = { id = read_terragrunt_config("../common/shared.hcl").dependency.net.outputs.subnet }`)
		b.files["common/shared.hcl"] = `dependency "net" {
  config_path  = "../${replace(basename(get_original_terragrunt_dir()), "app", "net")}"
  mock_outputs = { subnet = "mock", long_gone = "mock" }
  mock_outputs_merge_strategy_with_state = "shallow"
}`
		b.stack.Inputs = []graph.Input{{Path: "app/terragrunt.hcl"}, {Path: "common/*.hcl"}}
		b.netOutputs(`"id":{"value":"real","type":"string"}`)
		b.wantRefusal(PlanRequest{}, "app: the plan uses mock outputs (`net.subnet`)")
		b.netOutputs(`"subnet":{"value":"real","type":"string"}`)
		wantText(t, b.plan().Text, `"real"`)
		if left, _ := filepath.Glob(b.last.Root + "/app/.terragrunt*"); len(left) > 0 {
			t.Errorf("the unit was left with %q", left)
		}
	})
}

func TestMocksThatCannotBeRuledOutAreRefused(t *testing.T) {
	b := newUnit(t, newer, "terraform", oneResource, "")
	b.unit("", `locals { not = run_cmd("sh", "-c", "test -e $SCRATCH/second || { touch $SCRATCH/second; exit 1; }") }`)
	b.wantRefusal(PlanRequest{}, "whether the plan uses mock outputs cannot be told")

	b.files["shared.hcl"] = "dependency \"net\" {\n config_path = \"net\"\n mock_outputs = { id = \"mock\" }\n}\n"
	b.unit("", "locals { shared = read_terragrunt_config(\"../shared.hcl\") }\ninputs = { id = local.shared.dependency.net.outputs.id }")
	b.wantRefusal(PlanRequest{}, "mock outputs (`net.*`)")
}

func TestAUnitWaitsForItsDependencysOutputs(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, oneResource, "dependency \"net\" { config_path = \"../net\" }\ninputs = { id = dependency.net.outputs.id }")
		b.stack.Settings.Checks.Lint = []string{"false"}
		testkit.Must(t, b.checkout().Validate(t.Context(), b.stack))
		wantText(t, b.log.text.String(), "app cannot be validated until")
		if missing, only := OnlyMissing(b.wantRefusal(PlanRequest{}, "net has no outputs").err); !only || !missing.State {
			t.Errorf("it lacks %+v, only: %v", missing, only)
		}
		b.netOutputs(`"other":{"value":"x","type":"string"}`)
		if missing, only := OnlyMissing(b.wantRefusal(PlanRequest{}, `"id"`).err); !only || !slices.Equal(missing.Outputs, []string{"id"}) {
			t.Errorf("it lacks %+v, only: %v", missing, only)
		}
		b.netOutputs(`"id":{"value":"x","type":"string"}`)
		b.wantRefusal(PlanRequest{}, "lint command `false` failed")
	})
}

func TestAUnitsKilledPlanIsAFailure(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, oneResource, "").unit(noteHook("after", "plan")+noteHook("error", "plan"), "")
		testkit.WriteFiles(t, b.scratch, files{"killed": "#!/bin/sh\n[ \"$1\" != plan ] || kill -KILL $$\nexec " + binary + " \"$@\"\n"})
		b.stack.Unit.Binary = b.scratch + "/killed"
		b.wantRefusal(PlanRequest{}, "plan failed", "killed")
		if got := b.read("hooks"); got != "error-plan\n" {
			t.Errorf("the hooks were %q", got)
		}
	})
}

func TestTerragruntNeitherRetriesNorIgnoresAnApply(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo try >> $SCRATCH/tries; echo TLS handshake timeout >&2; false" }
}`, "")
		plan := b.plan()
		b.unit("", map[string]string{
			newer: "errors {\n retry \"all\" {\n retryable_errors = [\".*\"]\n max_attempts = 2\n sleep_interval_sec = 0\n }\n}",
			older: "retryable_errors = [\".*\"]\nretry_sleep_interval_sec = 0",
		}[release])
		wantError(t, b.apply(plan, ApplyRequest{}), binary+" apply failed")
		if got := b.read("tries"); got != "try\n" {
			t.Errorf("the tries were %q", got)
		}
		if release == newer {
			plan = b.plan()
			b.unit("", "errors {\n ignore \"all\" {\n ignorable_errors = [\".*\"]\n }\n}")
			wantError(t, b.apply(plan, ApplyRequest{}), "terraform apply failed")
		}
	})
}

func TestAUnitsCanceledApplyGetsOneInterruptAndIsWaitedFor(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, `resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "touch $SCRATCH/started; exec sleep 600" }
}`, "").unit(noteHook("error", "apply"), "")
		plan := b.plan()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			for !isFile(b.scratch+"/started") && host.Sleep(ctx, 20*time.Millisecond) == nil {
				continue
			}
			cancel()
		}()
		var after *record.State
		err := b.checkout().Apply(ctx, ApplyRequest{Stack: b.stack, Bundle: plan.Bundle, Ended: func(state *record.State, _ bool) error {
			after = state
			return nil
		}})
		wantError(t, err, "apply was interrupted")
		if log := b.log.text.String(); strings.Count(log, "Interrupt received") != 1 || strings.Contains(log, "Two interrupts") {
			t.Error("Terraform did not get exactly one interrupt")
		}
		// Terragrunt would not have run its hook, had it been signaled.
		if after == nil || after.Resources != 2 || b.read("hooks") != "error-apply\n" {
			t.Errorf("the state is %+v, and the hooks were %q", after, b.read("hooks"))
		}
	})
}

func TestAUnitThatCannotRunSaysWhy(t *testing.T) {
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, oneResource, "inputs = {")
		b.wantRefusal(PlanRequest{}, "app: terragrunt plan failed", "terragrunt.hcl:")
		wantError(t, b.checkout().Validate(t.Context(), b.stack), "app: terragrunt validate failed", "terragrunt.hcl:")

		b.unit("", map[string]string{older: "skip = true", newer: "exclude {\n if = true\n no_run = true\n actions = [\"all\"]\n}"}[release])
		b.wantRefusal(PlanRequest{}, "app: "+terragrunt.ErrSkipped.Error())

		b.unit("", "prevent_destroy = true").wantRefusal(PlanRequest{Destroy: true}, "prevent_destroy")
		b.unit(hook("after", "broken", "plan", "exit 3"), "").wantRefusal(PlanRequest{}, "Terraform succeeded, and then terragrunt plan failed")

		b.unit("", "").files["root.hcl"] = ""
		b.adjust = func(s *Service) { s.Disposable = false }
		b.wantRefusal(PlanRequest{}, "its state is a file in Terragrunt's cache")

		t.Setenv("PATH", filepath.Dir(testkit.Tool(t, binary)))
		b.wantRefusal(PlanRequest{}, "app: it is a Terragrunt unit, and terragrunt is not installed")
	})
}

func TestAUnitsFilesAndWorkspaceTravelWithItsPlan(t *testing.T) {
	b := newUnit(t, newer, "terraform", `module "zip" { source = "../zip" }`, "")
	testkit.NeedProviders(t, "archive")
	b.files["modules/zip/main.tf"] = `data "archive_file" "made" {
  type                    = "zip"
  output_path             = "${path.module}/made.zip"
  source_content          = terraform.workspace
  source_content_filename = "x"
}
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "cp ${data.archive_file.made.output_path} $SCRATCH/" }
}`
	b.unit("extra_arguments \"x\" {\n commands = [\"plan\", \"apply\"]\n arguments = [\"-target=terraform_data.other\"]\n env_vars = { TF_WORKSPACE = get_env(\"COLOUR\") }\n}", "")
	t.Setenv("COLOUR", "blue")
	plan := b.plan()
	wantText(t, plan.Warnings, "`-target` in the unit's `extra_arguments` was ignored")
	t.Setenv("COLOUR", "green")
	b.wantUntouched(plan, `the plan is for workspace "blue"`)
	t.Setenv("COLOUR", "blue")
	testkit.Must(t, b.apply(plan, ApplyRequest{}))
	b.wantCleanCheckout()
	wantText(t, b.read("made.zip"), "PK")
	wantText(t, b.read("blue/terraform.tfstate"), "module.zip")
}

func TestAUnitsRemoteSourceMustBeThePlans(t *testing.T) {
	b := newUnit(t, newer, "terraform", "", "")
	source := testkit.TempDir(t)
	commit := func(script string) {
		testkit.WriteFiles(t, source, files{"m/main.tf": oneResource, "script.sh": script})
		cmd := exec.Command("sh", "-ec", "git init -q; git add .; git commit -qm change")
		cmd.Dir = source
		testkit.Must(t, cmd.Run())
	}
	commit("one")
	b.files["app/terragrunt.hcl"] = includeRoot + `terraform { source = "git::file://` + source + `//m" }`
	plan := b.plan()
	commit("two")
	b.wantUntouched(plan, "the plan is stale: the unit's `source` has changed")
	commit("one")
	testkit.Must(t, b.apply(plan, ApplyRequest{}))
}

func TestAUnitsStateOutlivesItsCache(t *testing.T) {
	b := newUnit(t, newer, "terraform", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo cut short > errored.tfstate" }
}`, "")
	wantError(t, b.apply(b.plan(), ApplyRequest{}), "/app/errored.tfstate")
	wantText(t, testkit.ReadFile(t, b.last.Root, "app/errored.tfstate"), "cut short")
}

func TestAUnitOnS3IsUnlockedAndNeverGetsABucketMade(t *testing.T) {
	aws := moto.NewAccount(t)
	b := newUnit(t, newer, "terraform", "terraform {\n backend \"s3\" {}\n}\n"+oneResource, "")
	for name, value := range aws.Env().With(files{"TG_BACKEND_BOOTSTRAP": "true", "TG_NON_INTERACTIVE": "true"}) {
		t.Setenv(name, value)
	}
	b.files["root.hcl"] = fmt.Sprintf("remote_state {\n backend = \"s3\"\n config = { bucket = \"states\", key = \"app\", region = %q, use_lockfile = true }\n}", moto.Region)
	b.wantRefusal(PlanRequest{}, "states", "does not exist")

	aws.CreateBucket("states")
	aws.PutObject("states/app.tflock", `{"ID":"dead","Operation":"OperationTypeApply","Who":"gone"}`)
	testkit.Must(t, b.checkout().Validate(t.Context(), b.stack))
	b.wantRefusal(PlanRequest{}, "pipeline-gen unlock app dead")
	testkit.Must(t, b.checkout().Unlock(t.Context(), b.stack, "dead"))
	if _, held := aws.Object("states/app.tflock"); held {
		t.Error("the lock is still held")
	}
	status, err := b.checkout().Exec(t.Context(), b.stack, nil, terraform.Command{Args: []string{"plan", "-detailed-exitcode"}, Stdout: b.log, Stderr: b.log})
	if status != 2 || err != nil {
		t.Errorf("exec gave status %d, %v", status, err)
	}
}
