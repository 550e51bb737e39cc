// Package telemetry holds the Prometheus collectors. Every label takes its
// values from a small, fixed set: none holds a raw path or an id.
package telemetry

import (
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/genscore/genscore/internal/estimators"
)

// CacheOutcome is the result of a lookup in the result cache.
type CacheOutcome string

const (
	// Hit means that the outcome was stored, or was being computed for another request.
	Hit CacheOutcome = "hit"
	// Miss means that the outcome had to be computed.
	Miss CacheOutcome = "miss"
)

// Telemetry is one server's collectors.
type Telemetry struct {
	// Registry also accepts the collectors of other packages.
	Registry *prometheus.Registry

	inFlight             prometheus.Gauge
	requests, estimators *prometheus.HistogramVec
	cache                *prometheus.CounterVec
}

// New initializes the series of every metric to zero, so that rate() counts the first observation.
func New(version string, metrics *estimators.Registry) *Telemetry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}
	t := &Telemetry{
		Registry: registry,
		inFlight: factory.NewGauge(prometheus.GaugeOpts{
			Name: "genscore_http_requests_in_flight", Help: "Requests being served.",
		}),
		requests: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "genscore_http_request_duration_seconds", Help: "Time to serve a request, with its upload.",
			Buckets: buckets,
		}, []string{"route", "method", "code"}),
		estimators: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "genscore_estimator_duration_seconds", Help: "Time to compute a metric that was not cached.",
			Buckets: buckets,
		}, []string{"metric"}),
		cache: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "genscore_cache_requests_total", Help: "Lookups in the result cache, one for each metric of a call.",
		}, []string{"outcome"}),
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "genscore_build_info", Help: "Always 1; the labels describe the binary.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	for _, metric := range metrics.All() {
		t.estimators.WithLabelValues(metric.Name)
	}
	t.cache.WithLabelValues(string(Hit))
	t.cache.WithLabelValues(string(Miss))
	return t
}

// Handler serves the exposition.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.Registry, promhttp.HandlerOpts{})
}

// RecordRequestStart counts a request as in flight until RecordRequestEnd.
func (t *Telemetry) RecordRequestStart() { t.inFlight.Inc() }

// RecordRequestEnd records a request. route is the matched pattern, or empty.
func (t *Telemetry) RecordRequestEnd(route, method string, status int, elapsed time.Duration) {
	if route == "" {
		route = "unmatched"
	}
	if !slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}, method) {
		method = "other"
	}
	t.inFlight.Dec()
	t.requests.WithLabelValues(route, method, strconv.Itoa(status)).Observe(elapsed.Seconds())
}

// RecordEstimate records the computation time of a metric.
func (t *Telemetry) RecordEstimate(metric string, elapsed time.Duration) {
	t.estimators.WithLabelValues(metric).Observe(elapsed.Seconds())
}

// RecordCacheLookup counts one lookup.
func (t *Telemetry) RecordCacheLookup(outcome CacheOutcome) {
	t.cache.WithLabelValues(string(outcome)).Inc()
}
