package gitrepo_test

import (
	"os"
	"path/filepath"
	"testing"

	"pipeline-gen/internal/testkit"
)

func TestWorktreeHoldsUncommittedEdits(t *testing.T) {
	work := testkit.NewRepo(t, "ops")
	work.Write(map[string]string{
		".gitignore": "*.log\n", ".gitattributes": "*.txt text\n",
		"edited": "1", "staged": "1", "deleted": "1", "assumed": "1", "skipped": "1", "becomes-dir": "1", "lines.txt": "a\n",
	})
	work.Commit("first")
	repo := open(t, work.Dir)
	head := snapshot(t, repo, "HEAD")
	clean, err := repo.Worktree(t.Context())
	testkit.Must(t, err)
	expect(t, "a clean work tree", clean.Root(), head.Root())

	work.Git("update-index", "--assume-unchanged", "assumed")
	work.Git("update-index", "--skip-worktree", "skipped")
	for _, name := range []string{"deleted", "becomes-dir"} {
		testkit.Must(t, os.Remove(filepath.Join(work.Dir, name)))
	}
	want := map[string]string{"edited": "22", "staged": "22", "assumed": "22", "skipped": "22", "new dir/file": "22", "becomes-dir/file": "22"}
	work.Write(want)
	work.Write(map[string]string{"build.log": "ignored", "a/.terraform/provider": "huge", "lines.txt": "a\r\n"})
	work.Git("add", "staged")
	before := work.Git("count-objects") + work.Git("status", "--porcelain")

	edited, err := repo.Worktree(t.Context())
	testkit.Must(t, err)
	want["deleted"], want["becomes-dir"] = "(deleted)", "(deleted)"
	expect(t, "changes", changes(t, head, edited), want)
	expect(t, "the repository", work.Git("count-objects")+work.Git("status", "--porcelain"), before)
}

func TestWorktreeOfSparseCheckoutLosesNothing(t *testing.T) {
	origin, _ := forked(t)
	repo := open(t, origin.Clone("--filter=blob:none", "--sparse").Dir)
	got, err := repo.Worktree(t.Context())
	testkit.Must(t, err)
	expect(t, "root", got.Root(), snapshot(t, repo, "HEAD").Root())
}

func TestWorktreeSeesEditsInsideSubmodule(t *testing.T) {
	library, _ := forked(t)
	work := testkit.NewRepo(t, "ops")
	work.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.URL(), "vendor")
	work.Commit("first")
	work.Write(map[string]string{"vendor/a/main.tf": "edited"})
	repo := open(t, work.Dir)
	edited, err := repo.Worktree(t.Context())
	testkit.Must(t, err)
	expect(t, "changes", changes(t, snapshot(t, repo, "HEAD"), edited), map[string]string{"vendor": "(submodule)"})
}
