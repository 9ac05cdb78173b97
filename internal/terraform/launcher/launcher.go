// Package launcher lets this program stand between terraform-exec and the tool. The library is told to run this
// program, which turns into the tool after doing what the library has no option for. The library refuses TF_VAR_*,
// TF_WORKSPACE and TF_LOG, gives var files to few commands, hides the process id, and leaves the tool where a prompt on
// the terminal stops it for good.
//
// There is no plainer way. The library builds and starts each exec.Cmd in private, so all that a caller chooses is the
// program. A shell script in its place could not leave the terminal on macOS, which has no setsid command, nor run from
// a temporary directory that is mounted noexec.
//
// The package imports next to nothing. Go then initialises it before the SDKs and parsers, whose set-up would take ten
// times as long as the launch.
package launcher

import (
	"os"
	"slices"
	"strconv"
	"syscall"
)

const (
	// pathVariable names the tool, and makes this program its launcher.
	pathVariable = "PIPELINE_GEN_LAUNCH"
	// These two begin the names of lists, whose items are numbered from 0.
	commandList = pathVariable + "_COMMAND_"
	flagList    = pathVariable + "_FLAG_"
	// CarriedPrefix takes a variable past the library. Each travels by itself, since Linux limits the size of one.
	CarriedPrefix = pathVariable + "_ENV_"
	// PIDPrefix starts the first line of the launcher's stderr.
	PIDPrefix = "pipeline-gen-launched:"
)

// Prepare adds to env what has the launcher run the tool at path. It puts flags right after command, as "state pull",
// if the arguments start with that.
func Prepare(env map[string]string, path string, command, flags []string) {
	env[pathVariable] = path
	for list, items := range map[string][]string{commandList: command, flagList: flags} {
		for i, item := range items {
			env[list+strconv.Itoa(i)] = item
		}
	}
}

// This is in init because only there is Go sure to be on the main thread, which holds the
// parent-death signal that the library asked for. An exec from any other thread would lose it.
func init() {
	if path := os.Getenv(pathVariable); path != "" {
		_, _ = os.Stderr.WriteString("Error: starting the tool: " + become(path, os.Args[1:]).Error() + "\n")
		os.Exit(1)
	}
}

// become returns only if it fails.
func become(path string, args []string) error {
	if command := readList(commandList); len(args) >= len(command) && slices.Equal(args[:len(command)], command) {
		args = slices.Insert(args, len(command), readList(flagList)...)
	}
	var env []string
	for _, entry := range carryOver(os.Environ()) {
		if !hasPrefix(entry, pathVariable) {
			env = append(env, entry)
		}
	}
	if err := leaveTerminal(); err != nil {
		return err
	}
	_, _ = os.Stderr.WriteString(PIDPrefix + strconv.Itoa(os.Getpid()) + "\n")
	return syscall.Exec(path, append([]string{path}, args...), env)
}

func readList(list string) (items []string) {
	for {
		item, found := os.LookupEnv(list + strconv.Itoa(len(items)))
		if !found {
			return items
		}
		items = append(items, item)
	}
}

// carryOver gives each carried variable its own name back, in place of any value that the library gave that name.
func carryOver(env []string) []string {
	for _, entry := range slices.Clone(env) {
		if !hasPrefix(entry, CarriedPrefix) {
			continue
		}
		carried := entry[len(CarriedPrefix):]
		assignment := carried[:slices.Index([]byte(carried), '=')+1]
		env = append(slices.DeleteFunc(env, func(other string) bool { return hasPrefix(other, assignment) }), carried)
	}
	return env
}

// hasPrefix is that of package strings, which Go initialises late.
func hasPrefix(text, prefix string) bool {
	return len(text) >= len(prefix) && text[:len(prefix)] == prefix
}

// leaveTerminal makes a prompt fail at once, and keeps from the tool every signal but those that we send.
func leaveTerminal() error {
	if syscall.Getpgrp() != os.Getpid() {
		_, err := syscall.Setsid()
		return err
	}
	// On Linux the library has made this process a group's leader, which may not start a session.
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	defer tty.Close()
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, tty.Fd(), syscall.TIOCNOTTY, 0); errno != 0 {
		return errno
	}
	return nil
}
