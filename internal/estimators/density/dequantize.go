package density

import (
	"context"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// dequantizeOptions are embedded by the requests that fit a continuous density.
type dequantizeOptions struct {
	Dequantize bool `json:"dequantize,omitzero" default:"false" doc:"For kde and gaussian_mixture: adds one grid step of seeded uniform noise to the columns that are discrete in real, in every set."`
}

// dequantizeFields are embedded by their results.
type dequantizeFields struct {
	DequantizedColumns *int `json:"dequantized_columns,omitzero" doc:"With dequantize: the number of columns that were dequantized."`
}

// estimateNoiseMemory returns an upper bound in bytes for dequantized copies of matrices, any of which may be nil.
func (o dequantizeOptions) estimateNoiseMemory(matrices ...*dataset.Matrix) (bytes int64) {
	for _, matrix := range matrices {
		if o.Dequantize && matrix != nil {
			bytes += 8 * int64(matrix.Rows()) * int64(matrix.Dims()+1)
		}
	}
	return bytes
}

// gridSteps holds the step of each discrete column, and 0 for the others.
type gridSteps []float64

func (g gridSteps) SizeBytes() int64 { return 8 * int64(len(g)) }

// dequantize replaces each non-nil matrix by a copy with uniform noise in the columns that are discrete in reference.
// The input's name seeds the noise, so equal matrices get independent noise.
func dequantize(
	ctx context.Context, env *estimators.Env, seed estimators.Seeded, reference *dataset.Matrix,
	matrices map[string]**dataset.Matrix,
) (dequantizeFields, error) {
	steps, err := estimators.GetOrCompute(env.Workspace, "grid", []*dataset.Matrix{reference},
		func() (gridSteps, error) {
			steps := make(gridSteps, reference.Dims())
			return steps, parallel.ForRanges(ctx, len(steps), 16, func(from, to int) error {
				for column := from; column < to; column++ {
					steps[column] = detectGridStep(reference, column)
				}
				return nil
			})
		})
	if err != nil {
		return dequantizeFields{}, err
	}
	discreteCount := len(slices.DeleteFunc(slices.Clone(steps), func(step float64) bool { return step == 0 }))
	for name, target := range matrices {
		matrix := *target
		if matrix == nil || discreteCount == 0 {
			continue
		}
		*target, err = estimators.GetOrCompute(env.Workspace, fmt.Sprint("dequantized ", name, " ", seed.Seed),
			[]*dataset.Matrix{matrix, reference}, func() (*dataset.Matrix, error) {
				values, random := matrix.Values(), seed.NewRandom("dequantize "+name)
				for row := range slices.Chunk(values, len(steps)) {
					for column, step := range steps {
						if step > 0 {
							row[column] += float64(step * (random.Float64() - 0.5))
						}
					}
				}
				noisy := dataset.New(matrix.Rows(), matrix.Dims(), values).WithMeta(matrix.Meta)
				noisy.Stored = matrix.Stored && reference.Stored
				return noisy, ctx.Err()
			})
		if err != nil {
			return dequantizeFields{}, err
		}
	}
	return dequantizeFields{DequantizedColumns: &discreteCount}, nil
}

// warnIfDiscrete warns about the first discrete column of a matrix that reaches a KDE without dequantization.
func warnIfDiscrete(env *estimators.Env, name string, matrix *dataset.Matrix) {
	for column := range matrix.Dims() {
		if step := detectGridStep(matrix, column); step > 0 {
			env.Warn("discrete_columns",
				"%s has discrete columns, the first being column %d (counted from 0) with steps of %.6g; "+
					"a kernel density rewards hitting that grid exactly, so set dequantize to true", name, column, step)
			return
		}
	}
}
