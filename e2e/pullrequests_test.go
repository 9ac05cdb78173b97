package e2e

import (
	"fmt"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/testkit/vcsserver"
)

const hostTokenVariable = "PIPELINE_GEN_VCS_TOKEN"

func hostConfig(host *vcsserver.Server, comment, more string) Files {
	return Config(fmt.Sprintf("pull_requests: {comment: %s, api_url: %q, repository: %s}\n%s", comment, host.APIURL, vcsserver.Repository, more))
}

// theComment returns the one comment on the first pull request.
func theComment(t *testing.T, w *World, host *vcsserver.Server) Text {
	t.Helper()
	bodies := host.Bodies(1)
	if len(bodies) != 1 {
		t.Fatalf("there are %d comments: %q", len(bodies), bodies)
	}
	return w.text("the comment", bodies[0])
}

// pushHead pushes to the first pull request's branch, and tells the host.
func pushHead(w *World, host *vcsserver.Server, message string) *Build {
	build := w.Push(message)
	head := w.Repo.Head()
	host.Do(func() { host.PullRequests[1].Head = head })
	return build
}

// mergeApproved merges a branch with one flag of git merge, and tells the host that Grace approved it.
func mergeApproved(w *World, host *vcsserver.Server, branch, how string) *Build {
	head := w.Repo.Head()
	w.Repo.Git("switch", "--quiet", "main")
	w.Repo.Git("merge", "--quiet", how, branch)
	build := w.Push(map[string]string{"--squash": "Squash " + branch}[how])
	merged := w.Repo.Head()
	host.Do(func() {
		request := host.PullRequests[1]
		request.Merged, host.Writers, host.Requests = []string{merged}, []string{"grace"}, nil
		request.Reviews = []vcsserver.Review{{User: "grace", State: "APPROVED", Commit: head}}
	})
	return build
}

func TestAPullRequestFromItsFirstPushToItsApply(t *testing.T) {
	host := vcsserver.GitHub(t)
	host.PullRequests[1] = &vcsserver.PullRequest{Author: "robin"}
	w := NewWorld(t, ValueStack("app", "one"), hostConfig(host, "addresses", `stacks:
  app: {approval: reviewed, validate_step: in-plan, setup: 'test -z "$PIPELINE_GEN_VCS_TOKEN"'}`))
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy().Summary().Want("not the merge of a pull request")

	w.Branch("feature")
	w.Repo.Replace("app/main.tf", `input = "one"`, `inptu = "second-value"`)
	pushHead(w, host, "Try").Run().WantState(fakebk.BuildFailed)
	theComment(t, w, host).Want("1 failed", "the plan failed", w.Repo.Head()[:12])

	w.Repo.Replace("app/main.tf", "inptu", "input")
	preview := pushHead(w, host, "Mend").Run().WantState(fakebk.BuildPassed)
	theComment(t, w, host).Want("1 to change", "terraform_data.it", w.Repo.Head()[:12], preview.URL()).WantNo("failed", "second-value")

	build := mergeApproved(w, host, "feature", "--squash").Run().WantState(fakebk.BuildPassed)
	w.WantValue("app", "second-value")
	build.Annotations("pipeline-gen-plan").Want("the same as on pull request 1")
	build.Annotations("pipeline-gen-apply").Want("grace on pull request 1")
	theComment(t, w, host).Want("Merged, and deployed", "applied, approved by <code>grace")
	host.Do(func() {
		// Four are generate's.
		if len(host.Requests) > 4+5 {
			t.Errorf("too many requests: %q", host.Requests)
		}
	})
	w.Status("app").Want("grace on pull request 1")
}

func TestValuesStayOutOfTheCommentAndASensitiveChangeAsks(t *testing.T) {
	host := vcsserver.GitLab(t)
	host.PullRequests[1] = &vcsserver.PullRequest{Author: "robin"}
	w := NewWorld(t, ValueStack("open", "one"), ValueStack("private", "one"), Stack("secret", `resource "terraform_data" "it" { input = sensitive(join("-", ["old", "one"])) }`),
		hostConfig(host, "plans", `stacks:
  "*": {approval: reviewed, validate_step: in-plan}
  private: {plan_detail: addresses}`))
	w.AgentEnv[hostTokenVariable] = vcsserver.Token
	w.Push("Start").Deploy()
	w.Branch("feature")
	for _, name := range []string{"open", "private", "secret"} {
		w.Repo.Replace(name+"/main.tf", `"one"`, `"value-of-`+name+`"`)
	}
	preview := pushHead(w, host, "Change").Run().WantState(fakebk.BuildPassed)
	theComment(t, w, host).Want("value-of-open", "<code>private</code>").WantNo("value-of-private", "value-of-secret", "old-one")
	w.text("the meta-data", fmt.Sprint(preview.OpenedMetaData())).WantNo("value-of-private", "value-of-secret", "old-one")

	build := mergeApproved(w, host, "feature", "--no-ff").Run()
	w.WantValue("open", "value-of-open")
	build.Job("approve private").WantState(fakebk.Blocked)
	build.Job("approve secret").WantState(fakebk.Blocked)
	build.Annotations("pipeline-gen-plan-secret").Want("cannot be compared")
}

func TestHistoryAloneShowsWhetherAPlanIsThePullRequests(t *testing.T) {
	w := NewWorld(t, ValueStack("app", "one"), Config(`stacks: {app: {validate_step: in-plan}}`))
	w.Push("Start").Deploy()
	for i, merge := range []func(branch string){
		func(branch string) { w.Repo.Git("cherry-pick", branch) },
		func(branch string) {
			w.Repo.Git("merge", "--quiet", "--squash", branch)
			w.Repo.Replace("app/main.tf", `"one!!"`, `"other"`)
			w.Repo.Commit("Change it (#2)")
		},
	} {
		branch := fmt.Sprint("feature", i)
		w.Branch(branch)
		w.Repo.Replace("app/main.tf", `"one`, `"one!`)
		w.Push("Change").Run().WantJobs("plan app")
		w.Repo.Git("switch", "--quiet", "main")
		merge(branch)
		build := w.Push("").Run()
		build.Job("approve app").WantState(fakebk.Blocked)
		build.Annotations("pipeline-gen-plan").Want([]string{"the same as on pull request 1", "differs from the one on pull request 2"}[i])
	}
}

func TestDoctorChecksTheHostsToken(t *testing.T) {
	host := vcsserver.GitHub(t)
	w := NewWorld(t, ValueStack("app", "one"), hostConfig(host, "counts", ""))
	w.Repo.Commit("Start")
	w.Terminal("doctor").Output().Want("warn   " + hostTokenVariable + " is not set")
	w.TerminalEnv[hostTokenVariable] = strings.ToUpper(vcsserver.Token)
	w.Terminal("doctor").WantFailure().Output().Want("401 Unauthorized", "Pull requests: write")
	w.TerminalEnv[hostTokenVariable] = vcsserver.Token
	w.Terminal("doctor").Output().Want("reads the pull requests of acme/ops on GitHub, as " + vcsserver.Bot)
}
