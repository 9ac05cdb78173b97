package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// catFile reads objects from a `git cat-file --batch` that is started on first use.
type catFile struct {
	repo *Repo

	mu       sync.Mutex
	borrowed []string
	cmd      *exec.Cmd
	cancel   context.CancelFunc
	requests io.WriteCloser
	answers  *bufio.Reader
	stderr   bytes.Buffer
}

func (c *catFile) read(id ID) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cmd == nil {
		if err := c.start(); err != nil {
			return "", commandError(err, "")
		}
	}
	// A read gets the timeout of a fetch, because in a partial clone git may fetch the object.
	deadline := time.AfterFunc(fetchTimeout, c.cancel)
	defer deadline.Stop()
	data, err := c.ask(id)
	if err == nil {
		return data, nil
	}
	c.stop()
	if errors.Is(err, ErrTooLarge) {
		return "", err
	}
	return "", fmt.Errorf("object %s cannot be read: %w. Check that origin can be reached, or clone afresh",
		id, commandError(err, c.stderr.String()))
}

func (c *catFile) ask(id ID) (string, error) {
	if _, err := fmt.Fprintln(c.requests, id); err != nil {
		return "", err
	}
	header, err := c.answers.ReadString('\n')
	if err != nil {
		return "", err
	}
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return "", errors.New("it is missing")
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return "", err
	}
	if size > MaxFileSize {
		return "", ErrTooLarge
	}
	data := make([]byte, size+len("\n"))
	if _, err := io.ReadFull(c.answers, data); err != nil {
		return "", err
	}
	return string(data[:size]), nil
}

func (c *catFile) start() error {
	ctx, cancel := context.WithCancel(c.repo.ctx)
	cmd := c.repo.command(ctx, invocation{args: []string{"cat-file", "--batch"}, env: alternatesEnv(c.borrowed...)})
	c.stderr.Reset()
	cmd.Stderr = &c.stderr
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return err
	}
	c.cmd, c.cancel, c.requests, c.answers = cmd, cancel, requests, bufio.NewReader(answers)
	return nil
}

func (c *catFile) stop() {
	if c.cmd != nil {
		c.cancel()
		_ = c.cmd.Wait() // The error only says that the process was killed.
		c.cmd = nil
	}
}

func (c *catFile) borrow(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
	c.borrowed = append(c.borrowed, dir)
}

func (c *catFile) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
}

// alternatesEnv lets git read the objects in dirs, beside any that the environment already lends.
func alternatesEnv(dirs ...string) []string {
	const name = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
	var list []string
	for _, dir := range dirs {
		list = append(list, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir)+`"`)
	}
	if inherited := os.Getenv(name); inherited != "" {
		list = append(list, inherited)
	}
	return []string{name + "=" + strings.Join(list, string(os.PathListSeparator))}
}
