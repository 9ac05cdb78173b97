package simulation

import (
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/fakebk"
)

var deployingJobs = []pipeline.Job{pipeline.ImagePublish, pipeline.Apply}

func TestSelectionFlowsAlongTheGraph(t *testing.T) {
	for changed, want := range map[string][]string{
		"base":    {"base", "web", "staging", "production"},
		"web":     {"web", "staging", "production"},
		"network": {"network", "staging"},
		"staging": {"staging"},
	} {
		t.Run(changed, func(t *testing.T) {
			s := deployed(t, shop())
			s.wantSelected(s.deploy(s.push(change(changed))), want...)
			s.wantSelected(s.deploy(s.push(change())))
		})
	}
}

func TestAPreviewSelectsWhatDiffersFromItsMergeBase(t *testing.T) {
	s := deployed(t, shop())
	s.repo.commit("feature", change("network"))
	s.deploy(s.push(change("tools")))

	preview := s.deploy(s.pullRequest("feature", change("production")))
	s.wantSelected(preview, "network", "staging", "production")
	s.wantJobs(preview, deployingJobs)
}

func TestAPreviewsImageServesTheBranchsNextBuildAndItsMerge(t *testing.T) {
	s := deployed(t, webApp())
	first := s.deploy(s.pullRequest("feature", change("web")))
	s.wantSelected(first, "web", "app", "fleet")

	second := s.deploy(s.pullRequest("feature", change("tools")))
	s.wantSelected(second, "app", "fleet", "tools")
	s.wantShown(second, first.URL())
	s.wantLive("fleet", "fleet v0 on ami-00000001")

	s.deploy(s.merge("feature"))
	s.wantLive("fleet", "fleet v0 on ami-00000002")
	s.wantPackerRuns(2)
}

func TestAPushCarriesWhatItsBaseHasNotSettled(t *testing.T) {
	s := deployed(t, shop())
	base := s.push(change("web", "network"))
	s.failing(packerEnds, "web", func() { s.approve(base) })

	next := s.deploy(s.push(change("tools")))
	s.wantSelected(next, "web", "staging", "production", "tools")
	s.wantShown(next, "build 2 has not published it")
	s.wantShown(next, "build 2 has not settled it")
}

func TestAPushCoversTheBuildsSinceItsBase(t *testing.T) {
	s := deployed(t, shop())
	check(s.push(change("production")).Skip())
	slow := s.push(change("tools"))
	s.wantSelected(s.deploy(s.revert(s.tip())), "production")
	s.approve(slow)
	s.wantLive("tools", "tools v0")
}

func TestADeployBuildThatIsNoPushSelectsEverything(t *testing.T) {
	s := deployed(t, shop())
	for _, source := range []string{fakebk.SourceUI, fakebk.SourceAPI, fakebk.SourceSchedule, fakebk.SourceTrigger} {
		s.wantSelected(s.deploy(s.build(source, fakebk.Trigger{Source: source})), wholeShop...)
	}
	s.bk.Guesses.RebuildKeepsSource = true
	s.wantSelected(s.deploy(s.rebuild(s.bk.Build(1))), wholeShop...)
	s.wantPackerRuns(2)
}

func TestDoubtSelectsEverythingAndSaysWhy(t *testing.T) {
	failingGenerate := func(at call) func(scenario) *fakebk.Build {
		return func(s scenario) *fakebk.Build {
			build := s.push(change())
			s.failing(at, "", func() { s.generate(build) })
			return build
		}
	}
	for why, play := range map[string]func(scenario) *fakebk.Build{
		"no earlier deploy build left a record": func(s scenario) *fakebk.Build { return s.bk.Build(1) },
		"could not be fetched or read":          failingGenerate(gitCompare),
		"the ledger could not be read":          failingGenerate(restRequest),
		"build 2 was no push, and left no record": func(s scenario) *fakebk.Build {
			s.newBuild(nil)
			return s.generate(s.push(change()))
		},
		"there is no PIPELINE_GEN_API_TOKEN or BUILDKITE_API_TOKEN": func(s scenario) *fakebk.Build {
			s.noToken = true
			return s.generate(s.push(change()))
		},
	} {
		t.Run(why, func(t *testing.T) {
			s := deployed(t, shop())
			build := play(s)
			s.wantSelected(build, wholeShop...)
			s.wantShown(build, why)
		})
	}
}

func TestBuildsThatOnlyLookLikeDeployBuildsNeverPublishOrApply(t *testing.T) {
	edit := change("web", "tools")
	for name, start := range map[string]func(scenario) *fakebk.Build{
		"a fork's main":                 func(s scenario) *fakebk.Build { return s.forkOfMain(edit) },
		"a tag named main":              func(s scenario) *fakebk.Build { return s.tagNamedMain(s.repo.commit("aside", edit)) },
		"a manual build off the branch": func(s scenario) *fakebk.Build { return s.buildOffBranch(edit) },
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, webApp())
			build := s.deploy(start(s))
			s.wantSelected(build, "web", "app", "fleet", "tools")
			s.wantJobs(s.deploy(s.rebuild(build)), deployingJobs)
			s.wantJobs(build, deployingJobs)
			s.wantApplies(3)
			// Nor is it a base.
			s.wantSelected(s.deploy(s.push(change())))
		})
	}
}

func TestAPreviewRefusesDeployStepsWrittenByHand(t *testing.T) {
	s := deployed(t, webApp())
	build := s.forkOfMain(change("web", "tools"))
	generate := s.pause(build, "generate", exit)
	check(generate.job.Upload([]fakebk.Step{{Command: "pipeline-gen image publish web"}, {Command: "pipeline-gen apply tools"}}))
	generate.finish()

	s.run(build)
	s.wantRefusal(build, "image publish web", "this build may not publish it")
	s.wantRefusal(build, "apply tools", "this build may not apply it")
}

func TestAForkRunsNothingUntilItsBlockIsAnswered(t *testing.T) {
	s := deployed(t, webApp())
	before := len(s.processes)
	s.wantState(s.run(s.forkOfMain(change("web", "tools"))), fakebk.BuildBlocked)
	s.wantCount("jobs that ran, generate included", len(s.processes)-before, 1)
}

func TestAManualBuildFailsWhenItCannotTellWhetherItsCommitIsOnTheBranch(t *testing.T) {
	s := deployed(t, webApp())
	build := s.buildOffBranch(change("tools"))
	s.failing(gitFetch, "", func() { s.run(build) })
	s.wantError(build, "generate", errOutage)
	s.wantSelected(build)
}
