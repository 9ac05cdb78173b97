package e2e

import (
	"strings"
	"testing"
)

// Text is a log, an annotation or a command's output, which knows where it came from.
type Text struct {
	t       testing.TB
	origin  string
	content string
}

func (w *World) text(origin, content string) Text { return Text{w.t, origin, content} }

func (x Text) String() string { return x.content }

// Want fails the test unless the text contains every part.
func (x Text) Want(parts ...string) Text {
	x.t.Helper()
	for _, part := range parts {
		if part == "" || !strings.Contains(x.content, part) {
			x.t.Errorf("%q is missing from %s:\n%s", part, x.origin, x.content)
		}
	}
	return x
}

// WantNo fails the test if the text contains any part.
func (x Text) WantNo(parts ...string) Text {
	x.t.Helper()
	for _, part := range parts {
		if strings.Contains(x.content, part) {
			x.t.Errorf("%q should not be in %s:\n%s", part, x.origin, x.content)
		}
	}
	return x
}
