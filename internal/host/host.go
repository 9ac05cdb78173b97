// Package host reads what the machine can tell about a job's safety: free
// disk space and out-of-memory kills. It also locks directories between jobs, keeps temporary files, and pauses.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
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

// OOMKills returns how many processes the kernel has killed for memory in this
// process's cgroup. root is the file system's root. It returns 0 where no
// cgroup keeps count, as on macOS.
func OOMKills(root fs.FS) int {
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	kills := 0
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) != 3:
		case fields[1] == "":
			kills += nearestCount(root, "sys/fs/cgroup", fields[2], "memory.events")
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			kills += nearestCount(root, "sys/fs/cgroup/memory", fields[2], "memory.oom_control")
		}
	}
	return kills
}

// nearestCount climbs from group, because a container mounts its own cgroup as the top one.
func nearestCount(root fs.FS, mount, group, file string) int {
	for group = path.Join("/", group); ; group = path.Dir(group) {
		text, err := fs.ReadFile(root, path.Join(mount, group, file))
		for line := range strings.Lines(string(text)) {
			if value, ok := strings.CutPrefix(line, "oom_kill "); ok {
				count, _ := strconv.Atoi(strings.TrimSpace(value))
				return count
			}
		}
		if err == nil || group == "/" {
			return 0
		}
	}
}

// Sleep pauses between two tries, and returns ctx's error if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Interrupted words a context's cancel for people. It returns any other error as it is.
func Interrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return interrupted{err}
	}
	return err
}

type interrupted struct{ error }

func (e interrupted) Error() string {
	return strings.ReplaceAll(e.error.Error(), context.Canceled.Error(), "it was interrupted")
}

func (e interrupted) Unwrap() error { return e.error }
