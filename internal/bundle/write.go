package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// Write stores files under dir, and follows no symlink that leads out of it.
// undo puts back what was there, also after an error.
func Write(dir string, files []File) (undo func() error, err error) {
	var created []string
	var replaced []File
	undo = func() error {
		return inRoot(dir, func(root *os.Root) (err error) {
			for _, name := range created {
				err = errors.Join(err, root.RemoveAll(name))
			}
			for _, file := range replaced {
				err = errors.Join(err, write(root, file))
			}
			return err
		})
	}
	return undo, inRoot(dir, func(root *os.Root) error {
		for _, file := range files {
			info, err := root.Stat(file.Path)
			if errors.Is(err, fs.ErrNotExist) {
				created, err = append(created, file.Path), nil
			} else if err == nil {
				var content []byte
				if content, err = root.ReadFile(file.Path); err == nil {
					replaced = append(replaced, File{file.Path, info.Mode().Perm(), content})
				}
			}
			if err == nil {
				err = write(root, file)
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

func write(root *os.Root, file File) error {
	if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
		return err
	}
	return errors.Join(root.WriteFile(file.Path, file.Content, file.Mode), root.Chmod(file.Path, file.Mode))
}
