package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"pipeline-gen/internal/host"
	"pipeline-gen/internal/record"
)

// originalLockFile, in a data directory, records the lock file as it was before any session began.
const originalLockFile = "original-lock-file.json"

// lockDataDir gives Terraform an empty data directory. An agent uses the usual
// one, so that path.module reads as it does under bare Terraform. In a terminal
// that one is the user's, so each run takes the first free one of its own.
func (r *session) lockDataDir(ctx context.Context) error {
	own := defaultDataDir + "-" + record.Keys{Project: r.Project}.ID(r.stack.Name)
	switch {
	case r.dataDir == "" && r.Disposable:
		r.dataDir = defaultDataDir
	case r.dataDir == "":
		for n := 1; ; n++ {
			r.dataDir = own
			if n > 1 {
				r.dataDir += fmt.Sprintf("-%d", n)
			}
			if err := r.tryDataDir(); !errors.Is(err, host.ErrBusy) {
				return err
			}
		}
	case r.dataDir != defaultDataDir && !regexp.MustCompile(`^`+regexp.QuoteMeta(own)+`(-\d+)?$`).MatchString(r.dataDir):
		return fmt.Errorf("the plan names the data directory %q, which is not this stack's.\nMake a new plan", r.dataDir)
	}
	path := filepath.Join(r.dir, r.dataDir)
	if _, err := os.Lstat(path); err == nil && r.dataDir == defaultDataDir && !r.Disposable {
		return fmt.Errorf("the plan was made on an agent, and needs %s to itself.\nMove that directory away, or make a new plan here", path)
	}
	// A plan can be applied only with the directory that it was made with.
	for waited := false; ; waited = true {
		err := r.tryDataDir()
		if !errors.Is(err, host.ErrBusy) {
			return err
		}
		if r.Disposable {
			return fmt.Errorf("locking %s: %w.\nWait for any other pipeline-gen in this checkout", path, err)
		}
		if !waited {
			fmt.Fprintln(r.Log, "Waiting for another pipeline-gen that is working on this stack.")
		}
		if err := host.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func (r *session) tryDataDir() error {
	path := filepath.Join(r.dir, r.dataDir)
	return host.WhileLocked(r.dir, func() error {
		// Remove a symlink rather than empty its target, which may be someone's cache.
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
		release, err := host.LockDir(path)
		if err != nil {
			return err
		}
		r.later(func() error {
			return host.WhileLocked(r.dir, func() error { return errors.Join(os.RemoveAll(path), release()) })
		})
		leftovers, err := os.ReadDir(path)
		for _, entry := range leftovers {
			err = errors.Join(err, os.RemoveAll(filepath.Join(path, entry.Name())))
		}
		return errors.Join(err, os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o644))
	})
}

// preserveLockFile undoes what init does to the lock file. Runs in one
// directory share that file, so the last of them to end puts it back.
func (r *session) preserveLockFile() error {
	path, note := filepath.Join(r.dir, lockFile), filepath.Join(r.dir, r.dataDir, originalLockFile)
	// otherNote returns the saved lock file of another run that is under way in this directory, or nil.
	otherNote := func() []byte {
		entries, _ := os.ReadDir(r.dir)
		for _, entry := range entries {
			if dir := filepath.Join(r.dir, entry.Name()); entry.IsDir() && entry.Name() != r.dataDir {
				if theirs, err := os.ReadFile(filepath.Join(dir, originalLockFile)); err == nil && host.IsLocked(dir) {
					return theirs
				}
			}
		}
		return nil
	}
	return host.WhileLocked(r.dir, func() (err error) {
		var original savedLockFile
		encoded := otherNote()
		if encoded != nil {
			err = json.Unmarshal(encoded, &original)
		} else if original.savedFile, err = saveFile(path); err == nil {
			original.Link, _ = os.Readlink(path)
			encoded, err = json.Marshal(original)
		}
		if err != nil {
			return err
		}
		r.later(func() error {
			return host.WhileLocked(r.dir, func() error {
				if err := os.Remove(note); otherNote() != nil {
					return err
				}
				return original.restore(path)
			})
		})
		if err := os.WriteFile(note, encoded, 0o600); err != nil {
			return err
		}
		// The run works on a copy of a linked file, since Terragrunt and a plan's own copy would write through the link.
		if link, _ := os.Readlink(path); link != "" {
			return errors.Join(os.Remove(path), original.savedFile.restore(path))
		}
		return nil
	})
}

// savedLockFile is a lock file, which may be a link to one that stacks share.
type savedLockFile struct {
	savedFile
	Link string
}

func (f savedLockFile) restore(path string) error {
	if f.Link == "" {
		return f.savedFile.restore(path)
	}
	return errors.Join(os.RemoveAll(path), os.Symlink(f.Link, path))
}

// preserve puts a file back as it is now, or removes it, when the session ends.
func (r *session) preserve(path string) {
	if original, err := saveFile(path); err == nil {
		r.later(func() error { return original.restore(path) })
	}
}

// savedFile is what a path held.
type savedFile struct {
	Exists  bool
	Content []byte
}

func saveFile(path string) (savedFile, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return savedFile{}, nil
	}
	return savedFile{true, content}, err
}

func (f savedFile) restore(path string) error {
	if !f.Exists {
		return os.RemoveAll(path)
	}
	if now, err := os.ReadFile(path); err == nil && slices.Equal(now, f.Content) {
		return nil
	}
	return os.WriteFile(path, f.Content, 0o644)
}
