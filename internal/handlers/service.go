package handlers

import (
	"net/http"
	"strings"

	"github.com/genscore/genscore/api"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/problem"
)

func serveHealth(w http.ResponseWriter, _ *http.Request) {
	_ = writeJSON(w, http.StatusOK, map[string]string{"status": "ok"}) // Strings always encode.
}

func (s *server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if err := s.Health.Check(); err != nil {
		s.writeError(w, r, err)
		return
	}
	serveHealth(w, r)
}

// requireStore rejects an API request during a store outage, before its body is read.
func (s *server) requireStore(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.Health.GetLastError(); err != nil && strings.HasPrefix(r.URL.Path, "/v1/") {
			s.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) rejectOnWorker(w http.ResponseWriter, r *http.Request) {
	s.writeError(w, r, problem.New(problem.NotFound, "",
		"this process has --role worker, and serves only /healthz, /readyz and /metrics; send the request to an API "+
			"replica"))
}

func (s *server) listEstimators(*request) (any, error) {
	return map[string]any{"estimators": s.Scoring.Engine.Limits.Describe(s.Scoring.Engine.Registry.All()),
		"standard_report": engine.StandardReport()}, nil
}

func serveSpec(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(api.Spec) // A write error cannot be reported to the client.
}
