package jobs

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/genscore/genscore/internal/service/telemetry"
)

// Gauges returns the Prometheus gauges of the queue that all processes share.
func (q *Queue) Gauges() telemetry.StoredGauges {
	describe := func(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, nil, nil) }
	depth := describe("genscore_queue_depth", "Number of queued jobs.")
	age := describe("genscore_queue_age_seconds", "Age of the oldest queued job; 0 if none is queued.")
	capacity := describe("genscore_queue_capacity", "Maximum number of queued and running jobs.")
	running := describe("genscore_jobs_running", "Number of running jobs.")
	failed := describe("genscore_jobs_failed_last_hour", "Number of jobs that failed in the last hour.")
	return func(ctx context.Context, set telemetry.SetGauge) error {
		stats, err := q.store.GetQueueStats(ctx, time.Now().Add(-time.Hour))
		if err != nil {
			return err
		}
		var oldestAge time.Duration
		if stats.QueuedCount > 0 {
			oldestAge = max(0, time.Since(stats.OldestQueuedAt))
		}
		set(depth, float64(stats.QueuedCount))
		set(age, oldestAge.Seconds())
		set(capacity, float64(q.MaxJobs))
		set(running, float64(stats.RunningCount))
		set(failed, float64(stats.FailedCount))
		return nil
	}
}
