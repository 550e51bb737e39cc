package density

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// explicitModel is embedded by the models that the request specifies completely, so that nothing is fitted.

type explicitModel struct{}

func (explicitModel) estimateMemory(*likelihoodRequest) int64 { return 0 }

type reportedModel struct{ explicitModel }

func (reportedModel) resolve(input, resolved *likelihoodRequest) error {
	if input.LogProbs.Dims() > 1 {
		return problem.New(problem.Invalid, "log_probs",
			"has %d values a row; send a flat array with one number for each sample, summed over its "+
				"dimensions", input.LogProbs.Dims())
	}
	resolved.LogProbs, resolved.Dims = input.LogProbs, input.Dims
	if samples := cmp.Or(input.Test, input.Real); samples != nil && resolved.Dims == 0 {
		resolved.Dims = samples.Dims()
	}
	return nil
}

func (reportedModel) computeLogDensities(
	_ context.Context, _ *estimators.Env, q *likelihoodRequest, _ *likelihoodResult,
) ([]float64, error) {
	if !q.PerSample {
		return nil, nil // The summaries read log_probs in place.
	}
	return q.LogProbs.Values(), nil
}

type categoricalModel struct{ explicitModel }

// massTolerance accepts probabilities that were rounded to float32 or to five decimals.
const massTolerance = 1e-4

func (categoricalModel) resolve(input, resolved *likelihoodRequest) error {
	probabilities := input.Probabilities
	if probabilities == nil {
		return estimators.NewMissingInputError("probabilities", "the model categorical")
	}
	if probabilities.Rows() > 1 && probabilities.Dims() > 1 {
		return problem.New(problem.Invalid, "probabilities",
			"is a table of %d by %d; send a flat array with one probability for each class", probabilities.Rows(),
			probabilities.Dims())
	}
	classes, mass := probabilities.Values(), 0.0
	for class, probability := range classes {
		if probability < 0 {
			return problem.New(problem.Invalid, "probabilities",
				"class %d has %g; send probabilities, not logits or logarithms", class, probability)
		}
		mass += probability
	}
	if math.Abs(mass-1) > massTolerance {
		return problem.New(problem.Invalid, "probabilities", "they sum to %g, not 1; divide them by their sum", mass)
	}
	name, scored := input.getScoredInput()
	if scored.Dims() > 1 {
		return problem.New(problem.Invalid, name,
			"has %d values a row; send one class number for each sample, not one-hot rows", scored.Dims())
	}
	resolved.Probabilities = probabilities
	return nil
}

func (categoricalModel) computeLogDensities(
	ctx context.Context, _ *estimators.Env, q *likelihoodRequest, _ *likelihoodResult,
) ([]float64, error) {
	name, scored := q.getScoredInput()
	classes, logs := q.Probabilities.Values(), hugepage.Make[float64](scored.Rows())
	for class, probability := range classes {
		classes[class] = math.Log(probability)
	}
	return logs, estimators.ForEachRowBlock(ctx, func(b estimators.Block) error {
		for i, value := range b.Values[0] {
			class := int(value)
			if float64(class) != value || uint(class) >= uint(len(classes)) {
				return problem.New(problem.Invalid, name,
					"row %d (counted from 0) is %g, but probabilities has the classes 0 to %d; "+
						"number the classes from 0, and list a class that the model rules out with probability 0",
					b.First+i, value, len(classes)-1)
			}
			logs[b.First+i] = classes[class]
		}
		return nil
	}, scored)
}

type uniformModel struct{ explicitModel }

func (uniformModel) resolve(input, resolved *likelihoodRequest) error {
	resolved.Low, resolved.High = input.Low, input.High
	_, _, err := resolved.getBounds()
	return err
}

// getBounds returns the lower and upper bound of each column.
func (q *likelihoodRequest) getBounds() (low, high []float64, err error) {
	scoredName, scored := q.getScoredInput()
	broadcast := func(name string, matrix *dataset.Matrix) ([]float64, error) {
		if matrix == nil {
			return nil, estimators.NewMissingInputError(name, "the model uniform")
		}
		values := matrix.Values()
		if len(values) != 1 && len(values) != scored.Dims() {
			return nil, problem.New(problem.Invalid, name,
				"has %d values but %s has %d a row; send one number, or one for each column", len(values), scoredName,
				scored.Dims())
		}
		return slices.Repeat(values, scored.Dims()/len(values)), nil
	}
	if low, err = broadcast("low", q.Low); err != nil {
		return nil, nil, err
	}
	if high, err = broadcast("high", q.High); err != nil {
		return nil, nil, err
	}
	for k := range low {
		if low[k] >= high[k] {
			return nil, nil, problem.New(problem.Invalid, "high",
				"is %g in column %d, where low is %g; a box needs high above low", high[k], k, low[k])
		}
	}
	return low, high, nil
}

func (uniformModel) computeLogDensities(
	_ context.Context, _ *estimators.Env, q *likelihoodRequest, _ *likelihoodResult,
) ([]float64, error) {
	low, high, err := q.getBounds()
	if err != nil {
		return nil, err
	}
	logDensity := 0.0
	for k := range low {
		if width := high[k] - low[k]; math.IsInf(width, 1) {
			logDensity -= math.Log(high[k]/2-low[k]/2) + math.Ln2
		} else {
			logDensity -= math.Log(width)
		}
	}
	_, scored := q.getScoredInput()
	logs, row := slices.Repeat([]float64{logDensity}, scored.Rows()), make([]float64, scored.Dims())
	for i := range logs {
		for k, v := range scored.CopyRow(row, i) {
			if v < low[k] || v > high[k] {
				logs[i] = math.Inf(-1)
			}
		}
	}
	return logs, nil
}
