package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageAllowance is how much garbage, in bytes, may pile up between collections.
const garbageAllowance = 32 << 20

// Go collects no heap below 4 MB times the percentage, so the upper bound keeps the first collection within 64 MB.
const minPercent, maxPercent = 40, 1600

// paceGC sets when the next collection runs, and does so again after each one. Go's default lets
// the heap double, which collects too often in a small repository and takes too much memory in a
// large one. A memory limit would not do, because a repository past it would collect without pause.
func paceGC() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * garbageAllowance / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, minPercent), maxPercent)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceGC() }, struct{}{})
}
