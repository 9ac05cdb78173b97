// Package e2e tests pipeline-gen as a team would use it: a git remote, the real
// Buildkite agent loading the plugin, real Terraform and Packer, moto for AWS
// and a test server for Buildkite's service.
//
// This package's own files are the harness; the scenarios are its tests.
//
//	w := NewWorld(t, Stack("stacks/app", `resource "terraform_data" "a" {}`))
//	build := w.Push("Add a stack").Run()
//	build.WantState(fakebk.BuildBlocked)
//	build.Job("approve stacks/app").Unblock()
//	build.Run().WantState(fakebk.BuildPassed)
//
// A job's title is its kind and name ("plan stacks/app"), with " #2" for a second
// attempt; the pipeline's own step is "generate". A test that fails prints its
// failed jobs' logs, and with E2E_LOGS=1 every log and annotation.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/bkserver"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/moto"
)

// Files are contents by path. One that starts with "#!" is executable.
type Files = map[string]string

// Env is a set of environment variables.
type Env = testkit.Env

// The people in every scenario.
const (
	Author   = "Robin Author"
	Approver = "Sam Approver"
)

// World is one team's repository, Buildkite pipeline and AWS account.
type World struct {
	// Repo is a developer's clone, and the terminal's working directory.
	Repo *testkit.Repo
	AWS  *moto.Account
	// Server injects faults, and lists requests and uploads. Touch Model only inside Server.Do.
	Server *bkserver.Server
	Model  *fakebk.Buildkite
	// AgentEnv is the environment of the agents that start from now on, and TerminalEnv that of Terminal.
	AgentEnv    Env
	TerminalEnv Env
	// AgentFlags are added to `buildkite-agent start`.
	AgentFlags []string
	// Scratch is a directory that every job can reach, also as $SCRATCH and the Terraform variable scratch.
	Scratch string
	// Binary is the pipeline-gen that Terminal runs.
	Binary string

	t            testing.TB
	dir          string
	pullRequests map[string]int
	agents       map[*fakebk.Job]*agent
	agentEnded   chan struct{}
}

// NewWorld makes a world whose clone holds the given files, not yet committed.
// The pipeline's one step runs the plugin. The test becomes parallel.
func NewWorld(t testing.TB, files ...Files) *World {
	t.Helper()
	if test, isTest := t.(*testing.T); isTest {
		test.Parallel()
	}
	testkit.NeedBuilder(t)
	base := testkit.NewEnv(t, "git", "terraform")
	agentPath := filepath.Dir(testkit.Tool(t, "buildkite-agent")) + string(os.PathListSeparator) + base["PATH"]
	w := &World{
		Repo: testkit.NewRepo(t, "ops"), AWS: moto.NewAccount(t), Model: fakebk.New(),
		Scratch: testkit.TempDir(t), Binary: Binary(t),
		t: t, dir: testkit.TempDir(t),
		pullRequests: map[string]int{}, agents: map[*fakebk.Job]*agent{}, agentEnded: make(chan struct{}, 1),
	}
	w.AWS.CreateBucket(StateBucket)

	origin := filepath.Join(w.dir, "ops.git")
	w.Repo.Git("init", "--quiet", "--bare", origin)
	w.Repo.Git("remote", "add", "origin", "file://"+origin)
	for _, some := range files {
		w.Repo.Write(some)
	}

	w.Model.Repository = "file://" + origin
	w.Server = bkserver.Start(t, w.Model)
	w.Server.CheckUpload = testkit.PipelineChecker(t)
	w.UsePlugin(PluginURL(t), map[string]any{"binary": w.Binary})

	planKey, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	base = base.With(w.AWS.Env(), Env{"SCRATCH": w.Scratch, "TF_VAR_scratch": w.Scratch})
	w.AgentEnv = base.With(w.Server.Env(), Env{"PATH": agentPath, "PIPELINE_GEN_PLAN_KEY": planKey.String()})
	// With neither token nor agent, nothing in the terminal reads these two.
	w.TerminalEnv = base.Without("BUILDKITE_AGENT_ENDPOINT", "BUILDKITE_REST_API_ENDPOINT")

	t.Cleanup(w.finish)
	return w
}

