// Package report words results for people: as annotations, and as terminal
// text. Whatever comes from a repository or a tool stays text in both.
package report

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"
)

// maxLine bounds what is held back for a tool that never ends its line.
const maxLine = 1 << 20

// Log is a job's or terminal's log. What is written to it cannot move the
// cursor, open a section or embed a link.
type Log struct {
	out io.Writer
	// inJob gives Buildkite's section headers.
	inJob bool
	style Style

	mu      sync.Mutex
	partial []byte
	// active says that something was written since the last heartbeat, and asking that a question waits.
	active, asking bool
}

// NewLog returns a log that writes to out.
func NewLog(out io.Writer, inJob bool, style Style) *Log {
	return &Log{out: out, inJob: inJob, style: style}
}

// Write never fails: a closed log must not stop an apply.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	end := bytes.LastIndexByte(l.partial, '\n') + 1
	for line := range strings.Lines(string(l.partial[:end])) {
		l.writeLine(line)
	}
	l.partial = l.partial[end:]
	if len(l.partial) > maxLine {
		l.flush()
	}
	return len(p), nil
}

var sectionHeader = regexp.MustCompile(`^(---|\+\+\+|~~~|\^\^\^)\s`)

func (l *Log) writeLine(line string) {
	line, l.active = Printable(strings.TrimRight(line, "\r\n")), true
	if l.inJob && sectionHeader.MatchString(line) {
		line = " " + line
	}
	fmt.Fprintln(l.out, line)
}

func (l *Log) flush() {
	if len(l.partial) > 0 {
		l.writeLine(string(l.partial))
		l.partial = nil
	}
}

// Section starts a part of the log. Buildkite folds all but the last.
func (l *Log) Section(title string) {
	if l.inJob {
		l.control("--- " + oneLine(title))
	} else {
		l.control(l.style.bold("==> " + oneLine(title)))
	}
}

// Fail ends the log with an error.
func (l *Log) Fail(err error) {
	if l.inJob {
		l.control("^^^ +++")
	}
	first, rest, _ := strings.Cut(Sentence(err), "\n")
	l.control(l.style.red("pipeline-gen:") + " " + Printable(first))
	if rest != "" {
		fmt.Fprintln(l, rest)
	}
}

func (l *Log) control(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.active = true
	fmt.Fprintln(l.out, line)
}

// Heartbeat shows that work goes on, whenever a whole interval passes in silence. It returns when ctx ends.
func (l *Log) Heartbeat(ctx context.Context, interval time.Duration) {
	start, ticker := time.Now(), time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		l.mu.Lock()
		if !l.active && !l.asking {
			fmt.Fprintln(l.out, l.style.dim(fmt.Sprintf("Still working (%s so far).", time.Since(start).Round(time.Second))))
		}
		l.active = false
		l.mu.Unlock()
	}
}

// Ask writes a question, and keeps heartbeats off its line until answered is called.
func (l *Log) Ask(question string) (answered func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asking = true
	fmt.Fprintf(l.out, "\n%s ", l.style.bold(question))
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.asking, l.active = false, true
	}
}
