package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pipeline-gen/internal/pipeline"
	"pipeline-gen/internal/testkit/fakebk"
)

// playReviews is play for a project that comments, and applies what was reviewed.
func playReviews(seed uint64, tracing bool) *world {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	p := randomProject(d)
	p.reviewed = true
	s := &schedule{world: newWorld(p), dice: d, killRate: pick(d, []int{0, 0, 3}), slow: map[*fakebk.Build]bool{}}
	defer s.close()
	s.tracing = tracing
	s.bk.Guesses = fakebk.Guesses{UploadsOutliveFailure: d.chance(50), RebuildCopiesMetaData: d.chance(50), RebuildKeepsSource: d.chance(50)}
	proceed := func(b *fakebk.Build) {
		if s.chance(80) {
			s.drain(func() bool { return s.answerReady(b) })
			return
		}
		for range 30 {
			s.turn()
		}
	}
	proceed(s.push(func(tree) {}))
	perThousand := pick(d, []int{0, 0, 10})
	s.fails = func(*process, call) bool { return s.IntN(1000) < perThousand }
	for range 2 {
		request, preview := s.open(s.edit)
		if proceed(preview); s.chance(85) {
			request.approved = request.head
		}
		switch s.IntN(8) {
		case 0:
			proceed(s.amend(request, s.edit))
		case 1, 2, 3:
			proceed(s.push(s.edit))
		case 4:
			s.repo.commit(deployBranch, s.edit)
		}
		if proceed(s.land(request)); s.chance(20) {
			proceed(s.rebuild(pick(d, s.bk.Builds())))
		}
	}
	s.calm()
	s.stragglers()
	return s.world
}

func TestPromisesHoldWithReviewedPullRequests(t *testing.T) {
	found := playAll(t, number(t, schedulesVariable, defaultSchedules)/4, playReviews)
	if seed := found.failedSeed; seed != 0 {
		t.Fatalf("%s\n\nseed %d: %s", playReviews(seed, true).report(), seed, found.violation)
	}
	if t.Logf("%d applies rested on a review", found.reviewedApplies); found.reviewedApplies == 0 {
		t.Error("that proves nothing")
	}
}

// reviewing has an approved pull request that changes "app".
func reviewing(t *testing.T, stacks ...stackSpec) (scenario, *pull) {
	t.Helper()
	s := deployed(t, project{reviewed: true, stacks: stacks})
	request, preview := s.open(change("app"))
	s.wantState(s.run(preview), fakebk.BuildPassed)
	request.approved = request.head
	return s, request
}

func (s scenario) wantComment(request *pull, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(request.comment, part) {
			s.t.Fatalf("the comment lacks %q:\n%s", part, request.comment)
		}
	}
}

func TestAReviewedPlanIsAppliedWithNoBlock(t *testing.T) {
	for name, test := range map[string]struct {
		group             string
		rebase, unindexed bool
	}{"a squash": {}, "a rebase of two commits": {rebase: true}, "in a group": {group: "all"}, "before the host has indexed it": {unindexed: true}} {
		t.Run(name, func(t *testing.T) {
			s, request := reviewing(t, stackSpec{name: "app", group: test.group})
			s.wantComment(request, "Preview of", "1 to change", "fake.all")
			if request.unindexed = test.unindexed; test.rebase {
				s.squash(request)
			}
			build := s.run(s.land(request))
			s.wantState(build, fakebk.BuildPassed)
			s.wantLive("app", "app v1")
			s.wantShown(build, "the same as on pull request 10")
			s.wantShown(build, "Approved by <strong>linus on pull request 10")
			s.wantComment(request, "Merged, and deployed", "approved by <code>linus")
		})
	}
}

// A merge queue builds the very commit that it then puts on the deploy branch.
func TestAMergeQueuesBuildOnlyPreviewsAndItsPushApplies(t *testing.T) {
	s, request := reviewing(t, stackSpec{name: "app"})
	const branch = "gh-readonly-queue/main/pr-10"
	base := s.tip()
	entry := s.repo.commit(branch, changes(base, request.head))
	queued := s.run(s.build("a merge queue", fakebk.Trigger{Branch: branch, Commit: entry.id, Env: map[string]string{
		"BUILDKITE_MERGE_QUEUE_BASE_BRANCH": deployBranch, "BUILDKITE_MERGE_QUEUE_BASE_COMMIT": base.id,
	}}))
	s.wantState(queued, fakebk.BuildPassed)
	s.wantJobs(queued, []pipeline.Job{pipeline.Plan, pipeline.Apply, pipeline.Comment}, "app")

	s.repo.branches[deployBranch], request.merged = entry, []*commit{entry}
	s.wantState(s.run(s.build("the queue's push", fakebk.Trigger{Commit: entry.id})), fakebk.BuildPassed)
	s.wantLive("app", "app v1")
	s.wantComment(request, "Merged, and deployed", "approved by <code>linus")
}