// UsePlugin makes the first step of later builds run a plugin.
func (w *World) UsePlugin(source string, options map[string]any) {
	w.useStep(fakebk.Step{Plugins: []any{map[string]any{source: options}}})
}

// UseCommand makes the first step of later builds a shell command, and puts Binary on the agents' PATH.
func (w *World) UseCommand(command string) {
	w.AgentEnv["PATH"] = filepath.Dir(w.Binary) + string(os.PathListSeparator) + w.AgentEnv["PATH"]
	w.useStep(fakebk.Step{Command: command})
}

func (w *World) useStep(step fakebk.Step) {
	step.Key, step.Label, step.RetryWhenPassed = "generate", "generate", true
	w.Server.Do(func() { w.Model.Steps = []fakebk.Step{step} })
}

// Trigger creates a build. Nothing runs until the test says so.
func (w *World) Trigger(trigger fakebk.Trigger) *Build {
	trigger.Creator = Author
	return &Build{w: w, model: locked(w, func() *fakebk.Build { return w.Model.CreateBuild(trigger) })}
}

// Push commits the work tree, if message is not empty, and pushes the current
// branch. Off main the build is that of the branch's pull request.
func (w *World) Push(message string) *Build {
	w.t.Helper()
	if message != "" {
		w.Repo.Commit(message)
	}
	branch := w.Repo.Git("branch", "--show-current")
	trigger := fakebk.Trigger{Branch: branch, Commit: w.Repo.Head(), Message: w.Repo.Git("log", "-1", "--format=%B")}
	push := []string{"push", "--quiet", "--force", "origin", branch}
	if branch != "main" {
		if w.pullRequests[branch] == 0 {
			w.pullRequests[branch] = len(w.pullRequests) + 1
		}
		trigger.PullRequest = &fakebk.PullRequest{Number: w.pullRequests[branch]}
		push = append(push, fmt.Sprintf("HEAD:refs/pull/%d/head", trigger.PullRequest.Number))
	}
	w.Repo.Git(push...)
	return w.Trigger(trigger)
}

// Branch starts a branch at the current commit.
func (w *World) Branch(name string) {
	w.t.Helper()
	w.Repo.Git("switch", "--quiet", "--create", name)
}

// SquashMerge merges a branch into main as one new commit, and pushes it.
func (w *World) SquashMerge(branch string) *Build {
	w.t.Helper()
	w.Repo.Git("switch", "--quiet", "main")
	w.Repo.Git("merge", "--quiet", "--squash", branch)
	return w.Push("Merge " + branch)
}

// NewBuild is the New Build button, for the head of main. env may be nil.
func (w *World) NewBuild(env Env) *Build {
	return w.Trigger(fakebk.Trigger{Source: fakebk.SourceUI, Message: "New Build", Env: env})
}

// Schedule is a scheduled build of the head of main. env may be nil.
func (w *World) Schedule(env Env) *Build {
	return w.Trigger(fakebk.Trigger{Source: fakebk.SourceSchedule, Message: "Scheduled build", Env: env})
}

// RESTRequests returns every request that the REST API has had.
func (w *World) RESTRequests() []string { return w.Server.Requests(bkserver.REST) }

// locked reads the model between requests.
func locked[T any](w *World, read func() T) (value T) {
	w.Server.Do(func() { value = read() })
	return value
}

// finish stops what still runs, fails the test if Buildkite rejected an upload, and shows what a failure needs.
func (w *World) finish() {
	for _, agent := range w.agents {
		agent.stop()
	}
	for _, upload := range w.Server.Uploads() {
		// A retried job repeats its keys, by design.
		if err := upload.Rejection; err != nil && !strings.Contains(err.Error(), "has already been used") {
			w.t.Errorf("Buildkite rejected an upload: %v\n%.4000s", err, upload.Pipeline)
		}
	}
	if everything := os.Getenv("E2E_LOGS") != ""; everything || w.t.Failed() {
		for _, model := range locked(w, w.Model.Builds) {
			w.t.Log((&Build{w: w, model: model}).describe(everything))
		}
	}
}
