package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/forecast"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/secret"
	"pipeline-gen/internal/testkit"
)

// root adds a plain stack beside the bench's own, with its state in scratch.
func (b *bench) root(name, code string) {
	b.files[name+"/backend.tf"] = fmt.Sprintf("terraform {\n backend \"local\" { path = \"%s/%s.tfstate\" }\n}\n", b.scratch, name)
	b.files[name+"/main.tf"] = code + "\n"
}

// remote is a read of such a stack. path is code for the name of its state.
func (b *bench) remote(name, path, more string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" %q {\n %s\n backend = \"local\"\n config = { path = \"%s/%s.tfstate\" }\n}\n", name, more, b.scratch, path)
}

// on turns the bench to another stack.
func (b *bench) on(name string) *bench {
	b.stack = &graph.Stack{Name: name, Dir: name, Settings: b.stack.Settings, Unit: b.stack.Unit}
	return b
}

func (b *bench) review(coming ...forecast.Upstream) (*Plan, error) {
	return b.checkout().Plan(b.t.Context(), PlanRequest{Stack: b.stack, Coming: coming})
}

// coming plans a stack for review, and returns its outlook as another job would get it.
func (b *bench) coming(name string, before ...forecast.Upstream) (forecast.Upstream, *Plan) {
	b.t.Helper()
	plan, err := b.on(name).review(before...)
	testkit.Must(b.t, err)
	stored, err := json.Marshal(plan.Outlook)
	upstream := forecast.Upstream{Name: name, Used: slices.Sorted(maps.Keys(plan.Outlook.Moved))}
	testkit.Must(b.t, errors.Join(err, json.Unmarshal(stored, &upstream.Outlook)))
	return upstream, plan
}

// settle applies a stack if it has changes, and returns the plan.
func (b *bench) settle(name string) *Plan {
	b.t.Helper()
	plan := b.on(name).plan()
	if plan.Changes {
		testkit.Must(b.t, b.apply(plan, ApplyRequest{}))
	}
	return plan
}

// seed applies a plain stack with the bare tool, which starts it twice where settle would ten times.
func (b *bench) seed(name string) {
	b.t.Helper()
	dir := filepath.Join(b.checkout().Root, name)
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		cmd := exec.CommandContext(b.t.Context(), b.stack.Settings.Binary, args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			b.t.Fatalf("%v: %v\n%s", cmd, err, output)
		}
	}
}

func actionsOf(plan *Plan) (actions []string) {
	for _, change := range plan.Resources {
		actions = append(actions, change.Action.String()+" "+change.Address)
	}
	return actions
}

func wantActions(t *testing.T, plan *Plan, want ...string) {
	t.Helper()
	if got := actionsOf(plan); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the plan has %q, want %q", got, want)
	}
}

func network(version int) string {
	return fmt.Sprintf(`resource "terraform_data" "vpc" { triggers_replace = %d }
output "id" { value = terraform_data.vpc.id }
output "name" { value = "net-$${x}-%[1]d" }
output "zones" { value = toset(["a", "z%[1]d"]) }
output "both" { value = { id = terraform_data.vpc.id, fixed = "same" } }
output "fixed" { value = "same" }
output "password" {
  value     = "fixed-password"
  sensitive = true
}
output "token" {
  value     = "secret-token-%[1]d"
  sensitive = true
}`, version)
}

func uses(inputs map[string]string) (code string) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		code += fmt.Sprintf("resource \"terraform_data\" %q { triggers_replace = %s }\n", name, inputs[name])
	}
	return code
}

