package host

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/fstest"
)

func TestOOMKills(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"v2":                {"proc/self/cgroup": "0::/agent/job\n", "sys/fs/cgroup/agent/job/memory.events": "oom 9\noom_kill 3\noom_group_kill 7\n", "sys/fs/cgroup/agent/memory.events": "oom_kill 50\n"},
		"v2 in a container": {"proc/self/cgroup": "0::/docker/abc\n", "sys/fs/cgroup/memory.events": "oom_kill 3\n"},
		"hybrid":            {"proc/self/cgroup": "5:cpu,cpuacct:/a\n4:memory:/a\n0::/\n", "sys/fs/cgroup/memory/a/memory.oom_control": "oom_kill_disable 1\nunder_oom 0\noom_kill 3\n"},
	} {
		machine := fstest.MapFS{}
		for path, content := range files {
			machine[path] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := OOMKills(machine); got != 3 {
			t.Errorf("%s: got %d kills, want 3", name, got)
		}
	}
	if got := OOMKills(fstest.MapFS{}); got != 0 {
		t.Errorf("with no cgroups: got %d kills", got)
	}
}

func TestRequireSpace(t *testing.T) {
	if err := RequireSpace(1, "init", t.TempDir()); err != nil {
		t.Error(err)
	}
	if err := RequireSpace(math.MaxUint64, "init", t.TempDir()); err == nil || !strings.Contains(err.Error(), "min_free_space") {
		t.Errorf("got %v", err)
	}
}

func TestADirectoryHasOneClaimantAtATime(t *testing.T) {
	dir := t.TempDir() + "/new"
	for range 2 {
		release, err := LockDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := LockDir(dir); !errors.Is(err, ErrBusy) {
			t.Errorf("a second claim gave %v", err)
		}
		if err := release(); err != nil {
			t.Fatal(err)
		}
	}
}
