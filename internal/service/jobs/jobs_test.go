package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/storetest"
)

const shortLease = 200 * time.Millisecond

// scripts maps a test name to the behavior of the scripted metric.
var scripts sync.Map

type script func(ctx context.Context) error

type scripted struct {
	Real  *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Test  string          `json:"script"`
	Needs int64           `json:"needs"`
}

func (s *scripted) EstimatePeakMemory() int64 { return s.Needs }

func (s *scripted) Estimate(ctx context.Context, _ *estimators.Env) (struct{}, error) {
	task, _ := scripts.Load(s.Test)
	return struct{}{}, task.(script)(ctx)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is a store with one queued job, in step 0 of the run "a". Each Queue simulates a process.
type cluster struct {
	t       *testing.T
	service scoring.Config
	store   *store.Store
	// db is a second connection to the store, for direct SQL.
	db    *sql.DB
	jobID string
}

type clusterTest func(t *testing.T, newCluster func(script) *cluster)

// forEachEngine runs a test on SQLite and on PostgreSQL, with the virtual clock of synctest. That clock stops during
// I/O, so a slow machine cannot make a lease expire.
func forEachEngine(t *testing.T, test clusterTest) {
	t.Parallel()
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			var databaseURL string
			if engine == "postgres" {
				databaseURL = storetest.CreateDatabase(t)
			}
			synctest.Test(t, func(t *testing.T) {
				test(t, func(task script) *cluster { return newTestCluster(t, databaseURL, task, 0) })
			})
		})
	}
}

// openDatabase opens SQLite if databaseURL is empty.
func openDatabase(t *testing.T, databaseURL string) (database *store.Store, db *sql.DB) {
	var storeErr, dbErr error
	if databaseURL == "" {
		directory := t.TempDir()
		database, storeErr = store.OpenSQLite(t.Context(), directory)
		db, dbErr = sql.Open("sqlite", filepath.Join(directory, "genscore.db"))
	} else {
		database, storeErr = store.OpenPostgres(t.Context(), databaseURL, 10)
		db, dbErr = sql.Open("pgx", databaseURL)
	}
	requireNoError(t, errors.Join(storeErr, dbErr))
	t.Cleanup(func() { requireNoError(t, errors.Join(db.Close(), database.Close())) })
	return database, db
}

// newTestCluster queues a job whose metric declares that many bytes.
func newTestCluster(t *testing.T, databaseURL string, task script, memoryBytes int64) *cluster {
	database, db := openDatabase(t, databaseURL)
	scripts.Store(t.Name(), task)
	blobs, err := blob.OpenFileStore(t.TempDir())
	requireNoError(t, err)
	registry := estimators.NewRegistry(estimators.Define[scripted, struct{}](estimators.Info{Name: "scripted"}))
	c := &cluster{t: t, store: database, db: db, service: scoring.Config{
		Engine: &engine.Engine{Registry: registry}, Store: database, Blobs: blobs,
	}}
	c.submit(c.newQueue(0, shortLease), memoryBytes)
	return c
}

func (c *cluster) submit(q *Queue, memoryBytes int64) {
	reservation := q.Scoring.MemoryBudget().NewReservation(true)
	defer reservation.Close()
	job, err := q.Submit(c.t.Context(), reservation, scoring.Request{
		Metrics: map[string]engine.Options{
			"scripted": {"script": {Text: c.t.Name()}, "needs": {Text: fmt.Sprint(memoryBytes)}},
		}, RunStep: &store.RunStep{Run: "a"},
	}, map[string]engine.Input{"real": {Data: dataset.New(1, 1, []float64{1})}})
	requireNoError(c.t, err)
	c.jobID = job.ID
}

func (c *cluster) newQueue(workers int, lease time.Duration) *Queue {
	service := c.service
	service.Telemetry = telemetry.New("test", service.Engine.Registry)
	return New(Config{
		Scoring: scoring.New(service), Log: slog.New(slog.DiscardHandler),
		WorkerCount: workers, MaxJobs: 10, LeaseDuration: lease,
	})
}

func (c *cluster) startWorker(lease time.Duration) (stop func()) {
	return c.start(c.newQueue(1, lease))
}

func (c *cluster) start(q *Queue) (stop func()) {
	stop = q.Start(context.Background())
	c.t.Cleanup(stop)
	return stop
}

