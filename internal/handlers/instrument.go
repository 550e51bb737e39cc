package handlers

import (
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/genscore/genscore/internal/compute/parallel"
)

const requestIDHeader = "X-Request-Id"

var requestIDPattern = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// instrument assigns the request id, applies the body limit and timeouts, recovers from a panic, and records the
// request in the log and in Prometheus.
func (s *server) instrument(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		startTime := time.Now()
		s.Scoring.Telemetry.RecordRequestStart()
		id := r.Header.Get(requestIDHeader)
		if !requestIDPattern.MatchString(id) {
			id = rand.Text()
		}
		w.Header().Set(requestIDHeader, id)
		w.Header().Set("X-Content-Type-Options", "nosniff")

		response := s.newDeadlineWriter(w, r)
		r.Body = response.body
		if err := parallel.RecoverPanic(func() error { next.ServeHTTP(response, r); return nil }); err != nil {
			s.writeError(response, r, err)
		}

		route, elapsed := chi.RouteContext(r.Context()).RoutePattern(), time.Since(startTime)
		s.Scoring.Telemetry.RecordRequestEnd(route, r.Method, response.status, elapsed)
		level := slog.LevelInfo
		if r.Method == http.MethodGet && response.status < http.StatusBadRequest {
			level = slog.LevelDebug // Probes, scrapes and polls would dominate the log.
		}
		s.Log.LogAttrs(r.Context(), level, "request",
			slog.String("request_id", id), slog.String("method", r.Method), slog.String("path", r.URL.Path),
			slog.Int("status", response.status), slog.Int64("received", response.body.receivedBytes),
			slog.Duration("took", elapsed))
		response.drain(r)
	})
}
