package parallel

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestEachItemIsDoneOnceAndBeforeItsAwaitReturns(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 0))
		runtime.GOMAXPROCS(1 + int(seed)/50)
		times := make([]atomic.Int32, dice.IntN(100))
		batch := Start(len(times), func(i int) {
			runtime.Gosched()
			times[i].Add(1)
		})
		for _, i := range dice.Perm(len(times))[:len(times)/2] {
			if batch.Await(i); times[i].Load() != 1 {
				t.Fatalf("seed %d: item %d was awaited, and is done %d times", seed, i, times[i].Load())
			}
		}
		batch.Wait()
		for i := range times {
			if times[i].Load() != 1 {
				t.Fatalf("seed %d: item %d is done %d times", seed, i, times[i].Load())
			}
		}
	}
}

func TestAwaitWorksOnWhileAnotherCoreHasItsItem(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	began, released := make(chan struct{}), make(chan struct{})
	var finished atomic.Bool
	batch := Start(2, func(i int) {
		if i == 1 {
			close(released)
			return
		}
		close(began)
		<-released
		finished.Store(true)
	})
	<-began
	if batch.Await(0); !finished.Load() {
		t.Error("Await returned before its item was done")
	}
}
