package gitrepo

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxUndone bounds the commits that a caller goes on to compare with.
const maxUndone = 20

// UndoneSince returns the commits between base and head whose changes a comparison with base alone would
// miss, because a later commit undid them. For the files in byContent, every different version counts.
func (r *Repo) UndoneSince(ctx context.Context, base, head string, byContent ...string) ([]string, error) {
	between, err := r.git(ctx, "rev-list", "^"+base, head, "--")
	if err != nil {
		return nil, err
	}
	now, err := r.Snapshot(ctx, head)
	if err != nil {
		return nil, err
	}
	var undone []string
	shown := map[Change]bool{}
	for _, commit := range append([]string{base}, strings.Fields(between)...) {
		then, err := r.Snapshot(ctx, commit)
		if err != nil {
			return nil, err
		}
		changes, err := now.ChangesSince(then)
		if err != nil {
			return nil, err
		}
		before := len(shown)
		for _, change := range changes {
			if !slices.Contains(byContent, change.Path) {
				change = Change{Path: change.Path}
			}
			shown[change] = true
		}
		if commit != base && len(shown) > before {
			if undone = append(undone, commit); len(undone) > maxUndone {
				return nil, fmt.Errorf("more than %d commits since %.12s could be the merge base", maxUndone, base)
			}
		}
	}
	return undone, nil
}
