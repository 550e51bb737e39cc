package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

// normalization maps x to (x − origin)/scale, so that a typical cluster has unit variance. The ridge and the priors are
// then independent of the data's units and of the distance between clusters.
type normalization struct{ origin, scale []float64 }

// fitNormalization takes origin from the largest cluster and scale from the within-cluster variance. A column that is
// constant within clusters uses its total variance, or 1 if that is 0. maxVariance is the maximum total variance of a
// normalized column.
func fitNormalization(
	ctx context.Context, matrix *dataset.Matrix, clusters *kmeans.Model,
) (f normalization, maxVariance float64, err error) {
	members, largest := make([][]int, clusters.K), 0
	for i, c := range clusters.Labels {
		if members[c] = append(members[c], i); len(members[c]) > len(members[largest]) {
			largest = c
		}
	}
	f = normalization{origin: clusters.Centroid(largest), scale: make([]float64, matrix.Dims())}
	for _, rows := range members {
		_, variances, err := units.ComputeMoments(ctx, matrix.SelectRows(rows))
		if err != nil {
			return f, 0, err
		}
		floats.AddScaled(f.scale, float64(len(rows)-1)/float64(max(1, matrix.Rows()-clusters.K)), variances)
	}
	_, totalVariances, err := units.ComputeMoments(ctx, matrix)
	if err != nil {
		return f, 0, err
	}
	for j, variance := range f.scale {
		if variance == 0 {
			variance = totalVariances[j]
		}
		if variance == 0 {
			variance = 1
		}
		f.scale[j], maxVariance = math.Sqrt(variance), max(maxVariance, totalVariances[j]/variance)
	}
	return f, maxVariance, nil
}

// normalizeRows fills buffer with normalized rows of matrix, starting at from, and returns the filled view.
func (f normalization) normalizeRows(buffer blas64.General, matrix *dataset.Matrix, from int) blas64.General {
	block := linalg.CenterRows(buffer, matrix, from, f.origin)
	for i := range block.Rows {
		floats.Div(linalg.Row(block, i), f.scale)
	}
	return block
}

// denormalize maps row back to the input's units in place.
func (f normalization) denormalize(row []float64) []float64 {
	floats.Mul(row, f.scale)
	floats.Add(row, f.origin)
	return row
}

// logJacobian returns the term that converts a log density of normalized rows to the input's units.
func (f normalization) logJacobian() (sum float64) {
	for _, scale := range f.scale {
		sum -= math.Log(scale)
	}
	return sum
}
