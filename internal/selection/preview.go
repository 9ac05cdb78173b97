package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pipeline-gen/internal/history"
	"pipeline-gen/internal/notice"
)

func (f *finder) askPreview(ctx context.Context) {
	if !f.facts.Everything.IsZero() {
		return
	}
	target := cmp.Or(f.Env.TargetBranch, f.DeployBranch)
	if err := f.compareWithTarget(ctx, target); err != nil {
		f.doubt(notice.MergeBaseNotFound.With(target), err)
	}
	if len(f.facts.Graph.Images) == 0 {
		return
	}
	// On a preview, other builds only save jobs and supply links.
	var last *history.Past
	var err error
	if f.History != nil {
		last, err = f.History.LastPreview(ctx, f.Branch, f.Env.Fork)
	}
	f.facts.LastPreview = last.Had
	if err == nil && f.store != nil {
		f.facts.Ledger, err = f.store.Read(ctx)
	}
	if err != nil {
		f.warn(notice.NoPreviewHistory, err)
	}
}

// compareWithTarget compares with the merge base. Where origin cannot be asked, the checkout's copy of
// the target may be old, so the true merge base may be any commit since: none of those may hide a change.
func (f *finder) compareWithTarget(ctx context.Context, target string) (err error) {
	var tip string
	var notFetched error
	if f.Env.TargetCommit != "" {
		tip, err = f.Git.Resolve(ctx, f.Env.TargetCommit)
	} else if tip, notFetched = f.Git.BranchTip(ctx, target, true); notFetched != nil {
		if tip, err = f.Git.BranchTip(ctx, target, false); err != nil {
			return notFetched
		}
	}
	if err != nil {
		return err
	}
	base, err := f.Git.MergeBase(ctx, f.Commit, tip)
	if err != nil {
		return err
	}
	f.basis = fmt.Sprintf("Compared with commit `%.12s`, the merge base with `%s`.", base, target)
	// A terminal trusts the checkout's copy of the target, since that is the one which the user sees.
	if !f.compare(ctx, base, "") || notFetched == nil || !f.Env.InJob() {
		return nil
	}
	f.basis = fmt.Sprintf("Compared with commit `%.12s`, the merge base with the checkout's own copy of `%s`, since this job cannot fetch.",
		base, target)
	if base == f.Commit {
		// The copy has this very commit, but the branch may have been reset since, so "nothing changed" cannot be trusted.
		return notFetched
	}
	undone, err := f.Project.UndoneSince(ctx, base)
	if err != nil {
		return errors.Join(notFetched, err)
	}
	for _, commit := range undone {
		f.compare(ctx, commit, fmt.Sprintf("commit %.12s, which may be the merge base", commit))
	}
	return nil
}
