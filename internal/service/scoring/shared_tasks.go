package scoring

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// sharedTask deduplicates concurrent requests for the outcome of one cache key.
type sharedTask struct {
	key  string
	task *estimators.Task
	// ctx is cancelled when refCount reaches zero.
	ctx    context.Context
	cancel context.CancelFunc
	// refCount is guarded by inFlightTasks.mu.
	refCount int

	// admitted is closed once the task no longer waits for memory.
	admitted     chan struct{}
	markAdmitted func()

	// These are set before done is closed.
	outcome    estimators.Outcome
	isCacheHit bool
	err        error
	done       chan struct{}

	mu           sync.Mutex
	fractionDone float64
	listeners    []context.Context
}

// inFlightTasks retains a task until its last request has stored its result, so an equal request finds either the task
// or the cache entry.
type inFlightTasks struct {
	mu    sync.Mutex
	byKey map[string]*sharedTask
}

// acquire returns a sharedTask for each task. The caller must finish those that it created, without waiting for any
// other, and must release all of them.
func (t *inFlightTasks) acquire(tasks []*estimators.Task) (all, created []*sharedTask) {
	keys := make([]string, len(tasks))
	for i, task := range tasks {
		keys[i] = task.Key()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, key := range keys {
		shared := t.byKey[key]
		if shared == nil {
			shared = &sharedTask{key: key, task: tasks[i], admitted: make(chan struct{}), done: make(chan struct{})}
			shared.markAdmitted = sync.OnceFunc(func() { close(shared.admitted) })
			shared.ctx, shared.cancel = context.WithCancel(progress.Listen(context.Background(), shared.reportProgress))
			t.byKey[key] = shared
			created = append(created, shared)
		}
		shared.refCount++
		all = append(all, shared)
	}
	return all, created
}

func (t *inFlightTasks) release(all []*sharedTask) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, shared := range all {
		if shared.refCount--; shared.refCount == 0 {
			delete(t.byKey, shared.key)
			shared.cancel()
		}
	}
}

// mergeContexts returns a context that is cancelled once the contexts of all tasks are.
func mergeContexts(all []*sharedTask) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var activeCount atomic.Int64
	activeCount.Store(int64(len(all)))
	for _, shared := range all {
		context.AfterFunc(shared.ctx, func() {
			if activeCount.Add(-1) == 0 {
				cancel()
			}
		})
	}
	return ctx, cancel
}

func (shared *sharedTask) finish(outcome estimators.Outcome, err error) {
	shared.outcome, shared.err = outcome, err
	shared.markAdmitted()
	close(shared.done)
}

func (shared *sharedTask) isFinished() bool {
	select {
	case <-shared.done:
		return true
	default:
		return false
	}
}

// wait returns the outcome, and forwards the task's progress to ctx until then.
func (shared *sharedTask) wait(ctx context.Context) (estimators.Outcome, error) {
	shared.mu.Lock()
	shared.listeners = append(shared.listeners, ctx)
	progress.Report(ctx, shared.fractionDone)
	shared.mu.Unlock()
	select {
	case <-shared.done:
		progress.Report(ctx, 1)
		return shared.outcome, shared.err
	case <-ctx.Done():
		return estimators.Outcome{}, ctx.Err()
	}
}

func (shared *sharedTask) reportProgress(fraction float64) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.fractionDone = fraction
	for _, ctx := range shared.listeners {
		if ctx.Err() == nil {
			progress.Report(ctx, fraction)
		}
	}
}
