package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// replacement is a file that Write stored, and the one that was there before, if any.
type replacement struct {
	written  File
	previous *File
}

// Write stores files under dir, and follows no symlink that leads out of it.
// undo puts back what was there, also after an error, but leaves a file that has since been edited.
func Write(dir string, files []File) (undo func() error, err error) {
	var done []replacement
	undo = func() error {
		return inRoot(dir, func(root *os.Root) (err error) {
			for _, r := range done {
				switch now, readErr := root.ReadFile(r.written.Path); {
				case readErr != nil || !bytes.Equal(now, r.written.Content):
				case r.previous == nil:
					err = errors.Join(err, root.Remove(r.written.Path))
				default:
					err = errors.Join(err, write(root, *r.previous))
				}
			}
			return err
		})
	}
	return undo, inRoot(dir, func(root *os.Root) error {
		for _, file := range files {
			previous, err := read(root, file.Path)
			if previous != nil && bytes.Equal(previous.Content, file.Content) {
				continue
			}
			if err == nil {
				done, err = append(done, replacement{file, previous}), write(root, file)
			}
			if err != nil {
				return fmt.Errorf("unpacking %s: %w", file.Path, err)
			}
		}
		return nil
	})
}

func inRoot(dir string, work func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(work(root), root.Close())
}

// read returns nil for a file that does not exist.
func read(root *os.Root, name string) (*File, error) {
	info, err := root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	content, err := root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return &File{name, info.Mode().Perm(), content}, nil
}

func write(root *os.Root, file File) error {
	if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
		return err
	}
	return errors.Join(root.WriteFile(file.Path, file.Content, file.Mode), root.Chmod(file.Path, file.Mode))
}
