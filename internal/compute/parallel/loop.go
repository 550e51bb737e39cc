package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// timeSlice is how long a worker runs before it yields when the cores are oversubscribed. Go preempts after 10 ms,
// which a small request would wait several times for each large one.
const timeSlice = 2 * time.Millisecond

var (
	// activeLoops counts the loops whose caller is still taking indices.
	activeLoops atomic.Int64
	// extraWorkers counts the goroutines that loops have started, less the goroutines that are blocked in Wait. The
	// shared worker limit holds it under the number of cores.
	extraWorkers atomic.Int64
)

// Wait calls block, and lets another loop use this goroutine's core until it returns.
func Wait(block func()) {
	extraWorkers.Add(-1)
	defer extraWorkers.Add(1)
	block()
}

// loop runs on its caller and on extra workers. Between indices, it starts one when a core is idle or when it has less
// than an equal share of the cores, and stops one in the opposite case.
type loop[S any] struct {
	n, coreCount int64
	newScratch   func() S
	body         func(scratch S, i int) error

	nextIndex, workerCount atomic.Int64
	firstErr               atomic.Pointer[error]
	workers                sync.WaitGroup

	mu sync.Mutex
	// idleScratch holds the values of stopped workers.
	idleScratch []S
}

func (l *loop[S]) run(ctx context.Context) error {
	l.workerCount.Store(1)
	activeLoops.Add(1)
	l.work(ctx, false)
	activeLoops.Add(-1)
	Wait(l.workers.Wait)
	if err := l.firstErr.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *loop[S]) getCoresPerLoop() int64 { return l.coreCount / max(1, activeLoops.Load()) }

func (l *loop[S]) startWorkers(ctx context.Context) {
	for {
		count := l.workerCount.Load()
		if count >= min(l.coreCount, l.n-l.nextIndex.Load()) ||
			(extraWorkers.Load() >= l.coreCount-1 && count >= l.getCoresPerLoop()) {
			return
		}
		if l.workerCount.CompareAndSwap(count, count+1) {
			extraWorkers.Add(1)
			l.workers.Go(func() {
				defer extraWorkers.Add(-1)
				l.work(ctx, true)
			})
		}
	}
}

func (l *loop[S]) work(ctx context.Context, isExtra bool) {
	err := RecoverPanic(func() error {
		l.startWorkers(ctx)
		scratch, sliceStart := l.takeScratch(), time.Now()
		for i := l.nextIndex.Add(1) - 1; i < l.n && l.firstErr.Load() == nil; i = l.nextIndex.Add(1) - 1 {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := l.body(scratch, int(i)); err != nil {
				return err
			}
			if isExtra && extraWorkers.Load() >= l.coreCount && l.workerCount.Load() > l.getCoresPerLoop() {
				l.stopWorker(scratch)
				return nil
			}
			l.startWorkers(ctx)
			if extraWorkers.Load()+activeLoops.Load() > l.coreCount && time.Since(sliceStart) > timeSlice {
				runtime.Gosched()
				sliceStart = time.Now()
			}
		}
		return nil
	})
	if err != nil {
		l.firstErr.CompareAndSwap(nil, &err)
	}
}

func (l *loop[S]) takeScratch() S {
	l.mu.Lock()
	last := len(l.idleScratch) - 1
	if last < 0 {
		l.mu.Unlock()
		return l.newScratch()
	}
	defer l.mu.Unlock()
	scratch := l.idleScratch[last]
	l.idleScratch = l.idleScratch[:last]
	return scratch
}

func (l *loop[S]) stopWorker(scratch S) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idleScratch = append(l.idleScratch, scratch)
	l.workerCount.Add(-1)
}
