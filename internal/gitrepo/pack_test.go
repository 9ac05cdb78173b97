package gitrepo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"pipeline-gen/internal/testkit"
)

// packOf has git pack some files, and returns the pack's name without its ending.
func packOf(t *testing.T, files map[string]string) string {
	t.Helper()
	work := testkit.NewRepo(t, "ops")
	work.Write(files)
	work.Commit("files")
	work.Git("repack", "-adfq")
	packs, _ := filepath.Glob(filepath.Join(work.Dir, ".git/objects/pack/*.pack"))
	return strings.TrimSuffix(packs[0], ".pack")
}

func openUncached(t *testing.T, stem string) *pack {
	t.Helper()
	p, err := openPack(stem, cache.NewObjectLRU(0))
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, p.file.Close()) })
	return p
}

func blobID(content string) ID {
	hash := plumbing.ComputeHash(plumbing.BlobObject, []byte(content))
	return ID(hash[:])
}

func similarFiles(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprint("file", i)] = strings.Repeat("a shared line\n", 40+i) + fmt.Sprint(i)
	}
	return files
}

// Goroutines that share one of go-git's readers get each other's bytes.
func TestAPackIsReadByManyGoroutinesAtOnce(t *testing.T) {
	files := similarFiles(60)
	p := openUncached(t, packOf(t, files))
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			for name, want := range files {
				if got, err := p.read(blobID(want)); got != want || err != nil {
					t.Errorf("%s has %d bytes instead of %d: %v", name, len(got), len(want), err)
				}
			}
		})
	}
	readers.Wait()
}

func TestADamagedPackNeverGivesOtherContent(t *testing.T) {
	files := similarFiles(3)
	stem := packOf(t, files)
	whole, err := os.ReadFile(stem + ".pack")
	testkit.Must(t, err)
	testkit.Must(t, os.Chmod(stem+".pack", 0o600))
	p, failures := openUncached(t, stem), 0
	for at := range whole {
		whole[at] ^= 0x55
		testkit.Must(t, os.WriteFile(stem+".pack", whole, 0o600))
		whole[at] ^= 0x55
		for name, want := range files {
			if got, err := p.read(blobID(want)); err != nil {
				failures++
			} else if got != want {
				t.Fatalf("with byte %d damaged, %s reads as %q", at, name, got)
			}
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAnIndexOfAnotherPackGivesNoContent(t *testing.T) {
	p := openUncached(t, packOf(t, map[string]string{"a": "two"}))
	offset, err := p.index.FindOffset(blobID("two").hash())
	testkit.Must(t, err)
	p.index.MemoryIndex = indexOf(t, map[int64]plumbing.Hash{offset: blobID("one").hash()})
	if got, err := p.read(blobID("one")); err == nil || !strings.Contains(err.Error(), "in the place of") {
		t.Errorf("got %q, %v", got, err)
	}
}

func indexOf(t *testing.T, objects map[int64]plumbing.Hash) *idxfile.MemoryIndex {
	t.Helper()
	var writer idxfile.Writer
	for offset, hash := range objects {
		writer.Add(hash, uint64(offset), 0)
	}
	testkit.Must(t, writer.OnFooter(plumbing.ZeroHash))
	written, err := writer.Index()
	testkit.Must(t, err)
	return written
}

func TestEveryOffsetLeadsToItsObject(t *testing.T) {
	objects := map[int64]plumbing.Hash{}
	for i := range int64(600) {
		// The offsets run past 4 GiB.
		objects[12+i<<23] = blobID(fmt.Sprint(i)).hash()
	}
	x := &index{MemoryIndex: indexOf(t, objects)}
	x.byOffset = sync.OnceValue(x.sortByOffset)
	for offset, want := range objects {
		if got, err := x.FindHash(offset); got != want || err != nil {
			t.Errorf("offset %d gave %s, %v; want %s", offset, got, err, want)
		}
		if got, err := x.FindHash(offset + 1); !errors.Is(err, plumbing.ErrObjectNotFound) {
			t.Errorf("offset %d, where no object starts, gave %s, %v", offset+1, got, err)
		}
	}
}
