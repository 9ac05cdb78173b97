package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/fakebk"
)

// scenario plays a world by hand. The oracle watches it as it does a random schedule.
type scenario struct {
	*world
	t *testing.T
}

// shop has each kind of edge: parent, lookup, image_vars, needs and after.
func shop() project {
	return project{
		images: []imageSpec{{name: "base"}, {name: "web", parent: "base"}},
		stacks: []stackSpec{
			{name: "network"},
			{name: "staging", image: "web", needs: []string{"network"}},
			{name: "production", image: "web", byVariable: true, after: []string{"staging"}},
			{name: "tools"},
		},
	}
}

var wholeShop = []string{"base", "web", "network", "staging", "production", "tools"}

func only(stack stackSpec) project { return project{stacks: []stackSpec{stack}} }

func newScenario(t *testing.T, p project) scenario {
	s := scenario{newWorld(p), t}
	s.tracing = true
	t.Cleanup(func() {
		s.close()
		for _, violation := range s.oracle.violations {
			t.Error(violation)
		}
		if t.Failed() {
			t.Log(s.report())
		}
	})
	return s
}

// deployed starts with build 1 passed.
func deployed(t *testing.T, p project) scenario {
	t.Helper()
	s := newScenario(t, p)
	s.deploy(s.push(change()))
	return s
}

func change(names ...string) func(tree) {
	return func(t tree) {
		for _, name := range names {
			c := t[name]
			c.version, c.destroys, c.gone = c.version+1, false, false
			t[name] = c
		}
	}
}

// job returns the build's last job that has this command.
func (s scenario) job(b *fakebk.Build, command string) *fakebk.Job {
	s.t.Helper()
	for _, j := range slices.Backward(b.Jobs) {
		if commandOf(j) == command {
			return j
		}
	}
	s.t.Fatalf("build %d has no job %q", b.Number, command)
	return nil
}

// run runs all that the build can do without an answer.
func (s scenario) run(b *fakebk.Build) *fakebk.Build { return s.runAllBut(b, "") }

func (s scenario) runAllBut(b *fakebk.Build, command string) *fakebk.Build {
	for ran := true; ran; {
		ran = false
		for _, j := range b.Jobs {
			if j.State() == fakebk.Scheduled && commandOf(j) != command {
				s.start(j).finish()
				ran = true
			}
		}
	}
	s.oracle.inspect()
	return b
}

func (s scenario) generate(b *fakebk.Build) *fakebk.Build {
	s.t.Helper()
	s.start(s.job(b, "generate")).finish()
	s.wantError(b, "generate", nil)
	return b
}

// approve runs the build, and answers each block once the build has got to it.
func (s scenario) approve(b *fakebk.Build) *fakebk.Build {
	for s.answerWaiting(s.run(b)) {
	}
	return b
}

func (s scenario) answerWaiting(b *fakebk.Build) (answered bool) {
	for _, block := range b.OpenBlocks() {
		if block.HoldsBuild() {
			s.answer(block)
			answered = true
		}
	}
	return answered
}

func (s scenario) deploy(b *fakebk.Build) *fakebk.Build {
	s.t.Helper()
	s.wantState(s.approve(b), fakebk.BuildPassed)
	return b
}

// pause runs the build up to the job, and the job up to the call.
func (s scenario) pause(b *fakebk.Build, command string, at call) *process {
	s.t.Helper()
	p := s.start(s.job(s.runAllBut(b, command), command))
	if !p.runUntil(func(c call) bool { return c == at }) {
		s.t.Fatalf("%v ended before %s", p, at)
	}
	return p
}

func (s scenario) retryJob(b *fakebk.Build, command string) *fakebk.Build {
	s.t.Helper()
	if s.retry(s.job(b, command)) == nil {
		s.t.Fatalf("build %d's %q cannot be retried", b.Number, command)
	}
	return b
}

// failing makes one kind of call fail, in the jobs on one item or with "" in all, while play runs.
func (s scenario) failing(at call, name string, play func()) {
	s.fails = func(p *process, c call) bool { return c == at && (name == "" || p.name == name) }
	play()
	s.fails = nothingFails
}

func (s scenario) wantState(b *fakebk.Build, want fakebk.BuildState) {
	s.t.Helper()
	if got := b.State(); got != want {
		s.t.Fatalf("build %d is %s, want %s", b.Number, got, want)
	}
}

func (s scenario) errorOf(b *fakebk.Build, command string) error {
	s.t.Helper()
	p := s.processes[s.job(b, command)]
	if p == nil {
		s.t.Fatalf("build %d's %q has not run", b.Number, command)
	}
	return p.err
}

func (s scenario) wantError(b *fakebk.Build, command string, want error) {
	s.t.Helper()
	if got := s.errorOf(b, command); !errors.Is(got, want) {
		s.t.Fatalf("build %d's %q ended with %v, want %v", b.Number, command, got, want)
	}
}

func (s scenario) wantFailure(b *fakebk.Build, command, words string) {
	s.t.Helper()
	if got := s.errorOf(b, command); got == nil || !strings.Contains(got.Error(), words) {
		s.t.Fatalf("build %d's %q ended with %v, want %q", b.Number, command, got, words)
	}
}

func (s scenario) wantRefusal(b *fakebk.Build, command, words string) {
	s.t.Helper()
	s.wantFailure(b, command, words)
	s.wantShown(b, words)
}

func (s scenario) wantShown(b *fakebk.Build, words string) {
	s.t.Helper()
	if !shows(b, words) {
		s.t.Fatalf("no annotation of build %d says %q: %v", b.Number, words, b.Annotations)
	}
}

// wantJobs compares the items that have a job of these kinds.
func (s scenario) wantJobs(b *fakebk.Build, kinds []pipeline.Job, want ...string) {
	s.t.Helper()
	var got []string
	for _, j := range b.Jobs {
		if j.Step.Kind == fakebk.Command && slices.Contains(kinds, taskOf(j.Step).kind) {
			got = append(got, taskOf(j.Step).name)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		s.t.Fatalf("the %v jobs of build %d (-want +got):\n%s", kinds, b.Number, diff)
	}
}

func (s scenario) wantSelected(b *fakebk.Build, want ...string) {
	s.t.Helper()
	s.wantJobs(b, []pipeline.Job{pipeline.ImageBuild, pipeline.Plan}, want...)
}

func (s scenario) wantLive(stack, want string) {
	s.t.Helper()
	if got := s.deployments[stack].live; got != want {
		s.t.Fatalf("%s is %q, want %q", stack, got, want)
	}
}

func (s scenario) wantCount(what string, got, want int) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

func (s scenario) wantPackerRuns(want int) {
	s.t.Helper()
	s.wantCount("Packer runs", len(s.cloud.runs), want)
}

func (s scenario) wantApplies(want int) {
	s.t.Helper()
	s.wantCount("applies", len(s.oracle.spent), want)
}

func (s scenario) wantOpenBlocks(b *fakebk.Build, want int) {
	s.t.Helper()
	s.wantCount("open blocks", len(b.OpenBlocks()), want)
}
