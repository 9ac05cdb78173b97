package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"pipeline-gen/internal/bundle"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

type files = map[string]string

type testLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *testLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *testLog) Section(title string) { fmt.Fprintln(l, "---", title) }

// bench runs the stack "app" on real Terraform. Each plan and apply gets a
// fresh checkout, as on an agent; the state lives in scratch, outside them.
type bench struct {
	t       *testing.T
	scratch string
	files   files
	stack   *graph.Stack
	log     *testLog
	amis    []record.AMIStatus
	// adjust changes each new checkout's service.
	adjust func(*Service)
	last   *Service
}

func newBench(t *testing.T, code string) *bench {
	t.Helper()
	b := &bench{t: t, scratch: testkit.TempDir(t), log: &testLog{}}
	testkit.NewEnv(t, "terraform").With(files{"SCRATCH": b.scratch, "TF_VAR_scratch": b.scratch}).Apply(t)
	b.files = files{"app/backend.tf": fmt.Sprintf("terraform {\n backend \"local\" {\n path = \"%s/state\"\n workspace_dir = \"%[1]s\"\n }\n}\nvariable \"scratch\" {}\n", b.scratch)}
	b.stack = &graph.Stack{Name: "app", Dir: "app", Settings: config.Stack{Binary: "terraform", LockTimeout: "0s"}}
	testkit.WriteFiles(t, b.scratch, files{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.events": "oom_kill 4\n"})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The log ends:\n%s", b.log.text.String()[max(0, b.log.text.Len()-2000):])
		}
	})
	return b.code(code)
}

func withBothTools(t *testing.T, test func(t *testing.T, binary string)) {
	for _, binary := range []string{"terraform", "tofu"} {
		t.Run(binary, func(t *testing.T) {
			testkit.Tool(t, binary)
			test(t, binary)
		})
	}
}

func (b *bench) code(code string) *bench {
	b.files["app/main.tf"] = code + "\n"
	return b
}

func (b *bench) providers(names ...string) {
	testkit.NeedProviders(b.t, names...)
	for _, name := range names {
		b.files["app/providers.tf"] += fmt.Sprintf("  %s = { source = \"registry.terraform.io/hashicorp/%[1]s\" }\n", name)
	}
	b.files["app/providers.tf"] = "terraform {\n required_providers {\n" + b.files["app/providers.tf"] + " }\n}\n"
}

func (b *bench) checkout() *Service {
	root := testkit.TempDir(b.t)
	testkit.WriteFiles(b.t, root, b.files)
	// A real checkout is older than the job that runs in it.
	for name := range b.files {
		testkit.Must(b.t, os.Chtimes(filepath.Join(root, name), time.Time{}, time.Now().Add(-time.Minute)))
	}
	b.last = &Service{
		Project: "ops", Checkout: root, Root: root, Commit: "c0ffee", Disposable: true, Log: b.log, Machine: os.DirFS(b.scratch),
		FindAMIs: func(context.Context, []string, []string) ([]record.AMIStatus, error) { return b.amis, nil },
	}
	if b.adjust != nil {
		b.adjust(b.last)
	}
	return b.last
}

func (b *bench) tryPlan(request PlanRequest) (*Plan, error) {
	request.Stack, request.Purpose = b.stack, ToApply
	return b.checkout().Plan(b.t.Context(), request)
}

func (b *bench) plan() *Plan {
	b.t.Helper()
	plan, err := b.tryPlan(PlanRequest{})
	testkit.Must(b.t, err)
	return plan
}

// refusal is an error that was wanted, for tests that look further into it.
type refusal struct{ err error }

func (b *bench) wantRefusal(request PlanRequest, parts ...string) refusal {
	b.t.Helper()
	plan, err := b.tryPlan(request)
	wantError(b.t, err, parts...)
	if plan != nil && plan.Bundle != nil {
		b.t.Error("a refused plan came with a bundle")
	}
	return refusal{err}
}

// apply sends the bundle through its file format, as a job would.
func (b *bench) apply(plan *Plan, request ApplyRequest) error {
	b.t.Helper()
	var inClear *bundle.Key
	packed, err := inClear.Seal(plan.Bundle)
	testkit.Must(b.t, err)
	request.Bundle, err = inClear.Open(packed)
	testkit.Must(b.t, err)
	request.Stack = b.stack
	return b.checkout().Apply(b.t.Context(), request)
}

func (b *bench) deploy() *Plan {
	b.t.Helper()
	plan := b.plan()
	testkit.Must(b.t, b.apply(plan, ApplyRequest{}))
	return plan
}

// wantUntouched wants an apply to be refused before it starts.
func (b *bench) wantUntouched(plan *Plan, parts ...string) refusal {
	b.t.Helper()
	err := b.apply(plan, ApplyRequest{Starting: func(record.State) error {
		b.t.Error("the apply started")
		return nil
	}})
	wantError(b.t, err, parts...)
	return refusal{err}
}

// wantCleanCheckout wants the last checkout to hold only the files that it began with.
func (b *bench) wantCleanCheckout() {
	b.t.Helper()
	testkit.Must(b.t, filepath.WalkDir(b.last.Root, func(path string, entry os.DirEntry, err error) error {
		name, _ := filepath.Rel(b.last.Root, path)
		if _, ours := b.files[name]; err == nil && !entry.IsDir() && !ours {
			b.t.Errorf("%s was left behind", name)
		}
		return err
	}))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("there was no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %v", part, text)
		}
	}
}

func toolOutput(err error) string {
	var tool interface{ ToolOutput() string }
	if errors.As(err, &tool) {
		return tool.ToolOutput()
	}
	return ""
}

const oneResource = `resource "terraform_data" "a" { input = "one" }`
