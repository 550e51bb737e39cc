package scaling

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

const (
	blockRows = 96
	// maxScaledValue keeps sums of squared distances within the range of float64.
	maxScaledValue = 1e140
)

// Apply returns matrix scaled. Equal rows, in one matrix or in several, stay exactly equal.
func (t *Transform) Apply(ctx context.Context, env *estimators.Env, matrix *dataset.Matrix) (*dataset.Matrix, error) {
	if t.standardizer.Means == nil {
		return matrix, nil
	}
	// The result is cached across requests only if both matrix and the reference are stored datasets.
	source := matrix.WithMeta(matrix.Meta)
	source.Stored = matrix.Stored && t.isStored
	return estimators.GetOrCompute(env.Workspace, t.name, []*dataset.Matrix{source}, func() (*dataset.Matrix, error) {
		scale := t.scaleRows
		if matrix.Statistics {
			scale = t.scaleStatistics
		}
		rows, err := scale(ctx, matrix)
		if err != nil {
			return nil, err
		}
		scaled := dataset.New(rows.Rows, rows.Cols, rows.Data).WithMeta(matrix.Meta)
		scaled.Stored = source.Stored
		return scaled, nil
	})
}

func (t *Transform) scaleRows(ctx context.Context, matrix *dataset.Matrix) (blas64.General, error) {
	scaled := linalg.NewMatrix(matrix.Rows(), matrix.Dims())
	newBuffer := func() blas64.General { return linalg.NewMatrix(min(blockRows, matrix.Rows()), matrix.Dims()) }
	return scaled, parallel.ForWithScratch(ctx, (matrix.Rows()+blockRows-1)/blockRows, newBuffer,
		func(buffer blas64.General, i int) error {
			block := linalg.View(buffer, 0, 0, min(blockRows, matrix.Rows()-i*blockRows), matrix.Dims())
			for r := range block.Rows {
				for j, value := range t.standardizer.Apply(matrix.CopyRow(linalg.Row(block, r), i*blockRows+r)) {
					if math.Abs(value) > maxScaledValue {
						return newOutOfRangeError(i*blockRows+r, j)
					}
				}
			}
			out := linalg.View(scaled, i*blockRows, 0, block.Rows, block.Cols)
			if t.whitening.Rows == 0 {
				copy(out.Data, block.Data[:block.Rows*block.Cols])
			} else {
				linalg.SerialGemm(blas.NoTrans, blas.NoTrans, 1, block, t.whitening, 0, out)
			}
			return nil
		})
}

func newOutOfRangeError(row, column int) error {
	return problem.New(problem.Invalid, "scaling",
		"puts row %d, column %d (counted from 0) more than %g standard deviations from the mean; "+
			"remove that row or use none",
		row, column, maxScaledValue)
}

// Invert maps scaled row-major values back to the input's units in place.
func (t *Transform) Invert(rows []float64) {
	dims := len(t.standardizer.Means)
	if dims == 0 {
		return
	}
	if t.coloring.Rows > 0 {
		all := blas64.General{Rows: len(rows) / dims, Cols: dims, Stride: dims, Data: rows}
		for from := 0; from < all.Rows; from += blockRows {
			block := linalg.View(all, from, 0, min(blockRows, all.Rows-from), dims)
			linalg.SerialGemm(blas.NoTrans, blas.NoTrans, 1, linalg.Clone(block), t.coloring, 0, block)
		}
	}
	for i := range rows {
		rows[i] = rows[i]*t.standardizer.Scales[i%dims] + t.standardizer.Means[i%dims]
	}
}
