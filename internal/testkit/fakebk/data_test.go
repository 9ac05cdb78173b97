package fakebk

import (
	"strings"
	"testing"
)

func TestARejectedUploadAddsNothing(t *testing.T) {
	for items, want := range map[string]string{
		"{run: a}":           "has already been used by another step",
		"{run: b}, {run: b}": "has already been used by another step",
		"{run: b/c}":         "letters, digits",
		"{run: " + strings.Repeat("k", 101) + "}":          "at most 100",
		"{run: 01900000-0000-7000-8000-000000000001}":      "UUID",
		"{group: g, steps: []}":                            "at least one",
		"{group: g, steps: [{group: h, steps: [wait]}]}":   "nested",
		"{run: b, concurrency: 1}":                         "go together",
		"{block: b, concurrency: 1, concurrency_group: g}": "only command steps",
		"{block: b, fields: [{text: t, key: 'a:b'}]}":      "field key",
		strings.Repeat("{command: x}, ", 500):              "501 jobs, over the limit of 500",
	} {
		build := newBuild(t, "{run: a}")
		must(t, build.Job("a").Start())
		err := build.Job("a").Upload(pipeline(t, "{run: fine}, "+items))
		if err == nil || !strings.Contains(err.Error(), want) || len(build.Jobs) != 1 || build.HasStep("fine") {
			t.Errorf("%.60s: got %v and %d jobs, want %q", items, err, len(build.Jobs), want)
		}
	}
}

func TestBuildLimits(t *testing.T) {
	build := newBuild(t, "{run: a}")
	build.bk.Limits.JobsPerBuild, build.bk.Limits.UploadsPerBuild = 2, 2
	job := build.Job("a")
	must(t, job.Start())
	must(t, job.Upload(pipeline(t, "{run: b}")))
	overJobs := job.Upload(pipeline(t, "{run: c}"))
	must(t, job.Upload(nil))
	for name, err := range map[string]error{
		"jobs":               overJobs,
		"uploads":            job.Upload(nil),
		"blank meta-data":    build.SetMetaData("k", " "),
		"large meta-data":    build.SetMetaData("k", strings.Repeat("x", 100_001)),
		"large annotation":   build.Annotate(Annotation{Body: strings.Repeat("x", 1<<20+1)}),
		"annotation context": build.Annotate(Annotation{Context: strings.Repeat("x", 101)}),
		"annotation style":   build.Annotate(Annotation{Style: "red"}),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestStepsThatTheModelCannotEvaluateAreRefused(t *testing.T) {
	if _, err := Parse([]byte("steps: [{command: x, if: 'false'}]")); err == nil {
		t.Error("`if` was ignored")
	}
}

func TestAnAnnotationReplacesItsContext(t *testing.T) {
	build := newBuild(t, "{run: a}")
	for _, note := range []Annotation{{Context: "a", Body: "1"}, {Context: "b"}, {Context: "a", Body: "2"}} {
		must(t, build.Annotate(note))
	}
	if !build.RemoveAnnotation("b") || len(build.Annotations) != 1 || build.Annotations[0].Body != "2" {
		t.Errorf("got %v", build.Annotations)
	}
}

func TestArtifactsOfRetriedJobsAreHidden(t *testing.T) {
	build := newBuild(t, "{run: a}")
	first := build.Job("a")
	run(t, first, 1)
	second, err := first.Retry()
	must(t, err)
	for _, job := range []*Job{first, second} {
		_, err := job.AddArtifact("plan", nil)
		must(t, err)
	}
	for search, want := range map[Search]int{
		{Path: "plan"}:                 1,
		{Path: "plan", Step: first.ID}: 0,
		{Path: "plan", Step: first.ID, IncludeRetriedJobs: true}: 1,
		{Path: "p*", IncludeRetriedJobs: true}:                   2,
	} {
		if found, err := build.Artifacts(search); err != nil || len(found) != want {
			t.Errorf("%+v found %d, %v; want %d", search, len(found), err, want)
		}
	}
	if _, err := build.Artifacts(Search{Path: "plan", IncludeRetriedJobs: true}); err == nil {
		t.Error("an ambiguous search passed")
	}
}

func TestARebuildCopiesTheTriggerButNotTheMetaData(t *testing.T) {
	original := New(pipeline(t, "{run: a}")...).CreateBuild(Trigger{Commit: "abc", Env: map[string]string{"X": "1"}, PullRequest: &PullRequest{Number: 7}})
	must(t, original.SetMetaData("k", "v"))
	rebuild := original.Rebuild()
	env := rebuild.Job("a").Env()
	for name, want := range map[string]string{"X": "1", "BUILDKITE_COMMIT": "abc", "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_REBUILT_FROM_BUILD_ID": original.ID} {
		if env[name] != want {
			t.Errorf("%s is %q, want %q", name, env[name], want)
		}
	}
	if len(rebuild.MetaData) != 0 {
		t.Errorf("meta-data is %v", rebuild.MetaData)
	}
}
