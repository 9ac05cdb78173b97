package files

import (
	"runtime"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/testkit"
)

func TestAFileThatIsNotTriedAfterAFailureDoesNotReadAsEmpty(t *testing.T) {
	// With one core, the files are tried in their order.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	work := testkit.NewRepo(t, "ops")
	work.Write(map[string]string{"main.tf": "locals {}"})
	snapshot := committed(t, work)

	tree := NewTree(snapshot)
	lost, sound := File{Path: "lost.tf", ID: gitrepo.ID(strings.Repeat("x", 20)), Mode: gitrepo.Regular}, tree.Resolve("main.tf").File
	finish := tree.Preload([]File{lost, sound})
	finish()
	sibling := tree.Sibling(snapshot)
	sibling.Parse(sound, NativeHCL)
	for _, err := range []error{tree.Err(), sibling.Err()} {
		if err == nil || !strings.HasPrefix(err.Error(), "reading lost.tf: ") {
			t.Errorf("got %v, want the failure of lost.tf", err)
		}
	}
}
