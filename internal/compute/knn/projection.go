package knn

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

const maxSketchDims = 384

// projection is a matrix M with ‖M‖₂ ≤ 1. With R = √(I − MᵀM), every v satisfies ‖v‖² = ‖Mv‖² + ‖Rv‖², and ‖R(x − y)‖ ≥
// |‖Rx‖ − ‖Ry‖|. The distance between the sketches (Mx, ‖Rx‖) of two rows is therefore a lower bound on the distance
// between the rows, where ‖Rx‖² = ‖x‖² − ‖Mx‖². The bound holds for any such M, and is tightest for the principal axes.
type projection struct {
	// Row j of M is weights[j] times vector j of the panels.
	panels  []int16
	weights []float64
}

// trainProjection runs one subspace iteration on the given rows, starting from count of them. The resulting axes
// reject nearly as many pairs as the exact principal axes.
func (q *Quantizer) trainProjection(
	ctx context.Context, matrix *dataset.Matrix, rows []int32, count int,
) (*projection, error) {
	x := linalg.NewMatrix(len(rows), matrix.Dims())
	err := parallel.ForRanges(ctx, len(rows), rowsPerTask(x.Cols), func(from, to int) error {
		for i := from; i < to; i++ {
			// Normalizing the rows keeps outliers from dominating the axes.
			if squaredNorm, _ := matrix.Subtract(linalg.Row(x, i), int(rows[i]), q.center); squaredNorm > 0 {
				floats.Scale(1/math.Sqrt(squaredNorm), linalg.Row(x, i))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	initial := x
	initial.Rows = min(count, len(rows))
	initial.Stride *= len(rows) / initial.Rows
	// Pivoting puts the dominant axes first, as truncate requires.
	axes, err := linalg.IterateSubspace(ctx, x, initial, 1, true)
	if err != nil {
		return nil, err
	}
	return q.newProjection(axes), nil
}

// newProjection quantizes approximately orthonormal axes and rescales them by the Gershgorin bound on the largest
// eigenvalue of MMᵀ, so that ‖M‖₂ ≤ 1 holds for any input.
func (q *Quantizer) newProjection(axes blas64.General) *projection {
	count, dims := axes.Rows, axes.Cols
	rows, origin := q.newQuantizedRows(count, dims), make([]float64, dims)
	for j := range count {
		axis := linalg.Row(axes, j)
		squaredNorm, maxAbs := q.Kernels.Center64(axis, axis, origin)
		q.quantizeRow(rows, j, axis, squaredNorm, maxAbs, 0)
	}
	p, cols := &projection{panels: rows.PackAll(), weights: make([]float64, count)}, simd.RoundUp(count, simd.ColStep)
	gram := make([]int32, simd.RoundUp(count, simd.RowStep)*cols)
	rows.MultiplyRows(gram, cols, 0, count, p.panels, count)
	eigenvalue := 1.0
	for i := range count {
		sum := 0.0
		for j := range count {
			sum += math.Abs(float64(gram[i*cols+j])) * rows.quantization[i].scale * rows.quantization[j].scale
		}
		eigenvalue = max(eigenvalue, sum)
	}
	for j := range count {
		p.weights[j] = rows.quantization[j].scale / math.Sqrt(eigenvalue*(1+1e-9))
	}
	return p
}

// truncate returns the projection on the leading sketchDims − 1 axes.
func (p *projection) truncate(sketchDims int) *projection {
	return &projection{panels: p.panels, weights: p.weights[:sketchDims-1]}
}

// project returns the quantized sketches of the quantized rows in full.
func (q *Quantizer) project(ctx context.Context, p *projection, full *quantizedRows) (*quantizedRows, error) {
	axisCount := len(p.weights)
	sketches, origin := q.newQuantizedRows(len(full.quantization), axisCount+1), make([]float64, axisCount+1)
	return sketches, full.ForEachProductBlock(ctx, p.panels, axisCount, func(dots []int32, stride, from, to int) {
		sketch := make([]float64, axisCount+1)
		for i := from; i < to; i++ {
			info := &full.quantization[i]
			for j, dot := range dots[(i-from)*stride:][:axisCount] {
				sketch[j] = float64(dot) * p.weights[j] * info.scale
			}
			sketch[axisCount] = 0
			squaredNorm, maxAbs := q.Kernels.Center64(sketch, sketch, origin)
			residualNorm := math.Sqrt(max(0, info.quantizedSquaredNorm-squaredNorm))
			sketch[axisCount] = residualNorm
			// The square root of a difference retains only half of float64's precision.
			q.quantizeRow(sketches, i, sketch, squaredNorm+residualNorm*residualNorm, max(maxAbs, residualNorm),
				info.err+1e-6*info.maxNorm)
		}
	})
}
