package engine

import (
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// callOptions are the options that the engine reads itself.
type callOptions struct {
	Baseline     bool   `json:"baseline"`
	Evidence     bool   `json:"evidence"`
	FeatureSpace string `json:"feature_space"`
	estimators.Seeded
	tableOptions
}

var callOptionNames = []string{"baseline", "column_types", "date_order", "evidence", featureSpaceOption}

// selection is a request whose names have been validated.
type selection struct {
	// metrics has at least one element, in the order of the registry.
	metrics []*estimators.Estimator
	options callOptions
}

// Validate checks the names of a request's metrics, options and inputs, so that a caller can refuse it before it
// loads any data. Prepare repeats these checks.
func (e *Engine) Validate(request Request, inputNames []string) error {
	_, err := e.selectMetrics(request, inputNames)
	return err
}

func (e *Engine) selectMetrics(request Request, inputNames []string) (s selection, err error) {
	if s.metrics, err = e.findMetrics(request); err != nil {
		return s, err
	}
	if err := estimators.ReadOptions(&s.options, request.Options); err != nil {
		return s, err
	}
	if err := estimators.Validate(&s.options.tableOptions); err != nil {
		return s, err
	}
	names := slices.Concat(slices.Sorted(slices.Values(inputNames)), slices.Sorted(maps.Keys(request.Options)))
	names = slices.DeleteFunc(names, func(name string) bool {
		// A baseline accepts real and test even if no metric does.
		return slices.Contains(callOptionNames, name) ||
			s.options.Baseline && (name == estimators.Real || name == estimators.Test)
	})
	if err := estimators.CheckNames(names, s.metrics...); err != nil {
		return s, err
	}
	for _, metric := range s.metrics {
		names := slices.Sorted(maps.Keys(request.Metrics[metric.Name]))
		if err := estimators.CheckNames(names, metric); err != nil {
			return s, err
		}
		if i := slices.IndexFunc(names, metric.HasInput); i >= 0 {
			return s, problem.New(problem.Invalid, names[i],
				"is an input, not an option of %s; send it beside metrics", metric.Name)
		}
	}
	return s, nil
}

func (e *Engine) findMetrics(request Request) ([]*estimators.Estimator, error) {
	names := slices.Sorted(maps.Keys(request.Metrics))
	for _, name := range names {
		if _, err := e.Registry.Find(name); err != nil {
			return nil, problem.In("metrics", err)
		}
	}
	if request.IsStandardReport() {
		names = StandardReport()
	}
	metrics := slices.DeleteFunc(slices.Clone(e.Registry.All()), func(metric *estimators.Estimator) bool {
		return !slices.Contains(names, metric.Name)
	})
	if len(metrics) == 0 {
		return nil, problem.New(problem.Invalid, "metrics",
			"is missing, and the registry has no metric of the standard report; name the metrics")
	}
	return metrics, nil
}
