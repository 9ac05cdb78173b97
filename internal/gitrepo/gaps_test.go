package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestASubmoduleIsWholeOnlyAtItsCommitAndWithItsFiles(t *testing.T) {
	env, dir := testkit.NewEnv(t, "git"), testkit.TempDir(t)
	env.Apply(t)
	env.Run(t, dir, "sh", "-ec", "git init -q; touch file; git add file; git commit -qm Start")
	repo, err := Open(t.Context(), dir)
	testkit.Must(t, err)
	defer repo.Close()
	want := func(commit string, want bool) {
		t.Helper()
		id, _ := parseID(commit)
		if whole, err := repo.SubmoduleIsWhole(t.Context(), dir, id); whole != want || err != nil {
			t.Errorf("got %v, %v", whole, err)
		}
	}
	head := env.Run(t, dir, "git", "rev-parse", "HEAD")
	want(head, true)
	want(strings.Repeat("1", len(head)), false)
	testkit.Must(t, os.Remove(filepath.Join(dir, "file")))
	want(head, false)
}
