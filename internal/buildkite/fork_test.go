package buildkite

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAMirrorOrAPrefixMakesNoFork(t *testing.T) {
	const github, gitlab = "https://github.com/acme/ops.git", "https://gitlab.com/acme/ops.git"
	for _, test := range []struct {
		own, from string
		fork      bool
	}{
		{"https://mirror.example.com/github.com/acme/ops.git", github, false},
		{"git@mirror:github.com/acme/ops.git", github, false},
		{"https://user:token@cache.example.com:8443/any/thing/acme/ops", github, false},
		{"/var/mirrors/acme/ops.git", github, false},
		{"git@example.com:acme/ops.git", "https://example.com/gitlab/acme/ops.git", false},
		{"https://example.com/gitlab/acme/ops.git", "git@example.com:acme/ops.git", false},
		{"ssh://git@example.com:7999/acme/ops.git", "https://example.com/bitbucket/scm/acme/ops.git", false},

		{"https://mirror.example.com/github.com/acme/ops.git", "https://github.com/stranger/ops.git", true},
		{"https://mirror.example.com/github.com/acme/ops.git", "https://github.com/me/ops.git", true},
		{"git@example.com:acme/ops.git", "https://example.com/gitlab/stranger/ops.git", true},
		{"git@example.com:acme/ops.git", "https://example.com/stranger/acme/ops.git", true},
		{"https://example.com/acme/ops.git", "https://example.com/git/acme/ops.git", true},
		{"git@gitlab.com:acme/ops.git", "https://gitlab.com/git/acme/ops.git", true},
		{"git@gitlab.com:big/acme/ops.git", gitlab, true},
		{"git@altssh.gitlab.com:big/acme/ops.git", gitlab, true},
		{"git@work:big/acme/ops.git", gitlab, true},
	} {
		env := ReadEnv(lookup(map[string]string{"BUILDKITE_REPO": test.own, "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_PULL_REQUEST_REPO": test.from}))
		earlier := Build{PullRequest: PullRequest{Exists: true, Repository: test.from}}
		if env.Fork != test.fork || env.MayDeploy() == test.fork || earlier.IsForeign(env.Repository) != test.fork {
			t.Errorf("%+v gave %+v", test, env)
		}
	}
}

func TestTheRepositoryIsTheOneFromBeforeAnyHook(t *testing.T) {
	file := filepath.Join(t.TempDir(), "job-env")
	if err := os.WriteFile(file, []byte("BUILDKITE_REPO_MIRROR=\"x\"\nBUILDKITE_REPO=\"git@github.com:acme/ops.git\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := ReadEnv(lookup(map[string]string{
		"BUILDKITE_ENV_FILE": file, "BUILDKITE_REPO": "/mirrors/7f3a", "BUILDKITE_PULL_REQUEST": "7", "BUILDKITE_PULL_REQUEST_REPO": "https://github.com/acme/ops.git",
	}))
	if !env.OwnPullRequest || env.Repository != "git@github.com:acme/ops.git" {
		t.Errorf("got %+v", env)
	}
}
