// Package job runs a command as a Buildkite job: it adds the records,
// annotations, artifacts and late uploads, and keeps the promises between builds.
//
// A job can die between any two of its side effects. So each writes its record
// before it uploads steps, and its claim before it changes anything outside.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/stack"
)

// Agent is the Buildkite agent, as buildkite.Agent documents it.
type Agent interface {
	Get(ctx context.Context, buildID, key string) (string, error)
	Set(ctx context.Context, key, value string) error
	Keys(ctx context.Context) ([]string, error)
	Annotate(ctx context.Context, note buildkite.Annotation) error
	UploadPipeline(ctx context.Context, pipeline []byte) error
	HasStep(ctx context.Context, key string) bool
	UploadArtifact(ctx context.Context, name string, content []byte) error
	DownloadArtifact(ctx context.Context, jobID, name string) ([]byte, error)
}

// Project is the code at the job's commit.
type Project interface {
	Config() *config.Config
	Graph() (*graph.Graph, error)
	// Stack reads one stack alone, without its edges.
	Stack(name string) (*graph.Stack, error)
	// Compare returns what differs from an earlier commit.
	Compare(ctx context.Context, commit string) (graph.Delta, error)
	// UndoneSince returns the commits after base that differ from the job's in a way that base does not show.
	UndoneSince(ctx context.Context, base string) ([]string, error)
}

// Git is the repository's history, as gitrepo.Repo documents it.
type Git interface {
	Resolve(ctx context.Context, rev string) (string, error)
	BranchTip(ctx context.Context, branch string, fetch bool) (string, error)
	MergeBase(ctx context.Context, a, b string) (string, error)
	IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error)
	Author(commit string) (string, error)
}

// Stacks is Terraform, as stack.Service documents it.
type Stacks interface {
	Validate(ctx context.Context, stack *graph.Stack) error
	Plan(ctx context.Context, request stack.PlanRequest) (*stack.Plan, error)
	Apply(ctx context.Context, request stack.ApplyRequest) error
	Unlock(ctx context.Context, stack *graph.Stack, lockID string) error
}

// Images is Packer and EC2, as image.Service documents it.
type Images interface {
	Validate(ctx context.Context, name string) error
	Build(ctx context.Context, request image.Request) (image.Outcome, error)
	Publish(ctx context.Context, name string, amis, previous []record.AMI) (image.Publication, error)
	Published(ctx context.Context, name string) (image.Set, bool, error)
	DefaultRegion(ctx context.Context) string
}

// Job is one job of one build. Decide also works outside a job, with no Agent.
type Job struct {
	Env    buildkite.Env
	Getenv func(string) string
	Agent  Agent
	// History is nil without an API token.
	History  *history.History
	Keys     record.Keys
	Launcher pipeline.Launcher

	Project      Project
	Git          Git
	Commit       string
	DeployBranch string

	Stacks Stacks
	// Images needs the whole graph, which most stacks' jobs can do without.
	Images func() (Images, error)
	// PlanKey is nil when there is none.
	PlanKey func() (*bundle.Key, error)

	Log stack.Log
	Now func() time.Time

	decision *record.Decision
}

// ExitError is a failure whose exit status a generated step acts on.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string { return e.Err.Error() }
func (e *ExitError) Unwrap() error { return e.Err }

// ErrSuperseded is an item that a newer deploy build has taken over.
var ErrSuperseded = errors.New("superseded")

func (j *Job) records(ctx context.Context) record.Reader {
	return record.Reader{Keys: j.Keys, BuildID: j.Env.BuildID, Get: func(key string) (string, error) { return j.Agent.Get(ctx, "", key) }}
}

func (j *Job) store(ctx context.Context, key string, value any) error {
	encoded, err := record.Encode(j.Env.BuildID, value)
	if err != nil {
		return err
	}
	return j.Agent.Set(ctx, key, encoded)
}

func (j *Job) buildRef() record.BuildRef {
	return record.BuildRef{Number: j.Env.BuildNumber, URL: j.Env.BuildURL}
}

func (j *Job) builder() pipeline.Builder {
	return pipeline.Builder{Config: j.Project.Config(), Keys: j.Keys, Launcher: j.Launcher, Decision: j.decision, BuildID: j.Env.BuildID}
}

func (j *Job) upload(ctx context.Context, steps []pipeline.Step) error {
	text, err := pipeline.YAML(steps)
	if err != nil {
		return err
	}
	err = j.Agent.UploadPipeline(ctx, text)
	// Buildkite refuses the steps that an earlier try of this job has added, in words that it does not document.
	if err != nil && j.Agent.HasStep(ctx, steps[0].Key()) && j.Agent.HasStep(ctx, steps[len(steps)-1].Key()) {
		return nil
	}
	return err
}

func (j *Job) isDrift() bool { return j.Getenv(history.ModeVariable) == string(record.Drift) }

// loadDecision leaves j.decision nil in a drift check, and in a step that generate did not make.
func (j *Job) loadDecision(ctx context.Context) (err error) {
	if j.decision, err = j.records(ctx).Decision(); err != nil || j.decision == nil {
		return err
	}
	if j.decision.Root != "" && j.decision.Root != j.root() {
		j.decision = nil
		return j.errProjectTaken()
	}
	if !j.deploys() {
		return nil
	}
	// The record alone is not trusted with production.
	if !j.onDeployBranch(j.Env.Branch) {
		return fmt.Errorf("this build's record calls it a deploy build, but it is not a build of %s.\nStart a new build", j.DeployBranch)
	}
	if j.decision.Commit != j.Commit {
		return fmt.Errorf("this job checked out %.12s, but the build was decided at %.12s.\nStart a new build", j.Commit, j.decision.Commit)
	}
	return nil
}

// onDeployBranch allows for a pull request from the deploy branch, which Buildkite attaches to that branch's pushes.
func (j *Job) onDeployBranch(branch string) bool {
	return branch == j.DeployBranch && (!j.Env.PullRequest || j.Env.OwnPullRequest) && j.Env.Tag == ""
}

func (j *Job) root() string { return cmp.Or(j.Launcher.Root, ".") }

// ErrProjectTaken is a second root in one build under the same project name.
var ErrProjectTaken = errors.New("another root in this build has the same project name")

func (j *Job) errProjectTaken() error {
	return fmt.Errorf("%s: %w, %s, so the two would share their records, steps and AMIs.\nSet a different `project` in each root's %s",
		j.root(), ErrProjectTaken, j.Keys.Project, config.DefaultFile)
}

// reserveProject writes before it reads, so that of two roots which start at once, one at least sees the other.
func (j *Job) reserveProject(ctx context.Context) error {
	own := j.Keys.Root(j.Env.BuildID, j.root())
	if err := j.Agent.Set(ctx, own, record.MarkerValue); err != nil {
		return err
	}
	keys, err := j.Agent.Keys(ctx)
	if slices.ContainsFunc(keys, func(key string) bool { return key != own && strings.HasPrefix(key, j.Keys.RootPrefix(j.Env.BuildID)) }) {
		return j.errProjectTaken()
	}
	return err
}

func (j *Job) deploys() bool { return j.decision != nil && j.decision.Kind == record.Deploy }

func (j *Job) errNotDeploying(what, name string) error {
	return fmt.Errorf("%s: this build may not %s it. Only the steps that `pipeline-gen generate` makes for a build of %s do that.\nStart a New Build of that branch",
		name, what, j.DeployBranch)
}
