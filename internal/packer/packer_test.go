package packer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pipeline-gen/internal/testkit"
)

// project writes files, and leaves the test only the pinned tools and a temporary directory of its own.
func project(t *testing.T, files map[string]string, tools ...string) (dir, temp string) {
	t.Helper()
	dir, temp = testkit.TempDir(t), testkit.TempDir(t)
	testkit.WriteFiles(t, dir, files)
	env := testkit.NewEnv(t, tools...)
	env.With(testkit.Env{"TMPDIR": temp, "PATH": filepath.Join(dir, "bin") + ":" + env["PATH"]}).Apply(t)
	return dir, temp
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestVariablesReachPackerAsWritten(t *testing.T) {
	dir, temp := project(t, map[string]string{
		"shared.pkrvars.hcl": "text = \"overridden\"\nfiled = \"filed\"\n",
		"my image/note":      "note",
		"my image/main.pkr.hcl": `
variable "text"    { type = string }
variable "filed"   { type = string }
variable "release" { type = string }
variable "size"    { type = number }
variable "parent"  { type = string }
variable "tags"    { type = map(string) }
source "file" "out" {
  target  = "out"
  content = join("|", [var.text, var.filed, var.release, var.size + 1, var.parent, var.tags.a, file("${path.root}/note")])
}
build {
  sources = ["file.out"]
  provisioner "shell-local" { inline = ["echo \"$GREETING\""] }
}`}, "packer")
	var log strings.Builder
	result, err := Runner{Log: &log}.Build(t.Context(), Template{
		Path: filepath.Join(dir, "my image"), Workdir: dir,
		VarFiles: []string{filepath.Join(dir, "shared.pkrvars.hcl")},
		Vars: map[string]any{
			"text": `"${a}" %{b} 🚀`, "release": json.Number("1.10"), "size": json.Number("2.0"),
			"tags": map[string]any{"a": json.Number("3.20")}, "undeclared": []any{true},
		},
		Required: map[string]string{"parent": "ami-1"},
		Env:      map[string]string{"GREETING": "hello, world"},
	})
	testkit.Must(t, err)
	expect(t, "AMIs", result.AMIs, nil)
	expect(t, "variables", testkit.ReadFile(t, dir, "out"), `"${a}" %{b} 🚀|filed|1.10|3|ami-1|3.20|note`)
	if !strings.Contains(log.String(), "file.out: hello, world\n") || strings.Contains(log.String(), ",ui,") {
		t.Errorf("the log is not plain text:\n%s", &log)
	}
	left, err := filepath.Glob(filepath.Join(temp, "pipeline-gen-*"))
	testkit.Must(t, err)
	expect(t, "files left", left, nil)
}

func TestOnlyTheNamedSourcesAreBuilt(t *testing.T) {
	dir, _ := project(t, map[string]string{
		"main.pkr.hcl": `
source "file" "it" { content = "made" }
source "null" "it" { communicator = "none" }
build {
  name = "all"
  source "file.it" {
    name   = "arm"
    target = "arm"
  }
  source "file.it" {
    name   = "x86"
    target = "x86"
  }
}
build {
  sources = ["null.it"]
  provisioner "shell-local" { inline = ["touch null"] }
}`,
		"old.json": `{"builders": [{"name": "a", "type": "file", "target": "a", "content": "made"}, {"name": "b", "type": "no-such-cloud"}]}`,
	}, "packer")
	for _, template := range []Template{{Path: dir, Only: []string{"all.file.arm", "*null.*"}}, {Path: filepath.Join(dir, "old.json"), LegacyJSON: true, Only: []string{"a"}}} {
		template.Workdir = dir
		_, err := Runner{Log: io.Discard}.Build(t.Context(), template)
		testkit.Must(t, err)
	}
	for name, want := range map[string]bool{"arm": true, "null": true, "a": true, "x86": false} {
		_, err := os.Stat(filepath.Join(dir, name))
		expect(t, name+" was built", err == nil, want)
	}
}

func TestLegacyJSON(t *testing.T) {
	dir, _ := project(t, map[string]string{"image.json": `{
  "variables": {"size": null, "on": null},
  "builders": [{"type": "file", "target": "out", "content": "{{user ` + "`size`}} {{user `on`" + `}}"}]
}`}, "packer")
	_, err := Runner{Log: io.Discard}.Build(t.Context(), Template{
		Path: filepath.Join(dir, "image.json"), Workdir: dir, LegacyJSON: true,
		Vars: map[string]any{"size": json.Number("1.10"), "on": true},
	})
	testkit.Must(t, err)
	expect(t, "variables", testkit.ReadFile(t, dir, "out"), "1.10 true")
}

func TestValidateRefusesAnUndeclaredRequiredVariable(t *testing.T) {
	dir, _ := project(t, map[string]string{"main.pkr.hcl": `
source "null" "a" { communicator = "none" }
build { sources = ["null.a"] }`}, "packer")
	err := Runner{Log: io.Discard}.Validate(t.Context(), Template{Path: dir, Workdir: dir, Required: map[string]string{"source_ami": "ami-1"}})
	expectError(t, err, "packer validate: exit status 1")
	expectError(t, err, `"source_ami"`)
}

// onOutput calls a function when the log shows some text.
type onOutput struct {
	text string
	call func()
}

func (o onOutput) Write(p []byte) (int, error) {
	if strings.Contains(string(p), o.text) {
		o.call()
	}
	return len(p), nil
}

func TestCancelSendsOneSignalAndWaits(t *testing.T) {
	dir, _ := project(t, map[string]string{"bin/packer": `#!/bin/sh
trap 'echo TERM >>signals' TERM
echo $$ >pid
echo 1,,ui,say,started
until [ -e signals ]; do sleep 0.02; done
sleep 0.1
echo 1,web,artifact,0,id,us-east-1:ami-1
exit 1
`})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log := onOutput{"started", func() {
		var pid int
		_ = json.Unmarshal([]byte(testkit.ReadFile(t, dir, "pid")), &pid)
		if group, err := syscall.Getpgid(pid); group != pid {
			t.Errorf("process %d is in group %d (%v), not its own", pid, group, err)
		}
		cancel()
	}}
	result, err := Runner{Log: log}.Build(ctx, Template{Path: dir, Workdir: dir, LegacyJSON: true})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expect(t, "signals", testkit.ReadFile(t, dir, "signals"), "TERM\n")
	expect(t, "AMIs reported after the signal", len(result.AMIs), 1)
}

func TestWhatARunNeeds(t *testing.T) {
	dir, _ := project(t, nil)
	t.Setenv("PATH", dir)
	template := Template{Path: dir, Workdir: dir}
	expectError(t, Runner{Log: io.Discard, MinFreeSpace: math.MaxUint64}.Validate(t.Context(), template), "lower min_free_space")
	expectError(t, Runner{Log: io.Discard}.Validate(t.Context(), template), "packer is not on PATH")
}
