package files

import (
	"runtime"
	"strings"
	"testing"

	"pipeline-gen/internal/gitrepo"
	"pipeline-gen/internal/testkit"
)

func TestAFileThatIsNotTriedAfterAFailureIsNeitherEmptyNorLost(t *testing.T) {
	// With one core, a file is tried when it is asked for.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	work := testkit.NewRepo(t, "ops")
	work.Write(map[string]string{"main.tf": "locals {}"})
	snapshot := committed(t, work)
	tree := NewTree(snapshot)
	lost, sound := File{Path: "lost.tf", ID: gitrepo.ID(strings.Repeat("x", 20)), Mode: gitrepo.Regular}, tree.Resolve("main.tf").File

	finish := tree.Preload([]File{lost, sound})
	first, second := tree.Sibling(snapshot), tree.Sibling(snapshot)
	first.Parse(lost, NativeHCL)
	second.Parse(sound, NativeHCL)
	finish()
	for _, err := range []error{tree.Err(), first.Err(), second.Err()} {
		if err == nil || !strings.HasPrefix(err.Error(), "reading lost.tf: ") {
			t.Errorf("got %v, want the failure of lost.tf", err)
		}
	}
	if later := tree.Sibling(snapshot); later.Parse(sound, NativeHCL) == nil {
		t.Errorf("a commit without lost.tf cannot be read: %v", later.Err())
	}
}
