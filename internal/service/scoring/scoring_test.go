package scoring

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
)

// fakeMetric calls the test's callback, which it finds in the cache. It is registered under three names of the standard
// report.
type fakeMetric struct {
	Real *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Role string          `json:"role,omitzero"`
}

type fakeResult struct {
	Rows int `json:"rows"`
}

type callback func(ctx context.Context, env *estimators.Env, p *fakeMetric) error

func (callback) SizeBytes() int64 { return 0 }

func (p *fakeMetric) EstimatePeakMemory() int64 { return 0 }

func (p *fakeMetric) Plan(w *estimators.Workspace) { *estimators.GetShared[int](w, "planned")++ }

func (p *fakeMetric) Estimate(ctx context.Context, env *estimators.Env) (fakeResult, error) {
	estimate, err := estimators.GetOrCompute(env.Workspace, "script", nil, func() (callback, error) {
		return nil, errors.New("no script")
	})
	if err != nil {
		return fakeResult{}, err
	}
	return fakeResult{Rows: p.Real.Rows()}, estimate(ctx, env, p)
}

// minRowsMetric is undefined at binding time on fewer than three rows.
type minRowsMetric struct{ fakeMetric }

func (p *minRowsMetric) Resolve() error { return estimators.RequireRows("real", p.Real, 3, "picky") }

func newService(t *testing.T, dir string, estimate callback) *Service {
	t.Helper()
	database, err := store.OpenSQLite(t.Context(), dir)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, database.Close()) })
	blobs, err := blob.OpenFileStore(filepath.Join(dir, "blobs"))
	requireNoError(t, err)
	registry := estimators.NewRegistry(
		estimators.Define[fakeMetric, fakeResult](estimators.Info{Name: "frechet"}),
		estimators.Define[fakeMetric, fakeResult](estimators.Info{Name: "kid"}),
		estimators.Define[minRowsMetric, fakeResult](estimators.Info{Name: "c2st"}),
	)
	s := New(Config{
		Engine: &engine.Engine{Registry: registry}, Store: database, Blobs: blobs,
		Telemetry: telemetry.New("test", registry), CacheBytes: 1 << 20,
	})
	newReservation(t, s).Put("script", estimate, 0, nil)
	return s
}

func newReservation(t *testing.T, s *Service) *memory.Reservation {
	reservation := s.budget.NewReservation(true)
	t.Cleanup(reservation.Close)
	return reservation
}

func succeed(context.Context, *estimators.Env, *fakeMetric) error { return nil }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newColumn(values ...float64) *dataset.Matrix { return dataset.New(len(values), 1, values) }

func newUploads(values ...float64) map[string]engine.Input {
	return map[string]engine.Input{"real": {Data: newColumn(values...)}}
}

// newRequest sets each metric's option role to the metric's name.
func newRequest(metrics ...string) Request {
	request := Request{Metrics: map[string]engine.Options{}}
	for _, name := range metrics {
		request.Metrics[name] = engine.Options{"role": {Text: name}}
	}
	return request
}

// waitForRefCount returns once the reference counts of the in-flight tasks sum to expected.
func waitForRefCount(s *Service, expected int) {
	for calls := -1; calls != expected; runtime.Gosched() {
		s.inFlight.mu.Lock()
		calls = 0
		for _, shared := range s.inFlight.byKey {
			calls += shared.refCount
		}
		s.inFlight.mu.Unlock()
	}
}

func TestConcurrentRequestsComputeEachMetricOnce(t *testing.T) {
	var computed atomic.Int32
	s := newService(t, t.TempDir(), func(context.Context, *estimators.Env, *fakeMetric) error {
		computed.Add(1)
		runtime.Gosched()
		return nil
	})
	const rounds = 20
	for round := range rounds {
		var calls sync.WaitGroup
		for i := range 12 {
			request := [...]Request{
				newRequest("frechet", "kid"), newRequest("kid", "c2st"), newRequest("c2st", "frechet"),
				newRequest("kid"),
			}[i%4]
			calls.Go(func() {
				if result, err := s.Score(t.Context(), newReservation(t, s), request,
					newUploads(1, 2, float64(round))); err != nil || len(result.Metrics) != len(request.Metrics) {
					t.Errorf("got %v, %v", result, err)
				}
			})
		}
		calls.Wait()
	}
	if got := computed.Load(); got != 3*rounds {
		t.Errorf("%d computations, expected %d", got, 3*rounds)
	}
}

func TestSharedTaskIsCancelledWithLastRequest(t *testing.T) {
	started, stopped, proceed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	s := newService(t, t.TempDir(), func(ctx context.Context, env *estimators.Env, p *fakeMetric) error {
		planned := *estimators.GetShared[int](env.Workspace, "planned")
		if p.Role == "frechet" {
			if planned != 2 {
				t.Errorf("%d tasks were planned before the first ran, expected 2", planned)
			}
			close(started)
			<-ctx.Done()
			close(stopped)
			return ctx.Err()
		}
		if planned != 1 {
			t.Error("the workspace of a cancelled task was used again")
		}
		<-proceed
		return ctx.Err()
	})
	first, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	calls.Go(func() {
		if _, err := s.Score(first, newReservation(t, s), newRequest("frechet", "kid"), newUploads(1)); !errors.Is(err,
			context.Canceled) {
			t.Errorf("the call that was cancelled got %v", err)
		}
	})
	<-started
	calls.Go(func() {
		if _, err := s.Score(t.Context(), newReservation(t, s), newRequest("kid"), newUploads(1)); err != nil {
			t.Errorf("the call that continued got %v", err)
		}
	})
	waitForRefCount(s, 3)
	cancel()
	<-stopped
	close(proceed)
	calls.Wait()
	waitForRefCount(s, 0)
}

