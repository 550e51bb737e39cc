package linalg

import (
	"context"
	"errors"
	"math"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// maxExactDeviation is the largest integer of which float32BatchDepth squares sum to at most 2²⁴.
const maxExactDeviation = 362

var errInexact = errors.New("linalg: the row is not exact in float32 products")

// HasExactFloat32Covariance reports whether UpperCovariance uses float32 products, because they are exact. That holds
// for small integers, such as pixels.
func HasExactFloat32Covariance(ctx context.Context, matrix *dataset.Matrix) bool {
	origin, err := subsampleMean(ctx, matrix)
	return err == nil && findIntegerOrigin(ctx, matrix, origin) != nil
}

// findIntegerOrigin returns mean rounded to integers if all rows differ from that by integers of at most
// maxExactDeviation, and else nil.
func findIntegerOrigin(ctx context.Context, matrix *dataset.Matrix, mean []float64) []float64 {
	if matrix.Dims() < MinFloat32Cols {
		return nil
	}
	origin := make([]float64, len(mean))
	for j, value := range mean {
		origin[j] = math.Round(value)
	}
	if parallel.ForRanges(ctx, matrix.Rows(), 1+1<<18/len(origin), func(from, to int) error {
		row, codes := make([]float64, len(origin)), make([]int16, len(origin))
		for i := from; i < to; i++ {
			if _, maxAbs := matrix.Subtract(row, i, origin); !(maxAbs <= maxExactDeviation) {
				return errInexact
			}
			if _, squaredError := simd.Best().Quantize(codes, row, 1); squaredError != 0 {
				return errInexact
			}
		}
		return nil
	}) != nil {
		return nil
	}
	return origin
}
