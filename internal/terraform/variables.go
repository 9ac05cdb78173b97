package terraform

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
)

// firstWithVariables gives the first release of each tool in which a command takes -var-file.
// Earlier ones refuse the flag, and need no variables there.
var firstWithVariables = map[string]struct{ terraform, tofu string }{
	"init":             {"0.12", "1.0"},
	"plan":             {"0.12", "1.0"},
	"apply":            {"1.10", "1.9"},
	"validate":         {"1.15", "1.8"},
	"show":             {"1.15", "1.8"},
	"state pull":       {"1.15", "1.8"},
	"state push":       {"1.15", "1.8"},
	"workspace list":   {"", "1.8"},
	"workspace new":    {"", "1.8"},
	"workspace select": {"", "1.8"},
	"force-unlock":     {"", "1.8"},
}

// varFlags returns the flags that give a command the stack's variables, if it takes any.
func (c *CLI) varFlags(ctx context.Context, command string) (flags []string) {
	releases, known := firstWithVariables[command]
	if len(c.VarFiles) == 0 || !known {
		return nil
	}
	if c.isAtLeast(releases.terraform) != c.isAtLeast(releases.tofu) && c.isTofu(ctx) {
		releases.terraform = releases.tofu
	}
	if c.isAtLeast(releases.terraform) {
		for _, file := range c.VarFiles {
			flags = append(flags, "-var-file="+file)
		}
	}
	return flags
}

func (c *CLI) isAtLeast(release string) bool {
	return release != "" && c.release.Core().GreaterThanOrEqual(version.Must(version.NewVersion(release)))
}

// isTofu asks the tool, since a wrapper or a version manager's shim can have any name.
func (c *CLI) isTofu(ctx context.Context) bool {
	if c.tofu == nil {
		tofu := strings.Contains(filepath.Base(c.Binary), "tofu")
		if !tofu {
			help := exec.CommandContext(context.WithoutCancel(ctx), c.path, "-help")
			help.Dir = c.Dir
			for name, value := range c.env {
				help.Env = append(help.Env, name+"="+value)
			}
			usage, _ := help.Output()
			tofu = strings.Contains(string(usage), "Usage: tofu")
		}
		c.tofu = &tofu
	}
	return *c.tofu
}
