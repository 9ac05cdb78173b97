package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pipeline-gen/internal/forecast"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit/fakebk"
)

// foresee returns a stack's resources and its output "major", as they would be with the coming outputs.
func (t terraform) foresee(spec stackSpec, ami string, coming []forecast.Upstream) (target, major string) {
	ahead := world{deployments: maps.Clone(t.deployments)}
	for _, upstream := range coming {
		d := *t.deployments[identity(upstream.Name)]
		for name, into := range map[string]*string{"all": &d.output, "major": &d.major} {
			if output, moves := upstream.Moved[name]; moves {
				check(json.Unmarshal(output.Value, into))
			}
		}
		ahead.deployments[identity(upstream.Name)] = &d
	}
	return ahead.resources(spec, t.commit.tree, ami), ahead.major(spec, t.commit.tree)
}

func outlookOf(d *deployment, target, major string) record.Outlook {
	moved := map[string]record.Output{}
	if target != d.output {
		moved["all"] = record.Output{Value: must(json.Marshal(target))}
	}
	if major != d.major {
		moved["major"] = record.Output{Value: must(json.Marshal(major))}
	}
	return record.Outlook{Moved: moved}
}

// runShuffled runs a build's jobs in any order that their dependencies allow.
func (s scenario) runShuffled(b *fakebk.Build, d dice) {
	for {
		ready := slices.DeleteFunc(slices.Clone(b.Jobs), func(j *fakebk.Job) bool { return j.State() != fakebk.Scheduled })
		if len(ready) == 0 {
			return
		}
		s.start(pick(d, ready)).finish()
	}
}

func TestAPreviewForeseesWhatTheMergeDeploys(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d, p := dice{rand.New(rand.NewPCG(seed, 0))}, project{inClear: true}
			var changed []string
			for i := range 7 {
				spec := stackSpec{name: fmt.Sprint("s", i), upfront: seed%8 == 0}
				for _, earlier := range p.stacks {
					if d.chance(35) {
						spec.reads = append(spec.reads, earlier.name)
					}
				}
				if p.stacks = append(p.stacks, spec); i == 0 || d.chance(35) {
					changed = append(changed, spec.name)
				}
			}
			s := deployed(t, p)
			// Every second version moves the output that is read.
			quiet := s.pullRequest("quiet", change(changed...))
			if s.runShuffled(quiet, d); seed%8 != 0 {
				s.wantSelected(quiet, changed...)
			}
			s.deploy(s.merge("quiet"))

			preview := s.pullRequest("moving", change(changed...))
			s.runShuffled(preview, d)
			s.wantState(preview, fakebk.BuildPassed)
			foreseen := map[string]string{}
			for _, spec := range p.stacks {
				foreseen[spec.name] = s.deployments[spec.name].live
			}
			var planned []string
			for _, j := range preview.Jobs {
				if run := s.processes[j]; run != nil && run.kind == pipeline.Plan && run.ranTerraform {
					foreseen[run.name], planned = run.foreseen, append(planned, run.name)
				}
			}
			if len(slices.Compact(slices.Sorted(slices.Values(planned)))) != len(planned) || shows(preview, "after the merge") || shows(preview, "to run") {
				t.Errorf("it planned %q, and shows %v", planned, preview.Annotations)
			}
			s.deploy(s.merge("moving"))
			for name, want := range foreseen {
				s.wantLive(name, want)
			}
		})
	}
}

func TestAReaderIsInDoubtUntilTheStackBeforeItHasAPlan(t *testing.T) {
	for name, at := range map[string]string{"a changed stack is killed": "plan net", "a forecast is killed": "plan db"} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, chain())
			s.deploy(s.push(change("net")))
			preview := s.pullRequest("feature", change("net", "app"))
			// A job whose agent is lost is retried by itself.
			for s.job(s.runAllBut(preview, at), at).State() == fakebk.Scheduled {
				s.pause(preview, at, planEnds).kill()
			}
			s.wantState(s.run(preview), fakebk.BuildFailed)
			s.wantShown(preview, "may change in ways that this build could not plan")
			if shows(preview, "no plan needed") {
				t.Error("a reader of a stack with no plan reads as unchanged")
			}
		})
	}
}

func TestARetriedPlanAddsItsForecasts(t *testing.T) {
	s := deployed(t, chain())
	s.deploy(s.push(change("net")))
	preview := s.pullRequest("feature", change("net"))
	s.failing(planEnds, "net", func() { s.run(preview) })
	s.wantShown(preview, "the outputs of db may change")
	s.wantState(s.run(s.retryJob(preview, "plan net")), fakebk.BuildPassed)
	s.wantShown(preview, "forecast, because db.major changes")
}

func TestAForecastEndsAtACycle(t *testing.T) {
	s := deployed(t, project{stacks: []stackSpec{{name: "a", readsBack: []string{"b"}}, {name: "b", reads: []string{"a"}}}})
	s.deploy(s.push(change("a")))
	s.deploy(s.push(change()))
	preview := s.deploy(s.pullRequest("feature", change("a")))
	s.wantTerraform(preview, "a", "b")
	s.wantShown(preview, "reads that in a cycle")
}

func TestAReaderOfAChangedManualStackDoesNotReadAsUnchanged(t *testing.T) {
	s := deployed(t, chain())
	s.deploy(s.push(func(t tree) { c := t["net"]; c.manual = true; t["net"] = c }))
	preview := s.deploy(s.pullRequest("feature", change("net")))
	s.wantShown(preview, "may change in ways that this build could not plan")
	if shows(preview, "no changes") || shows(preview, "no plan needed") {
		t.Errorf("it shows %v", preview.Annotations)
	}
}
