package gitrepo

import (
	"context"
	"strconv"
	"strings"
)

// Before returns the first parents of the commits that have changed a path since another commit, newest first. since may be empty.
// With deletions it counts only the commits that delete a file. A shallow clone is deepened until there is one, if it has no since.
func (r *Repo) Before(ctx context.Context, since, commit, path string, deletions bool, limit int) (parents []string, _ error) {
	args := []string{"log", "--first-parent", "-m", "--no-renames", "--no-patch", "--no-show-signature", "--format=%P", "-n", strconv.Itoa(limit)}
	if deletions {
		args = append(args, "--diff-filter=D")
	}
	if since != "" {
		// This fetches what lies between the two.
		if _, err := r.IsAncestor(ctx, since, commit); err != nil {
			return nil, err
		}
		args = append(args, "^"+since)
	}
	if args = append(args, commit, "--"); path != "." {
		args = append(args, ":(top,literal)"+path)
	}
	err := r.deepenUntil(ctx, []string{commit}, func(cut map[string]bool) (bool, error) {
		out, err := r.git(ctx, args...)
		parents = nil
		for line := range strings.Lines(out) {
			if ids := strings.Fields(line); len(ids) > 0 {
				parents = append(parents, ids[0])
			}
		}
		return len(parents) > 0 || since != "" || len(cut) == 0, err
	})
	return parents, err
}
