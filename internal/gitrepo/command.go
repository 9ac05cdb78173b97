package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// fetchTimeout keeps a silent remote from holding a build for ever.
const fetchTimeout = 10 * time.Minute

// invocation is one run of the git command.
type invocation struct {
	args  []string
	env   []string
	stdin string
}

func (r *Repo) command(ctx context.Context, call invocation) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", call.args...)
	cmd.Dir = r.root
	// Replace refs are turned off, because the direct reader ignores them and git must give the same objects.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0")
	cmd.Env = append(cmd.Env, call.env...)
	// An ssh master process may keep git's pipes open after git has gone.
	cmd.WaitDelay = 2 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: r.Unattended}
	return cmd
}

// run returns git's output without the final newline.
func (r *Repo) run(ctx context.Context, call invocation) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := r.command(ctx, call)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if call.stdin != "" {
		cmd.Stdin = strings.NewReader(call.stdin)
	}
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return "", commandError(err, stderr.String())
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return r.run(ctx, invocation{args: args})
}

var urlCredentials = regexp.MustCompile(`://[^/@\s]+@`)

// commandError puts git's own words on one line, less any token in a remote's URL.
func commandError(err error, stderr string) error {
	said := urlCredentials.ReplaceAllString(strings.Join(strings.Fields(stderr), " "), "://")
	if said == "" {
		return fmt.Errorf("git: %w", err)
	}
	return fmt.Errorf("git: %s (%w)", said, err)
}

// answeredNo reports whether git exited 1, which its queries use for "no" and never for a fault.
func answeredNo(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// fetch runs git fetch with no side effect beyond what args ask for.
func (r *Repo) fetch(ctx context.Context, args ...string) error {
	return r.runFetch(ctx, invocation{args: fetchArgs(args...)})
}

func fetchArgs(args ...string) []string {
	return append([]string{
		"-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no",
	}, args...)
}

func (r *Repo) runFetch(ctx context.Context, call invocation) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	_, err := r.run(ctx, call)
	return err
}
