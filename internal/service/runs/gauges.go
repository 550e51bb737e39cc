package runs

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
)

// Gauges exports the highest step of each of the maxRuns most recently updated runs.
func (r Reader) Gauges(maxRuns int) telemetry.StoredGauges {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, append([]string{"run"}, labels...), nil)
	}
	step := describe("genscore_run_step", "The highest step of a run.")
	updated := describe("genscore_run_updated_timestamp_seconds", "When a run last changed.")
	loggedGauge := describe("genscore_run_logged", "A number that the caller logged at a run's highest step.", "name")
	bySection := map[string]*prometheus.Desc{
		"metrics": describe("genscore_score", "A score at a run's highest step.", "metric", "field"),
		"baseline": describe("genscore_score_baseline", "What real data scores, at a run's highest step.", "metric",
			"field"),
		"matched": describe("genscore_score_matched", "What the model scores at the baseline's sizes.", "metric",
			"field"),
	}
	return func(ctx context.Context, set telemetry.SetGauge) error {
		if maxRuns <= 0 {
			return nil
		}
		recent, _, err := r.Store.ListRuns(ctx, store.PageRequest{Limit: maxRuns})
		if err != nil {
			return err
		}
		return r.ForEachRun(ctx, recent, func(run store.Run) error {
			set(step, float64(run.LastStep), run.Name)
			set(updated, float64(run.Updated.UnixMilli())/1000, run.Name)
			forEachValue(string(run.Latest), func(c column, raw gjson.Result) {
				switch value, defined := parseNumber(raw); {
				case !defined:
				case c.section == loggedSection:
					set(loggedGauge, value, run.Name, c.name)
				case r.isScore(c):
					set(bySection[c.section], value, run.Name, c.metric, c.name)
				}
			})
			return nil
		})
	}
}

// isScore distinguishes a metric's result fields from the options that it echoes.
func (r Reader) isScore(c column) bool {
	metric, err := r.Registry.Find(c.metric)
	if err != nil {
		return false
	}
	_, ok := findNumericField(metric, c.name)
	return ok
}
