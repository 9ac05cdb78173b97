package terraform

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"pipeline-gen/internal/host"
)

const maxCacheSlots = 64

// ClaimProviderCache returns a provider cache that no other job uses until
// release is called. Terraform's cache is not safe to share: one init can
// rewrite a provider that another job is running. So a host keeps as many as
// it runs jobs at once, the first being preferred when that is set. dir is
// empty when none can be had, which only costs a download.
func ClaimProviderCache(preferred string) (dir string, release func() error) {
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
		release, err := host.ClaimDir(dir)
		if err == nil {
			return dir, release
		}
		if !errors.Is(err, host.ErrBusy) {
			break
		}
	}
	return "", func() error { return nil }
}
