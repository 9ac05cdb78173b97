package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"pipeline-gen/internal/branch"
	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/history"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/ledger"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/run"
	"pipeline-gen/internal/s3ledger"
	"pipeline-gen/internal/selection"
	"pipeline-gen/internal/testkit/fakebk"
)

// A call is a place where a job touches the outside. At each it can be paused, killed or failed.
type call string

const (
	gitFetch    call = "git fetch"
	gitCompare  call = "git diff"
	restRequest call = "REST request"

	s3Read       call = "an S3 read"
	s3Write      call = "an S3 write"
	s3Conflict   call = "an S3 write's race"
	s3WriteReply call = "the reply to an S3 write"

	metaDataGet      call = "meta-data get"
	metaDataSet      call = "meta-data set"
	metaDataSetReply call = "the reply to meta-data set"
	metaDataKeys     call = "meta-data keys"
	annotate         call = "annotate"
	upload           call = "pipeline upload"
	uploadReply      call = "the reply to pipeline upload"
	artifactUpload   call = "artifact upload"
	artifactDownload call = "artifact download"

	ec2Read      call = "an EC2 read"
	ec2Write     call = "an EC2 write"
	packerStarts call = "Packer's start"
	packerEnds   call = "Packer's end"

	terraformInit  call = "terraform init"
	planEnds       call = "the plan's end"
	applyStarts    call = "the apply's start"
	applySavesPart call = "the apply's first state write"
	applySavesAll  call = "the apply's last state write"
	groupRead      call = "a look at a group"
	refreshEnds    call = "an instance refresh"
	verify         call = "the verify checks"

	exit call = "its exit"
)

const generateJob pipeline.Job = "generate"

var (
	errOutage = errors.New("simulated failure")
	errKilled = errors.New("killed")
)

// task is what a step's command asks for.
type task struct {
	kind    pipeline.Job
	name    string
	attempt int
}

func taskOf(step *fakebk.Step) task {
	words := strings.Fields(step.Command)[1:]
	if words[0] == "-C" {
		words = words[2:]
	}
	t := task{kind: pipeline.Job(words[0]), attempt: 1}
	if t.kind == generateJob {
		return t
	}
	if t.name = words[len(words)-1]; t.kind == pipeline.Ask {
		t.name = strings.Trim(strings.Join(words[1:], " "), "'")
	} else if t.kind == "image" {
		t.kind += "-" + pipeline.Job(words[1])
	}
	if slices.Contains(words, "--build") {
		t.kind = pipeline.ImageBuildPublish
	}
	if at := slices.Index(words, "--channel"); at >= 0 {
		t.kind, t.name = pipeline.ImagePromote, config.ChannelName(t.name, words[at+1])
	}
	if at := slices.Index(words, "--attempt"); at >= 0 {
		t.attempt = must(strconv.Atoi(words[at+1]))
	}
	return t
}

// process is one running job. It is a coroutine, so jobs interleave, and always in the same way.
type process struct {
	// foreseen is what its plan would make of the stack.
	foreseen string
	*world
	task
	job    *fakebk.Job
	commit *commit
	cancel context.CancelFunc

	resume  func() (call, bool)
	stop    func()
	yield   func(call) bool
	pauseAt func(call) bool
	// pausedAt is the call that it makes next.
	pausedAt call

	// began is the oracle's clock at its start.
	began                   int
	requests, s3Requests    int
	ranPacker, ranTerraform bool
	unchanged               bool
	// tips are the commits that the deploy branch has ended at while it ran.
	tips []*commit
	// hasStore, fetchFailed and restFailed say what it could find out.
	hasStore, fetchFailed, restFailed bool
	err                               error
}

func (p *process) String() string { return describe(p.job) }

func commandOf(j *fakebk.Job) string { return strings.TrimPrefix(j.Step.Command, "pipeline-gen ") }

func describe(j *fakebk.Job) string {
	what := commandOf(j)
	if j.Step.Kind == fakebk.Block {
		_, what, _ = strings.Cut(j.Step.Label, ": ")
	}
	return fmt.Sprintf("build %d's %q", j.Build.Number, what)
}

// reach comes first in every fake's method.
func (p *process) reach(ctx context.Context, next call) error {
	if p.pauseAt(next) && !p.yield(next) {
		panic(errKilled)
	}
	if ctx.Err() == nil && next != exit && p.fails(p, next) {
		p.restFailed = p.restFailed || next == restRequest
		p.note(outage, "%v: %s fails", p, next)
		return errOutage
	}
	return ctx.Err()
}