// simulateWorkerCrash starts an attempt whose lease has already expired.
func (c *cluster) simulateWorkerCrash() store.JobAttempt {
	job, _, err := c.store.FindNextJob(c.t.Context(), 1<<62)
	requireNoError(c.t, err)
	attempt, err := c.store.BeginAttempt(c.t.Context(), job, -time.Second)
	requireNoError(c.t, err)
	return attempt
}

func (c *cluster) waitUntil(condition func(store.Job) bool) store.Job {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; synctest.Sleep(50 * time.Millisecond) {
		job, err := c.store.GetJob(c.t.Context(), c.jobID)
		requireNoError(c.t, err)
		if condition(job) {
			return job
		}
		if !job.Finished.IsZero() || time.Now().After(deadline) {
			c.t.Fatalf("the job is %s after %d attempts, at %v: %s", job.State, job.Attempts, job.Progress, job.Failure)
		}
	}
}

func (c *cluster) waitForFinalState(state store.JobState, attempts int64) store.Job {
	c.t.Helper()
	job := c.waitUntil(func(j store.Job) bool { return j.State == state && j.Attempts == attempts })
	var rowCount int
	requireNoError(c.t, c.db.QueryRowContext(c.t.Context(),
		`SELECT (SELECT COUNT(*) FROM job_inputs) + (SELECT COUNT(*) FROM job_requests)`).Scan(&rowCount))
	if rowCount > 0 {
		c.t.Errorf("a job that is %s left %d payload rows", state, rowCount)
	}
	if _, err := c.store.GetRun(c.t.Context(), "a"); (err == nil) != (state == store.JobDone) {
		c.t.Errorf("the job is %s, and its run gives %v", state, err)
	}
	return job
}

func succeed(context.Context) error { return nil }

// blockUntilClosed reports progress, then blocks until gate is closed.
func blockUntilClosed(gate <-chan struct{}) script {
	return func(ctx context.Context) error {
		progress.Report(ctx, 0.25)
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hasProgress(j store.Job) bool {
	return j.State == store.JobRunning && j.Progress > 0 && j.Progress <= 0.25
}

func TestHeartbeatRenewsLease(t *testing.T) {
	forEachEngine(t, func(_ *testing.T, newCluster func(script) *cluster) {
		const lease = 1500 * time.Millisecond
		gate := make(chan struct{})
		c := newCluster(blockUntilClosed(gate))
		c.startWorker(lease)
		c.startWorker(lease)
		c.waitUntil(hasProgress)
		synctest.Sleep(2 * lease)
		close(gate)
		c.waitForFinalState(store.JobDone, 1)
	})
}

func TestExpiredAttemptCannotWrite(t *testing.T) {
	forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
		gate := make(chan struct{})
		c := newCluster(blockUntilClosed(gate))
		lost := c.simulateWorkerCrash()
		c.startWorker(shortLease)
		c.waitUntil(hasProgress)
		stale := store.Result{ID: "stale", PointUpdate: &store.PointUpdate{Run: "a", Step: 9}}
		for _, err := range []error{
			c.store.RenewLease(t.Context(), lost, 0.9, time.Hour),
			c.store.CompleteJob(t.Context(), lost, stale, nil),
			c.store.FailJob(t.Context(), lost, store.JobFailure{Status: 500}),
			c.store.RequeueJob(t.Context(), lost, store.JobFailure{}, 0),
		} {
			if !errors.Is(err, store.ErrLeaseNotHeld) {
				t.Errorf("a write of the lost attempt gave %v", err)
			}
		}
		close(gate)
		c.waitForFinalState(store.JobDone, 2)
		if run, err := c.store.GetRun(t.Context(), "a"); err != nil || run.Steps != 1 {
			t.Errorf("the run is %+v (%v)", run, err)
		}
	})
}

func TestJobsRunOnceEachInOrderOfSubmission(t *testing.T) {
	for _, workerCount := range []int{1, 4} {
		t.Run(fmt.Sprint(workerCount, " workers"), func(t *testing.T) {
			forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
				c := newCluster(func(context.Context) error {
					time.Sleep(time.Millisecond) // Advances the virtual clock, so that start times differ.
					return nil
				})
				ids, api := []string{c.jobID}, c.newQueue(0, defaultLease)
				for index := range 8 {
					synctest.Sleep(time.Millisecond) // Gives each job a distinct creation time.
					c.submit(api, int64(index))
					ids = append(ids, c.jobID)
				}
				for range workerCount {
					c.startWorker(time.Hour)
				}
				var startTimes []time.Time
				for _, id := range ids {
					job, err := api.WaitForJob(t.Context(), id, time.Minute)
					if err != nil || job.State != store.JobDone || job.Attempts != 1 {
						t.Fatalf("got %+v, %v; expected done after 1 attempt", job, err)
					}
					startTimes = append(startTimes, job.Started)
				}
				if workerCount == 1 && !slices.IsSortedFunc(startTimes, time.Time.Compare) {
					t.Errorf("the jobs started at %v", startTimes)
				}
			})
		})
	}
}

