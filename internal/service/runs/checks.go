package runs

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
)

// Checks are what FindBest would report about a run, for all of its metrics at once.
type Checks struct {
	SkippedSteps []int64 `json:"skipped_steps"`
	// Warnings has the metrics whose steps are not comparable.
	Warnings map[string][]estimators.Warning `json:"warnings"`
}

func (r Reader) checkRun(ctx context.Context, run string) (*Checks, error) {
	skippedSteps, err := r.Store.ListMemorizedSteps(ctx, run)
	if err != nil {
		return nil, err
	}
	metrics, err := r.Store.ListRunMetrics(ctx, run)
	if err != nil {
		return nil, err
	}
	checks := &Checks{SkippedSteps: append([]int64{}, skippedSteps...), Warnings: map[string][]estimators.Warning{}}
	for _, metric := range metrics {
		warnings, err := r.findSetupDifferences(ctx, []string{run}, Field{metric: metric})
		if err != nil {
			return nil, err
		}
		if len(warnings) > 0 {
			checks.Warnings[metric] = warnings
		}
	}
	return checks, nil
}
