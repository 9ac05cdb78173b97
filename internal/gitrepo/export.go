package gitrepo

import "context"

// Export writes a commit's files into dir, which must not exist, and keeps an index beside it. It runs no hook, and leaves the repository as it is.
func (r *Repo) Export(ctx context.Context, commit, dir string) error {
	for _, args := range [][]string{{"read-tree", commit}, {"checkout-index", "--all", "--prefix=" + dir + "/"}} {
		call := invocation{args: append([]string{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"}, args...), env: []string{"GIT_INDEX_FILE=" + dir + ".index"}}
		if _, err := r.run(ctx, call); err != nil {
			return err
		}
	}
	return nil
}
