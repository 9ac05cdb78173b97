package fakebk

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeline takes YAML list items, in which "run:" is short for a command step's key.
func pipeline(t *testing.T, items string) []Step {
	t.Helper()
	steps, err := Parse([]byte("steps: [" + strings.ReplaceAll(items, "run:", "command: x, key:") + "]"))
	must(t, err)
	return steps
}

func newBuild(t *testing.T, items string) *Build {
	t.Helper()
	return New(pipeline(t, items)...).CreateBuild(Trigger{})
}

// run runs a job, which makes the given uploads and exits with status.
func run(t *testing.T, job *Job, status int, uploads ...string) {
	t.Helper()
	must(t, job.Start())
	for _, items := range uploads {
		must(t, job.Upload(pipeline(t, items)))
	}
	must(t, job.Finish(status))
}

func wantRunnable(t *testing.T, build *Build, want ...string) {
	t.Helper()
	var keys []string
	for _, job := range build.bk.Runnable() {
		if job.Build == build {
			keys = append(keys, job.Step.Key)
		}
	}
	if !slices.Equal(keys, want) {
		t.Fatalf("build %d can run %v, want %v", build.Number, keys, want)
	}
}

func wantState(t *testing.T, build *Build, want BuildState) {
	t.Helper()
	if got := build.State(); got != want {
		t.Fatalf("build %d is %s, want %s", build.Number, got, want)
	}
}

func TestWhatRunsFirst(t *testing.T) {
	for _, test := range []struct{ name, items, want string }{
		{"a wait holds later steps", "{run: a}, {run: b}, wait, {run: c}", "a b"},
		{"a block holds later steps", "{block: go}, {run: a}", ""},
		{"an input holds nothing", "{input: go}, {run: a}", "a"},
		{"depends_on replaces implicit order", "{block: go}, {run: a, depends_on: []}, {run: b, depends_on: ~}", "a b"},
		{"a block is local to its group", "{group: g, steps: [{block: go}, {run: a}]}, {run: b}", "b"},
		{"members wait for what their group does", "{run: a}, {group: g, depends_on: a, steps: [{run: b}]}", "a"},
		{"a skipped step satisfies", "{run: a, skip: true}, {run: b, depends_on: a}", "b"},
		{"a missing key never does", "{run: a, depends_on: gone}", ""},
		{"a cycle never runs", "{run: a, depends_on: b}, {run: b, depends_on: a}", ""},
	} {
		t.Run(test.name, func(t *testing.T) { wantRunnable(t, newBuild(t, test.items), strings.Fields(test.want)...) })
	}
}

func TestDependingOnAStepIncludesItsUploads(t *testing.T) {
	build := newBuild(t, "{run: plan}, {run: next, depends_on: plan}")
	wantState(t, build, BuildScheduled)
	run(t, build.Job("plan"), 0, "{block: go, key: ok, depends_on: plan}, {run: apply, depends_on: ok}")
	wantRunnable(t, build)
	wantState(t, build, BuildBlocked)

	must(t, build.Job("ok").Unblock("Sam", nil))
	if got := build.Job("apply").Env()["BUILDKITE_UNBLOCKER"]; got != "Sam" {
		t.Errorf("the unblocker is %q", got)
	}
	run(t, build.Job("apply"), 0, "{run: again}")
	wantRunnable(t, build, "again")
	run(t, build.Job("again"), 0)
	run(t, build.Job("next"), 0)
	wantState(t, build, BuildPassed)
}

func TestAnUploadedBlockHoldsLaterStepsThatNameNoDependency(t *testing.T) {
	build := newBuild(t, "{run: a}, {run: b}, {run: c, depends_on: []}")
	run(t, build.Job("a"), 0, "{block: go, depends_on: a}")
	wantRunnable(t, build, "c")
}

func TestUploadedStepsWaitForTheirUploader(t *testing.T) {
	build := newBuild(t, "{run: a}")
	must(t, build.Job("a").Start())
	must(t, build.Job("a").Upload(pipeline(t, "{run: b, depends_on: []}")))
	wantRunnable(t, build)
	must(t, build.Job("a").Finish(1))
	wantRunnable(t, build)

	lenient := New(pipeline(t, "{run: a}")...)
	lenient.Guesses.UploadsOutliveFailure = true
	build = lenient.CreateBuild(Trigger{})
	run(t, build.Job("a"), 1, "{run: b}")
	wantRunnable(t, build, "b")
}

