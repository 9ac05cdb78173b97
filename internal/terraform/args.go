package terraform

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"
)

const defaultParallelism = 10

// removeArgs deletes the variables that add arguments to commands, since one
// could turn a plan into a destroy. Those of init stay: they cannot change
// resources. It returns the names of those that asked for more than cosmetics,
// and the parallelism that they asked for.
func removeArgs(env map[string]string) (ignored []string, parallelism int) {
	parallelism = defaultParallelism
	for name, value := range env {
		if !strings.HasPrefix(name, "TF_CLI_ARGS") || name == initArgsVariable {
			continue
		}
		delete(env, name)
		for _, arg := range strings.Fields(value) {
			switch flag, setting, _ := strings.Cut(strings.TrimLeft(arg, "-"), "="); flag {
			case "no-color", "input", "compact-warnings", "auto-approve":
			case "parallelism":
				if n, _ := strconv.Atoi(setting); n > 0 {
					parallelism = n
				}
			default:
				ignored = append(ignored, name)
			}
		}
	}
	slices.Sort(ignored)
	return slices.Compact(ignored), parallelism
}

const logPathVariable = "TF_LOG_PATH"

// loggingOf returns the variables that turn on the tool's debug log.
func loggingOf(env map[string]string) map[string]string {
	logging := map[string]string{}
	for _, name := range []string{"TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", logPathVariable} {
		if env[name] != "" {
			logging[name] = env[name]
		}
	}
	// The tool runs in another directory than the one where the path was typed.
	if path, err := filepath.Abs(env[logPathVariable]); err == nil && env[logPathVariable] != "" {
		logging[logPathVariable] = path
	}
	return logging
}

// firstWithVariables gives the first release of each tool in which a command takes -var-file.
// Earlier ones refuse the flag, and need no variables there.
var firstWithVariables = map[string]struct{ terraform, tofu string }{
	"init":             {"0.12", "1.0"},
	"plan":             {"0.12", "1.0"},
	"apply":            {"1.10", "1.11"},
	"validate":         {"1.15", "1.8"},
	"show":             {"1.15", "1.8"},
	"state pull":       {"1.15", "1.8"},
	"state push":       {"1.15", "1.8"},
	"workspace list":   {"", "1.8"},
	"workspace new":    {"", "1.8"},
	"workspace select": {"", "1.8"},
	"force-unlock":     {"", "1.8"},

	// Only Exec runs these.
	"get":                    {"1.15", "1.8"},
	"graph":                  {"1.15", "1.8"},
	"modules":                {"1.15", ""},
	"output":                 {"", "1.8"},
	"providers":              {"1.15", "1.8"},
	"providers lock":         {"1.15", "1.8"},
	"providers mirror":       {"1.15", "1.8"},
	"providers schema":       {"1.15", "1.8"},
	"state list":             {"", "1.8"},
	"state mv":               {"1.15", "1.8"},
	"state replace-provider": {"1.15", "1.8"},
	"state rm":               {"1.15", "1.8"},
	"state show":             {"", "1.8"},
	"taint":                  {"1.15", "1.8"},
	"untaint":                {"", "1.8"},
	"workspace delete":       {"", "1.8"},
}

// varFlags returns the flags that give a command the stack's variables, if it takes any.
func (c *CLI) varFlags(ctx context.Context, command string) (flags []string) {
	releases, known := firstWithVariables[command]
	if len(c.VarFiles)+len(c.VarArgs) == 0 || !known {
		return nil
	}
	// Asking which tool this is may cost a process, so ask only if the answer matters.
	first := releases.terraform
	if c.isAtLeast(releases.terraform) != c.isAtLeast(releases.tofu) && c.IsTofu(ctx) {
		first = releases.tofu
	}
	if c.isAtLeast(first) {
		flags = slices.Clone(c.VarArgs)
		for _, file := range c.VarFiles {
			flags = append(flags, "-var-file="+file)
		}
	}
	return flags
}

func (c *CLI) isAtLeast(release string) bool {
	return release != "" && c.release.Core().GreaterThanOrEqual(version.Must(version.NewVersion(release)))
}

// IsTofu asks the tool, since a wrapper or a version manager's shim can have any name.
func (c *CLI) IsTofu(ctx context.Context) bool {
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
