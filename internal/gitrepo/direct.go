package gitrepo

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

type directReader struct {
	mu     sync.Mutex
	seen   map[string]bool
	stores []*filesystem.Storage
}

func newDirectReader(dir string) *directReader {
	d := &directReader{seen: map[string]bool{}}
	d.add(dir)
	return d
}

func (d *directReader) add(dir string) {
	if d.seen[dir] {
		return
	}
	d.seen[dir] = true
	d.stores = append(d.stores, filesystem.NewStorageWithOptions(osfs.New(filepath.Dir(dir)), cache.NewObjectLRU(8<<20), filesystem.Options{KeepDescriptors: true}))
	data, _ := os.ReadFile(filepath.Join(dir, "info", "alternates"))
	for line := range strings.SplitSeq(string(data), "\n") {
		if line != "" {
			d.add(absolute(dir, line))
		}
	}
}

func (d *directReader) has(id ID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.stores {
		if s.HasEncodedObject(plumbing.Hash([]byte(id))) == nil {
			return true
		}
	}
	return false
}

func (d *directReader) read(id ID) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.stores {
		if s.HasEncodedObject(plumbing.Hash([]byte(id))) != nil {
			continue
		}
		object, err := s.EncodedObject(plumbing.AnyObject, plumbing.Hash([]byte(id)))
		if err != nil {
			return "", err
		}
		if object.Size() > MaxFileSize {
			return "", ErrTooLarge
		}
		r, err := object.Reader()
		if err != nil {
			return "", err
		}
		data, err := io.ReadAll(r)
		return string(data), errors.Join(err, r.Close())
	}
	return "", plumbing.ErrObjectNotFound
}

func (d *directReader) close() (err error) {
	for _, s := range d.stores {
		err = errors.Join(err, s.Close())
	}
	return err
}
