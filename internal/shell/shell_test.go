package shell

import (
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
)

func TestJoinedWordsReachAProgramAsTyped(t *testing.T) {
	words := []string{"plain/word", "", "it's", `"$HOME"`, "$(true) `true`", "a b\nc", "é🐟", "*", "~", `\`, "#", "a;b"}
	out, err := exec.Command("/bin/sh", "-c", `printf '%s\0' `+Join(words...)).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestRunStopsAtTheFirstFailureAndKeepsItsOutput(t *testing.T) {
	var log strings.Builder
	err := Runner{Log: &log}.Run(t.Context(), "verify", []string{"echo $WORD >&2\nfalse\necho af\\ter", "echo sec\\ond"}, t.TempDir(), map[string]string{"WORD": "broken"})
	var failure *Error
	if !errors.As(err, &failure) || failure.ToolOutput() != "broken\n" || strings.Contains(log.String(), "sec") {
		t.Errorf("got %v and the log %q", err, log.String())
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail := NewTail(4)
	for _, part := range []string{"0123456789", "é", "abc"} {
		_, _ = io.WriteString(tail, part)
	}
	if got := tail.String(); got != "abc" {
		t.Errorf("got %q", got)
	}
}
