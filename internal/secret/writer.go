package secret

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
)

// maxHeld bounds what is held back for a tool that never ends its line.
const maxHeld = 1 << 20

// Writer hides the secrets in one stream. It passes on whole lines, one in each call, and never fails:
// a closed log must not stop a tool. Call Flush at the end.
type Writer struct {
	secrets *Set
	out     io.Writer

	mu   sync.Mutex
	held []byte
}

// Writer returns one that writes to out. It also hides what the set learns later.
func (s *Set) Writer(out io.Writer) *Writer { return &Writer{secrets: s, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for line := range bytes.Lines(p) {
		w.held = append(w.held, line...)
		if len(w.held) > maxHeld || line[len(line)-1] == '\n' && !w.needsNextLine() {
			w.flush()
		}
	}
	return len(p), nil
}

// needsNextLine reports whether what is held ends within a quotation, or may within a secret.
func (w *Writer) needsNextLine() bool {
	held := string(w.held)
	if at := strings.LastIndex("\n"+held, "\n  on "); at >= 0 && quotation.FindString(held[at:]) == held[at:] {
		return true
	}
	return w.secrets.mayGoOn(held)
}

// Flush writes what is held back.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	for line := range strings.Lines(w.secrets.Hide(string(w.held))) {
		_, _ = io.WriteString(w.out, line)
	}
	w.held = w.held[:0]
}

// HideError returns an error that is err in all but its words, and those of its tool.
func (s *Set) HideError(err error) error {
	if err == nil {
		return nil
	}
	return &hiddenError{s, err}
}

type hiddenError struct {
	secrets *Set
	err     error
}

func (e *hiddenError) Error() string { return e.secrets.Hide(e.err.Error()) }
func (e *hiddenError) Unwrap() error { return e.err }

// ToolOutput returns what the tool printed, for an annotation.
func (e *hiddenError) ToolOutput() string {
	var tool interface{ ToolOutput() string }
	if errors.As(e.err, &tool) {
		return e.secrets.Hide(tool.ToolOutput())
	}
	return ""
}
