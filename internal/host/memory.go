package host

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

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
