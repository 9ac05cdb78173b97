package terraform

import (
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"pipeline-gen/internal/terraform/launcher"
)

const keptErrorOutput = 64 << 10

var debugLine = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT\S+ \[[A-Z]+\]|\{"@)`)

// stderrSorter separates what one command prints to stderr into the log, its error messages, and a state that it could
// not save. It relies on terraform-exec writing whole lines.
type stderrSorter struct {
	log io.Writer
	// pid is the tool's, once it has started.
	pid atomic.Int64
	// messages ends with the tool's errors, and has no debug log.
	messages io.Writer
	// state is what the tool printed for want of anywhere to save it. It reaches neither log nor messages.
	state []byte

	// brace holds back a line that may open a state, and inState says that one did.
	brace, inState bool
	inDebug        bool
}

func (s *stderrSorter) Write(p []byte) (int, error) {
	line := string(p)
	if pid, found := strings.CutPrefix(line, launcher.PIDPrefix); found && s.pid.Load() == 0 {
		number, _ := strconv.ParseInt(strings.TrimSpace(pid), 10, 64)
		s.pid.Store(number)
	} else if !s.catchState(line) {
		s.show(line)
	}
	return len(p), nil
}

// catchState reports whether it took the line. Terraform indents a state, and OpenTofu puts it on one line.
func (s *stderrSorter) catchState(line string) bool {
	switch {
	case debugLine.MatchString(line):
		return false
	case s.inState:
		s.state, s.inState = append(s.state, line...), strings.TrimRight(line, "\r\n") != "}"
		return true
	case s.brace && strings.HasPrefix(line, `  "version": `):
		s.state, s.brace, s.inState = []byte("{\n"+line), false, true
		return true
	case s.brace:
		s.brace = false
		s.show("{\n")
	}
	if strings.HasPrefix(line, `{"`) && strings.Contains(line, `"lineage":`) {
		s.state = []byte(line)
		return true
	}
	s.brace = line == "{\n"
	return s.brace
}

func (s *stderrSorter) show(line string) {
	_, _ = io.WriteString(s.log, line)
	// An entry of the debug log can run over many lines.
	s.inDebug = debugLine.MatchString(line) || s.inDebug && !strings.HasPrefix(line, "Error")
	if !s.inDebug {
		_, _ = io.WriteString(s.messages, line)
	}
}
