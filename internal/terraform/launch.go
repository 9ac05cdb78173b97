package terraform

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// launchVariable holds a launch, and makes this program its launcher.
	launchVariable = "PIPELINE_GEN_LAUNCH"
	// pidPrefix starts the first line of the launcher's stderr.
	pidPrefix = "pipeline-gen-launched:"
)

// A launch is one run of the tool. terraform-exec is told to run this program,
// which turns into the tool after doing what the library has no option for. The
// library drops TF_WORKSPACE and TF_LOG, gives variables to few commands, hides
// the process id, and leaves the tool where a prompt on the terminal stops it for good.
type launch struct {
	Path string
	// Env is laid over the environment that the library made.
	Env map[string]string
	// Flags are put right after Command, as "state pull", if the arguments start with it.
	Command, Flags []string
}

// init runs on the main thread, which holds the parent-death signal that the library asked for.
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
	for name, value := range l.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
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