func TestAForecastIsThePlanThatFollows(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	for name, find := range map[string]func(testing.TB, string) string{"newest": testkit.Tool, "oldest": testkit.Oldest} {
		t.Run(name, func(t *testing.T) {
			withBothTools(t, func(t *testing.T, binary string) {
				b := newBench(t, "")
				b.stack.Settings.Binary = find(t, binary)
				b.root("net", network(1))
				b.root("other", network(1))
				const net = "data.terraform_remote_state.net.outputs"
				b.files["modules/inner/main.tf"] = "variable \"of\" {}\nvariable \"all\" {}\n" + b.remote("it", "${var.of}", "") +
					uses(map[string]string{"read": "data.terraform_remote_state.it.outputs.name", "handed": `lookup(var.all, "fixed", "")`})
				b.root("app", b.remote("net", "net", "")+b.remote("counted", "net", "count = 1")+b.remote("each", "${each.key}", `for_each = toset(["net", "other"])`)+
					"locals { net = "+net+" }\n"+uses(map[string]string{
					"name": net + ".name", "index": net + `["id"]`, "local": "local.net.name", "whole": "nonsensitive(sensitive(keys(" + net + ")))", "token": net + ".token",
					"count": "data.terraform_remote_state.counted[0].outputs.id", "part": `"${` + net + `.both.id}-x"`,
					"same": net + ".fixed", "same_files": `fileset(path.module, "*.tf")`, "same_part": "local.net.both.fixed", "same_secret": net + ".password",
					"same_lookup": `lookup(` + net + `, "absent", lookup(local.net, "fixed"))`, "same_try": "try(" + net + ".absent, " + net + ".fixed)",
				})+`resource "terraform_data" "each" {
  for_each         = data.terraform_remote_state.each
  triggers_replace = each.value.outputs.id
  depends_on       = [data.terraform_remote_state.net]
}
resource "terraform_data" "zone" { for_each = `+net+`.zones }
module "inner" {
  source   = "../modules/inner"
  for_each = toset(["net", "other"])
  of       = each.key
  all      = local.net
}`)
				b.seed("net")
				b.seed("other")
				b.seed("app")

				b.root("net", network(2))
				coming, _ := b.coming("net")
				if stored, _ := json.Marshal(coming); strings.Contains(string(stored), "secret-token") || strings.Contains(string(stored), "fixed-password") {
					t.Errorf("a sensitive value is handed on: %s", stored)
				}
				// A remote module may use outputs that no scan has seen.
				coming.Used = []string{"id"}
				state := b.read("app.tfstate")
				_, plan := b.coming("app", coming)
				if b.wantCleanCheckout(); b.read("app.tfstate") != state || plan.Bundle != nil {
					t.Error("the forecast wrote the state, or can be applied")
				}
				for name, content := range b.files {
					if testkit.ReadFile(t, b.last.Root, name) != content {
						t.Errorf("the forecast changed %s", name)
					}
				}
				wantText(t, plan.Text, "net-${x}-2")
				b.seed("net")
				wantActions(t, plan, actionsOf(b.on("app").plan())...)
				if plan.Counts.Replace != 8 || plan.Counts.Add != 1 || plan.Counts.Destroy != 1 {
					t.Errorf("the forecast has %q", actionsOf(plan))
				}
			})
		})
	}
}

func TestAForecastOfANewStateOrOutput(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	withBothTools(t, func(t *testing.T, binary string) {
		b := newBench(t, "")
		b.stack.Settings.Binary = binary
		b.root("net", network(1))
		b.root("old", "output \"a\" { value = 1 }\noutput \"c\" { value = 3 }\noutput \"d\" { value = 4 }")
		b.seed("old")
		b.root("old", "output \"b\" { value = 2 }\noutput \"c\" { value = 3 }")
		b.root("app", b.remote("all", "${each.key}", "for_each = toset([\"net\", \"old\"])\nworkspace = \"default\"\ndefaults = { d = 0 }")+
			`output "got" { value = [data.terraform_remote_state.all["net"].outputs.fixed, data.terraform_remote_state.all["old"].outputs] }`)
		net, _ := b.coming("net")
		old, _ := b.coming("old")
		app, _ := b.coming("app", net, old)
		if got := string(app.Moved["got"].Value); got != `["same",{"b":2,"c":3,"d":0}]` {
			t.Errorf("it got %s", got)
		}
	})
}

func TestWhatCannotBeForecast(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	b := newBench(t, "")
	b.root("net", network(1)+"\noutput \"old\" { value = 1 }")
	b.seed("net")
	b.root("net", network(2))
	net, _ := b.coming("net")
	const outputs = "data.terraform_remote_state.net.outputs"
	for want, code := range map[forecast.Obstacle]string{
		forecast.UnknownKeys:   `resource "terraform_data" "a" { for_each = toset([` + outputs + `.id]) }`,
		forecast.MissingOutput: `output "a" { value = ` + outputs + `.old }`,
		forecast.Failed:        `output "a" { value = tonumber(` + outputs + `.name) }`,
	} {
		b.root("app", b.remote("net", "net", "")+code)
		if plan, err := b.on("app").review(net); plan != nil || Obstacle(err) != want {
			t.Errorf("got %v, want %v: %s", err, want, toolOutput(err))
		}
	}

	b.root("other", network(1))
	b.seed("other")
	for _, code := range []string{oneResource, b.remote("net", "other", "")} {
		b.root("app", code)
		if plan, err := b.on("app").review(net); plan != nil || Obstacle(err) != forecast.NoRead {
			t.Errorf("with no read of it: %v", err)
		}
	}
	_, err := b.checkout().Plan(t.Context(), PlanRequest{Stack: b.stack, Purpose: ToApply, Coming: []forecast.Upstream{net}})
	wantError(t, err, "only for review")
	b.root("app", b.remote("net", "net", ""))
	b.files["app/more.tf.json"] = `{"output": {"a": {"value": "${` + outputs + `.name}"}}}`
	if _, err := b.review(net); Obstacle(err) != forecast.InJSON {
		t.Errorf("with JSON: %v", err)
	}
}

