package host

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const scratchPrefix = "pipeline-gen-run-"

// unlockedScratch matches what earlier releases made. They took no lock, so only age shows that one is left over.
var unlockedScratch = regexp.MustCompile(`^pipeline-gen-(artifact-|worktree-)?\d+(\.pkrvars\.json)?$`)

// TempDirs lists where to write a temporary file. The second is memory, for when the disk is full.
func TempDirs() []string { return []string{os.TempDir(), "/dev/shm"} }

// Scratch makes a private temporary directory. If this process is killed, the next RemoveLeftovers removes it.
func Scratch() (dir string, remove func() error, err error) { return scratchIn(os.TempDir()) }

func scratchIn(parent string) (dir string, remove func() error, err error) {
	for {
		if dir, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
			return "", nil, err
		}
		release, err := lock(dir, syscall.LOCK_EX)
		// Until it is locked it looks left over, so another process may have removed it.
		if _, gone := os.Stat(dir); gone == nil {
			return dir, func() error { return errors.Join(os.RemoveAll(dir), release()) }, err
		}
		if err == nil {
			_ = release()
		}
	}
}

// WithScratchFile runs work on a private file that holds content, wherever there is room for one.
func WithScratchFile(name string, content []byte, work func(file string) error) error {
	var failures []error
	for _, parent := range TempDirs() {
		dir, remove, err := scratchIn(parent)
		if err == nil {
			file := filepath.Join(dir, name)
			if err = os.WriteFile(file, content, 0o600); err == nil {
				return errors.Join(work(file), remove())
			}
			_ = remove()
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// RemoveLeftovers removes the temporary directories of runs that were killed, which can hold a plan in clear.
func RemoveLeftovers() {
	for _, parent := range TempDirs() {
		paths, _ := filepath.Glob(filepath.Join(parent, "pipeline-gen-*"))
		for _, path := range paths {
			info, err := os.Lstat(path)
			if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
				continue
			}
			switch name := filepath.Base(path); {
			case strings.HasPrefix(name, scratchPrefix) && info.IsDir():
				if release, err := lock(path, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
					_, _ = os.RemoveAll(path), release()
				}
			case unlockedScratch.MatchString(name) && time.Since(info.ModTime()) > 24*time.Hour:
				_ = os.RemoveAll(path)
			}
		}
	}
}
