package testkit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Variables that steer the test builder. Each takes comma-separated names of sources, or "all".
const (
	// BuilderFail makes sources fail.
	BuilderFail = "TEST_BUILDER_FAIL"
	// BuilderFailLate makes sources fail after their region copies.
	BuilderFailLate = "TEST_BUILDER_FAIL_LATE"
	// BuilderHang makes sources wait until they are canceled.
	BuilderHang = "TEST_BUILDER_HANG"
)

func packerPlugins() string { return filepath.Join(toolsDir, "packer-plugins") }

// NeedBuilder ends the test unless packer and the test builder for amazon-ebs are installed.
func NeedBuilder(t testing.TB) {
	t.Helper()
	Tool(t, "packer")
	if _, err := os.Stat(packerPlugins()); err != nil {
		Missing(t, "the test builder for Packer, which `make tools` installs")
	}
}

// BuilderEvents returns, in order, the names of the sources for which the test
// builder logged an event under this environment: "start", "built", "failed" or "canceled".
func (e Env) BuilderEvents(t testing.TB, event string) []string {
	t.Helper()
	log, err := os.ReadFile(e["TEST_BUILDER_LOG"])
	if !errors.Is(err, fs.ErrNotExist) {
		Must(t, err)
	}
	var sources []string
	for line := range strings.Lines(string(log)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == event {
			sources = append(sources, fields[1])
		}
	}
	return sources
}
