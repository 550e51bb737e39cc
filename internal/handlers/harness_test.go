package handlers_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/genscore/genscore/api"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
)

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(api.Spec) })

var specRouter = sync.OnceValues(func() (routers.Router, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, err
	}
	spec.Servers = nil
	return legacy.NewRouter(spec)
})

// gap is a trivial metric: Factor × (first generated value − first real value) + Offset.
type gap struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required"`
	Offset    *dataset.Matrix `json:"offset" input:"array"`
	Factor    float64         `json:"factor" default:"1"`
	Label     string          `json:"label,omitzero"`
	SleepMS   int             `json:"sleep_ms,omitzero"`
	Panic     bool            `json:"panic,omitzero"`
}

type gapResult struct {
	Gap float64 `json:"gap"`
}

func (g *gap) EstimatePeakMemory() int64 { return 0 }

func (g *gap) Estimate(ctx context.Context, env *estimators.Env) (gapResult, error) {
	if g.Panic {
		return gapResult{}, parallel.For(ctx, 8, func(int) error { panic("planted") })
	}
	select {
	case <-time.After(time.Duration(g.SleepMS) * time.Millisecond):
	case <-ctx.Done():
		return gapResult{}, ctx.Err()
	}
	env.Warn("first_value", "only the first value counts")
	first := func(matrix *dataset.Matrix) float64 { return matrix.CopyRow(make([]float64, matrix.Dims()), 0)[0] }
	result := gapResult{Gap: g.Factor * (first(g.Generated) - first(g.Real))}
	if g.Offset != nil {
		result.Gap += first(g.Offset)
	}
	return result, nil
}

func newGapRegistry() *estimators.Registry {
	return estimators.NewRegistry(
		estimators.Define[gap, gapResult](estimators.Info{Name: "gap", Version: 1}),
		estimators.Define[gap, gapResult](estimators.Info{Name: "twin", Version: 1}),
	)
}

// testServer is a server on a real store, with a client that validates every exchange against the OpenAPI spec.
type testServer struct {
	*httptest.Server
	t testing.TB
}

func newTestServer(t testing.TB, registry *estimators.Registry, adjust ...func(*handlers.Config)) testServer {
	t.Helper()
	server := httptest.NewServer(newHandler(t, registry, adjust...))
	t.Cleanup(server.Close)
	return testServer{Server: server, t: t}
}

func newHandler(t testing.TB, registry *estimators.Registry, adjust ...func(*handlers.Config)) http.Handler {
	t.Helper()
	database, err := store.OpenSQLite(t.Context(), t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, database.Close()) })
	blobs, err := blob.OpenFileStore(t.TempDir())
	requireNoError(t, err)
	config := handlers.Config{
		Scoring: scoring.New(scoring.Config{
			Engine: &engine.Engine{Registry: registry}, Store: database, Blobs: blobs,
			Telemetry: telemetry.New("test", registry), CacheBytes: 1 << 26,
		}),
		Log: slog.New(slog.DiscardHandler), Loopback: true, MaxBody: 1 << 30, StallTimeout: time.Minute,
	}
	for _, change := range adjust {
		change(&config)
	}
	if config.Jobs == nil {
		config.Jobs = newQueue(config.Scoring, 100)
	}
	return handlers.New(config)
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testResponse struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// sendRequest takes headers as alternating names and values.
func (s testServer) sendRequest(method, path, body string, headers ...string) testResponse {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	requireNoError(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := s.Client().Do(request)
	requireNoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	requireNoError(s.t, err)
	r := testResponse{t: s.t, status: response.StatusCode, header: response.Header, body: string(text)}
	s.validateAgainstSpec(request, body, r)
	return r
}

func (s testServer) validateAgainstSpec(request *http.Request, body string, r testResponse) {
	s.t.Helper()
	router, err := specRouter()
	requireNoError(s.t, err)
	route, params, err := router.FindRoute(request)
	if err != nil {
		if r.status < http.StatusBadRequest && !strings.HasPrefix(request.URL.Path, "/debug/pprof/") {
			s.t.Errorf("%s %s is served but not in the spec", request.Method, request.URL.Path)
		}
		return
	}
	options := &openapi3filter.Options{
		IncludeResponseStatus: true, SkipSettingDefaults: true,
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
	}
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: params, Route: route, Options: options,
	}
	if r.status < http.StatusBadRequest && json.Valid([]byte(body)) {
		request.Header.Set("Content-Type", "application/json")
		request.Body = io.NopCloser(strings.NewReader(body))
		if err := openapi3filter.ValidateRequest(s.t.Context(), input); err != nil {
			s.t.Errorf("a served request violates the spec: %.600v", err)
		}
	}
	if err := openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: r.status, Header: r.header,
		Body: io.NopCloser(strings.NewReader(r.body)), Options: options,
	}); err != nil {
		s.t.Errorf("the response to %s %s violates the spec: %.600v", request.Method, request.URL.Path, err)
	}
}

// encodeForm takes alternating names and values. A name that begins with @ is a file.
func encodeForm(t testing.TB, fields ...string) (body, contentType string) {
	var out bytes.Buffer
	writer := multipart.NewWriter(&out)
	for i := 0; i < len(fields); i += 2 {
		name, isFile := strings.CutPrefix(fields[i], "@")
		if !isFile {
			requireNoError(t, writer.WriteField(name, fields[i+1]))
			continue
		}
		part, err := writer.CreateFormFile(name, "file")
		requireNoError(t, err)
		_, err = io.WriteString(part, fields[i+1])
		requireNoError(t, err)
	}
	requireNoError(t, writer.Close())
	return out.String(), writer.FormDataContentType()
}

func (s testServer) postForm(path string, fields ...string) testResponse {
	s.t.Helper()
	body, contentType := encodeForm(s.t, fields...)
	return s.sendRequest("POST", path, body, "Content-Type", contentType)
}

func encodeNPY(t testing.TB, rows ...[]float64) string {
	var out strings.Builder
	requireNoError(t, formats.WriteNPY(&out, estimatortest.NewMatrix(rows)))
	return out.String()
}

// expectStatus requires the status, and checks that the body contains each of the words.
func (r testResponse) expectStatus(status int, words ...string) testResponse {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, expected %d: %.400s", r.status, status, r.body)
	}
	for _, word := range words {
		if !strings.Contains(r.body, word) {
			r.t.Errorf("%q is not in %.600s", word, r.body)
		}
	}
	return r
}

// lookup returns the member at a dotted path.
func (r testResponse) lookup(path string) (value any, found bool) {
	r.t.Helper()
	requireNoError(r.t, json.Unmarshal([]byte(r.body), &value))
	for name := range strings.SplitSeq(path, ".") {
		members, _ := value.(map[string]any)
		value, found = members[name]
	}
	return value, found
}

func (r testResponse) get(path string) any {
	value, _ := r.lookup(path)
	return value
}

func (r testResponse) expectValue(path string, expected any) testResponse {
	r.t.Helper()
	if got := r.get(path); got != expected {
		r.t.Errorf("%s = %v, expected %v in %.600s", path, got, expected, r.body)
	}
	return r
}

func (r testResponse) getID() string { return r.get("id").(string) }
