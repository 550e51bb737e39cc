package knn

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/quantize"
	"github.com/genscore/genscore/internal/dataset"
)

// quantizedRows holds centered rows x as x̂ = scale × codes, with the terms that bound their distances.
type quantizedRows struct {
	quantize.Matrix
	quantization []rowQuantization
	// base and scale are each row's filter terms; see computeFilterTerms.
	base, scale []float32
	filterShape filterShape
}

// rowQuantization holds the per-row inputs of computeDistanceInterval.
type rowQuantization struct {
	scale float64
	// err ≥ ‖x − x̂‖, and maxNorm ≥ max(‖x‖, ‖x̂‖).
	err, maxNorm float64
	// squaredNorm is ‖x‖², and quantizedSquaredNorm is ‖x̂‖².
	squaredNorm, quantizedSquaredNorm float64
}

func (q *Quantizer) newQuantizedRows(rows, dims int) *quantizedRows {
	return wrapCodes(quantize.NewMatrix(q.Kernels, rows, dims), int16FilterShape)
}

func (q *Quantizer) newInt7Rows(rows, dims int) *quantizedRows {
	return wrapCodes(quantize.NewInt7Matrix(q.Kernels, rows, dims), q.int7FilterShape)
}

func wrapCodes(codes *quantize.Matrix, shape filterShape) *quantizedRows {
	rows := len(codes.Scales)
	return &quantizedRows{
		Matrix: *codes, filterShape: shape,
		quantization: make([]rowQuantization, rows), base: make([]float32, rows), scale: make([]float32, rows),
	}
}

// selectRows copies the given rows for filtering. The copy has no rowQuantization.
func (r *quantizedRows) selectRows(rows []int32) *quantizedRows {
	return &quantizedRows{Matrix: *r.SelectRows(rows), base: gather(r.base, rows), scale: gather(r.scale, rows)}
}

// quantizeRows stores the given rows of matrix in each of outputs.
func (q *Quantizer) quantizeRows(
	ctx context.Context, matrix *dataset.Matrix, rows []int32, outputs ...*quantizedRows,
) error {
	return parallel.ForRanges(ctx, len(rows), rowsPerTask(matrix.Dims()), func(from, to int) error {
		x := make([]float64, matrix.Dims())
		for i := from; i < to; i++ {
			squaredNorm, maxAbs := matrix.Subtract(x, int(rows[i]), q.center)
			for _, r := range outputs {
				q.quantizeRow(r, i, x, squaredNorm, maxAbs, 0)
			}
		}
		return nil
	})
}

// quantizeRow stores x as row i. inputError bounds the norm of the error that x already has.
func (q *Quantizer) quantizeRow(r *quantizedRows, i int, x []float64, squaredNorm, maxAbs, inputError float64) {
	const minMagnitude = 1e-150 // The square of a smaller value may underflow.
	info := rowQuantization{squaredNorm: squaredNorm, err: minMagnitude * math.Sqrt(float64(len(x)))}
	if maxAbs > minMagnitude {
		codeSquares, errorSquares := r.EncodeNearest(i, x, squaredNorm, maxAbs)
		info.scale = r.Scales[i]
		info.quantizedSquaredNorm = codeSquares * info.scale * info.scale
		// The last term covers float64 rounding in centering and scaling.
		info.err = math.Sqrt(errorSquares)*info.scale*(1+1e-9) + 1e-15*math.Sqrt(squaredNorm)
	}
	info.err += inputError
	info.maxNorm = math.Sqrt(squaredNorm)*(1+1e-9) + info.err
	r.quantization[i] = info
	r.base[i], r.scale[i] = q.computeFilterTerms(&info, r.filterShape)
}

// filterShape holds the free parameters of computeFilterTerms. The bound is tightest for two rows whose cosine is α and
// whose relative error is η√(1 − α²).
type filterShape struct{ alpha, eta float64 }

// int16FilterShape suits small errors and near pairs.
var int16FilterShape = filterShape{alpha: 1, eta: 1.0 / 2048}

