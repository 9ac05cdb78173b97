package stack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

// hcpTerraform serves as much of HCP Terraform's API as a plan needs, for the empty workspaces app-production and app-staging.
func hcpTerraform(b *bench, executionMode string) {
	workspace := func(name string) string {
		return fmt.Sprintf(`{"id": "ws-%s", "type": "workspaces", "attributes": {"name": %[1]q, "execution-mode": %q, "operations": %t,
			"terraform-version": "latest", "tag-names": ["app"], "permissions": {"can-queue-run": true}}}`, name, executionMode, executionMode == "remote")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.api+json")
		w.Header().Set("TFP-API-Version", "2.6")
		switch path := strings.TrimPrefix(r.URL.Path, "/api/v2/"); {
		case path == "ping":
		case path == "organizations/acme/entitlement-set":
			fmt.Fprint(w, `{"data": {"id": "org-1", "type": "entitlement-sets", "attributes": {"operations": true, "state-storage": true}}}`)
		case path == "organizations/acme/workspaces":
			fmt.Fprintf(w, `{"data": [%s, %s], "meta": {"pagination": {"current-page": 1, "total-pages": 1}}}`, workspace("app-production"), workspace("app-staging"))
		case strings.HasSuffix(path, "workspaces/app-production"), strings.Contains(path, "ws-app-production/actions/"):
			fmt.Fprintf(w, `{"data": %s}`, workspace("app-production"))
		case strings.HasSuffix(path, "/vars"), strings.HasSuffix(path, "all-vars"), strings.HasSuffix(path, "tag-bindings"):
			fmt.Fprint(w, `{"data": [], "meta": {"pagination": {"current-page": 1, "total-pages": 1}}}`)
		case r.Method != http.MethodGet:
			b.t.Errorf("%s %s would change something there", r.Method, path)
			fallthrough
		default:
			http.NotFound(w, r)
		}
	}))
	b.t.Cleanup(server.Close)
	api := server.URL + "/api/v2/"
	testkit.WriteFiles(b.t, b.scratch, files{"cli.rc": testkit.ReadFile(b.t, os.Getenv("TF_CLI_CONFIG_FILE")) + fmt.Sprintf(`
host "tfe.test" { services = { "tfe.v2" = %q, "tfe.v2.1" = %[1]q, "tfe.v2.2" = %[1]q } }
credentials "tfe.test" { token = "token" }`, api)})
	b.t.Setenv("TF_CLI_CONFIG_FILE", b.scratch+"/cli.rc")
}

func TestWorkspacesInHCPTerraform(t *testing.T) {
	withBothTools(t, func(t *testing.T, binary string) {
		for workspace, block := range map[string]string{
			"production":     "backend \"remote\" {\n%s\nworkspaces { prefix = \"app-\" }\n}",
			"app-production": "cloud {\n%s\nworkspaces { tags = [\"app\"] }\n}",
		} {
			for _, mode := range []string{"local", "remote"} {
				t.Run(workspace+"/"+mode, func(t *testing.T) {
					b := newBench(t, `resource "terraform_data" "a" { input = terraform.workspace }`)
					b.files["app/backend.tf"] = fmt.Sprintf("terraform {\n"+block+"\n}\n", "hostname = \"tfe.test\"\norganization = \"acme\"")
					b.stack.Settings.Binary, b.stack.Settings.Workspace = binary, workspace
					hcpTerraform(b, mode)
					testkit.Must(t, b.checkout().Validate(t.Context(), b.stack))
					plan := b.plan()
					if remote := mode == "remote"; plan.RunsRemotely != remote || (plan.Bundle == nil) != remote {
						t.Fatalf("got %+v", plan)
					} else if !remote {
						wantText(t, plan.Text, `"`+workspace+`"`)
					}
				})
			}
		}
	})
}