func TestAnyDoubtOfAReviewAsks(t *testing.T) {
	for why, merge := range map[string]func(scenario, *pull) *fakebk.Build{
		"not the merge of a pull request": func(s scenario, _ *pull) *fakebk.Build { return s.push(change("app")) },
		"came from a fork": func(s scenario, request *pull) *fakebk.Build {
			request.fork = true
			return s.land(request)
		},
		"was not approved at its last commit": func(s scenario, request *pull) *fakebk.Build {
			s.run(s.amend(request, change("other")))
			return s.land(request)
		},
		"no build planned the last commit": func(s scenario, request *pull) *fakebk.Build {
			s.amend(request, change("other"))
			request.approved = request.head
			return s.land(request)
		},
		"and nothing else": func(s scenario, request *pull) *fakebk.Build {
			other, _ := s.open(func(tree) {})
			s.squash(other)
			return s.land(request)
		},
		"has other values": func(s scenario, request *pull) *fakebk.Build {
			s.deployments["app"].live = "changed by hand"
			return s.land(request)
		},
		"not started by the push of a merge": func(s scenario, request *pull) *fakebk.Build {
			s.squash(request)
			return s.newBuild(nil)
		},
		"could not be checked": func(s scenario, request *pull) *fakebk.Build {
			s.fails = func(_ *process, c call) bool { return c == hostRequest }
			return s.land(request)
		},
		"cannot be found without": func(s scenario, request *pull) *fakebk.Build {
			s.noToken = true
			return s.land(request)
		},
	} {
		t.Run(why, func(t *testing.T) {
			s, request := reviewing(t, stackSpec{name: "app"}, stackSpec{name: "other"})
			build := s.run(merge(s, request))
			s.wantLive("other", "other v0")
			if s.wantShown(build, why); len(build.OpenBlocks()) == 0 {
				t.Error("nothing asks")
			}
			s.deploy(build)
		})
	}
}

func TestTheCommentTellsOfAFailureAndOfItsRetry(t *testing.T) {
	s := deployed(t, project{reviewed: true, stacks: []stackSpec{{name: "app"}, {name: "other"}}})
	request, preview := s.open(change("app", "other"))
	s.failing(planEnds, "app", func() { s.run(preview) })
	s.wantComment(request, "1 failed", "the plan failed: simulated failure")
	s.run(s.retryJob(preview, "plan app"))
	s.wantComment(request, "<strong>2</strong> planned")

	// The closing step waits for the block of "other", which nobody answers.
	build := s.run(s.land(request))
	s.answer(build.OpenBlocks()[0])
	s.failing(applySavesPart, "", func() { s.run(build) })
	s.wantOpenBlocks(build, 1)
	s.wantComment(request, "not fully deployed", "the apply did not succeed", "waiting for approval")
}

func TestAnEmptyPreviewCorrectsTheCommentAndARebuildDoesNotUndoThat(t *testing.T) {
	s, request := reviewing(t, stackSpec{name: "app"})
	first := s.bk.Build(2)
	s.run(s.amend(request, func(t tree) { t["app"] = code{} }))
	s.run(s.rebuild(first))
	s.wantComment(request, "no image or stack is affected")
}

func TestAPreviewThatThePullRequestHasLeftBehindWritesNoComment(t *testing.T) {
	s := deployed(t, project{reviewed: true, stacks: []stackSpec{{name: "app"}}})
	request, slow := s.open(change("app"))
	s.runAllBut(slow, "comment ops")
	s.run(s.amend(request, func(t tree) { t["app"] = code{} }))
	if s.run(slow); request.comment != "" {
		t.Errorf("a change that was taken back has the comment:\n%s", request.comment)
	}

	// A label or a comment can start a build after the merge.
	s.run(s.amend(request, change("app")))
	s.deploy(s.land(request))
	s.run(s.build("a label", fakebk.Trigger{Branch: request.branch, Commit: request.head.id, PullRequest: &fakebk.PullRequest{Number: request.number}}))
	s.wantComment(request, "Merged, and deployed")
}

func TestAHostThatIsDownFailsNoBuild(t *testing.T) {
	s := deployed(t, project{reviewed: true, stacks: []stackSpec{{name: "app"}}})
	_, preview := s.open(change("app"))
	s.failing(hostRequest, "", func() { s.run(preview) })
	s.wantError(preview, "comment ops", nil)
	s.wantShown(preview, "comment was not written")
}

func TestAForkGetsNoCommentStep(t *testing.T) {
	s := deployed(t, project{reviewed: true, stacks: []stackSpec{{name: "app"}}})
	s.wantJobs(s.approve(s.forkOfMain(change("app"))), []pipeline.Job{pipeline.Comment})
}

func TestALargeCommentTakesOneRequestForItsRecords(t *testing.T) {
	p := project{reviewed: true, inClear: true}
	for i := range 25 {
		p.stacks = append(p.stacks, stackSpec{name: fmt.Sprint("app", i)})
	}
	s := newScenario(t, p)
	request, preview := s.open(change(p.names()...))
	s.runAllBut(preview, "comment ops")
	reads := 0
	s.fails = func(_ *process, c call) bool {
		if c == metaDataGet || c == restRequest {
			reads++
		}
		return false
	}
	s.run(preview)
	// The other two are of the decision, and of the last comment's attempt.
	s.wantCount("reads", reads, 3)
	s.wantCount("rows with an address", strings.Count(request.comment, "fake.all"), 25)
}
