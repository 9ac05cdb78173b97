// Package host reads what the machine can tell about a job's safety: free
// disk space and out-of-memory kills. It also locks directories between jobs, and keeps temporary files.
package host

import (
	"fmt"
	"syscall"
)

// RequireSpace fails when any of dirs is on a disk with under need bytes free.
func RequireSpace(need uint64, before string, dirs ...string) error {
	for _, dir := range dirs {
		var stat syscall.Statfs_t
		if err := syscall.Statfs(dir, &stat); err != nil {
			return fmt.Errorf("measuring free space in %s: %w", dir, err)
		}
		if free := stat.Bavail * uint64(stat.Bsize); free < need {
			return fmt.Errorf("the disk of %s has %d MiB free, and %s needs %d MiB.\nFree some space and retry, or lower min_free_space",
				dir, free>>20, before, need>>20)
		}
	}
	return nil
}
