package stack

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/testkit"
)

const readsID = "variable \"id\" {}\nresource \"terraform_data\" \"a\" { input = var.id }"

// stateWithID stands for an apply that left the output "id" in a file of the scratch directory.
func (b *bench) stateWithID(file, id string) {
	testkit.WriteFiles(b.t, b.scratch, files{file: fmt.Sprintf(
		`{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"net","resources":[],"outputs":{"id":{"value":%q,"type":"string"}}}`, id)})
}

func TestADependencyIsReadInItsStacksState(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	withBothReleases(t, func(t *testing.T, release, binary string) {
		const net = "dependency \"net\" { config_path = \"../net\" }\n"
		b := newUnit(t, release, binary, readsID, net+"inputs = { id = dependency.net.outputs.id }")
		b.stack.Settings.Workspace = "default"
		b.stateWithID("net.tfstate", "of-default")
		b.stack.Unit.Upstreams = []graph.Upstream{{Dir: "net", Workspace: "production"}}
		b.wantRefusal(PlanRequest{}, "net has no outputs")
		if isDir, _ := filepath.Glob(b.scratch + "/production"); isDir != nil {
			t.Error("reading the workspace made it")
		}
		b.stateWithID("production/terraform.tfstate", "of-production")
		wantText(t, b.plan().Text, `"of-production"`)

		t.Log("Two dependencies that differ must be told apart")
		b.files["dns/terragrunt.hcl"], b.files["dns/main.tf"] = includeRoot, ""
		b.unit("", net+"dependency \"dns\" { config_path = \"../dns\" }\ninputs = { id = \"${dependency.net.outputs.id} ${dependency.dns.outputs.id}\" }")
		b.stateWithID("elsewhere.tfstate", "of-dns")
		b.stack.Unit.Upstreams = append(b.stack.Unit.Upstreams, graph.Upstream{Dir: "dns", BackendConfig: []string{"path=" + b.scratch + "/elsewhere.tfstate"}})
		b.wantRefusal(PlanRequest{}, "Set `disable_dependency_optimization = true`")
		b.files["root.hcl"] = strings.Replace(b.files["root.hcl"], "{", "{\n  disable_dependency_optimization = true", 1)
		wantText(t, b.plan().Text, `"of-production of-dns"`)

		t.Log("Terragrunt then reads a dependency's own too")
		b.files["net/terragrunt.hcl"] += "dependency \"dns\" { config_path = \"../dns\" }\ninputs = { id = dependency.dns.outputs.id }"
		b.unit("", net+"inputs = { id = dependency.net.outputs.id }")
		b.stack.Unit.Upstreams = []graph.Upstream{{Dir: "net", Workspace: "production", Unit: &graph.Unit{Upstreams: b.stack.Unit.Upstreams[1:]}}}
		wantText(t, b.plan().Text, `"of-production"`)
	})
}

func TestAUnitInDoubtIsRefused(t *testing.T) {
	b := newUnit(t, newer, "terraform", oneResource, "")
	b.stack.Unit.HiddenMocks = "app/terragrunt.hcl:3"
	b.wantRefusal(PlanRequest{}, "app/terragrunt.hcl:3 loads a file whose name is not known")
	b.stack.Unit.UnclearUpstream = "it could mean either"
	b.wantRefusal(PlanRequest{}, "app: it could mean either")
}

func TestADestroyRunsItsOwnHooksAndMayRestOnMocks(t *testing.T) {
	if testkit.RanApart(t) {
		return
	}
	withBothReleases(t, func(t *testing.T, release, binary string) {
		b := newUnit(t, release, binary, readsID, "inputs = { id = \"real\" }")
		b.deploy()
		// Terragrunt would ask before it destroys what another unit depends on.
		b.files["user/terragrunt.hcl"], b.files["user/main.tf"] = includeRoot+"dependencies { paths = [\"../app\"] }", ""
		allow := func(command string) {
			b.unit(noteHook("before", "apply")+noteHook("before", "destroy")+noteHook("after", "destroy"), `dependency "net" {
  config_path  = "../net"
  mock_outputs = { id = "mock" }
  mock_outputs_allowed_terraform_commands = ["`+command+`"]
}
inputs = { id = dependency.net.outputs.id }`)
		}
		allow("plan")
		b.wantRefusal(PlanRequest{Destroy: true}, "does not allow them for a destroy")
		allow("destroy")
		if state, err := b.checkout().State(t.Context(), b.stack); err != nil || state.Resources == 0 {
			t.Errorf("its state has %d resources: %v", state.Resources, err)
		}
		plan, err := b.tryPlan(PlanRequest{Destroy: true})
		testkit.Must(t, err)
		wantText(t, plan.Warnings, "This destroy is planned on mock outputs (`net.id`)")
		testkit.Must(t, b.apply(plan, ApplyRequest{}))
		if hooks := b.read("hooks"); hooks != "before-destroy\nafter-destroy\n" || strings.Contains(b.read("app.tfstate"), "real") {
			t.Errorf("the hooks were %q, and the state is %s", hooks, b.read("app.tfstate"))
		}
	})
}
