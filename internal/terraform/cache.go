package terraform

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"pipeline-gen/internal/host"
)

const maxCacheSlots = 64

// LockProviderCache returns a provider cache that no other job uses until
// release is called. Terraform's cache is not safe to share: one init can
// rewrite a provider that another job is running. So a host keeps as many as
// it runs jobs at once, the first being preferred when that is set. dir is
// empty when none can be had, which only costs a download.
func LockProviderCache(preferred string) (dir string, release func() error) {
	var candidates []string
	if filepath.IsAbs(preferred) {
		candidates = append(candidates, preferred)
	}
	if base, err := os.UserCacheDir(); err == nil {
		for slot := range maxCacheSlots {
			candidates = append(candidates, filepath.Join(base, "pipeline-gen", "providers", strconv.Itoa(slot)))
		}
	}
	for _, dir := range candidates {
		if release, err := host.LockDir(dir); err == nil && isWritable(dir) {
			return dir, release
		} else if err == nil {
			_ = release()
		}
	}
	return "", func() error { return nil }
}

// isWritable looks at every directory of a cache, since another user may have filled a part of it.
func isWritable(cache string) bool {
	return filepath.WalkDir(cache+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return unix.Access(path, unix.W_OK)
	}) == nil
}
