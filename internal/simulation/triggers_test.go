package simulation

import (
	"testing"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit/fakebk"
)

func TestALateWebhookDeploysNothingAndBarsNobody(t *testing.T) {
	s := deployed(t, shop())
	older := s.repo.commit(deployBranch, change("web", "tools"))
	newer := s.run(s.push(change("web", "tools")))

	late := s.deploy(s.lateWebhook(older))
	s.wantSelected(late)
	s.wantShown(late, "This push came late")

	s.deploy(newer)
	s.wantLive("tools", "tools v2")
	s.wantSelected(s.generate(s.push(change("tools"))), "tools")
}

func TestALateWebhookAfterARollbackIsStillLate(t *testing.T) {
	s := deployed(t, trusted())
	older := s.repo.commit(deployBranch, change("app"))
	s.deploy(s.push(change("app")))
	s.deploy(s.rebuild(s.bk.Build(1)))
	s.wantSelected(s.deploy(s.lateWebhook(older)))
}

func TestAForcePushToAnOlderCommitIsNotLate(t *testing.T) {
	s := deployed(t, trusted())
	first := s.tip()
	s.deploy(s.push(change("app")))
	s.repo.branches[deployBranch] = first
	s.wantRollback(s.build("a force push", fakebk.Trigger{Commit: first.id}))
}

func TestAPushBehindTheTipDoesNotGuessWithoutHistory(t *testing.T) {
	s := deployed(t, shop())
	older := s.repo.commit(deployBranch, change("web"))
	s.deploy(s.push(change("web")))
	late := s.lateWebhook(older)
	s.failing(restRequest, "", func() { s.run(late) })
	s.wantState(late, fakebk.BuildFailed)
	s.wantSelected(late)
}

func TestAPushDoesNotGuessWithNeitherHistoryNorOrigin(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "app"}))
	older := s.repo.commit(deployBranch, change("app"))
	s.deploy(s.push(change("app")))
	late := s.lateWebhook(older)
	s.fails = func(_ *process, c call) bool { return c == restRequest || c == gitFetch }
	s.wantState(s.run(late), fakebk.BuildFailed)
	s.wantSelected(late)
}

func TestAPullRequestFromTheDeployBranchDoesNotStopDeploys(t *testing.T) {
	s := deployed(t, shop())
	s.deploy(s.pushWithPullRequest(change("tools")))
	s.wantLive("tools", "tools v1")
	s.wantSelected(s.generate(s.push(change())))

	// Its webhook does not vouch for the branch, so the commit has to be found there.
	unproved := s.pushWithPullRequest(change("tools"))
	s.failing(gitFetch, "", func() { s.run(unproved) })
	s.wantState(unproved, fakebk.BuildFailed)

	fork := s.deploy(s.forkOfMain(change("tools")))
	s.wantJobs(fork, []pipeline.Job{pipeline.Apply})
}

func TestAPreviewThatCannotFetchUsesTheCheckoutsCopy(t *testing.T) {
	s := deployed(t, shop())
	preview := func(edit func(tree)) *fakebk.Build {
		build := s.pullRequest("feature", edit)
		s.failing(gitFetch, "", func() { s.generate(build) })
		delete(s.repo.branches, "feature")
		return build
	}
	s.wantSelected(preview(change("tools")), "tools")

	// The copy is of the first commit, from which a revert does not differ.
	s.deploy(s.push(change("tools")))
	s.wantSelected(preview(changes(s.tip(), s.repo.root)), "tools")
}

func TestTwoRootsNeedTwoProjectNames(t *testing.T) {
	for name, pauseAt := range map[string]call{"one after the other": exit, "at once": metaDataKeys} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, only(stackSpec{name: "app"}))
			s.bk = fakebk.New(fakebk.Step{Key: "generate", Command: "pipeline-gen generate"}, fakebk.Step{Key: "other", Command: "pipeline-gen generate other"})
			s.tamper = func(p *process, env map[string]string) {
				if p.job.Step.Key == "other" {
					env["ROOT"] = "other"
				}
			}
			build := s.push(change())
			first := s.start(s.job(build, "generate"))
			first.runUntil(func(c call) bool { return c == pauseAt })
			s.start(s.job(build, "generate other")).finish()
			first.finish()
			s.wantFailure(build, "generate other", "Set a different `project`")
		})
	}
}

func TestARedactedRecordIsNeverTakenForNoChange(t *testing.T) {
	s := deployed(t, only(stackSpec{name: "postgres"}))
	s.secret = "postgres"
	s.deploy(s.push(change("postgres")))
	// Each compressed record starts with this.
	s.secret = "H4sI"
	spoiled := s.run(s.push(change("postgres")))
	s.wantFailure(spoiled, "generate", "the agent redacted")

	s.secret = ""
	s.deploy(s.push(change()))
	s.wantLive("postgres", "postgres v2")
}

func TestARetriedPlanLeavesItsStackApplied(t *testing.T) {
	p := only(stackSpec{name: "app", retryWhenPassed: true})
	s := deployed(t, p)
	build := s.deploy(s.push(change("app")))
	s.deploy(s.retryJob(build, "plan app"))
	if shows(build, "waiting for approval") {
		t.Errorf("the summary went back: %v", build.Annotations)
	}
	s.wantApplies(2)
}

// Each row takes from one job what the scheduler, or an earlier job, should have made sure of.
func TestAJobChecksWhatItIsGiven(t *testing.T) {
	for words, test := range map[string]struct {
		command string
		spoil   func(s scenario, p *process, env map[string]string)
	}{
		"which this build has not settled": {"plan second", func(_ scenario, p *process, _ map[string]string) {
			delete(p.job.Build.MetaData, keys.Entry(record.StackItem("first").ID()))
		}},
		"it is not a build of main":                  {"apply first", func(_ scenario, _ *process, env map[string]string) { env["BUILDKITE_BRANCH"] = "other" }},
		"but the build was decided at":               {"apply first", func(s scenario, p *process, _ map[string]string) { p.commit = s.repo.root }},
		"this job has no " + buildkite.TokenVariable: {"apply first", func(s scenario, _ *process, _ map[string]string) { s.noToken = true }},
		"not by job": {"apply first", func(_ scenario, p *process, _ map[string]string) {
			rewritePlan(p.job.Build, "first", func(planned *record.Plan) {
				sealed := must(p.job.Build.Artifacts(fakebk.Search{Path: planned.Artifact, Step: planned.Job}))[0].Content
				must(p.job.AddArtifact(planned.Artifact, sealed))
				planned.Job = p.job.ID
			})
		}},
	} {
		t.Run(words, func(t *testing.T) {
			s := deployed(t, project{stacks: []stackSpec{{name: "first"}, {name: "second", after: []string{"first"}}}})
			s.tamper = func(p *process, env map[string]string) {
				if commandOf(p.job) == test.command {
					test.spoil(s, p, env)
				}
			}
			s.wantRefusal(s.approve(s.push(change("first", "second"))), test.command, words)
			s.wantLive("second", "second v0")
		})
	}
}

func rewritePlan(b *fakebk.Build, stack string, edit func(*record.Plan)) {
	reader := record.Reader{Keys: keys, BuildID: b.ID, Get: func(key string) (string, error) { return b.MetaData[key], nil }}
	planned := must(reader.Plan(stack, 1))
	edit(planned)
	check(record.Write(b.ID, keys.Plan(stack, 1), planned, b.SetMetaData))
}
