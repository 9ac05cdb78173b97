package terraform

import (
	"path/filepath"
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
