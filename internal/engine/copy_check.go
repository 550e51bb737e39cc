package engine

import (
	"context"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// CheckForCopies runs the memorization test alone, on a subsample. It costs far less than a baseline.
// The error is Undefined if the call lacks rows of real or generated.
func (c *Call) CheckForCopies(ctx context.Context, r Resources) ([]diagnosis.Finding, error) {
	for _, name := range []string{estimators.Real, estimators.Generated} {
		if c.aligned[name] == nil || c.aligned[name].Statistics {
			return nil, problem.New(problem.Undefined, name, "has no rows to check for copies; send samples")
		}
	}
	request := c.buildDiagnosisRequest(ctx, r)
	var err error
	if request.Inputs, err = materializeInputs(ctx, c.aligned, r); err != nil {
		return nil, err
	}
	if request.Inputs, err = estimators.AlignInputs(request.Inputs, nil, true, request.Reserve); err != nil {
		return nil, err
	}
	request.DiagnosesColumns = hasMixedColumns(request.Inputs)
	check, err := diagnosis.NewCopyCheck(request)
	if err != nil {
		return nil, err
	}
	// The held-out rows' test depends on real alone, so every check against a stored real shares it.
	baseline, sources := check.GetBaselineTask(), []*dataset.Matrix{c.aligned[estimators.Real]}
	cached, isCached := estimators.CacheGet[cachedOutcome](request.Workspace, baseline.Key(), sources)
	tasks := slices.DeleteFunc(check.Tasks, func(task *estimators.Task) bool { return isCached && task == baseline })
	taskResults, err := r.execute(ctx, tasks, func(error) bool { return false })
	if err != nil {
		return nil, err
	}
	outcomes := indexOutcomes(taskResults)
	if isCached {
		outcomes[baseline.Key()] = diagnosis.Outcome(cached)
	} else {
		estimators.CachePut(request.Workspace, baseline.Key(), sources, cachedOutcome(outcomes[baseline.Key()]))
	}
	return check.Diagnose(outcomes)
}

// cachedOutcome has no per-sample arrays.
type cachedOutcome diagnosis.Outcome

func (cachedOutcome) SizeBytes() int64 { return 4 << 10 }
