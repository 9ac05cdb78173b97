package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestTerragruntUnitsLaunchAnImageInOrder(t *testing.T) {
	terragrunt := filepath.Dir(testkit.Tool(t, "terragrunt"))
	w := NewWorld(t)
	w.Repo.CopyFrom(fixture("terragrunt"))
	w.Repo.Commit("Start")
	w.AgentEnv["PATH"] += ":" + terragrunt
	w.TerminalEnv["PATH"] += ":" + terragrunt
	w.Terminal("doctor").Stdout.Want("terragrunt version")
	w.Terminal("plan", "live/staging/database").WantSuccess().Output().Want("This plan uses mock outputs (`network.value`)")

	build := w.Push("Deploy").Run()
	for _, unit := range []string{"staging/network", "staging/database", "staging/web", "production/network"} {
		if value := w.Value(unit); value != "" {
			t.Fatalf("%s holds %q before its approval", unit, value)
		}
		build.Job("approve live/" + unit).WantState(fakebk.Blocked).Unblock()
		build.Run()
	}
	w.WantPackerRuns(1)
	w.WantValue("staging/web", w.Published("web")+" using database in network-staging")
	build.Job("approve live/production/database").WantState(fakebk.Blocked)
	build.Job("plan live/production/database").Log().Want("database in network-production")
	if status := w.Repo.Git("status", "--porcelain", "--ignored"); status != "" {
		t.Errorf("the terminal left:\n%s", status)
	}
}

func TestADeletedUnitThatAsksGitIsDestroyedByABuild(t *testing.T) {
	w := NewWorld(t, Config(inPlan+"terragrunt: true"), Files{
		"modules/it/main.tf": `resource "terraform_data" "it" {}`,
		"old/terragrunt.hcl": fmt.Sprintf(`terraform { source = "${get_repo_root()}/modules/it" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = %q }
}`, filepath.Join(t.TempDir(), "old.tfstate")),
	})
	w.AgentEnv["PATH"] += ":" + filepath.Dir(testkit.Tool(t, "terragrunt"))
	w.Push("Start").Deploy().WantState(fakebk.BuildPassed)
	w.Repo.Git("rm", "-rq", "old")
	w.Push("Delete").Run()
	w.NewBuild(Env{"PIPELINE_GEN_DESTROY": "old"}).Deploy().WantState(fakebk.BuildPassed).Job("apply old").Log().Want("1 destroyed")
}
