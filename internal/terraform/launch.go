package terraform

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/terraform-exec/tfexec"
	"golang.org/x/sys/unix"
)

const (
	// launchVariable holds a launch, and makes this program its launcher.
	launchVariable = "PIPELINE_GEN_LAUNCH"
	// carriedPrefix takes a variable past the library. Each travels by itself, since Linux limits the size of one.
	carriedPrefix = launchVariable + "_"
	// pidPrefix starts the first line of the launcher's stderr.
	pidPrefix = "pipeline-gen-launched:"
)

// A launch is one run of the tool. terraform-exec is told to run this program,
// which turns into the tool after doing what the library has no option for. The
// library refuses TF_VAR_*, TF_WORKSPACE and TF_LOG, gives var files to few commands, hides
// the process id, and leaves the tool where a prompt on the terminal stops it for good.
//
// There is no plainer way. The library builds and starts each exec.Cmd in private, so all that a
// caller chooses is the program. A shell script in its place could not leave the terminal on macOS,
// which has no setsid command, nor run from a temporary directory that is mounted noexec.
type launch struct {
	Path string
	// Flags are put right after Command, as "state pull", if the arguments start with it.
	Command, Flags []string
}

// leftToLibrary are the variables that the library sets or drops as it should.
var leftToLibrary = []string{"TF_APPEND_USER_AGENT", "TF_IN_AUTOMATION", "TF_WORKSPACE"}

// environment returns one that the library accepts, from which the launcher makes base with own laid over it.
func (l launch) environment(base, own map[string]string) (map[string]string, error) {
	env := maps.Clone(base)
	maps.DeleteFunc(env, func(name, _ string) bool { return slices.Contains(leftToLibrary, name) })
	maps.Copy(env, own)
	for _, name := range tfexec.ProhibitedEnv(env) {
		env[carriedPrefix+name] = env[name]
		delete(env, name)
	}
	encoded, err := json.Marshal(l)
	env[launchVariable] = string(encoded)
	return env, err
}

// This is in init because only there is Go sure to be on the main thread, which holds the
// parent-death signal that the library asked for. An exec from any other thread would lose it.
func init() {
	if encoded := os.Getenv(launchVariable); encoded != "" {
		fmt.Fprintln(os.Stderr, "Error: starting the tool:", become(encoded, os.Args[1:]))
		os.Exit(1)
	}
}

// become returns only if it fails.
func become(encoded string, args []string) error {
	var l launch
	if err := json.Unmarshal([]byte(encoded), &l); err != nil {
		return err
	}
	if err := os.Unsetenv(launchVariable); err != nil {
		return err
	}
	for _, entry := range os.Environ() {
		carried, value, _ := strings.Cut(entry, "=")
		if name, is := strings.CutPrefix(carried, carriedPrefix); is {
			if err := errors.Join(os.Unsetenv(carried), os.Setenv(name, value)); err != nil {
				return err
			}
		}
	}
	if n := len(l.Command); len(args) >= n && slices.Equal(args[:n], l.Command) {
		args = slices.Insert(args, n, l.Flags...)
	}
	if err := leaveTerminal(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s%d\n", pidPrefix, os.Getpid())
	return syscall.Exec(l.Path, append([]string{l.Path}, args...), os.Environ())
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
	return unix.IoctlSetInt(int(tty.Fd()), unix.TIOCNOTTY, 0)
}
