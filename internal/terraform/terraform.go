// Package terraform runs Terraform or OpenTofu in one directory.
//
// Canceling a context sends the tool one interrupt and then waits for it, so
// that it can save its state and release its lock.
package terraform

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"pipeline-gen/internal/shell"
)

const keptErrorOutput = 64 << 10

// Options says how to run the tool.
type Options struct {
	Binary string
	// Dir is the root module's absolute path.
	Dir string
	// Env is the whole environment.
	Env map[string]string
	Log io.Writer
	// HideValues keeps all but addresses and positions out of the log and of errors.
	HideValues  bool
	LockTimeout string
}

// CLI is the tool, ready to run.
type CLI struct {
	Options
	// Version is the tool's name and version, as "terraform 1.15.5".
	Version string
	// IgnoredArgs names the TF_CLI_ARGS variables that were kept from the tool.
	IgnoredArgs []string

	tf          *tfexec.Terraform
	parallelism int
}

// Open finds the tool and asks its version.
func Open(ctx context.Context, options Options) (*CLI, error) {
	path, err := exec.LookPath(options.Binary)
	if err != nil {
		return nil, fmt.Errorf("%s is not installed, or not on PATH.\nInstall it, or name another in the stack's `binary` setting", options.Binary)
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	cli := &CLI{Options: options}
	if cli.tf, err = tfexec.NewTerraform(options.Dir, path); err != nil {
		return nil, err
	}
	// SetEnv refuses TF_VAR_*, which users rely on, but it keeps the map that it is given.
	env := map[string]string{}
	if err := cli.tf.SetEnv(env); err != nil {
		return nil, err
	}
	maps.Copy(env, options.Env)
	// Otherwise path.cwd would keep whichever symlink the caller came through.
	env["PWD"] = options.Dir
	cli.IgnoredArgs, cli.parallelism = removeArgs(env)
	// By default the library kills the tool a minute after a cancel, even in the middle of saving.
	if err := cli.tf.SetWaitDelay(0); err != nil {
		return nil, err
	}

	err = cli.run(ctx, "version", io.Discard, func(ctx context.Context) error {
		version, _, err := cli.tf.Version(ctx, false)
		if err == nil {
			cli.Version = filepath.Base(options.Binary) + " " + version.String()
		}
		return err
	})
	return cli, err
}

// run sends a command's stdout where the caller says, since that of show and state pull is secret.
func (c *CLI) run(ctx context.Context, command string, stdout io.Writer, call func(context.Context) error) error {
	stderr := shell.NewTail(keptErrorOutput)
	c.tf.SetStdout(stdout)
	c.tf.SetStderr(io.MultiWriter(stderr, c.log()))
	toolCtx := ctx
	if runtime.GOOS != "linux" && ctx.Err() == nil {
		// Only on Linux does the library give the tool a process group of its own. Elsewhere
		// Ctrl-C and a canceled job reach it directly, and a second signal would abort its save.
		toolCtx = context.WithoutCancel(ctx)
	}
	err := call(toolCtx)
	switch name := filepath.Base(c.Binary) + " " + command; {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		// The library's own error can panic when a cancel races the start.
		return interrupted{name, ctx.Err()}
	case strings.TrimSpace(stderr.String()) == "":
		return fmt.Errorf("%s failed: %w", name, err)
	default:
		return &Error{Command: name, output: stderr.String(), hideValues: c.HideValues}
	}
}

func (c *CLI) log() io.Writer {
	if c.HideValues {
		return addressesOnly{c.Log}
	}
	return c.Log
}

// Init prepares the directory and its backend.
func (c *CLI) Init(ctx context.Context, backendConfig []string) error {
	var options []tfexec.InitOption
	for _, setting := range backendConfig {
		options = append(options, tfexec.BackendConfig(setting))
	}
	return c.run(ctx, "init", c.log(), func(ctx context.Context) error { return c.tf.Init(ctx, options...) })
}

// InitWithoutBackend installs modules and providers, and touches no state.
func (c *CLI) InitWithoutBackend(ctx context.Context) error {
	return c.run(ctx, "init", c.log(), func(ctx context.Context) error { return c.tf.Init(ctx, tfexec.Backend(false)) })
}

// UseWorkspace selects a workspace, and makes it if there is none of that name.
func (c *CLI) UseWorkspace(ctx context.Context, name string) error {
	return c.run(ctx, "workspace", io.Discard, func(ctx context.Context) error {
		existing, _, err := c.tf.WorkspaceList(ctx)
		switch {
		case err != nil:
			return err
		case slices.Contains(existing, name):
			return c.tf.WorkspaceSelect(ctx, name)
		}
		return c.tf.WorkspaceNew(ctx, name)
	})
}

// Validate checks the code, and logs what it finds.
func (c *CLI) Validate(ctx context.Context) error {
	var findings strings.Builder
	valid := false
	err := c.run(ctx, "validate", io.Discard, func(ctx context.Context) error {
		result, err := c.tf.Validate(ctx)
		if err != nil {
			return err
		}
		valid = result.Valid
		for _, diagnostic := range result.Diagnostics {
			writeDiagnostic(&findings, diagnostic)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Validation sees only the code, so there are no values to hide.
	fmt.Fprint(c.Log, findings.String())
	if !valid {
		return &Error{Command: filepath.Base(c.Binary) + " validate", output: findings.String()}
	}
	fmt.Fprintln(c.Log, "The configuration is valid.")
	return nil
}

// Unlock releases the state lock of the given id.
func (c *CLI) Unlock(ctx context.Context, id string) error {
	return c.run(ctx, "force-unlock", c.log(), func(ctx context.Context) error { return c.tf.ForceUnlock(ctx, id) })
}
