package parallel_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/genscore/genscore/internal/compute/parallel"
)

func TestForRangesVisitsEveryIndexOnce(t *testing.T) {
	visits := make([]int, 1001)
	err := parallel.ForRanges(t.Context(), len(visits), 7, func(from, to int) error {
		for i := from; i < to; i++ {
			visits[i]++
		}
		return nil
	})
	if err != nil || slices.Min(visits) != 1 || slices.Max(visits) != 1 {
		t.Fatalf("err %v, visits from %d to %d", err, slices.Min(visits), slices.Max(visits))
	}
}

func TestPanicOnAnyGoroutineBecomesAnError(t *testing.T) {
	err := parallel.For(t.Context(), 100, func(int) error { panic("boom") })
	if recovered, ok := errors.AsType[*parallel.PanicError](err); !ok || recovered.Value != "boom" {
		t.Fatalf("got %v", err)
	}
}

func TestCancellationStopsLoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	err := parallel.For(ctx, 1e6, func(int) error {
		calls.Add(1)
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || calls.Load() > 1000 {
		t.Fatalf("err %v after %d calls", err, calls.Load())
	}
}

func TestNestedLoopsShareTheWorkerLimit(t *testing.T) {
	const coreCount = 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(coreCount))
	synctest.Test(t, func(t *testing.T) {
		var runningCount, visitCount atomic.Int64
		release, done := make(chan struct{}), make(chan error)
		go func() {
			done <- parallel.For(t.Context(), 3, func(int) error {
				return parallel.For(t.Context(), 100, func(int) error {
					runningCount.Add(1)
					<-release
					visitCount.Add(1)
					return nil
				})
			})
		}()
		synctest.Wait()
		// Without the limit there would be 24. A loop that starts late may still claim its equal share.
		if count := runningCount.Load(); count < coreCount || count >= 2*coreCount {
			t.Errorf("%d bodies run at once on %d cores", count, coreCount)
		}
		close(release)
		if err := <-done; err != nil || visitCount.Load() != 300 {
			t.Errorf("err %v after %d visits", err, visitCount.Load())
		}
	})
}

func TestInnerLoopTakesTheCoreOfAFinishedSibling(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		innerStarted, rendezvous := make(chan struct{}), make(chan struct{})
		err := parallel.For(t.Context(), 2, func(outer int) error {
			if outer == 0 {
				<-innerStarted
				return nil
			}
			// Indices 1 and 2 deadlock unless they run on two workers.
			return parallel.For(t.Context(), 3, func(inner int) error {
				switch inner {
				case 0:
					close(innerStarted)
					synctest.Wait()
				case 1:
					<-rendezvous
				case 2:
					close(rendezvous)
				}
				return nil
			})
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestSumRangesAddsInOrder(t *testing.T) {
	// Only the ascending order of these partial sums loses the 1 to rounding and keeps the 3.
	partialSums := []float64{1, 1e20, -1e20, 3}
	sum := parallel.SumRanges(39, 10, func(from, to int) float64 {
		if from%10 != 0 || to != min(39, from+10) {
			t.Errorf("unexpected range [%d, %d)", from, to)
		}
		return partialSums[from/10]
	})
	if sum != 3 {
		t.Errorf("the sum is %v, expected 3", sum)
	}
}
