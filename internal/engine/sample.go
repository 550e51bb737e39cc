package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/density"
)

// Draw is a sample from a fitted model.
type Draw struct {
	Samples *dataset.Matrix             `json:"-"`
	ID      string                      `json:"id"`
	Rows    int                         `json:"rows"`
	Dims    int                         `json:"dims"`
	Inputs  map[string]InputDescription `json:"inputs"`
	// Fitted describes the model and echoes the resolved options.
	Fitted   estimators.Fields    `json:"fitted"`
	Warnings []estimators.Warning `json:"warnings"`
}

var sampler = density.Sampler()

// IsSampleInput reports whether Sample accepts a dataset under that name.
func IsSampleInput(name string) bool { return sampler.HasInput(name) }

// ValidateSample is Validate for Sample.
func ValidateSample(options Options, inputNames []string) error {
	names := slices.Concat(slices.Sorted(slices.Values(inputNames)), slices.Sorted(maps.Keys(options)))
	return estimators.CheckNames(names, sampler)
}

// Sample fits a density and draws rows from it. It does not use r.Executor, since samples are never cached.
func (e *Engine) Sample(ctx context.Context, options Options, inputs map[string]Input, r Resources) (*Draw, error) {
	if err := ValidateSample(options, slices.Collect(maps.Keys(inputs))); err != nil {
		return nil, err
	}
	matrices := map[string]*dataset.Matrix{}
	for name, input := range inputs {
		if table, isTable := input.Data.(*dataset.Table); isTable {
			return nil, refuseTable(name, table)
		}
		matrices[name] = input.Data.(*dataset.Matrix)
	}
	task, err := sampler.Bind(estimators.Arguments{Inputs: matrices, Options: options, Limits: e.Limits})
	if err != nil {
		return nil, err
	}
	r.Executor = nil
	taskResults, err := r.execute(ctx, []*estimators.Task{task}, func(error) bool { return false })
	if err != nil {
		return nil, err
	}
	result, err := estimators.GetResult[density.SampleResult](taskResults[0].Outcome)
	if err != nil {
		return nil, err
	}
	return &Draw{
		Samples: result.Samples, ID: result.Samples.ID(), Rows: result.Samples.Rows(), Dims: result.Samples.Dims(),
		Inputs: describeInputs(inputs), Fitted: taskResults[0].Fields,
		Warnings: append([]estimators.Warning{}, taskResults[0].Warnings...),
	}, nil
}
