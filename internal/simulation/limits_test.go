package simulation

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestRESTRequestsAreFew(t *testing.T) {
	s := deployed(t, shop())
	// More than one page of history.
	for range 35 {
		s.deploy(s.push(change("tools")))
	}
	s.deploy(s.pullRequest("feature", change("base", "network")))
	merged := s.deploy(s.merge("feature"))
	s.deploy(s.refresh("all"))
	s.deploy(s.rebuild(merged))

	most := map[pipeline.Job]int{}
	for _, p := range s.processes {
		most[p.kind] = max(most[p.kind], p.requests)
		if p.job.Build.PullRequest != nil && p.kind != generateJob && p.requests > 0 {
			t.Errorf("%v is a preview's, and made %d requests", p, p.requests)
		}
	}
	for kind, want := range map[pipeline.Job]int{
		generateJob: 3, pipeline.ImageBuild: 0, pipeline.ImagePublish: 1, pipeline.Validate: 0, pipeline.Plan: 2, pipeline.Apply: 2,
	} {
		s.wantCount("the most requests of one "+string(kind)+" job", most[kind], want)
	}
}

// monorepo has long names, and in each ten stacks one that the other nine need.
func monorepo(t *testing.T, stacks int, group ...string) scenario {
	p := project{images: []imageSpec{{name: "web"}}, inClear: true}
	for i := range stacks {
		spec := stackSpec{name: fmt.Sprintf("stacks/team-%03d/%s/production", i/10, keys.ID(fmt.Sprint("service-", i)))}
		if spec.group = cmp.Or(group...); i%10 > 0 {
			spec.image, spec.needs = "web", []string{p.stacks[i-i%10].name}
		}
		p.stacks = append(p.stacks, spec)
	}
	s := newScenario(t, p)
	s.tracing = false
	return s
}

// The oracle reports any request that fakebk refuses, and fakebk has Buildkite's default limits.
func TestThirteenHundredChangedStacksStayInsideBuildkitesLimits(t *testing.T) {
	// With its image, this is the most that fits.
	const stacks = 1299
	s := monorepo(t, stacks)
	// Redrawing so many rows would take most of this test's time, so only some jobs get to.
	s.fails = func(p *process, c call) bool {
		return c == metaDataKeys && p.kind != generateJob && len(s.processes)%50 != 0
	}
	build := s.generate(s.push(change()))
	// Each plan that has no block yet will upload one, with an apply.
	later := stacks - len(slices.DeleteFunc(slices.Clone(build.Jobs), func(j *fakebk.Job) bool { return j.Step.Kind != fakebk.Block }))
	if jobs, uploads := len(build.Jobs)+2*later, build.Uploads+later; later == stacks || jobs > 4000 || uploads > 500 {
		t.Fatalf("it would come to %d jobs and %d uploads", jobs, uploads)
	}
	// Running them all takes a minute, so that is left to `make soak`.
	if os.Getenv("PIPELINE_GEN_SCHEDULES") == "" {
		return
	}
	s.deploy(build)
	s.wantApplies(stacks)
	s.wantShown(build, "</strong> applied")

	var record, annotation int
	for _, value := range build.MetaData {
		record = max(record, len(value))
	}
	for _, note := range build.Annotations {
		annotation = max(annotation, len(note.Body))
	}
	t.Logf("%d jobs, %d uploads; the largest record has %d bytes, and the largest annotation %d", len(build.Jobs), build.Uploads, record, annotation)

	next := s.generate(s.push(change(s.project.names()...)))
	s.wantSelected(next, s.project.names()...)
	s.wantCount("requests of the next generate", s.processes[s.job(next, "generate")].requests, 2)
	for _, p := range s.processes {
		if p.requests > 2 {
			t.Fatalf("%v made %d requests", p, p.requests)
		}
	}
	pages, size := 0, 0
	for key, value := range next.MetaData {
		if strings.HasPrefix(key, keys.Ledger()) {
			pages, size = pages+1, size+len(value)
		}
	}
	t.Logf("the ledger takes %d values, of %d bytes in all", pages, size)
}

func TestGenerateIsSafeToRetryBetweenAnyTwoUploads(t *testing.T) {
	steps := func(b *fakebk.Build) (text []string) {
		for _, j := range b.Jobs {
			if j.Step.Key != "generate" {
				text = append(text, fmt.Sprint(j.Step.Key, j.Step.DependsOn))
			}
		}
		return text
	}
	s := monorepo(t, 1000)
	want := s.generate(s.newBuild(nil))
	if want.Uploads < 3 {
		t.Fatalf("generate made only %d uploads", want.Uploads)
	}
	for made := range want.Uploads + 1 {
		build := s.newBuild(nil)
		generate := s.start(s.job(build, "generate"))
		generate.runUntil(func(c call) bool { return (c == upload || c == exit) && build.Uploads == made })
		generate.kill()

		s.generate(s.retryJob(build, "generate"))
		if strings.Join(steps(build), "\n") != strings.Join(steps(want), "\n") {
			t.Errorf("killed after %d uploads and retried, generate made other steps", made)
		}
		for _, j := range build.Jobs {
			// A step that names a key before it is uploaded would be so.
			if j.State() == fakebk.WaitingFailed {
				t.Fatalf("killed after %d uploads and retried, %v can never run", made, describe(j))
			}
		}
	}
}

func TestFourteenHundredStacksAreRefusedBeforeAnythingIsUploaded(t *testing.T) {
	s := monorepo(t, 1400)
	build := s.run(s.push(change()))
	if err := s.errorOf(build, "generate"); err == nil || !strings.Contains(err.Error(), "Split the repository into projects") {
		t.Errorf("generate ended with %v, want the remedy", err)
	}
	s.wantCount("uploads", build.Uploads, 0)
	s.wantCount("records", len(build.MetaData), 0)
}
