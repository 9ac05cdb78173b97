package files

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/testkit"
)

func committed(t *testing.T, work *testkit.Repo) *gitrepo.Snapshot {
	t.Helper()
	repo, err := gitrepo.Open(t.Context(), work.Dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, repo.Close()) })
	snapshot, err := repo.Snapshot(t.Context(), work.Commit("files"))
	testkit.Must(t, err)
	return snapshot
}

func TestAPathLeadsWhereTheKernelTakesItWhateverWasListedBefore(t *testing.T) {
	work := testkit.NewRepo(t, "ops")
	work.Write(map[string]string{"f": "", "a/f": "", "a/b/f": "", "a/b/a/f": "", "b/f": "", "b/..a/f": ""})
	for name, target := range map[string]string{"l": "a/b", "a/l": "../b", "a/b/l": "a/f", "b/l": ".."} {
		testkit.Must(t, os.Symlink(target, filepath.Join(work.Dir, name)))
	}
	top, err := filepath.EvalSymlinks(work.Dir)
	testkit.Must(t, err)
	snapshot := committed(t, work)
	used, dice, found := NewTree(snapshot), rand.New(rand.NewPCG(1, 2)), 0
	used.List("./a//b")
	steps := []string{"a", "a", "b", "b", "f", "l", "..a", "..", ".", ""}
	for range 20_000 {
		parts := []string{steps[dice.IntN(len(steps)-1)]}
		for range dice.IntN(6) {
			parts = append(parts, steps[dice.IntN(len(steps))])
		}
		name := strings.Join(parts, "/")
		got, fresh := used.Resolve(name), NewTree(snapshot).Resolve(name)
		if got.Path != fresh.Path || got.Mode != fresh.Mode || got.Outside != fresh.Outside || len(got.Links) != len(fresh.Links) {
			t.Fatalf("%s leads to %v, but at first to %v", name, got, fresh)
		}
		if want, err := filepath.EvalSymlinks(top + "/" + name); err == nil && !got.Outside {
			if found++; want != filepath.Join(top, got.Path) || got.Mode == 0 {
				t.Fatalf("%s leads to %v, want %s", name, got, want)
			}
		}
	}
	if found < 1000 {
		t.Errorf("only %d paths led anywhere", found)
	}
}
