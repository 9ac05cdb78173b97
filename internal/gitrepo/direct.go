package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// maxCachedBases bounds the memory for the objects that deltas build on.
const maxCachedBases = 8 * cache.MiByte

// directReader reads the packs and loose objects of SHA-1 object directories with go-git.
// It finds the files itself, because go-git's Repository refuses sparse checkouts, overlooks
// the packs of `git maintenance`, and loads an alternate's indexes again for every object.
type directReader struct {
	mu    sync.RWMutex
	dirs  []string
	packs []*pack
	bases cache.Object
}

func newDirectReader(dir string) *directReader {
	d := &directReader{bases: cache.NewObjectLRU(maxCachedBases)}
	d.add(dir)
	return d
}

// add opens an object directory and its alternates. Errors are ignored, because git is asked
// for any object that is not found here, and reports what is wrong.
func (d *directReader) add(dir string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		dir, err := filepath.EvalSymlinks(queue[0])
		if err != nil || slices.Contains(d.dirs, dir) {
			continue
		}
		d.dirs = append(d.dirs, dir)
		entries, _ := os.ReadDir(filepath.Join(dir, "pack"))
		for _, entry := range entries {
			if stem, isIndex := strings.CutSuffix(entry.Name(), ".idx"); isIndex {
				if p, err := openPack(filepath.Join(dir, "pack", stem), d.bases); err == nil {
					d.packs = append(d.packs, p)
				}
			}
		}
		alternates, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
		for line := range strings.SplitSeq(string(alternates), "\n") {
			if line != "" && !strings.HasPrefix(line, "#") {
				queue = append(queue, absolute(dir, line))
			}
		}
	}
}

func loosePath(dir string, id ID) string {
	name := id.String()
	return filepath.Join(dir, name[:2], name[2:])
}

func (d *directReader) has(id ID) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	inPack := func(p *pack) bool { return p.has(id) }
	isLoose := func(dir string) bool {
		_, err := os.Stat(loosePath(dir, id))
		return err == nil
	}
	return slices.ContainsFunc(d.packs, inPack) || slices.ContainsFunc(d.dirs, isLoose)
}

func (d *directReader) read(id ID) (string, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, p := range d.packs {
		if p.has(id) {
			return p.read(id)
		}
	}
	for _, dir := range d.dirs {
		if file, err := os.Open(loosePath(dir, id)); err == nil {
			data, err := readLoose(file)
			return data, errors.Join(err, file.Close())
		}
	}
	return "", plumbing.ErrObjectNotFound
}

func readLoose(file io.Reader) (string, error) {
	object, err := objfile.NewReader(file)
	if err != nil {
		return "", err
	}
	defer object.Close()
	_, size, err := object.Header()
	if err != nil {
		return "", err
	}
	if size > MaxFileSize {
		return "", ErrTooLarge
	}
	return readAll(object, size)
}

// readAll reads an object to its end, and fails unless it has the size that its header gave.
func readAll(object io.Reader, size int64) (string, error) {
	data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	read, err := data.ReadFrom(io.LimitReader(object, size+1))
	if err == nil && read != size {
		err = fmt.Errorf("the object has %d bytes instead of %d", read, size)
	}
	return data.String(), err
}

func (d *directReader) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	for _, p := range d.packs {
		err = errors.Join(err, p.file.Close())
	}
	d.packs = nil
	return err
}