// computeFilterTerms splits a lower bound into one term per row. With the errors e = x − x̂ and f = y − ŷ,
//
//	‖x − y‖² = ‖x‖² + ‖y‖² − 2 x̂·ŷ − 2 e·f − 2 e·(ŷ − αx̂) − 2 f·(x̂ − αŷ) − 2α (e·x̂ + f·ŷ)
//
// for any α in [0, 1]. Since 2 e·x̂ ≤ ‖x‖² − ‖x̂‖², and 2 e·v ≤ ‖e‖²/η + η‖v‖² for any η > 0, that is at least
//
//	baseˣ + baseʸ − (2 − 4αη) x̂·ŷ, where baseˣ = (1 − α)‖x‖² + (α − η − ηα²)‖x̂‖² − (1 + 1/η)‖e‖²
//
// Subtracting a further 2e-6 (‖x̂‖² + ‖e‖²/η) + 1e-28 from each base covers float32 rounding and underflow.
func (q *Quantizer) computeFilterTerms(info *rowQuantization, shape filterShape) (base, scale float32) {
	norm, err := math.Sqrt(info.quantizedSquaredNorm)*q.inverseScale, info.err*q.inverseScale
	if max(norm, err) > 1e15 {
		return float32(math.Inf(-1)), 0 // Outside float32 range: the filter passes all pairs of this row.
	}
	alpha, eta := shape.alpha, shape.eta
	if norm > 1e-18 {
		scale = float32(info.scale * q.inverseScale * math.Sqrt(2-4*alpha*eta))
	}
	return float32((1-alpha)*(info.squaredNorm*q.inverseScale*q.inverseScale) +
		(alpha-eta-eta*alpha*alpha-2e-6)*norm*norm - (1+(1+2e-6)/eta)*err*err - 1e-28), scale
}

// scaleRadii converts squared radii to the units of computeFilterTerms.
func (q *Quantizer) scaleRadii(dst []float32, radii []float64) {
	factor := q.inverseScale * (1 + 1e-6)
	for i, r := range radii {
		dst[i] = float32(r * q.inverseScale * factor)
	}
}

// computeDistanceInterval returns an interval that contains the squared distance between two rows, given the dot
// product of their codes. It is the intersection of two intervals:
//
//	‖x̂ − ŷ‖² ± (2D + E)E, with E = eˣ + eʸ, by the triangle inequality
//	‖x‖² + ‖y‖² − 2 x̂·ŷ ± 2(eˣ‖y‖ + eʸ‖x‖), by Cauchy–Schwarz
//
// The first is tight for near pairs, the second if one row is near the center. tolerance × (‖x‖² + ‖y‖²) covers float64
// rounding, here and in the exact distance. If the second interval lies beyond radius, it is returned alone.
func computeDistanceInterval(x, y *rowQuantization, dot int32, tolerance, radius float64) (lower, upper float64) {
	cross := 2 * x.scale * (y.scale * float64(dot))
	tolerance = tolerance*(x.squaredNorm+y.squaredNorm) + 1e-300
	estimate := x.squaredNorm + y.squaredNorm - cross
	halfWidth := 2*(x.err*y.maxNorm+y.err*x.maxNorm) + tolerance
	if lower, upper = estimate-halfWidth, estimate+halfWidth; lower > radius {
		return lower, upper
	}
	quantizedEstimate, err := x.quantizedSquaredNorm+y.quantizedSquaredNorm-cross, x.err+y.err
	halfWidth = (2*math.Sqrt(math.Abs(quantizedEstimate)+tolerance)+err)*err + tolerance
	return fastMax(lower, quantizedEstimate-halfWidth), fastMin(upper, quantizedEstimate+halfWidth)
}

// fastMax and fastMin are max and min without the costly handling of NaN and −0.
func fastMax(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

func fastMin(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

// summationTolerance bounds the relative float64 error of a squared distance, with a safety factor of 10.
func summationTolerance(dims int) float64 { return 10 * linalg.ExpansionErrorBound(dims) }
