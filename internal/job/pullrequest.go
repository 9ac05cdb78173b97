package job

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pipeline-gen/internal/buildkite"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/report"
	"pipeline-gen/internal/vcs"
)

const (
	// hostPatience bounds all that one job asks of the host.
	hostPatience = 90 * time.Second
	// maxRebased bounds the commits of one merge, each of which costs a request.
	maxRebased = 50
)

// Host is the host of the pull requests, as vcs.Host documents it.
type Host interface {
	Post(ctx context.Context, number int, comment vcs.Comment) (vcs.Outcome, error)
	PullRequest(ctx context.Context, number int) (vcs.PullRequest, error)
	Merged(ctx context.Context, commit, branch string) (*vcs.PullRequest, error)
	Approvers(ctx context.Context, request vcs.PullRequest) ([]string, error)
}

// Git reads commits, as gitrepo.Repo documents it.
type Git interface {
	ReadCommit(ctx context.Context, rev string) (gitrepo.Commit, error)
}

// notePullRequest adds to a decision what is known of its pull request. What cannot be found out fails nothing: plans then ask.
func (j *Job) notePullRequest(ctx context.Context, decision *record.Decision) {
	comments := j.Project.Config().PullRequests.Comment != config.CommentOff
	switch {
	case !j.Env.InJob() || decision.Idle == record.CameLate:
	case decision.Kind == record.Preview && j.Env.OwnPullRequest:
		if number, err := strconv.Atoi(j.Getenv("BUILDKITE_PULL_REQUEST")); err == nil {
			decision.PullRequest, decision.Comment = &record.PullRequest{Number: number}, comments
		}
	case decision.Kind == record.Deploy && slices.ContainsFunc(decision.Tasks, func(task record.Task) bool { return task.HasStep() && task.Do != record.Validate }):
		why := "it was not started by the push of a merge"
		if j.Env.IsPush() && !decision.Rollback && !decision.Narrowed {
			decision.Comment = comments
			why = j.findMerge(ctx, decision)
		}
		if why != "" && j.wantsReview(decision) {
			decision.Warnings = slices.Insert(decision.Warnings, 0, notice.NotReviewed.With(why).Text)
		}
	}
}

// maxBrought bounds the earlier pull requests that a deploy tells, each of which costs a few requests.
const maxBrought = 10

// noteCommits adds a deploy build's subject, and the commits whose changes it brings: those that had no build, and those whose work is owed.
func (j *Job) noteCommits(ctx context.Context, decision *record.Decision, read *record.Ledger) {
	if decision.Kind != record.Deploy {
		return
	}
	// This only informs, so a commit that cannot be read is passed over.
	commit, _ := j.Git.ReadCommit(ctx, j.Commit)
	subject, _, _ := strings.Cut(commit.Message, "\n")
	if decision.Subject = fmt.Sprintf("%.100s", report.Printable(subject)); !decision.Comment || read == nil {
		return
	}
	var between []string
	for commit.Parent != decision.Previous && commit.Parent != "" && len(between) < maxBrought {
		between = append(between, commit.Parent)
		commit, _ = j.Git.ReadCommit(ctx, commit.Parent)
	}
	if commit.Parent == decision.Previous && decision.Previous != "" {
		decision.Brings = between
	}
	for _, task := range decision.Tasks {
		for _, owed := range read.Owed[task.ID].Commits {
			if task.HasStep() && owed != j.Commit && !slices.Contains(decision.Brings, owed) && len(decision.Brings) < maxBrought {
				decision.Brings = append(decision.Brings, owed)
			}
		}
	}
}

func (j *Job) wantsReview(decision *record.Decision) bool {
	return slices.ContainsFunc(decision.Tasks, func(task record.Task) bool { return task.Plans() && task.Rules.Approval == config.ApprovalReviewed })
}

// findMerge notes the pull request that the commit merged, and its approvers. It returns why there are none.
func (j *Job) findMerge(ctx context.Context, decision *record.Decision) (why string) {
	if j.History == nil {
		return "the pull request's plans cannot be found without " + buildkite.TokenVariable
	}
	if !decision.Comment && !j.wantsReview(decision) {
		// With the ledger in S3, a deploy spends none of the API's few requests on what only informs.
		if !decision.Ledger.InS3() {
			j.findMergeInHistory(ctx, decision)
		}
		return ""
	}
	bounded, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	why, err := j.findMergeOnHost(bounded, decision)
	if err == nil {
		return why
	}
	if decision.PullRequest == nil {
		j.findMergeInHistory(ctx, decision)
	}
	// The comment needs the token only in its own step.
	if !errors.Is(err, vcs.ErrNoToken) {
		fmt.Fprintln(j.Log, "Warning:", notice.HostFailed.With(err))
	}
	return "its review could not be checked: " + strings.ReplaceAll(err.Error(), "\n", " ")
}