func (w *world) start(j *fakebk.Job) *process {
	check(j.Start())
	env := j.Env()
	if j.Build.Commit == "HEAD" {
		// The first checkout tells Buildkite what HEAD was.
		j.Build.Commit = w.repo.branches[j.Build.Branch].id
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{world: w, task: taskOf(j.Step), job: j, commit: w.repo.commits[j.Build.Commit], cancel: cancel, began: w.oracle.tick(), hasStore: !w.noToken || w.project.inS3}
	w.oracle.jobStarts(p)
	p.resume, p.stop = iter.Pull(func(yield func(call) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != any(errKilled) {
				panic(cause)
			}
		}()
		p.yield = yield
		p.err = p.main(ctx, env)
		_ = p.reach(ctx, exit) // Even a job whose work is done can be killed.
	})
	w.running, w.processes[j] = append(w.running, p), p
	w.logf("%v starts", p)
	return p
}

// main does what package checkout does for a job.
func (p *process) main(ctx context.Context, env map[string]string) error {
	if p.tamper != nil {
		p.tamper(p, env)
	}
	getenv := func(name string) string { return env[name] }
	j := &job.Job{
		Env: buildkite.ReadEnv(getenv), Getenv: getenv, Agent: agent{p}, Keys: keys, PlanKey: func() (*bundle.Key, error) { return planKey, nil },
		Tools: run.Tools{
			Project: checkout{p}, Commit: p.commit.id, DeployBranch: deployBranch, Stacks: terraform{p}, Log: silence{}, Now: p.oracle.now, Sleep: noSleep,
			Images: func() (run.Images, error) { return images{p.images(), p}, nil },
		},
	}
	j.At = func(_ context.Context, id string, work func(run.Tools) error) error {
		defer func(own *commit) { p.commit = own }(p.commit)
		tools := j.Tools
		p.commit, tools.Commit = p.repo.commits[id], id
		return work(tools)
	}
	j.Branch = branch.Branch{Git: checkout{p}, Project: checkout{p}, Name: deployBranch, Commit: p.commit.id}
	j.Launcher.Root = env["ROOT"]
	p.connectHost(j)
	if !p.noToken {
		j.History = &history.History{API: restAPI{p}, Keys: keys, DeployBranch: deployBranch, Repository: ownRepository, Build: p.job.Build.Number, GraphAt: checkout{p}.GraphAt}
	}
	j.Stores = func(home config.Ledger) ledger.Store {
		switch {
		case home.InS3():
			return &s3ledger.Store{Bucket: s3{p}, Home: home, Keys: keys, Parallel: 1}
		case j.History != nil:
			return j.History
		}
		return nil
	}
	if p.kind != generateJob {
		return j.Run(ctx, p.kind, p.name, p.attempt)
	}
	selector := selection.Selector{
		Project: checkout{p}, Git: checkout{p}, Commit: j.Commit, DeployBranch: deployBranch, Root: cmp.Or(j.Launcher.Root, "."),
		Keys: keys, Stores: j.Stores, History: j.History, Env: j.Env, Getenv: getenv, MetaData: j.Agent.Get, Staleness: p.images().Staleness,
	}
	return j.Upload(ctx, func(ctx context.Context) (selection.Result, error) {
		return selector.Decide(ctx, selection.Options{Branch: j.Env.Branch})
	})
}

func (p *process) images() *image.Service {
	return &image.Service{
		Project: projectName, Root: "/checkout", Graph: p.commit.graph,
		Cloud: ec2{p.cloud.Cloud, p}, Packer: builder{p}, Log: silence{}, Now: p.oracle.now, Sleep: noSleep,
	}
}

// runUntil goes on until just before a call that pause picks, and reports whether the job is still running.
func (p *process) runUntil(pause func(call) bool) (paused bool) {
	p.pauseAt = pause
	if p.pausedAt, paused = p.resume(); paused {
		return true
	}
	var exitErr *run.ExitError
	switch {
	case p.err == nil:
		p.logf("%v passes", p)
		p.end(0)
	case errors.As(p.err, &exitErr):
		p.logf("%v exits %d: %.150q", p, exitErr.Status, p.err)
		p.end(exitErr.Status)
	default:
		p.logf("%v fails: %.150q", p, p.err)
		p.end(1)
	}
	return false
}

func (p *process) finish() { p.runUntil(func(call) bool { return false }) }

// kill leaves the job no time to record anything.
func (p *process) kill() { p.die(137) }

// die with fakebk.AgentLost has Buildkite retry some jobs.
func (p *process) die(status int) {
	p.note(killed, "%v is killed before %s", p, p.pausedAt)
	p.stop()
	p.err = errKilled
	p.end(status)
}

func (p *process) end(status int) {
	p.cancel()
	check(p.job.Finish(status))
	p.running = slices.DeleteFunc(p.running, func(other *process) bool { return other == p })
	p.oracle.jobEnded(p)
	p.noteOutcome()
}

type silence struct{}

func (silence) Write(text []byte) (int, error) { return len(text), nil }
func (silence) Section(string)                 {}
