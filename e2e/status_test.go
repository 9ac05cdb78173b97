package e2e

import (
	"encoding/json"
	"maps"
	"testing"

	"pipeline-gen/internal/report"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/vcsserver"
)

func phases(t *testing.T, w *World) map[string]report.Phase {
	t.Helper()
	var status report.Status
	testkit.Must(t, json.Unmarshal([]byte(w.Status("--format", "json").String()), &status))
	byName := map[string]report.Phase{}
	for _, stack := range status.Stacks {
		byName[stack.Name] = stack.Phase
	}
	return byName
}

func TestStatusTellsWaitingFromFailedFromQueued(t *testing.T) {
	w := NewWorld(t, ValueStack("asks", "one"), ValueStack("behind", "one"), ValueStack("broken", "one"), Config(`stacks:
  "*": {validate_step: in-plan}
  behind: {after: asks}
  broken: {checks: {verify: 'test ! -e broken/marker.tf'}}`))
	w.Push("Start").Deploy().Summary().Want("deployed").WantNo("deploying", "Approve them")

	w.Repo.Write(ValueStack("asks", "two"))
	w.Repo.Write(ValueStack("behind", "two"))
	w.Repo.Write(Files{"broken/marker.tf": `output "more" { value = 1 }`})
	build := w.Push("Change all three").Run()
	build.Job("approve broken").Unblock()
	build.Run().Annotations("").Want("applied, and its check failed").WantNo("did not succeed")
	w.text("the prompt", build.Job("approve asks").Step().Prompt).Want("Commit "+w.Repo.Head()[:12], "Change all three", "1 to change")

	before := len(w.RESTRequests())
	want := map[string]report.Phase{"asks": report.PhaseWaiting, "behind": report.PhaseQueued, "broken": report.PhaseFailed}
	if got := phases(t, w); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if requests := w.RESTRequests()[before:]; len(requests) > 3 {
		t.Errorf("status made the requests %q", requests)
	}
	w.Status().Want("after asks")
	w.Status("--waiting").Want("asks", "1 to change", build.URL()).WantNo("behind", "broken")
	w.Status("broken").Want("failed", "applied, but a check", Approver).WantNo("asks")
}

func TestEachMergedPullRequestHearsOfTheDeploy(t *testing.T) {
	host := vcsserver.GitHub(t)
	w := NewWorld(t, ValueStack("app", "one"), hostConfig(host, "counts", inPlan))
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy()
	var merge *Build
	for number, branch := range []string{"first", "second"} {
		request := &vcsserver.PullRequest{Author: "robin"}
		w.Branch(branch)
		w.Repo.Write(ValueStack("app", branch))
		preview := w.Push("Change it")
		request.Head = w.Repo.Head()
		host.Do(func() { host.PullRequests[number+1] = request })
		preview.Run()
		merge = w.SquashMerge(branch)
		merged := w.Repo.Head()
		host.Do(func() { request.Merged = []string{merged} })
		merge.Run().WantState(fakebk.BuildBlocked)
		w.text("the comment", host.Bodies(number + 1)[0]).Want("waiting for approval", merge.URL()).WantNo("Preview")
	}
	merge.Deploy()
	for number := range 2 {
		w.text("the comment", host.Bodies(number + 1)[0]).Want("Merged, and deployed", merge.URL())
	}
}
