package scoring

import (
	"context"
	"encoding/json/jsontext"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/store"
)

// assess returns the diagnosis for a run's point. Without a baseline it runs only the copy check, because the best step
// must never be one that replays the training set. It returns nil if the check cannot run, which runs.Reader reports if
// it selects that step.
func (c *Call) assess(ctx context.Context, result *engine.Result) (*store.Assessment, error) {
	findings := result.Diagnosis
	if findings == nil {
		var err error
		resources := engine.Resources{Memory: c.reservation, Cache: c.reservation}
		// The check follows the metrics, whose progress is complete.
		findings, err = c.CheckForCopies(progress.Span(ctx, 1, 1), resources)
		if err != nil && (diagnosis.IsSkippableError(err) || problem.KindOf(err) == problem.TooLarge) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	encoded := make([]jsontext.Value, len(findings))
	for i, finding := range findings {
		var err error
		if encoded[i], err = estimators.Marshal(finding); err != nil {
			return nil, err
		}
	}
	return store.NewAssessment(encoded, string(result.Verdict), result.Inputs[estimators.Real].ID), nil
}
