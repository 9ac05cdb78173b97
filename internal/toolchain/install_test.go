package toolchain

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pipeline-gen/internal/shell"
	"pipeline-gen/internal/testkit"
)

// machine has no tool of its own, and an installer that trusts its mirror's key.
type machine struct {
	*testing.T
	Installer
	mirror *testkit.Mirror
	// bin is the whole PATH.
	bin string
}

func newMachine(t *testing.T, tool string, releases ...string) *machine {
	m := &machine{T: t, mirror: testkit.NewMirror(t), bin: testkit.TempDir(t)}
	testkit.NewEnv(t).With(map[string]string{"PATH": m.bin}).Apply(t)
	m.Installer = Installer{Mirror: m.mirror.URL, Key: m.mirror.Key, Log: io.Discard}
	for _, release := range releases {
		m.mirror.Add(tool, release, "echo Tool v"+release)
	}
	return m
}

func withEachTool(t *testing.T, test func(t *testing.T, tool string)) {
	for _, tool := range []string{Terraform, Tofu, Packer} {
		t.Run(tool, func(t *testing.T) { test(t, tool) })
	}
}

// gets returns the tool that a job would run, and checks its version.
func (m *machine) gets(want Want, release string) (program string) {
	provided, err := m.Provide(m.Context(), want, m.bin, nil)
	program = shell.Find(want.Binary, provided)
	if has, runErr := VersionOf(m.Context(), program, m.bin, nil); err != nil || runErr != nil || has.String() != release {
		m.Errorf("%+v gives %v, want %s: %v", want, has, release, errors.Join(err, runErr))
	}
	return program
}

func (m *machine) refuses(want Want, parts ...string) string {
	m.Helper()
	provided, err := m.Provide(m.Context(), want, m.bin, nil)
	for _, part := range parts {
		if provided != nil || err == nil || !strings.Contains(err.Error(), part) {
			m.Errorf("got %v and error %v, want an error with %q", provided, err, part)
		}
	}
	return fmt.Sprint(err)
}

func (m *machine) downloaded(want int) {
	m.Helper()
	if got := m.mirror.Downloads(); got != want {
		m.Errorf("%d downloads, want %d", got, want)
	}
}

func TestTheVersionThatIsAskedFor(t *testing.T) {
	withEachTool(t, func(t *testing.T, tool string) {
		m := newMachine(t, tool, "1.5.6", "1.5.7", "1.9.0", "1.10.0", "1.11.0-rc1")
		m.gets(Want{Binary: tool, Pin: "1.5.6"}, "1.5.6")
		m.gets(Want{Binary: tool, Pin: "1.5"}, "1.5.7")
		m.gets(Want{Binary: tool, Required: []string{">= 1.0", "< 1.10"}}, "1.9.0")
		m.gets(Want{Binary: tool}, "1.10.0")
		m.gets(Want{Binary: tool, Pin: "1.11.0-rc1"}, "1.11.0-rc1")
		m.gets(Want{Binary: tool, Pin: "latest"}.AsPlanned(tool+" 1.5.6"), "1.5.6")
		m.downloaded(5)
		m.refuses(Want{Binary: tool, Pin: "1.5.8"}, tool+" 1.5.8 could not be downloaded", "Check the version")
		m.refuses(Want{Binary: tool, Required: []string{"> 2"}}, "no release", `"> 2"`)
		m.refuses(Want{Binary: tool, Source: "a/.tool-versions", Pin: "ref:main"}, "a/.tool-versions", "not a version")
	})
}

func TestAToolThatFitsIsKept(t *testing.T) {
	m := newMachine(t, Terraform, "1.9.0")
	testkit.Must(t, os.WriteFile(filepath.Join(m.bin, Terraform), []byte("#!/bin/sh\necho Terraform v1.5.7\n"), 0o755))
	m.gets(Want{Binary: Terraform, Required: []string{">= 1.0"}}, "1.5.7")
	m.gets(Want{Binary: filepath.Join(m.bin, Terraform), Pin: "1.9.0"}, "1.5.7")
	m.downloaded(0)
	m.gets(Want{Binary: Terraform, Required: []string{">= 1.6"}}, "1.9.0")
	m.gets(Want{Binary: Terraform, Pin: "latest"}, "1.9.0")
}