func (j *Job) findMergeOnHost(ctx context.Context, decision *record.Decision) (why string, _ error) {
	host, err := j.Host()
	if err != nil {
		return "", err
	}
	merged, err := j.merged(ctx, host)
	if err != nil || merged == nil || merged.MergedAs != j.Commit {
		return "its commit is not the merge of a pull request", err
	}
	name := fmt.Sprint("pull request ", merged.Number)
	if merged.Fork {
		return name + " came from a fork", nil
	}
	request, err := j.History.Previewed(ctx, j.Keys.PullRequest(), strconv.Itoa(merged.Number), merged.Head)
	if err != nil || request == nil {
		return "no build planned the last commit of " + name, err
	}
	if decision.PullRequest = request; !j.wantsReview(decision) {
		return "", nil
	}
	if alone, err := j.isAlone(ctx, host, merged.Number, decision.Previous); err != nil || !alone {
		return "it is not known to deploy " + name + " and nothing else", err
	}
	if request.Approvers, err = host.Approvers(ctx, *merged); len(request.Approvers) == 0 {
		return name + " was not approved at its last commit by someone else with write access, or changes were still requested", err
	}
	return "", nil
}

// merged returns the pull request that brought the build's commit, or nil. For some seconds after a merge,
// GitHub finds none by its commit. The number in the message then counts, if the host confirms it.
func (j *Job) merged(ctx context.Context, host Host) (*vcs.PullRequest, error) {
	if merged, err := host.Merged(ctx, j.Commit, j.DeployBranch); merged != nil || err != nil {
		return merged, err
	}
	// Neither failure is the host's fault: a message need not have a number, and its number may be an issue's.
	commit, _ := j.Git.ReadCommit(ctx, j.Commit)
	if number, _ := strconv.Atoi(numberIn(commit.Message)); number > 0 {
		if request, _ := host.PullRequest(ctx, number); request.Merged && request.MergedAs == j.Commit && request.Target == j.DeployBranch {
			return &request, nil
		}
	}
	return nil, nil
}

// isAlone reports whether one pull request brought every commit since the last deploy build. A rebase brings several.
func (j *Job) isAlone(ctx context.Context, host Host, number int, previous string) (bool, error) {
	if previous == "" {
		return false, nil
	}
	id := j.Commit
	for range maxRebased {
		commit, err := j.Git.ReadCommit(ctx, id)
		if id = commit.Parent; err != nil || id == "" {
			return false, err
		}
		if id == previous {
			return true, nil
		}
		if merged, err := host.Merged(ctx, id, j.DeployBranch); err != nil || merged == nil || merged.Number != number {
			return false, err
		}
	}
	return false, nil
}

// mergeMessage matches what GitHub writes for a merge and for a squash, and what GitLab writes.
var mergeMessage = regexp.MustCompile(`\AMerge pull request #(\d+) |\A.*\(#(\d+)\)(?:\n|\z)|(?m:^See merge request \S*!(\d+)$)`)

// numberIn returns the pull request that a merge's message names, or "".
func numberIn(message string) string {
	if numbers := mergeMessage.FindStringSubmatch(message); numbers != nil {
		return strings.Join(numbers[1:], "")
	}
	return ""
}

// findMergeInHistory goes by the commit's message, or else by its author and time. Anyone can write a message, so this only informs.
func (j *Job) findMergeInHistory(ctx context.Context, decision *record.Decision) {
	if !slices.ContainsFunc(decision.Tasks, record.Task.Plans) {
		return
	}
	commit, err := j.Git.ReadCommit(ctx, j.Commit)
	key, value := j.Keys.Head(commit.Authored, commit.Message)
	if number := numberIn(commit.Message); number != "" {
		key, value = j.Keys.PullRequest(), number
	}
	if err == nil {
		decision.PullRequest, err = j.History.Previewed(ctx, key, value, "")
	}
	if err != nil {
		fmt.Fprintf(j.Log, "Could not look for the pull request's plans: %v\n", err)
	}
}

// markPreview lets the build of a pull request's merge find this one.
func (j *Job) markPreview(ctx context.Context, decision *record.Decision) error {
	if decision.Kind != record.Preview || decision.PullRequest == nil {
		return nil
	}
	// Without the commit, the number still finds it.
	if commit, err := j.Git.ReadCommit(ctx, j.Commit); err == nil {
		key, value := j.Keys.Head(commit.Authored, commit.Message)
		if err := j.Agent.Set(ctx, key, value); err != nil {
			return err
		}
	}
	return j.Agent.Set(ctx, j.Keys.PullRequest(), strconv.Itoa(decision.PullRequest.Number))
}