func TestABlockCanBeAnsweredEarly(t *testing.T) {
	build := newBuild(t, "{run: plan}, {block: go, key: ok, fields: [{select: s, key: answer, default: y, options: [{value: y}]}]}, {run: apply}")
	if build.Job("ok").Unblock("Sam", map[string]string{"answer": "n"}) == nil {
		t.Error("an answer that is no option was taken")
	}
	must(t, build.Job("ok").Unblock("Sam", nil))
	wantRunnable(t, build, "plan")
	run(t, build.Job("plan"), 0)
	wantRunnable(t, build, "apply")
	if build.MetaData["answer"] != "y" || !build.Job("ok").UnblockedAt.Before(build.Job("plan").FinishedAt) {
		t.Errorf("meta-data %v, block %+v", build.MetaData, build.Job("ok"))
	}
}

func TestFailureAndRetry(t *testing.T) {
	build := newBuild(t, `{run: a}, {run: b, depends_on: a, soft_fail: [{exit_status: 3}]},
		{run: c, depends_on: b, retry: {manual: {allowed: false}}}, {run: always, depends_on: [{step: a, allow_failure: true}]}`)
	run(t, build.Job("a"), 1)
	wantState(t, build, BuildFailing)
	run(t, build.Job("always"), 0)
	wantState(t, build, BuildFailed)

	retry, err := build.Job("a").Retry()
	must(t, err)
	run(t, retry, 0)
	run(t, build.Job("b"), 3)
	run(t, build.Job("c"), 1)
	for _, key := range []string{"a", "c"} {
		if _, err := build.Job(key).Retry(); err == nil {
			t.Errorf("%s was retried", key)
		}
	}
}

func TestEachAutomaticRetryRuleHasItsOwnLimit(t *testing.T) {
	build := newBuild(t, "{run: a, retry: {automatic: [{exit_status: -1, limit: 1}, {exit_status: 7}]}}")
	for _, status := range []int{AgentLost, 7, 7, 7} {
		run(t, build.Job("a"), status)
	}
	wantState(t, build, BuildFailed)
}

func TestConcurrency(t *testing.T) {
	const ordered, eager = "concurrency: 1, concurrency_group: g", "concurrency: 1, concurrency_group: g, concurrency_method: eager"
	for _, test := range []struct {
		name, older, newer string
		runs               bool
	}{
		{"ordered, behind a ready job", "{run: a, " + ordered + "}", ordered, false},
		{"ordered, behind a waiting job", "{run: first}, wait, {run: a, " + ordered + "}", ordered, false},
		{"ordered, behind a blocked job", "{block: go}, {run: a, " + ordered + "}", ordered, true},
		{"eager, behind a ready job", "{run: a, " + eager + "}", eager, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			older := newBuild(t, test.older)
			older.bk.Steps = pipeline(t, "{run: b, "+test.newer+"}")
			newer := older.bk.CreateBuild(Trigger{}).Job("b")
			if err := newer.Start(); (err == nil) != test.runs {
				t.Fatalf("Start gave %v", err)
			}
			if test.runs && older.Job("a").State() == Scheduled {
				t.Error("two jobs of the group can run at once")
			}
		})
	}
}

func TestACanceledJobKeepsItsPlaceUntilItEnds(t *testing.T) {
	older := newBuild(t, "{run: a, concurrency: 1, concurrency_group: g}, {block: go, key: ok}")
	newer := older.bk.CreateBuild(Trigger{})
	must(t, older.Job("a").Start())
	must(t, older.Cancel())
	wantState(t, older, BuildCanceling)
	wantRunnable(t, newer)
	must(t, older.Job("a").Finish(0))
	wantState(t, older, BuildCanceled)
	wantRunnable(t, newer, "a")
	if older.Job("ok").Unblock("Sam", nil) == nil || older.Skip() == nil {
		t.Error("a canceled build was unblocked or skipped")
	}
	must(t, newer.Skip())
	wantRunnable(t, newer)
}

func TestACanceledJobStopsEvenTheStepsThatAllowFailure(t *testing.T) {
	for want, end := range map[JobState]func(*Job) error{
		Scheduled:     func(j *Job) error { return errors.Join(j.Start(), j.Finish(1)) },
		WaitingFailed: (*Job).Cancel,
	} {
		build := New(Step{Key: "plan", Command: "plan"}, Step{Key: "ask", Command: "ask", DependsOn: []Dependency{{Key: "plan", AllowFailure: true}}}).CreateBuild(Trigger{})
		must(t, end(build.Job("plan")))
		if got := build.Job("ask").State(); got != want {
			t.Errorf("after a job that is %s, its dependent is %s", build.Job("plan").State(), got)
		}
	}
}
