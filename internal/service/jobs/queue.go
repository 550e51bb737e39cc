// Package jobs scores requests in the background. The jobs table is the queue: a worker leases a job, and renews the
// lease until it has stored the result.
package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/store"
)

// Config configures a Queue.
type Config struct {
	Scoring *scoring.Service
	Log     *slog.Logger
	// WorkerCount is the number of jobs that this process runs concurrently. Each uses every core, so more than a few
	// only cost memory. With 0, jobs are accepted and left to other processes.
	WorkerCount int
	// MaxJobs bounds the unfinished jobs of all processes together.
	MaxJobs int
	// ShutdownGracePeriod is how long a running job may continue after a stop, before it is requeued.
	ShutdownGracePeriod time.Duration
	// LeaseDuration is the heartbeat timeout, 5 s if zero. A longer one delays the restart of a crashed job; with a
	// shorter one, a database stall is mistaken for a crash.
	LeaseDuration time.Duration
}

const (
	defaultLease = 5 * time.Second
	// pollInterval is how often an idle worker checks for jobs that other processes have queued.
	pollInterval = 100 * time.Millisecond
)

// Queue accepts jobs and runs them. It is safe for concurrent use.
type Queue struct {
	Config
	store *store.Store
	// jobAdded wakes an idle worker of this process before its next poll.
	jobAdded chan struct{}
	// runningAttempts has an attemptKey for each attempt in this process.
	runningAttempts sync.Map
	// attemptEnded is closed and replaced whenever this process ends an attempt.
	attemptEnded atomic.Pointer[chan struct{}]
	// lastCheck and availableSince are used only by recordDatabaseCheck.
	lastCheck, availableSince time.Time
}

// New returns a queue. It runs no job until Start is called.
func New(config Config) *Queue {
	config.LeaseDuration = cmp.Or(config.LeaseDuration, defaultLease)
	q := &Queue{Config: config, store: config.Scoring.Store, jobAdded: make(chan struct{}, config.WorkerCount)}
	q.attemptEnded.Store(new(make(chan struct{})))
	return q
}

// Start runs jobs until ctx ends or stop is called. Stop returns once each running job is finished or queued again.
func (q *Queue) Start(ctx context.Context) (stop func()) {
	if q.WorkerCount == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	attemptCtx, cancelAttempts := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(q.ShutdownGracePeriod, cancelAttempts) })
	var goroutines sync.WaitGroup
	goroutines.Go(func() { runPeriodically(ctx, q.LeaseDuration/10, q.recoverExpiredLeases) })
	for range q.WorkerCount {
		goroutines.Go(func() { q.runWorker(ctx, attemptCtx) })
	}
	return func() {
		cancel()
		goroutines.Wait()
	}
}

// CheckCapacity returns the error that Submit would for a full queue.
func (q *Queue) CheckCapacity(ctx context.Context) error {
	return q.store.CheckQueueCapacity(ctx, q.MaxJobs)
}

// Submit validates a request as a synchronous call does, then enqueues it. The job and its inputs are durable on
// return.
func (q *Queue) Submit(
	ctx context.Context, reservation *memory.Reservation, request scoring.Request, uploads map[string]engine.Input,
) (store.Job, error) {
	job, payload, err := q.Scoring.PrepareJob(ctx, reservation, request, uploads)
	if err != nil {
		return store.Job{}, err
	}
	job.ID, job.State, job.Created = newJobID(), store.JobQueued, time.Now().UTC().Truncate(time.Microsecond)
	if runStep := request.RunStep; runStep != nil {
		job.Run, job.Step = &runStep.Run, &runStep.Step
	}
	release, err := q.Scoring.PutBlobs(ctx, uploads)
	defer release()
	if err == nil {
		err = q.store.EnqueueJob(ctx, job, payload, q.MaxJobs)
	}
	if err != nil {
		return store.Job{}, err
	}
	select {
	case q.jobAdded <- struct{}{}:
	default:
	}
	return job, nil
}

func newJobID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// runPeriodically calls task at each interval until ctx ends.
func runPeriodically(ctx context.Context, interval time.Duration, task func(context.Context)) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			task(ctx)
		case <-ctx.Done():
			return
		}
	}
}
