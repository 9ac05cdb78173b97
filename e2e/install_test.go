package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
)

// sourceRepo is this project as someone would clone it.
func sourceRepo(t *testing.T) *testkit.Repo {
	t.Helper()
	Binary(t) // fills the module cache, since the builds here have no network
	return PluginRepo(t, "pipeline-gen", "Makefile", "go.mod", "go.sum", "cmd", "internal", "scripts")
}

func mainJobOnAgents(w *World) *Build {
	w.t.Helper()
	build := w.Push("Start").Deploy()
	build.WantJobs("publish web", "validate app", "plan app", "approve app", "apply app")
	wantRolledOut(w, otherAMI(w, "web"))
	return build
}

// firstJobsOnAgents is enough to show that generated steps start the same binary.
func firstJobsOnAgents(w *World) *Build {
	w.t.Helper()
	build := w.Push("Start").RunOnly("generate", "validate app")
	build.Job("validate app").WantState(fakebk.Passed)
	return build
}

func TestInstalledFromARelease(t *testing.T) {
	t.Parallel()
	source, releases := sourceRepo(t), testkit.TempDir(t)
	source.Git("tag", Version)
	env := testkit.NewEnv(t, "make", "go", "curl").With(goEnv(t), Env{"PLATFORMS": thisPlatform, "DIST": filepath.Join(releases, Version)})
	env.Run(t, source.Dir, "make", "dist")

	t.Run("as a command", func(t *testing.T) {
		w := NewWorld(t, imageAndStack()...)
		env.Run(t, w.Scratch, "tar", "-xzf", filepath.Join(env["DIST"], "pipeline-gen_"+Version+"_"+thisPlatform+".tar.gz"))
		w.Binary = filepath.Join(w.Scratch, "pipeline-gen")
		w.Terminal("version").WantSuccess().Stdout.Want(Version)
		w.UseCommand("pipeline-gen generate --upload")
		firstJobsOnAgents(w)
	})
	t.Run("as a plugin", func(t *testing.T) {
		w := NewWorld(t, imageAndStack()...)
		site := httptest.NewServer(http.FileServer(http.Dir(releases)))
		t.Cleanup(site.Close)
		w.UsePlugin(source.URL()+"#"+Version, map[string]any{"download_url": site.URL})
		firstJobsOnAgents(w).Job("generate").Log().Want("pipeline-gen: downloading").WantNo("pipeline-gen: building")
	})
}

func TestInstalledFromAGitURL(t *testing.T) {
	t.Parallel()
	source := sourceRepo(t)
	env := testkit.NewEnv(t, "make", "go").With(goEnv(t))

	t.Run("as a command", func(t *testing.T) {
		w := NewWorld(t, imageAndStack()...)
		w.Binary = filepath.Join(w.Scratch, "pipeline-gen")
		clone := source.Clone()
		env.Run(t, clone.Dir, "scripts/build", w.Binary, Version)
		testkit.Must(t, os.RemoveAll(clone.Dir))
		w.UseCommand("pipeline-gen generate | buildkite-agent pipeline upload")
		firstJobsOnAgents(w)
	})
	t.Run("as a plugin, for a project in a subdirectory", func(t *testing.T) {
		w := NewWorld(t)
		for _, files := range imageAndStack() {
			testkit.WriteFiles(t, filepath.Join(w.Repo.Dir, "infra"), files)
		}
		w.AgentEnv = w.AgentEnv.With(goEnv(t))
		w.UsePlugin(source.URL()+"#"+source.Head(), map[string]any{"root": "infra"})
		build := mainJobOnAgents(w)
		build.Job("generate").Log().Want("pipeline-gen: building")
		build.Job("plan app").Log().WantNo("pipeline-gen: building")
	})
}
