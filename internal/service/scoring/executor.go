package scoring

import (
	"context"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/telemetry"
)

// cachingExecutor obtains each outcome from the result cache, from a concurrent request that is computing it, or by
// computing it.
type cachingExecutor struct {
	service     *Service
	reservation *memory.Reservation
	acquired    []*sharedTask
	// precomputation may be nil.
	precomputation *Precomputation
}

// close must be called after the outcomes have been stored.
func (e *cachingExecutor) close() { e.service.inFlight.release(e.acquired) }

// Execute implements engine.Executor.
func (e *cachingExecutor) Execute(
	ctx context.Context, tasks []*estimators.Task, isSkippable func(error) bool,
) (results []engine.TaskResult, err error) {
	if err := e.reservation.Reserve(ctx, estimateResponseMemory(tasks)); err != nil {
		return nil, err
	}
	all, created := e.service.inFlight.acquire(tasks)
	e.acquired = append(e.acquired, all...)
	if len(created) > 0 {
		// Other requests may join these tasks, so the tasks and their inputs must outlive this request.
		e.reservation.Retain()
		go e.service.resolveTasks(e.reservation, e.precomputation, created)
	}
	for i, shared := range all {
		joined := !slices.Contains(created, shared)
		if joined {
			// The shared task may be waiting for the memory that this request holds.
			if err := e.reservation.WaitWithTimeout(ctx, shared.admitted); err != nil {
				return nil, err
			}
		}
		outcome, err := shared.wait(progress.Step(ctx, i, len(all)))
		if err != nil && !isSkippable(err) {
			return nil, err
		}
		if joined {
			e.service.Telemetry.RecordCacheLookup(telemetry.Hit)
		}
		results = append(results,
			engine.TaskResult{Task: tasks[i], Outcome: outcome, Cached: joined || shared.isCacheHit, Err: err})
	}
	return results, nil
}

// resolveTasks finishes the shared tasks that one request created. It never waits for another shared task, so
// overlapping requests cannot deadlock.
func (s *Service) resolveTasks(reservation *memory.Reservation, precomputation *Precomputation, created []*sharedTask) {
	defer reservation.Close()
	err := parallel.RecoverPanic(func() (err error) {
		misses := slices.DeleteFunc(slices.Clone(created), s.resolveFromCache)
		for len(misses) > 0 && err == nil {
			misses, err = s.admitAndCompute(reservation, precomputation.finish(), misses)
		}
		return err
	})
	for _, shared := range created {
		if !shared.isFinished() {
			shared.finish(estimators.Outcome{}, err)
		}
	}
}

// resolveFromCache finishes a shared task if its outcome is in the result cache.
func (s *Service) resolveFromCache(shared *sharedTask) (finished bool) {
	entry, found, err := s.Store.GetCacheEntry(shared.ctx, shared.key)
	if err == nil && !found {
		s.Telemetry.RecordCacheLookup(telemetry.Miss)
		return false
	}
	var outcome estimators.Outcome
	if err == nil {
		s.Telemetry.RecordCacheLookup(telemetry.Hit)
		shared.isCacheHit = true
		outcome, err = estimators.DecodeOutcome(entry.Fields, entry.Warnings, entry.Histogram)
	}
	shared.finish(outcome, err)
	return true
}

// admitAndCompute reserves memory for the tasks and computes them. If they can never fit together, it computes only the
// first. It returns the unfinished tasks.
func (s *Service) admitAndCompute(
	reservation *memory.Reservation, precomputed *estimators.Workspace, misses []*sharedTask,
) (remaining []*sharedTask, err error) {
	tasks := make([]*estimators.Task, len(misses))
	for i, shared := range misses {
		tasks[i] = shared.task
	}
	if err := checkEachTaskFits(reservation, tasks, 0); err != nil {
		return nil, err
	}
	batch, bytes := misses, estimators.EstimateBatchMemory(tasks)
	if reservation.CheckFits(bytes) != nil {
		batch, remaining, bytes = misses[:1], misses[1:], tasks[0].EstimatePeakMemory()
	}
	ctx, cancel := mergeContexts(misses)
	defer cancel()
	compute, err := reservation.ReserveCompute(ctx, bytes)
	if err != nil {
		return nil, err
	}
	defer compute.Release()
	for _, shared := range misses {
		shared.markAdmitted()
	}
	workspace := estimators.NewWorkspace(compute)
	if len(remaining) > 0 {
		// Cached values would stay pinned, and the next task may need their memory.
		workspace = estimators.NewWorkspace(nil)
	}
	workspace.TakeValues(precomputed)
	s.computeBatch(workspace, batch)
	return remaining, nil
}

func (s *Service) computeBatch(workspace *estimators.Workspace, misses []*sharedTask) {
	batch := make([]engine.Execution, len(misses))
	for i, shared := range misses {
		finish := func(outcome estimators.Outcome, elapsed time.Duration, err error) {
			if err == nil {
				s.Telemetry.RecordEstimate(shared.task.Estimator.Name, elapsed)
			}
			shared.finish(outcome, err)
		}
		batch[i] = engine.Execution{Context: shared.ctx, Task: shared.task, Finish: finish}
	}
	engine.RunBatch(workspace, batch)
}
