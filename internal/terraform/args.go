package terraform

import (
	"slices"
	"strconv"
	"strings"
)

const defaultParallelism = 10

// removeArgs deletes the variables that add arguments to commands, since one
// could turn a plan into a destroy. Those of init stay: they cannot change
// resources. It returns the names of those that asked for more than cosmetics,
// and the parallelism that they asked for.
func removeArgs(env map[string]string) (ignored []string, parallelism int) {
	parallelism = defaultParallelism
	for name, value := range env {
		if !strings.HasPrefix(name, "TF_CLI_ARGS") || name == "TF_CLI_ARGS_init" {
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
