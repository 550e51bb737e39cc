package web_test

import (
	"bytes"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
)

const token = "a-token-for-tests"

// testServer is the whole service on an empty store.
type testServer struct {
	*httptest.Server
	t *testing.T
	// isDown makes it drop every connection.
	isDown atomic.Bool
}

func startServer(t *testing.T) *testServer {
	database, err := store.OpenSQLite(t.Context(), t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, database.Close()) })
	blobs, err := blob.OpenFileStore(t.TempDir())
	requireNoError(t, err)
	log, registry := slog.New(slog.DiscardHandler), catalog.Registry()
	service := scoring.New(scoring.Config{
		Engine: &engine.Engine{Registry: registry}, Store: database, Blobs: blobs,
		Telemetry: telemetry.New("test", registry), CacheBytes: 1 << 26,
	})
	queue := jobs.New(jobs.Config{
		Scoring: service, Log: log, WorkerCount: 1, MaxJobs: 100, LeaseDuration: 5 * time.Second,
	})
	t.Cleanup(queue.Start(t.Context()))
	handler := handlers.New(handlers.Config{
		Scoring: service, Jobs: queue, Log: log, Token: token, MaxBody: 1 << 30, StallTimeout: time.Minute,
	})
	server := &testServer{t: t}
	server.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if server.isDown.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

// call sends body as JSON unless it is nil, requires a successful status, and returns the response body.
func (s *testServer) call(method, path string, body any) []byte {
	s.t.Helper()
	var encoded []byte
	if body != nil {
		encoded = encodeJSON(s.t, body)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(encoded))
	requireNoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := s.Client().Do(request)
	requireNoError(s.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		s.t.Fatalf("%s %s: status %d, error %v: %s", method, path, response.StatusCode, err, reply)
	}
	return reply
}

// drawSamples returns rows of the real distribution, moved by shift.
func drawSamples(seed uint64, shift float64) [][]float64 {
	return estimatortest.DrawGaussian(seed, 400, 4, shift)
}

// post scores a perfect model with a baseline, except where overrides differ. A nil override removes the member.
func (s *testServer) post(path string, overrides ...object) gjson.Result {
	s.t.Helper()
	members := object{"real": drawSamples(1, 0), "generated": drawSamples(2, 0), "baseline": true}
	for _, override := range overrides {
		maps.Copy(members, override)
	}
	maps.DeleteFunc(members, func(_ string, value any) bool { return value == nil })
	return gjson.ParseBytes(s.call(http.MethodPost, path, members))
}

func (s *testServer) scoreStep(run string, step int, overrides ...object) gjson.Result {
	s.t.Helper()
	return s.post("/v1/score", append(overrides, object{"run": run, "step": step})...)
}

// logStep adds a cheap step whose frechet.distance is shift squared.
func (s *testServer) logStep(run string, step int, shift float64, tags object) {
	s.t.Helper()
	s.scoreStep(run, step, object{
		"real": []float64{0, 100, 200}, "generated": []float64{shift, 100 + shift, 200 + shift},
		"metrics": "frechet", "baseline": nil, "tags": tags,
	})
}
