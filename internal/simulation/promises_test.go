package simulation

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	schedulesVariable = "PIPELINE_GEN_SCHEDULES"
	seedVariable      = "PIPELINE_GEN_SEED"
	defaultSchedules  = 400
)

func TestMain(m *testing.M) {
	// A schedule keeps next to nothing, so by default the collector would run all the time.
	debug.SetGCPercent(800)
	m.Run()
}

func number(t *testing.T, variable string, otherwise uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n == 0 {
		t.Fatalf("%s is %q: write a number from 1 up", variable, text)
	}
	return n
}

func TestPromisesHoldInRandomSchedules(t *testing.T) {
	if seed := number(t, seedVariable, 0); seed != 0 {
		w := play(seed, true)
		t.Log(w.report())
		if len(w.oracle.violations) > 0 {
			t.Errorf("seed %d: %s", seed, w.oracle.violations[0])
		}
		return
	}

	count := number(t, schedulesVariable, defaultSchedules)
	found := playAll(t, count, play)
	if seed := found.failedSeed; seed != 0 {
		t.Fatalf("%s\n\nseed %d: %s\nReplay it with %s=%[2]d go test -run %[5]s ./internal/simulation",
			play(seed, true).report(), seed, found.violation, seedVariable, t.Name())
	}
	t.Logf("%d schedules of %d builds and %d jobs in all, with no violation", count, found.builds, found.jobs)
	for _, e := range allEvents {
		t.Logf("%7d in which %s", found.reached[e], e)
		if count >= defaultSchedules && found.reached[e] == 0 {
			t.Errorf("there was no schedule in which %s", e)
		}
	}
}

type findings struct {
	reached              map[event]int
	played, builds, jobs int
	reviewedApplies      int
	failedSeed           uint64
	violation            string
}

// playAll plays the seeds from 1 to count on every core, and stops at the lowest that fails.
func playAll(t *testing.T, count uint64, play func(seed uint64, tracing bool) *world) findings {
	found := findings{reached: map[event]int{}}
	var (
		mutex   sync.Mutex
		workers sync.WaitGroup
		last    atomic.Uint64
	)
	goOn := func(seed uint64) bool {
		defer func() {
			if cause := recover(); cause != nil {
				panic(fmt.Sprintf("seed %d: %v", seed, cause))
			}
		}()
		w := play(seed, false)
		mutex.Lock()
		defer mutex.Unlock()
		found.builds, found.jobs = found.builds+len(w.bk.Builds()), found.jobs+len(w.processes)
		found.reviewedApplies += w.reviewedApplies
		for e := range w.reached {
			found.reached[e]++
		}
		if len(w.oracle.violations) > 0 && (found.failedSeed == 0 || seed < found.failedSeed) {
			found.failedSeed, found.violation = seed, w.oracle.violations[0]
		}
		if found.played++; found.played%5000 == 0 && found.failedSeed == 0 {
			t.Logf("%d schedules so far, with no violation", found.played)
		}
		return found.failedSeed == 0
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := last.Add(1); seed <= count && goOn(seed); {
				seed = last.Add(1)
			}
		})
	}
	workers.Wait()
	return found
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := uint64(1); seed <= 10; seed++ {
		first, second, untraced := play(seed, true), play(seed, true), play(seed, false)
		if diff := cmp.Diff(first.trace, second.trace); diff != "" {
			t.Fatalf("seed %d played differently the second time:\n%s", seed, diff)
		}
		if first.oracle.clock != untraced.oracle.clock || !cmp.Equal(first.reached, untraced.reached) {
			t.Fatalf("seed %d plays differently when it is traced", seed)
		}
	}
}
