package terragrunt

import (
	"path/filepath"
	"slices"
	"strings"
)

// Arguments is what a unit's extra_arguments add to a command.
type Arguments struct {
	// Variables are the -var and -var-file flags in their order, each as one word, with absolute paths.
	Variables []string
	// Parallelism and LockTimeout are empty unless they are set.
	Parallelism, LockTimeout string
	// Others names the remaining flags that could change what a plan does, such as -target.
	Others []string
}

// Arguments sorts the flags of a call. given are those that Terragrunt was run with.
func (c Call) Arguments(given []string) (sorted Arguments) {
	for i := 1; i < len(c.Args); i++ {
		arg := c.Args[i]
		if !strings.HasPrefix(arg, "-") || slices.Contains(given, arg) {
			continue
		}
		flag, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined && i+1 < len(c.Args) && slices.Contains([]string{"var", "var-file", "parallelism", "lock-timeout"}, flag) {
			i++
			value = c.Args[i]
		}
		switch flag {
		case "var":
			sorted.Variables = append(sorted.Variables, "-var="+value)
		case "var-file":
			if !filepath.IsAbs(value) {
				value = filepath.Join(c.Dir, value)
			}
			sorted.Variables = append(sorted.Variables, "-var-file="+value)
		case "parallelism":
			sorted.Parallelism = value
		case "lock-timeout":
			sorted.LockTimeout = value
		case "no-color", "input", "compact-warnings", "auto-approve", "detailed-exitcode", "out":
		default:
			if arg != "-lock=true" && arg != "-refresh=true" {
				sorted.Others = append(sorted.Others, "-"+flag)
			}
		}
	}
	return sorted
}
