package stack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/terraform"
	"pipeline-gen/internal/terragrunt"
)

// Exec runs a typed command of the stack's tool, and returns the tool's exit status. No guard judges what it does.
func (s *Service) Exec(ctx context.Context, stack *graph.Stack, imageVars map[string]string, command terraform.Command) (status int, err error) {
	err = s.inSession(ctx, stack, "", s.suppliedVariables(stack, imageVars), func(run *session) error {
		return run.initialised(ctx, Start{Command: command.Args, Typed: &command}, func() (err error) {
			for _, name := range run.tf.IgnoredArgs {
				fmt.Fprintln(s.Log, notice.ArgsIgnored.With(name))
			}
			// The other arguments stay out of the log, since one may be a secret.
			s.Log.Section("Run " + command.Args[0])
			if status, err = run.tf.Exec(ctx, command); err != nil || status == 0 && !command.Locks() {
				return err
			}
			if status != 0 {
				// A unit's hooks must see the failure.
				return terragrunt.ExitStatus(status)
			}
			return run.keepLockFile()
		})
	})
	if _, exited := errors.AsType[terragrunt.ExitStatus](err); exited {
		return status, nil
	}
	return status, err
}

// keepLockFile leaves the lock file as it is now, by writing it after preserveLockFile has put the original back.
func (r *session) keepLockFile() error {
	locked, err := saveFile(r.inWorkdir(lockFile))
	if err == nil {
		r.cleanup = slices.Insert(r.cleanup, 0, func() error { return locked.restore(filepath.Join(r.dir, lockFile)) })
	}
	return err
}
