package terraform

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const lockFile = ".terraform.lock.hcl"

// withRememberedLock lets an init that has no lock file use the provider cache.
//
// Terraform takes a provider from its cache only if a lock file vouches for it. So the cache keeps the lock
// file of the last such init, and lends it to the next. That one runs with -upgrade, and so chooses the
// versions that it would with no lock file. Where one is the same as before, the cached copy is checked and used.
func (c *CLI) withRememberedLock(how InitOptions, initialise func(InitOptions) error) error {
	lock, cache := filepath.Join(c.Dir, lockFile), c.Env["TF_PLUGIN_CACHE_DIR"]
	_, err := os.Lstat(lock)
	mayHaveLock := !errors.Is(err, fs.ErrNotExist)
	// Terraform refuses -lockfile=readonly together with -upgrade.
	mayUpgrade := !how.KeepVersions && !strings.Contains(c.Env[initArgsVariable], "-lockfile")
	if mayHaveLock || !mayUpgrade || how.RememberAs == "" || cache == "" {
		return initialise(how)
	}
	remembered := filepath.Join(cache, fmt.Sprintf("%x.lock.hcl", sha256.Sum256([]byte(c.Version+" "+how.RememberAs))))
	if content, err := os.ReadFile(remembered); err == nil {
		// Only an init that succeeds puts it back, so a bad one fails no second job.
		if err := errors.Join(os.Remove(remembered), os.WriteFile(lock, content, 0o644)); err != nil {
			return err
		}
		how.upgrade = true
	}
	if err := initialise(how); err != nil {
		return err
	}
	// A failure here only costs a download.
	if content, err := os.ReadFile(lock); err == nil && os.WriteFile(remembered+".new", content, 0o644) == nil {
		_ = os.Rename(remembered+".new", remembered)
	}
	// Init stops early for a workspace that does not exist, and the next one must not take the lent file for the
	// stack's own.
	if how.ReadOnly && !c.IsInWorkspace() {
		return os.RemoveAll(lock)
	}
	return nil
}