func TestProgressIsForwarded(t *testing.T) {
	reported := make(chan float64, 8)
	s := newService(t, t.TempDir(), func(ctx context.Context, _ *estimators.Env, p *fakeMetric) error {
		if p.Role == "frechet" {
			progress.Report(ctx, 0.5)
			if fraction := <-reported; fraction != 0.25 {
				t.Errorf("half of the first of two metrics is %v", fraction)
			}
		}
		return nil
	})
	_, err := s.Score(progress.Listen(t.Context(), func(fraction float64) {
		reported <- fraction
	}), newReservation(t, s), newRequest("frechet", "kid"), newUploads(1))
	requireNoError(t, err)
	if second, third := <-reported, <-reported; second != 0.5 || third != 1 {
		t.Errorf("subsequent progress was %v and %v", second, third)
	}
}

func TestStandardReportOmitsUndefinedMetrics(t *testing.T) {
	var failures []error
	s := newService(t, t.TempDir(), func(context.Context, *estimators.Env, *fakeMetric) (err error) {
		err, failures = failures[0], failures[1:]
		return err
	})
	undefined, invalid := problem.New(problem.Undefined, "real", "is flat"),
		problem.New(problem.Invalid, "real", "is wrong")

	failures = []error{undefined, nil}
	result, err := s.Score(t.Context(), newReservation(t, s), Request{}, newUploads(1))
	requireNoError(t, err)
	if len(result.Metrics) != 1 || result.Metrics["kid"] == nil || len(result.Warnings) != 2 ||
		result.Warnings[0].Code != "metric_left_out" {
		t.Errorf("got %+v", result)
	}
	failures = []error{undefined, undefined}
	if _, err := s.Score(t.Context(), newReservation(t, s), Request{}, newUploads(2)); problem.KindOf(err) !=
		problem.Undefined {
		t.Errorf("with no metric left: %v", err)
	}
	if _, err := s.Score(t.Context(), newReservation(t, s), newRequest("kid", "c2st"),
		newUploads(3)); problem.KindOf(err) != problem.Undefined {
		t.Errorf("requested by name: %v", err)
	}
	failures = []error{nil, invalid}
	if _, err := s.Score(t.Context(), newReservation(t, s), Request{}, newUploads(4)); !errors.Is(err, invalid) {
		t.Errorf("with invalid input: %v", err)
	}
}

func newTrainRequest() Request {
	request := newRequest("kid")
	request.Datasets = map[string]Reference{"real": {Name: "train"}}
	return request
}

func TestPreparedRequestSurvivesDatasetDeletion(t *testing.T) {
	s := newService(t, t.TempDir(), succeed)
	_, err := s.PutDataset(t.Context(), newReservation(t, s), "train", newColumn(1, 2), nil)
	requireNoError(t, err)
	call, err := s.Prepare(t.Context(), newReservation(t, s), newTrainRequest(), nil)
	requireNoError(t, err)
	encoded, err := json.Marshal(call.Request)
	requireNoError(t, err)
	requireNoError(t, s.Store.DeleteDataset(t.Context(), "train"))

	var request Request
	requireNoError(t, json.Unmarshal(encoded, &request))
	result, err := s.Score(t.Context(), newReservation(t, s), request, nil)
	requireNoError(t, err)
	if got := result.Metrics["kid"].String(); got != `{"rows":2,"role":"kid"}` {
		t.Errorf("got %s", got)
	}
}

func TestBlobsAreReadOnceAndVerified(t *testing.T) {
	dir := t.TempDir()
	stored := func(_ context.Context, _ *estimators.Env, p *fakeMetric) error {
		if !p.Real.Stored {
			t.Error("a dataset is not marked as stored")
		}
		return nil
	}
	writer, reader, late := newService(t, dir, stored), newService(t, dir, stored), newService(t, dir, stored)
	dataset, err := writer.PutDataset(t.Context(), newReservation(t, writer), "train", newColumn(1, 2), nil)
	requireNoError(t, err)
	_, err = reader.Score(t.Context(), newReservation(t, reader), newTrainRequest(), nil)
	requireNoError(t, err)

	path := filepath.Join(dir, "blobs", dataset.ID+".npy")
	blob, err := os.ReadFile(path)
	requireNoError(t, err)
	blob[len(blob)-2] ^= 1
	requireNoError(t, os.WriteFile(path, blob, 0o600))
	for _, warm := range []*Service{writer, reader} {
		_, err = warm.Score(t.Context(), newReservation(t, warm), newTrainRequest(), nil)
		requireNoError(t, err)
	}
	if _, err := late.Score(t.Context(), newReservation(t, late), newTrainRequest(), nil); err == nil ||
		!strings.Contains(err.Error(), "damaged") {
		t.Errorf("a damaged blob returned %v", err)
	}
	_, err = writer.PutDataset(t.Context(), newReservation(t, writer), "train", newColumn(1, 2), nil)
	requireNoError(t, err)
	_, err = late.Score(t.Context(), newReservation(t, late), newTrainRequest(), nil)
	requireNoError(t, err)
}
