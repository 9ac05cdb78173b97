package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/job"
	"pipeline-gen/internal/request"
	"pipeline-gen/internal/stack"
	"pipeline-gen/internal/testkit/fakebk"
	"pipeline-gen/internal/tfplan"
	"pipeline-gen/internal/vcs"
)

const hostRequest call = "a request to the host"

// pull is a pull request on the host.
type pull struct {
	number   int
	branch   string
	head     *commit
	approved *commit
	fork     bool
	// unindexed keeps the host from finding it by a commit, as for some seconds after a merge.
	unindexed bool
	// merged are the commits that its merge brought, oldest first.
	merged []*commit
	// comment was written by the build numbered commentBy.
	comment   string
	commentBy int
}

func (w *world) open(edit func(tree)) (*pull, *fakebk.Build) {
	request := &pull{number: 10 + len(w.pulls), branch: fmt.Sprint("pull-", len(w.pulls))}
	w.pulls = append(w.pulls, request)
	return request, w.amend(request, edit)
}

func (w *world) amend(request *pull, edit func(tree)) *fakebk.Build {
	request.head = w.repo.commit(request.branch, edit)
	return w.build("a pull request", fakebk.Trigger{Branch: request.branch, Commit: request.head.id, PullRequest: &fakebk.PullRequest{Number: request.number}})
}

// squash adds the pull request to the deploy branch, and starts no build.
func (w *world) squash(request *pull) {
	request.merged = append(request.merged, w.repo.commit(deployBranch, changes(mergeBase(request.head, w.tip()), request.head)))
}

func (w *world) land(request *pull) *fakebk.Build {
	w.squash(request)
	return w.build(fmt.Sprint("the merge of ", request.number), fakebk.Trigger{Commit: w.tip().id})
}

// connectHost gives a job the host and the commits.
func (p *process) connectHost(j *job.Job) {
	j.Git, j.Hide = host{p}, func(text string) string { return text }
	j.Host = func() (job.Host, error) { return host{p}, nil }
}

// host is a job's job.Host and job.Git.
type host struct{ *process }

func (h host) ReadCommit(_ context.Context, id string) (gitrepo.Commit, error) {
	c := h.repo.commits[id]
	read := gitrepo.Commit{Authored: id}
	if c.parent != nil {
		read.Parent = c.parent.id
	}
	if request := h.pullOf(c); request != nil {
		read.Message = fmt.Sprintf("Change it (#%d)", request.number)
	}
	return read, nil
}

func (h host) pull(number int) *pull { return h.pulls[number-10] }

func (p *pull) described() vcs.PullRequest {
	described := vcs.PullRequest{Number: p.number, Head: p.head.id, Target: deployBranch, Fork: p.fork, Merged: len(p.merged) > 0}
	if described.Merged {
		described.MergedAs = p.merged[len(p.merged)-1].id
	}
	return described
}

func (h host) PullRequest(ctx context.Context, number int) (vcs.PullRequest, error) {
	return h.pull(number).described(), h.reach(ctx, hostRequest)
}

func (w *world) pullOf(c *commit) *pull {
	if at := slices.IndexFunc(w.pulls, func(p *pull) bool { return slices.Contains(p.merged, c) }); at >= 0 {
		return w.pulls[at]
	}
	return nil
}

func (h host) Merged(ctx context.Context, id, _ string) (*vcs.PullRequest, error) {
	request := h.pullOf(h.repo.commits[id])
	if err := h.reach(ctx, hostRequest); err != nil || request == nil || request.unindexed {
		return nil, err
	}
	return new(request.described()), nil
}

func (h host) Approvers(ctx context.Context, request vcs.PullRequest) ([]string, error) {
	if err := h.reach(ctx, hostRequest); err != nil || h.pull(request.Number).approved != h.pull(request.Number).head {
		return nil, err
	}
	return []string{"linus"}, nil
}

func (h host) Post(ctx context.Context, number int, comment vcs.Comment) (vcs.Outcome, error) {
	if err := h.reach(ctx, hostRequest); err != nil {
		return "", err
	}
	if slices.ContainsFunc(h.running, func(other *process) bool { return other != h.process && other.kind == h.kind }) {
		h.oracle.violate(withinLimits, "%v comments beside another job", h.process)
	}
	if request := h.pull(number); comment.Build >= request.commentBy && (request.comment != "" || !comment.OnlyCorrects) {
		request.comment, request.commentBy = comment.Body(65_536), comment.Build
	}
	return vcs.Edited, nil
}

// describeEdit gives a plan the one change by which it is compared with another.
func (t terraform) describeEdit(plan *stack.Plan, saved *savedPlan) {
	if saved.from = t.deployments[identity(t.name)].live; t.project.reviewed || t.job.Build.Env[request.ModeVariable] != "" {
		plan.Resources = []tfplan.Change{{Action: tfplan.Update, Address: "fake.all"}}
		plan.Edits = map[string]tfplan.Edit{"fake.all": {Values: []string{saved.from, saved.target, strconv.FormatBool(saved.harmless)}}}
	}
}

// wasReviewed reports whether a plan is one that was on view at the approved last commit of the one pull request that its build deploys.
func (o *oracle) wasReviewed(plan *savedPlan) bool {
	build := plan.by.job.Build
	request := o.w.pullOf(plan.by.commit)
	if request == nil || request.fork || request.approved != request.head || plan.warns || build.RebuiltFrom != nil || isNarrowed(build) {
		return false
	}
	if !slices.ContainsFunc(o.w.bk.Builds()[:build.Number-1], func(b *fakebk.Build) bool { return o.deploys(b) && b.Commit == request.merged[0].parent.id }) {
		return false
	}
	for seen := range o.madeAt {
		if seen.by.commit == request.head && seen.by.name == plan.by.name && seen.from == plan.from && seen.target == plan.target {
			o.w.reviewedApplies++
			return true
		}
	}
	return false
}
