package simulation

import (
	"slices"
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/fakebk"
)

func chain() project {
	return project{stacks: []stackSpec{{name: "net"}, {name: "db", reads: []string{"net"}}, {name: "app", reads: []string{"db"}}}}
}

func (s scenario) wantTerraform(b *fakebk.Build, want ...string) {
	s.t.Helper()
	var got []string
	for _, j := range b.Jobs {
		if p := s.processes[j]; p != nil && p.kind == pipeline.Plan && p.ranTerraform {
			got = append(got, p.name)
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("build %d planned %q, want %q", b.Number, got, want)
	}
}

func TestAReaderIsPlannedOnlyIfAnOutputThatItUsesMoves(t *testing.T) {
	s := deployed(t, chain())
	preview := s.deploy(s.pullRequest("feature", change("net")))
	s.wantSelected(preview, "net")
	s.wantShown(preview, "planned only if an output of net moves")

	quiet := s.run(s.merge("feature"))
	s.wantShown(quiet, "planned only if an output of db moves")
	s.wantJobs(quiet, []pipeline.Job{pipeline.Validate}, "net")
	s.wantTerraform(s.deploy(quiet), "net")
	s.wantShown(quiet, "no output that it uses moved")
	s.wantSelected(s.deploy(s.push(change())))

	moving := s.deploy(s.push(change("net")))
	s.wantTerraform(moving, "net", "db", "app")
	s.wantShown(moving, "moved: net.major")
	s.wantLive("app", "app v0 [0.1]")
}

func TestAnUpfrontReaderThatNeedsNoPlanPasses(t *testing.T) {
	upfront := chain()
	upfront.stacks[1].upfront = true
	s := deployed(t, upfront)
	quiet := s.deploy(s.push(change("net")))
	s.wantState(quiet, fakebk.BuildPassed)
	s.wantTerraform(quiet, "net")
}

func TestDoubtAboutOutputsGivesAFullPlan(t *testing.T) {
	for name, play := range map[string]func(scenario) *fakebk.Build{
		"an apply is killed after the output moved": func(s scenario) *fakebk.Build {
			build := s.run(s.push(change("net")))
			s.answerWaiting(build)
			s.pause(build, "apply net", applySavesAll).kill()
			return s.retryJob(build, "apply net")
		},
		"the build is canceled between a stack and its reader": func(s scenario) *fakebk.Build {
			build := s.run(s.push(change("net")))
			s.answerWaiting(build)
			s.cancelBuild(s.runAllBut(build, "plan db"))
			return s.push(change())
		},
		"the change was applied from a terminal first": func(s scenario) *fakebk.Build {
			build := s.push(change("net"))
			s.applyByHand("net")
			return build
		},
		"a build with no record yet applies it": func(s scenario) *fakebk.Build {
			slow := s.push(change("net"))
			newer := s.generate(s.push(change()))
			s.answerWaiting(s.run(slow))
			s.runAllBut(slow, "plan db")
			return newer
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, chain())
			s.deploy(s.push(change("net")))
			s.deploy(play(s))
			s.wantLive("app", "app v0 [0.1]")
		})
	}
}
