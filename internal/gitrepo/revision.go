package gitrepo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	fullID = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	// inHistory matches the revisions that more history could reveal: HEAD~3, or a short id.
	inHistory = regexp.MustCompile(`[~^]|^[0-9a-fA-F]{4,}$`)
)

// Resolve returns the full id of the commit that rev names. One that the
// checkout lacks is fetched from origin.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.lookUp(ctx, rev)
	if id == "" && rev == "HEAD" && ctx.Err() == nil {
		return "", r.whyNoHead(ctx)
	}
	if id != "" || err != nil {
		return id, err
	}
	switch {
	case fullID.MatchString(rev):
		id, err = r.fetchCommit(ctx, rev)
	case inHistory.MatchString(rev):
		id, err = r.lookDeeper(ctx, rev)
	default:
		branch := strings.TrimPrefix(rev, "origin/")
		if id, err = r.BranchTip(ctx, branch, false); err != nil {
			id, err = r.BranchTip(ctx, branch, true)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%q is no commit of this checkout, and origin did not supply it: %w", rev, err)
	}
	if id == "" {
		return "", fmt.Errorf("%q is no commit of this repository. Name a branch, a tag or a commit id", rev)
	}
	return id, nil
}

// whyNoHead tells a new repository from one that has lost its commit or its branch.
func (r *Repo) whyNoHead(ctx context.Context) error {
	if id, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
		return errDamaged(r.root, fmt.Sprintf("HEAD names commit %.12s, which cannot be read", id))
	}
	branch, err := r.git(ctx, "symbolic-ref", "HEAD")
	if err != nil {
		return errDamaged(r.root, "HEAD names no valid branch")
	}
	if _, err := os.Stat(filepath.Join(r.commonDir, "logs", branch)); err == nil {
		return errDamaged(r.root, branch+" had commits, and is gone")
	}
	return fmt.Errorf("%s has no commit yet. Commit your files first", r.root)
}

// lookUp returns "" for a revision that the checkout does not have.
func (r *Repo) lookUp(ctx context.Context, rev string) (string, error) {
	if _, isKnown := r.commits.Load(rev); isKnown {
		return rev, nil
	}
	id, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if answeredNo(err) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("resolving %q: %w", rev, err)
	}
	if !fullID.MatchString(id) {
		return "", fmt.Errorf("%q does not name one commit", rev)
	}
	r.commits.Store(id, true)
	return id, nil
}

func (r *Repo) fetchCommit(ctx context.Context, id string) (string, error) {
	cut, err := r.shallowCommits()
	if err != nil {
		return "", err
	}
	args := []string{"origin", id}
	if len(cut) > 0 {
		args = append([]string{"--depth=1"}, args...)
	}
	if refused := r.fetch(ctx, args...); refused != nil {
		// Every branch is fetched instead, because some servers refuse to send a commit by its id.
		args = []string{"origin", "+refs/heads/*:refs/remotes/origin/*"}
		if len(cut) > 0 {
			args = append([]string{"--unshallow"}, args...)
		}
		if r.fetch(ctx, args...) == nil {
			if found, err := r.lookUp(ctx, id); found != "" {
				return found, err
			}
		}
		return "", refused
	}
	return r.lookUp(ctx, id)
}

func (r *Repo) lookDeeper(ctx context.Context, rev string) (string, error) {
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	var id string
	err = r.deepenUntil(ctx, []string{head}, func(cut map[string]bool) (done bool, err error) {
		id, err = r.lookUp(ctx, rev)
		return id != "" || len(cut) == 0, err
	})
	return id, err
}

// BranchTip returns the commit at origin's branch, or else at the local one.
// With fetch it asks origin first, and fails if origin does not answer.
func (r *Repo) BranchTip(ctx context.Context, branch string, fetch bool) (string, error) {
	local, remote := "refs/heads/"+branch, "refs/remotes/origin/"+branch
	if branch == "" || strings.ContainsAny(branch, "*?[:~^ \\") || strings.Contains(branch, "@{") {
		return "", fmt.Errorf("%q is not a valid branch name", branch)
	}
	if fetch {
		if err := r.fetch(ctx, "origin", "+"+local+":"+remote); err != nil {
			return "", fmt.Errorf("fetching branch %s: %w", branch, err)
		}
	}
	for _, ref := range []string{remote, local} {
		if id, err := r.lookUp(ctx, ref); id != "" || err != nil {
			return id, err
		}
	}
	return "", fmt.Errorf("this checkout has no branch %s. Fetch it, or name another", branch)
}
