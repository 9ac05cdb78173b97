package packer

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// pipeGrace bounds the wait for a background child that inherited Packer's output.
const pipeGrace = 10 * time.Second

// watchdog waits until its stdin closes, which happens only when this process dies. It then tells
// Packer to stop, and reads Packer's output, since a broken pipe would kill it before it has cleaned up.
const watchdog = `read -r _; kill -TERM "$1"; cat <&3 & cat <&4; wait`

// runWatched runs Packer until it ends. Packer is told to stop when ctx ends, and also if this process is killed.
// It is never killed itself, since that would leave its instances running.
func runWatched(ctx context.Context, cmd *exec.Cmd, stdout, stderr io.WriteCloser) error {
	outReader, outWriter, outErr := os.Pipe()
	errReader, errWriter, errErr := os.Pipe()
	defer outReader.Close()
	defer errReader.Close()
	// In a session of its own, Packer gets no signal but ours, and a prompt fails rather than hangs.
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = outWriter, errWriter, &syscall.SysProcAttr{Setsid: true}
	err := errors.Join(outErr, errErr)
	if err == nil {
		err = cmd.Start()
	}
	if _, _ = outWriter.Close(), errWriter.Close(); err != nil {
		return err
	}
	// Packer ignores a SIGINT that is sent to its pid alone.
	stop := func() { _ = cmd.Process.Signal(syscall.SIGTERM) }
	defer context.AfterFunc(ctx, stop)()
	dismiss, watchErr := watch(cmd.Process.Pid, outReader, errReader)
	if watchErr != nil {
		stop()
	}

	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(stdout, outReader) })
	copying.Go(func() { _, _ = io.Copy(stderr, errReader) })
	err = cmd.Wait()
	dismiss()
	copied := make(chan struct{})
	go func() {
		copying.Wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(pipeGrace):
	}
	return errors.Join(watchErr, err, stdout.Close(), stderr.Close())
}

// watch starts the watchdog in a session of its own, where a signal to this process's group does not reach it.
func watch(pid int, outputs ...*os.File) (dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", watchdog, "watchdog", strconv.Itoa(pid))
	cmd.ExtraFiles, cmd.SysProcAttr = outputs, &syscall.SysProcAttr{Setsid: true}
	if _, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return func() {}, err
	}
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, nil
}
