package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hashicorp/go-version"

	"pipeline-gen/internal/host"
)

// checksumFile lies beside a tool, and shows whether a cache was saved and restored whole.
const checksumFile = "sha256"

// cache holds the releases of one tool, each in a directory of its own. A release appears there whole or not at all.
type cache struct{ dir, tool string }

func cacheOf(tool string) (cache, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return cache{}, errCache(err)
	}
	return cache{filepath.Join(base, "pipeline-gen", "releases", runtime.GOOS+"_"+runtime.GOARCH, tool), tool}, nil
}

func errCache(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the cache of tools cannot be written: %w.\nSet XDG_CACHE_HOME, or HOME on macOS, to a directory that can", err)
}

func (c cache) releases() (releases []*version.Version) {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if release, err := version.NewVersion(entry.Name()); err == nil {
			releases = append(releases, release)
		}
	}
	return releases
}

// get returns a release's directory. If that is missing or damaged, fill makes it, while other jobs that need it wait.
func (c cache) get(ctx context.Context, release *version.Version, fill func(dir string) error) (string, error) {
	dir, work := filepath.Join(c.dir, release.String()), filepath.Join(c.dir, ".work-"+release.String())
	if c.isWhole(dir) {
		return dir, nil
	}
	unlock, err := host.LockDir(work)
	for ; errors.Is(err, host.ErrBusy); unlock, err = host.LockDir(work) {
		if err := host.Sleep(ctx, 200*time.Millisecond); err != nil {
			return "", err
		}
	}
	if err != nil {
		return "", errCache(err)
	}
	defer func() { _ = unlock() }()
	if c.isWhole(dir) {
		return dir, nil
	}

	// A job that was killed may have left a part.
	staged := filepath.Join(work, "staged")
	defer os.RemoveAll(staged)
	if err := errors.Join(os.RemoveAll(staged), os.Mkdir(staged, 0o755)); err != nil {
		return "", errCache(err)
	}
	if err := fill(staged); err != nil {
		return "", err
	}
	sum, err := c.checksum(staged)
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(staged, checksumFile), []byte(sum), 0o644), os.RemoveAll(dir))
	}
	if err == nil {
		err = os.Rename(staged, dir)
	}
	return dir, errCache(err)
}

func (c cache) isWhole(dir string) bool {
	recorded, _ := os.ReadFile(filepath.Join(dir, checksumFile))
	sum, err := c.checksum(dir)
	return err == nil && sum == string(recorded)
}

// checksum fails for a tool that cannot be run, as after a copy that kept no modes.
func (c cache) checksum(dir string) (string, error) {
	path, err := exec.LookPath(filepath.Join(dir, c.tool))
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
