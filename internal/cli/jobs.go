package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/genscore/genscore/internal/service/jobs"
	"github.com/genscore/genscore/internal/service/runs"
	"github.com/genscore/genscore/internal/service/scoring"
)

// jobGracePeriod is short, because a requeued job only has to restart.
const jobGracePeriod = 5 * time.Second

// startQueue starts the workers, and registers the gauges of the queue and the runs.
func startQueue(
	ctx context.Context, c *config, service *scoring.Service, log *slog.Logger,
) (queue *jobs.Queue, stop func()) {
	queue = jobs.New(jobs.Config{
		Scoring: service, Log: log, WorkerCount: c.getWorkerCount(), MaxJobs: c.MaxJobs,
		ShutdownGracePeriod: min(jobGracePeriod, c.ShutdownTimeout),
	})
	runReader := runs.Reader{Store: service.Store, Registry: service.Engine.Registry}
	service.Telemetry.RegisterStoredGauges(log, queue.Gauges(), runReader.Gauges(c.GaugeRuns))
	return queue, queue.Start(ctx)
}
