package files

import (
	"io/fs"
	"path"
	"strings"
	"time"
)

// FS returns the files below dir. Its directories cannot be opened.
func (t *Tree) FS(dir string) fs.FS { return treeFS{t, dir} }

type treeFS struct {
	tree *Tree
	dir  string
}

func (f treeFS) Open(name string) (fs.File, error) {
	target := f.tree.Resolve(Join(f.dir, name))
	if f.tree.err == nil && !target.Mode.IsFile() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	content := f.tree.Read(target.File)
	if f.tree.err != nil {
		return nil, f.tree.err
	}
	return openFile{strings.NewReader(content), path.Base(name)}, nil
}

// openFile is its own fs.FileInfo.
type openFile struct {
	*strings.Reader
	name string
}

func (f openFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f openFile) Close() error               { return nil }
func (f openFile) Name() string               { return f.name }
func (f openFile) Mode() fs.FileMode          { return 0o444 }
func (f openFile) ModTime() time.Time         { return time.Time{} }
func (f openFile) IsDir() bool                { return false }
func (f openFile) Sys() any                   { return nil }