func TestWhatDoesNotVerifyIsNeverRun(t *testing.T) {
	withEachTool(t, func(t *testing.T, tool string) {
		for fault, cause := range map[string]string{"archive": "checksum", "archive and checksums": "ignature", "key": "ignature", "no signature": "404"} {
			m, other := newMachine(t, tool), testkit.NewMirror(t)
			ran := filepath.Join(m.bin, "ran")
			script := ": >" + ran + "; echo Tool v1.9.0"
			archive := m.mirror.Add(tool, "1.9.0", script)
			other.Add(tool, "1.9.0", script+" # changed")
			sums := path.Dir(archive) + "/" + tool + "_1.9.0_SHA256SUMS"
			switch fault {
			case "archive and checksums":
				m.mirror.Put(sums, other.File(sums))
				fallthrough
			case "archive":
				m.mirror.Put(archive, other.File(archive))
			case "key":
				m.Key = ""
			case "no signature":
				m.mirror.Put(sums+".sig", nil)
				m.mirror.Put(sums+".gpgsig", nil)
			}
			// The second try must find nothing in the cache.
			for range 2 {
				m.refuses(Want{Binary: tool, Pin: "1.9.0"}, "so it was not run", cause)
			}
			if _, err := os.Stat(ran); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("with a wrong %s, it ran", fault)
			}
		}
	})
}

func TestAnIndexThatLeadsToAnotherRelease(t *testing.T) {
	m := newMachine(t, Terraform, "1.5.7", "1.9.0")
	m.mirror.Put("/terraform/1.9.0/index.json", m.mirror.File("/terraform/1.5.7/index.json"))
	m.refuses(Want{Binary: Terraform, Pin: "1.9.0"}, "gave terraform 1.5.7 in place of 1.9.0")
}

func TestAMalformedIndex(t *testing.T) {
	m := newMachine(t, Tofu, "1.9.0", "1.10.0-nightly")
	m.refuses(Want{Binary: Tofu}, "malformed")
	m.mirror.Put("/terraform/index.json", []byte(strings.Repeat("<html>", 10000)))
	if text := m.refuses(Want{Binary: Terraform}, "could not be listed"); len(text) > 1000 {
		t.Errorf("the error has %d bytes", len(text))
	}
}

func TestJobsShareTheCache(t *testing.T) {
	m, want := newMachine(t, Terraform, "1.9.0"), Want{Binary: Terraform, Pin: "1.9.0"}
	var jobs sync.WaitGroup
	for range 6 {
		jobs.Go(func() { m.gets(want, "1.9.0") })
	}
	jobs.Wait()
	m.downloaded(1)

	// A tool that was restored in part, or without its mode, is fetched again.
	testkit.Must(t, os.WriteFile(m.gets(want, "1.9.0"), []byte("#!/bin/sh\n"), 0o755))
	testkit.Must(t, os.Chmod(m.gets(want, "1.9.0"), 0o644))
	m.gets(want, "1.9.0")
	m.downloaded(3)

	m.Mirror = os.Getenv(MirrorVariable) // It refuses every request.
	m.gets(want, "1.9.0")
	m.gets(Want{Binary: Terraform, Pin: "1.9"}, "1.9.0")
	m.refuses(Want{Binary: Terraform, Pin: "1.8"}, "could not be listed", MirrorVariable)
}

func TestAMirrorWithAPassword(t *testing.T) {
	withEachTool(t, func(t *testing.T, tool string) {
		m := newMachine(t, tool, "1.9.0")
		storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("the password followed a redirect")
			}
			m.mirror.ServeHTTP(w, r)
		}))
		defer storage.Close()
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password == "hunter2" {
				http.Redirect(w, r, storage.URL+strings.TrimPrefix(r.URL.Path, "/tools"), http.StatusFound)
			}
		}))
		defer front.Close()
		var log strings.Builder
		m.Mirror, m.Installer.Log = strings.Replace(front.URL, "//", "//ci:hunter2@", 1)+"/tools/", &log
		m.gets(Want{Binary: tool}, "1.9.0")
		shown := m.refuses(Want{Binary: tool, Pin: "1.0.0"}, front.URL)
		m.Mirror = "ci:hunter2@mirror"
		if shown += m.refuses(Want{Binary: tool}, "is not the URL") + log.String(); strings.Contains(shown, "hunter2") {
			t.Errorf("the password is shown: %s", shown)
		}
	})
}
