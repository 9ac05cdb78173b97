package packer

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pipeline-gen/internal/record"
	"pipeline-gen/internal/shell"
)

const (
	keptErrors = 4 << 10
	maxLine    = 1 << 20
)

var (
	unescape = strings.NewReplacer("%!(PACKER_COMMA)", ",", `\n`, "\n", `\r`, "\r")
	// Volume builders report volumes and snapshots in the same shape.
	regionalAMI   = regexp.MustCompile(`^([a-z0-9-]+):(ami-[0-9a-f]+)$`)
	buildFinished = regexp.MustCompile(`^Build '(.+)' finished`)
)

// output reads Packer's machine-readable lines: time,target,type,data…
type output struct {
	log    io.Writer
	errors *shell.Tail
	amis   []record.AMI
	// finished names the builds that ran to their end.
	finished []string
}

func newOutput(log io.Writer) *output {
	return &output{log: log, errors: shell.NewTail(keptErrors)}
}

func (o *output) machineLine(line string) {
	fields := strings.SplitN(line, ",", 4)
	if len(fields) < 4 || fields[0] == "" || strings.Trim(fields[0], "0123456789") != "" {
		o.print(line)
		return
	}
	target, kind := fields[1], fields[2]
	first, rest, _ := strings.Cut(fields[3], ",")
	switch {
	case kind == "ui" && first == "error":
		o.errorLine(unescape.Replace(rest))
	case kind == "ui":
		o.print(unescape.Replace(rest))
		if match := buildFinished.FindStringSubmatch(rest); match != nil {
			o.finished = append(o.finished, match[1])
		}
	case kind == "artifact":
		if ids, found := strings.CutPrefix(rest, "id,"); found {
			o.addArtifact(target, unescape.Replace(ids))
		}
	}
}

func (o *output) addArtifact(target, ids string) {
	for id := range strings.SplitSeq(ids, ",") {
		match := regionalAMI.FindStringSubmatch(id)
		// A post-processor repeats the artifact that it was given.
		if match != nil && !slices.ContainsFunc(o.amis, func(known record.AMI) bool { return known.ID == match[2] }) {
			o.amis = append(o.amis, record.AMI{ID: match[2], Region: match[1], Source: target})
		}
	}
}

func (o *output) errorLine(line string) {
	o.print(line)
	_, _ = io.WriteString(o.errors, line+"\n")
}

// print ignores a broken log, which is no reason to lose track of AMIs.
func (o *output) print(line string) { _, _ = io.WriteString(o.log, line+"\n") }

func (o *output) errorText() string { return strings.TrimSpace(o.errors.String()) }

// lostText warns of what a cancel loses: Packer then reports no artifact, even of builds that had finished.
func (o *output) lostText() string {
	if len(o.finished) == 0 || len(o.amis) > 0 {
		return ""
	}
	return "Packer did not report the AMIs of " + strings.Join(o.finished, ", ") +
		", which had finished. Prune will not find them: look for their ids in the log, and deregister them by hand"
}

// lineWriter hands each line to handle, under lock. It cuts a line at maxLine bytes.
type lineWriter struct {
	lock    *sync.Mutex
	handle  func(line string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for chunk := range bytes.Lines(p) {
		w.partial = append(w.partial, chunk[:min(len(chunk), maxLine-len(w.partial))]...)
		if chunk[len(chunk)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) == 0 {
		return
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.handle(strings.TrimRight(string(w.partial), "\r\n"))
	w.partial = w.partial[:0]
}
