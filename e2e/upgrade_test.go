//go:build upgrade

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// releases are built from git, so these tests need the whole history.
var releases = map[string]struct{ freezes bool }{"7f1834b": {}, "e540120": {freezes: true}}

func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	dir := testkit.TempDir(t)
	build := exec.Command("sh", "-ec", `git -C "$1" archive "$2" | tar -x; go build -trimpath -o pipeline-gen ./cmd/pipeline-gen`, "sh", testkit.ProjectRoot(), commit)
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, output)
	}
	return filepath.Join(dir, "pipeline-gen")
}

func TestAnUpgradeInTheMiddleOfThings(t *testing.T) {
	for commit, release := range releases {
		// A build keeps the version that it started with where the plugin's version chooses it, and not where the agents install it.
		for how, inPlace := range map[string]bool{"pinned": false, "in place": true} {
			t.Run(commit+" "+how, func(t *testing.T) {
				settings := "stacks:\n  app: {image_vars: {ami: web}}\n"
				w := NewWorld(t, Image("web"), LaunchStack("app"), Config(settings))
				for _, name := range []string{"quiet", "waits", "overtaken", "reverted", "gone", "cold"} {
					w.Repo.Write(ValueStack(name, "one"))
				}
				installed := filepath.Join(w.Scratch, "pipeline-gen")
				testkit.Must(t, os.Symlink(buildRelease(t, commit), installed))
				plugin := PluginURL(t)
				w.UsePlugin(plugin, map[string]any{"binary": installed})
				first := w.Push("Start").Deploy()
				ami := w.Published("web")

				if release.freezes {
					w.Repo.Write(Config(settings + "  cold: {frozen: for an audit}\n"))
				}
				w.Repo.Git("rm", "--quiet", "-r", "gone")
				for _, name := range []string{"waits", "overtaken", "reverted", "cold"} {
					w.Repo.Write(ValueStack(name, "two"))
				}
				old := w.Push("Change them").Run().WantState(fakebk.BuildBlocked)
				keepSample(t, commit, first, old)

				if inPlace {
					testkit.Must(t, os.Remove(installed))
					testkit.Must(t, os.Symlink(w.Binary, installed))
				} else {
					w.UsePlugin(plugin, map[string]any{"binary": w.Binary})
				}
				w.Repo.Write(ValueStack("overtaken", "three"))
				w.Repo.Write(ValueStack("reverted", "one"))
				next := w.Push("Upgrade").Run()
				w.text("the jobs", next.describe(false)).Want("plan waits", "plan cold").WantNo("quiet", "publish web", "plan app")
				if next.Summary().Want("Stack gone is orphaned"); release.freezes {
					next.Summary().Want("Frozen (for an audit): cold")
				}
				next.Job("approve overtaken").Unblock()
				next.Run()

				for _, name := range []string{"waits", "overtaken", "reverted"} {
					old.Job("approve " + name).Unblock()
				}
				old.Run().Job("apply waits").WantState(fakebk.Passed)
				for name, value := range map[string]string{"waits": "two", "overtaken": "three", "reverted": "one", "cold": "one"} {
					w.WantValue(name, value)
				}

				w.NewBuild(Env{"PIPELINE_GEN_DESTROY": "gone"}).Deploy()
				w.WantValue("gone", "")
				first.Rebuild().Deploy()
				w.WantValue("waits", "one")
				w.WantPublished("web", ami)
				w.WantPackerRuns(1)
			})
		}
	}
}

// keepSample writes the builds into the directory that E2E_SAMPLES names, for the tests of package history.
func keepSample(t *testing.T, release string, builds ...*Build) {
	dir := os.Getenv("E2E_SAMPLES")
	if dir == "" {
		return
	}
	var sample []map[string]any
	for _, b := range builds {
		sample = append(sample, map[string]any{"id": b.model.ID, "number": b.Number(), "commit": b.model.Commit, "meta_data": b.MetaData()})
	}
	text, err := json.MarshalIndent(sample, "", " ")
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, release+".json"), append(text, '\n'), 0o644))
}