func TestAForecastTakesNoLock(t *testing.T) {
	b := newBench(t, "")
	b.root("net", network(1))
	net, _ := b.coming("net")
	b.root("app", b.remote("net", "net", "")+`output "a" { value = data.terraform_remote_state.net.outputs.name }`)
	// Taking the lock would fail, since that writes a file in this place.
	testkit.Must(t, os.Mkdir(filepath.Join(b.scratch, ".app.tfstate.lock.info"), 0o700))
	b.coming("app", net)
	_, err := b.review()
	wantError(t, err, "lock")
}

func TestHiddenOutputsAreHandedOnAsUnknown(t *testing.T) {
	b := newBench(t, `output "open" { value = "public" }
output "leaks" { value = { url = "https://me:hunter2-password@db" } }`)
	b.adjust = func(s *Service) {
		s.Secrets = &secret.Set{}
		s.Secrets.Add("hunter2-password")
	}
	if app, _ := b.coming("app"); app.Moved["leaks"].Value != nil || app.Moved["leaks"].Unknown == nil || string(app.Moved["open"].Value) != `"public"` {
		t.Errorf("with a known secret: %+v", app.Moved)
	}
	b.stack.Settings.PlanDetail = "addresses"
	if app, _ := b.coming("app"); app.Moved["open"].Value != nil || app.Moved["open"].Unknown == nil {
		t.Errorf("with hidden values: %+v", app.Moved)
	}
}

func TestAUnitIsForecastFromItsDependency(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	for _, release := range []string{newer, older} {
		t.Run(release, func(t *testing.T) {
			const dependency = "dependency \"net\" {\n config_path = \"../net\"\n mock_outputs = { name = \"mock\", id = \"mock\", fixed = \"mock\", both = { id = \"mock\", fixed = \"mock\" } }\n}\n"
			const inputs = `inputs = {
  name  = dependency.net.outputs.name
  id    = "vpc-${dependency.net.outputs.id}"
  both  = dependency.net.outputs.both
  fixed = dependency.net.outputs.fixed
}`
			b := newUnit(t, release, "terraform", `variable "name" { type = string }
variable "fixed" { type = string }
variable "both" { type = map(string) }
variable "id" {
  type = string
  validation {
    condition     = length(var.id) == 40
    error_message = "Not an id."
  }
}
`+uses(map[string]string{"name": "var.name", "id": "var.id", "part": "var.both.id", "same": "var.fixed", "same_part": `var.both["fixed"]`}), dependency+inputs)
			used := func(upstream forecast.Upstream) forecast.Upstream {
				upstream.Used = []string{"name", "id", "both"}
				return upstream
			}
			b.files["net/main.tf"] = strings.ReplaceAll(network(1), "$${x}", "x")
			net, _ := b.coming("net")
			if _, plan := b.coming("app", used(net)); plan.Counts.Add != 5 || strings.Contains(plan.Text+fmt.Sprint(plan.Warnings), "mock") {
				t.Errorf("before the dependency's first apply: %s\n%v", plan.Text, plan.Warnings)
			}
			b.settle("net")
			b.settle("app")

			b.files["net/main.tf"] = strings.ReplaceAll(network(2), "$${x}", "x")
			net, _ = b.coming("net")
			_, plan := b.coming("app", used(net))
			wantActions(t, plan, "replace terraform_data.name", "replace terraform_data.id", "replace terraform_data.part")
			if b.wantCleanCheckout(); strings.Contains(plan.Text, "pipelinegen") {
				t.Errorf("a placeholder is shown: %s", plan.Text)
			}

			for _, top := range []string{
				strings.Replace(inputs, `"vpc-${dependency.net.outputs.id}"`, `sha1(dependency.net.outputs.id)`, 1),
				inputs + "\ngenerate \"it\" {\n path = \"it.tf\"\n if_exists = \"overwrite\"\n contents = \"# ${dependency.net.outputs.id}\"\n}",
			} {
				if _, err := b.unit("", dependency+top).review(used(net)); Obstacle(err) != forecast.InTerragrunt {
					t.Errorf("with %s: %v", top, err)
				}
			}
		})
	}
}
