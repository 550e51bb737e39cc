package runs_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/runs"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
	"github.com/genscore/genscore/internal/store/storetest"
)

const runName = "run"

type (
	rows = [][]float64
	// members are those of a request. A value of type rows is an input.
	members = map[string]any
)

// fixture is one replica on a real store.
type fixture struct {
	*scoring.Service
	runs.Reader
	t                      *testing.T
	directory, databaseURL string
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func forEachEngine(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Run("sqlite", func(t *testing.T) { test(t, openFixture(t, t.TempDir(), "")) })
	t.Run("postgres", func(t *testing.T) { test(t, openFixture(t, t.TempDir(), storetest.CreateDatabase(t))) })
}

func openFixture(t *testing.T, directory, databaseURL string) fixture {
	t.Helper()
	var database *store.Store
	var err error
	if databaseURL == "" {
		database, err = store.OpenSQLite(t.Context(), directory)
	} else {
		database, err = store.OpenPostgres(t.Context(), databaseURL, 10)
	}
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, database.Close()) })
	blobs, err := blob.OpenFileStore(directory + "/" + store.BlobDirectoryName)
	requireNoError(t, err)
	registry := catalog.Registry()
	service := scoring.New(scoring.Config{
		Engine: &engine.Engine{Registry: registry}, Store: database, Blobs: blobs,
		Telemetry:  telemetry.New("test", registry),
		CacheBytes: 1 << 24,
	})
	return fixture{
		Service: service, Reader: runs.Reader{Store: database, Registry: registry},
		t: t, directory: directory, databaseURL: databaseURL,
	}
}

// openReplica shares the store with f, and nothing in memory.
func (f fixture) openReplica() fixture { return openFixture(f.t, f.directory, f.databaseURL) }

func (f fixture) newReservation() *memory.Reservation {
	reservation := f.MemoryBudget().NewReservation(true)
	f.t.Cleanup(reservation.Close)
	return reservation
}

// pendingRequest has arrived and has not been scored.
type pendingRequest struct {
	request scoring.Request
	uploads map[string]engine.Input
}

// accept does what the handlers do on a request's arrival. Later members override earlier ones.
func (f fixture) accept(step int, all ...members) (pending pendingRequest, err error) {
	options, uploads := engine.Options{}, map[string]engine.Input{}
	for _, sent := range append([]members{{"run": runName, "step": step, "metrics": "frechet"}}, all...) {
		for name, value := range sent {
			if input, isInput := value.(rows); isInput {
				uploads[name] = engine.Input{Data: et.NewMatrix(input)}
				continue
			}
			encoded, err := json.Marshal(value)
			requireNoError(f.t, err)
			options[name] = estimators.Value{Text: string(encoded), IsJSON: true}
		}
	}
	request, err := f.ParseRequest("", options)
	if err == nil && request.GetShard() != nil {
		request, err = f.StoreShard(f.t.Context(), f.newReservation(), request, uploads)
		uploads = nil
	}
	return pendingRequest{request: request, uploads: uploads}, err
}

func (f fixture) mustAccept(step int, all ...members) pendingRequest {
	f.t.Helper()
	pending, err := f.accept(step, all...)
	requireNoError(f.t, err)
	return pending
}

func (f fixture) finish(pending pendingRequest) *engine.Result {
	f.t.Helper()
	result, err := f.Score(f.t.Context(), f.newReservation(), pending.request, pending.uploads)
	if _, isIncomplete := errors.AsType[*scoring.IncompleteStepError](err); isIncomplete {
		return nil
	}
	requireNoError(f.t, err)
	return result
}

func (f fixture) logStep(step int, all ...members) *engine.Result {
	f.t.Helper()
	return f.finish(f.mustAccept(step, all...))
}

// scoreAlone returns the metrics of a request outside any run.
func (f fixture) scoreAlone(sent members) map[string]estimators.Fields {
	f.t.Helper()
	return f.logStep(0, members{"run": nil, "step": nil}, sent).Metrics
}

func (f fixture) getRun() store.Run {
	f.t.Helper()
	run, err := f.Store.GetRun(f.t.Context(), runName)
	requireNoError(f.t, err)
	return run
}

// query evaluates a gjson path on the run's JSON.
func (f fixture) query(view runs.View, path string) gjson.Result {
	f.t.Helper()
	var out bytes.Buffer
	requireNoError(f.t, f.WriteJSON(f.t.Context(), &out, f.getRun(), view))
	return gjson.GetBytes(out.Bytes(), path)
}

func (f fixture) expectJSON(view runs.View, path, expected string) {
	f.t.Helper()
	if actual := f.query(view, path).Raw; actual != expected {
		f.t.Errorf("%s is %s, expected %s", path, actual, expected)
	}
}

// expectDistance compares a step's Fréchet distance with that of an unsharded request.
func (f fixture) expectDistance(step int, reference, generated rows) {
	f.t.Helper()
	expected := gjson.Get(f.scoreAlone(members{"real": reference, "generated": generated})["frechet"].String(),
		"distance")
	f.expectJSON(runs.View{}, fmt.Sprintf("points.#(step==%d).metrics.frechet.distance", step), expected.Raw)
}

func (f fixture) getBest() (*runs.Best, error) {
	field, err := f.ParseField("frechet.distance", "")
	requireNoError(f.t, err)
	return f.FindBest(f.t.Context(), runName, field)
}

func drawRows(seed, rowCount int) rows { return et.DrawGaussian(uint64(seed), rowCount, 3, 0) }
