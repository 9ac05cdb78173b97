package stack

import (
	"strings"
	"testing"

	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/toolchain"
)

func (b *bench) pin(release string) {
	b.stack.Versions = func() (graph.Versions, error) {
		return graph.Versions{Files: []graph.VersionFile{{Path: ".terraform-version", Text: release}}}, nil
	}
}

func TestAPlanSaysThatItsToolIsNotTheOneAskedFor(t *testing.T) {
	b := newBench(t, "")
	b.pin("1.2.3")
	plan := b.plan()
	wantText(t, notice.Texts(plan.Notes), ".terraform-version asks for 1.2.3, and this is terraform 1.")
}

func TestAnApplyGetsItsPlansVersion(t *testing.T) {
	b, mirror := newBench(t, oneResource), testkit.NewMirror(t)
	older := mirror.AddReal(testkit.OlderTerraform(t))
	b.adjust = func(s *Service) { s.Installer = &toolchain.Installer{Mirror: mirror.URL, Key: mirror.Key, Log: b.log} }
	b.pin("latest")
	isOlder := []string{"terraform version | grep -F v" + older}
	b.stack.Settings.Setup, b.stack.Settings.Checks.Verify = isOlder, isOlder
	plan := b.plan()
	if plan.Bundle.Manifest.Tool != "terraform "+older || strings.Contains(b.log.text.String(), "nothing here has tried") {
		t.Errorf("it was planned with %s, and notes %v", plan.Bundle.Manifest.Tool, plan.Notes)
	}

	// A release comes out while the plan waits, and the apply is on an agent with an empty cache.
	mirror.AddReal(testkit.Tool(t, "terraform"))
	t.Setenv("HOME", testkit.TempDir(t))
	testkit.Must(t, b.apply(plan, ApplyRequest{}))
	if got := mirror.Downloads(); got != 2 {
		t.Errorf("%d downloads, want one for each agent", got)
	}
}
