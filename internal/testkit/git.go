package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const gitConfig = `[user]
	name = Robin Author
	email = robin@example.com
[init]
	defaultBranch = main
	templateDir =
[advice]
	detachedHead = false
[gc]
	auto = 0
[maintenance]
	auto = false
`

// Repo is a git work tree, driven by the real git. Every method fails the test on error.
type Repo struct {
	Dir string
	t   testing.TB
	env Env
}

// NewRepo makes an empty repository on branch main, in a directory of the given name.
func NewRepo(t testing.TB, name string) *Repo {
	t.Helper()
	repo := &Repo{Dir: filepath.Join(TempDir(t), name), t: t, env: NewEnv(t, "git")}
	repo.env.Run(t, "", "git", "init", "--quiet", repo.Dir)
	return repo
}

// Clone clones the repository, with the given flags, into a new directory of the same name.
func (r *Repo) Clone(flags ...string) *Repo {
	r.t.Helper()
	clone := &Repo{Dir: filepath.Join(TempDir(r.t), filepath.Base(r.Dir)), t: r.t, env: r.env}
	r.Git(append(append([]string{"clone", "--quiet"}, flags...), r.URL(), clone.Dir)...)
	return clone
}

// URL is the repository's file:// URL.
func (r *Repo) URL() string { return "file://" + r.Dir }

// Git runs git in the repository and returns its output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.env.Run(r.t, r.Dir, "git", args...)
}

// Write writes files into the work tree, as WriteFiles does.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	WriteFiles(r.t, r.Dir, files)
}

// Append adds text to the end of an existing file.
func (r *Repo) Append(path, text string) {
	r.t.Helper()
	r.Write(map[string]string{path: ReadFile(r.t, r.Dir, path) + text})
}

// Replace changes every occurrence of a text that the file must contain.
func (r *Repo) Replace(path, from, to string) {
	r.t.Helper()
	content := ReadFile(r.t, r.Dir, path)
	if !strings.Contains(content, from) {
		r.t.Fatalf("%s does not contain %q", path, from)
	}
	r.Write(map[string]string{path: strings.ReplaceAll(content, from, to)})
}

// CopyFrom copies a directory's contents into the work tree.
func (r *Repo) CopyFrom(dir string) {
	r.t.Helper()
	Must(r.t, os.CopyFS(r.Dir, os.DirFS(dir)))
}

// Commit commits the whole work tree and returns the commit's id.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Head()
}

// Head returns the id of the commit that is checked out.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}
