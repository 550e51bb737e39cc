// Package handlers implements the HTTP API: it decodes requests, calls package scoring and encodes the responses. It
// contains no mathematics and no SQL.
package handlers

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/jobs"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/web"
)

// Config holds the dependencies and limits of the handlers.
type Config struct {
	Scoring *scoring.Service
	Jobs    *jobs.Queue
	Log     *slog.Logger
	// Health monitors the store. If it is nil, only /readyz probes the store.
	Health *store.HealthMonitor
	// Worker restricts the routes to the health probes and /metrics.
	Worker bool
	// Pprof adds the profiles of the Go runtime under /debug/pprof/, on a worker too.
	Pprof bool
	// Token is required on all but the public routes. If it is empty, cross-origin requests are rejected instead.
	Token string
	// Loopback means that the server listens only on a loopback address.
	Loopback bool
	// MaxBody bounds a request's body, in bytes.
	MaxBody int64
	// Limits bound each array in a body.
	Limits formats.Limits
	// StallTimeout is the idle timeout for request and response bodies. The total duration is unlimited.
	StallTimeout time.Duration
}

type server struct {
	Config
}

// New returns the router of the API.
func New(config Config) http.Handler {
	s := &server{Config: config}
	s.Health = cmp.Or(s.Health, &store.HealthMonitor{BlobManager: s.Scoring.BlobManager(), Log: s.Log})
	router := chi.NewRouter()
	router.Use(s.instrument, escapeRunName, middleware.GetHead)

	public := router.With(s.rejectCrossOrigin)
	public.Get("/healthz", serveHealth)
	public.Get("/readyz", s.serveReadiness)
	public.With(s.requireToken).Method(http.MethodGet, "/metrics", s.Scoring.Telemetry.Handler())
	if s.Pprof {
		routeProfiler(public.With(s.requireToken))
	}
	if s.Worker {
		router.NotFound(s.rejectOnWorker)
		return router
	}
	for _, pattern := range []string{"/", "/static/{file}", "/static/{directory}/{file}"} {
		public.Get(pattern, web.Handler(http.HandlerFunc(s.serveNotFound)))
	}

	guarded := public.With(s.requireToken, s.requireValidURL, s.requireStore)
	guarded.Get("/openapi.yaml", serveSpec)
	guarded.Get("/v1/estimators", s.admit(serveJSON(s.listEstimators)))
	guarded.Post("/v1/score", s.admit(serveJSON(s.score)))
	guarded.Post("/v1/score/{metric}", s.admit(serveJSON(s.score)))
	guarded.Post("/v1/inspect", s.admit(serveJSON(s.inspectInput)))
	guarded.Post("/v1/compare", s.admit(serveJSON(s.compareModels)))
	guarded.Post("/v1/sample", s.admit(s.sample))
	guarded.Get("/v1/results", s.admit(serveList(s, "results", s.Scoring.ListResults)))
	guarded.Get("/v1/results/{id}", s.admit(serveJSON(s.getResult)))
	guarded.Get("/v1/results/{id}/preview", s.admit(serveJSON(s.getPreview)))
	guarded.Get("/v1/results/{id}/html", s.admit(s.getResultHTML))
	guarded.Patch("/v1/results/{id}/evidence", s.admit(serveJSON(s.patchEvidence)))
	guarded.Delete("/v1/results/{id}", s.admit(serveJSON(s.deleteResult)))
	guarded.Post("/v1/jobs", s.admit(s.withDrafts(s.submitJob)))
	guarded.Get("/v1/jobs", s.admit(serveWithETag(versionByContent(s.listJobs))))
	guarded.Get("/v1/jobs/{id}", s.admit(serveWithETag(versionByContent(s.getJob))))
	guarded.Delete("/v1/jobs/{id}", s.admit(serveJSON(s.cancelJob)))
	guarded.Get("/v1/runs", s.admit(s.listRuns))
	guarded.Get("/v1/runs/{run}", s.admit(s.getRun))
	guarded.Delete("/v1/runs/{run}", s.admit(serveJSON(s.deleteRun)))
	guarded.Get("/v1/runs/{run}/best", s.admit(serveWithETag(s.getBestStep)))
	guarded.Get("/v1/compare", s.admit(serveWithETag(s.compareRuns)))
	guarded.Get("/v1/datasets", s.admit(serveList(s, "datasets", s.Scoring.Store.ListDatasets)))
	guarded.Put("/v1/datasets/{name}", s.admit(s.withDrafts(s.putDataset)))
	guarded.Get("/v1/datasets/{name}", s.admit(serveWithETag(versionByContent(s.getDataset))))
	guarded.Delete("/v1/datasets/{name}", s.admit(serveJSON(s.deleteDataset)))

	router.NotFound(guarded.Middlewares().HandlerFunc(s.serveNotFound).ServeHTTP)
	router.MethodNotAllowed(guarded.Middlewares().Handler(serveMethodNotAllowed(router)).ServeHTTP)
	return router
}

func (s *server) serveNotFound(w http.ResponseWriter, r *http.Request) {
	s.writeError(w, r,
		problem.New(problem.NotFound, "", "there is no route %.200q; GET /openapi.yaml describes them all", r.URL.Path))
}

func serveMethodNotAllowed(router *chi.Mux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{
			http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		} {
			if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
				allowed = append(allowed, method)
			}
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		writeProblem(w, http.StatusMethodNotAllowed, &problem.Error{
			Message: "this route does not take that method; use " + strings.Join(allowed, " or "),
		})
	}
}

// getPathValue returns a percent-decoded path parameter. chi matches the raw path if there is one.
func getPathValue(r *request, name string) string {
	value := chi.URLParam(r.Request, name)
	if decoded, err := url.PathUnescape(value); err == nil && r.URL.RawPath != "" {
		return decoded
	}
	return value
}
