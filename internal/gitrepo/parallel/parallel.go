// Package parallel spreads the reading of many small objects over the machine's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxWorkers is where more would only wait on the caches' locks.
const maxWorkers = 8

// For calls work with each number below count, and waits for all.
func For(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, count) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}
