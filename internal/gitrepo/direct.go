package gitrepo

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// directReader reads SHA-1 object directories, using go-git only for loose objects.
// go-git's own pack readers are not used, because the fastest makes a large repository take
// 1.8 times as long. docs/performance.md has the figures.
type directReader struct {
	mu    sync.RWMutex
	dirs  []string
	packs []*pack
}

func newDirectReader(dir string) *directReader {
	d := &directReader{}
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
				if p, err := openPack(filepath.Join(dir, "pack", stem)); err == nil {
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
	inPack := func(p *pack) bool {
		_, found := p.find(id)
		return found
	}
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
		if offset, found := p.find(id); found {
			return p.read(offset)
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
	var data strings.Builder
	if read, err := io.Copy(&data, io.LimitReader(object, size+1)); err != nil || read != size {
		return "", errors.Join(err, errCorrupt)
	}
	return data.String(), nil
}

func (d *directReader) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	for _, p := range d.packs {
		err = errors.Join(err, p.close())
	}
	d.packs = nil
	return err
}
