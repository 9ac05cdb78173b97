// Package terragrunt has Terragrunt prepare a unit, and takes over where it would run Terraform.
//
// Terragrunt is told that this program is its Terraform binary. So it copies the source, generates
// files, reads dependencies, assumes roles and runs hooks as always, while Terraform runs under the
// caller. Run by Terragrunt itself, a killed plan can read as "no changes", a cancel is delayed and
// then kills the apply, a failed apply is retried, and hooks write into Terraform's output.
package terragrunt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Binary is the program's name on PATH.
const Binary = "terragrunt"

// Options says how to run Terragrunt.
type Options struct {
	// Binary is Terragrunt, and Tool the path of Terraform or OpenTofu.
	Binary, Tool string
	// Dir is the unit's directory, and Cache an empty one for Terragrunt's copies. Both are absolute.
	// An old cache would be trusted, even after a dependency's state has moved.
	Dir, Cache string
	// Env is the whole environment.
	Env map[string]string
	Log io.Writer
	// HideValues keeps what Terragrunt and its hooks print out of the log and of errors.
	HideValues bool
	// Visit is told of each other directory in which Terraform is about to run, such as a dependency's. It may be nil.
	Visit func(dir string)
	// Upstreams is empty where Terragrunt finds each dependency's state by itself.
	Upstreams []Upstream
	// Outputs may change what `output -json` has printed for a dependency. It may be nil.
	Outputs func(call Call, workspace string, printed []byte) ([]byte, error)
}

// CLI is Terragrunt, ready to run in one unit.
type CLI struct {
	Options
	// legacy is a release from before `run`, `render` and the TG_ variables.
	legacy bool
	// printed is the end of what the last command printed.
	printed string
	// refused is why a dependency was not read. Terragrunt may pass over such a failure.
	refused error
	// standIns, unless it is nil, is printed in place of the outputs of a dependency that has none.
	standIns []byte
}

var listsRender = regexp.MustCompile(`(?m)^ +render +`)

// Open finds Terragrunt. It reads its help and not its version, which some builds give as "latest".
func Open(ctx context.Context, options Options) (*CLI, error) {
	path, err := exec.LookPath(options.Binary)
	if err != nil {
		return nil, errors.New("it is a Terragrunt unit, and terragrunt is not installed, or not on PATH.\nInstall it on the agent, or in the stack's `setup`")
	}
	c := &CLI{Options: options}
	if c.Binary, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if c.Dir, err = filepath.EvalSymlinks(c.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.Cache, 0o700); err != nil {
		return nil, err
	}
	if c.Cache, err = filepath.EvalSymlinks(c.Cache); err != nil {
		return nil, err
	}
	help := exec.CommandContext(ctx, c.Binary, "--help")
	help.Dir, help.Env = c.Dir, entries(c.Env)
	usage, err := help.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("`%s --help` failed: %w: %.300s\nCheck that it runs in the unit's directory", c.Binary, cmp.Or(ctx.Err(), err), bytes.TrimSpace(usage))
	}
	c.legacy = !listsRender.Match(usage)
	return c, nil
}

// CopyOf returns the top of Terragrunt's copy of the unit's source, if dir lies in it, and otherwise "".
// The copy is at CACHE/HASH/HASH, where the first hash is that of the unit's directory.
func (c *CLI) CopyOf(dir string) string { return c.copyOf(c.Dir, dir) }

func (c *CLI) copyOf(unit, dir string) string {
	hash := sha1.Sum([]byte(unit))
	parent := filepath.Join(c.Cache, base64.RawURLEncoding.EncodeToString(hash[:]))
	rest, inside := strings.CutPrefix(dir, parent+"/")
	if !inside {
		return ""
	}
	top, _, _ := strings.Cut(rest, "/")
	return filepath.Join(parent, top)
}

// isOwn tells the unit's calls from those for its dependencies. Before 1.0, a unit with no source runs in place.
func (c *CLI) isOwn(call Call) bool { return call.Dir == c.Dir || c.CopyOf(call.Dir) != "" }
