package telemetry

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// storeTimeout is half of the default scrape timeout of Prometheus, which leaves time for the other series.
const storeTimeout = 5 * time.Second

// SetGauge adds one series to a scrape.
type SetGauge func(gauge *prometheus.Desc, value float64, labels ...string)

// StoredGauges reads series from the store, so they outlive a restart and are the same on every replica.
type StoredGauges func(ctx context.Context, set SetGauge) error

type storedCollector struct {
	log     *slog.Logger
	up      *prometheus.Desc
	sources []StoredGauges
}

// RegisterStoredGauges makes every scrape read sources. Call it once. If the store fails, the scrape still succeeds,
// with genscore_store_up set to 0.
func (t *Telemetry) RegisterStoredGauges(log *slog.Logger, sources ...StoredGauges) {
	up := prometheus.NewDesc("genscore_store_up", "1 if the database answered this scrape.", nil, nil)
	t.Registry.MustRegister(storedCollector{log: log, up: up, sources: sources})
}

// Describe sends no descriptor, which makes this an unchecked collector.
func (storedCollector) Describe(chan<- *prometheus.Desc) {}

func (c storedCollector) Collect(series chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(gauge, err)
		}
		series <- metric
	}
	up := 1.0
	for _, read := range c.sources {
		if err := read(ctx, set); err != nil {
			c.log.Error("reading gauges from the store failed", "error", err)
			up = 0
		}
	}
	set(c.up, up)
}