func TestRequeuedJobIsNotDueBeforeItsDelay(t *testing.T) {
	forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
		c := newCluster(succeed)
		job, _, err := c.store.FindNextJob(t.Context(), 1<<62)
		requireNoError(t,
			errors.Join(err, c.store.RequeueJob(t.Context(), c.simulateWorkerCrash(), store.JobFailure{}, time.Hour)))
		if _, found, err := c.store.FindNextJob(t.Context(), 1<<62); found || err != nil {
			t.Errorf("FindNextJob gave %t, %v", found, err)
		}
		if _, err := c.store.BeginAttempt(t.Context(), job, time.Hour); !errors.Is(err, store.ErrLeaseNotHeld) {
			t.Errorf("BeginAttempt gave %v", err)
		}
	})
}

func TestJobFailsAfterRepeatedWorkerCrashes(t *testing.T) {
	forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
		c := newCluster(succeed)
		for range maxLeaseExpirations {
			c.simulateWorkerCrash()
			c.newQueue(0, shortLease).recoverExpiredLeases(t.Context())
		}
		job := c.waitForFinalState(store.JobFailed, maxLeaseExpirations)
		if !strings.Contains(string(job.Failure), "its worker died") {
			t.Errorf("the cause is %s", job.Failure)
		}
	})
}

func TestStoppedWorkerRequeuesItsJob(t *testing.T) {
	forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
		gate := make(chan struct{})
		c := newCluster(blockUntilClosed(gate))
		stop := c.startWorker(defaultLease)
		c.waitUntil(hasProgress)
		stop()
		if job, err := c.store.GetJob(t.Context(), c.jobID); err != nil || job.State != store.JobQueued ||
			len(job.Failure) > 0 {
			t.Errorf("the job was left as %+v (%v)", job, err)
		}
		close(gate)
		c.startWorker(time.Hour)
		c.waitForFinalState(store.JobDone, 2)
	})
}

func TestCancelStopsComputation(t *testing.T) {
	forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
		stopped := make(chan struct{})
		c := newCluster(func(ctx context.Context) error {
			defer close(stopped)
			return blockUntilClosed(nil)(ctx)
		})
		c.startWorker(shortLease)
		c.waitUntil(hasProgress)
		requireNoError(t, c.store.CancelJob(t.Context(), c.jobID))
		select {
		case <-stopped:
		case <-time.After(shortLease):
			t.Fatal("the computation did not stop within one lease")
		}
		c.waitForFinalState(store.JobCancelled, 1)
	})
}

func TestRetryPolicyDependsOnErrorKind(t *testing.T) {
	for name, test := range map[string]struct {
		err                error
		failures, attempts int64
		state              store.JobState
		status             int
	}{
		"transient error": {
			err: errors.New("secret"), failures: maxInternalErrors - 1, attempts: maxInternalErrors,
			state: store.JobDone,
		},
		"permanent error": {
			err: errors.New("secret"), failures: 99, attempts: maxInternalErrors, state: store.JobFailed, status: 500,
		},
		"outage": {
			err: problem.New(problem.Unavailable, "", "unavailable"), failures: maxInternalErrors,
			attempts: maxInternalErrors + 1, state: store.JobDone,
		},
		"full disk": {
			err: problem.New(problem.Full, "", "full"), failures: maxInternalErrors, attempts: maxInternalErrors + 1,
			state: store.JobDone,
		},
		"bad request": {
			err: problem.New(problem.Undefined, "real", "is constant"), failures: 99, attempts: 1,
			state: store.JobFailed, status: 422,
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(t *testing.T, newCluster func(script) *cluster) {
				var calls atomic.Int64
				c := newCluster(func(context.Context) error {
					if calls.Add(1) <= test.failures {
						return test.err
					}
					return nil
				})
				c.startWorker(shortLease)
				var cause store.JobFailure
				if job := c.waitForFinalState(test.state, test.attempts); len(job.Failure) > 0 {
					requireNoError(t, json.Unmarshal(job.Failure, &cause))
				}
				if cause.Status != test.status || strings.Contains(cause.Detail, "secret") {
					t.Errorf("the cause is %+v", cause)
				}
			})
		})
	}
}
