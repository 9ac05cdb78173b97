package selection

import (
	"context"
	"fmt"

	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
)

func (f *finder) kind(ctx context.Context) (record.Kind, error) {
	switch {
	case f.facts.Requests.Drift:
		return record.Drift, nil
	case f.Branch != f.DeployBranch, !f.Env.MayDeploy(), f.Env.InJob() && f.Env.Branch != f.Branch:
		return record.Preview, nil
	case !f.inBuild():
		return record.Deploy, nil
	}
	on, err := f.commitIsOnBranch(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot tell whether commit %.12s is on %s: %w.\nLet this job fetch from origin, then retry it",
			f.Commit, f.DeployBranch, err)
	}
	if !on {
		f.warn(notice.NotOnBranch, f.Commit, f.DeployBranch)
		return record.Preview, nil
	}
	return record.Deploy, nil
}

// commitIsOnBranch reports whether the deploy branch has the commit. That has to be checked, because anyone who can
// start a build can name any branch and any commit.
func (f *finder) commitIsOnBranch(ctx context.Context) (bool, error) {
	if f.tip, f.notFetched = f.branch.Fetch(ctx); f.notFetched == nil {
		return f.Git.IsAncestor(ctx, f.Commit, f.tip)
	}
	// When origin cannot be asked, a push's webhook is proof enough of its branch. A pull request's is not.
	if f.Env.IsPush() && !f.Env.PullRequest {
		return true, nil
	}
	if local, err := f.Git.BranchTip(ctx, f.DeployBranch, false); err == nil {
		if on, _ := f.Git.IsAncestor(ctx, f.Commit, local); on {
			return true, nil
		}
	}
	return false, f.notFetched
}
