package fld

import (
	"context"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/simd"
)

// maxFloat64Entries is the size above which distances are stored as float32.
const maxFloat64Entries = 1 << 25

// distanceMatrix holds the squared distance from each row to each center and, in the last column, to the background.
// Every epoch reads all entries, and recomputing them would cost many times more.
type distanceMatrix struct {
	rows, cols int
	// Exactly one of values64 and values32 is set.
	values64 []float64
	values32 []float32
}

func newDistanceMatrix(rows, centers int) *distanceMatrix {
	entries := rows * (centers + 1)
	if entries <= maxFloat64Entries {
		return &distanceMatrix{values64: hugepage.Make[float64](entries)}
	}
	return &distanceMatrix{values32: hugepage.Make[float32](entries)}
}

func estimateDistanceMemory(rows, centers int) int64 {
	entries := int64(rows) * int64(centers+1)
	if entries <= maxFloat64Entries {
		return 8 * entries
	}
	return 4 * entries
}

// compute fills the matrix, which must have the capacity, and returns each center's minimum squared distance.
func (t *distanceMatrix) compute(ctx context.Context, rows, centers gram.Rows) (minDistances []float64, err error) {
	t.rows, t.cols = rows.Len, centers.Len+1
	if t.values64 != nil {
		return gram.PairwiseSquaredDistances(ctx, t.values64, t.cols, rows, centers)
	}
	return gram.PairwiseSquaredDistances(ctx, t.values32, t.cols, rows, centers)
}

// row returns row i as float64, either as a view or converted into buffer.
func (t *distanceMatrix) row(buffer []float64, i int) []float64 {
	if t.values64 != nil {
		return t.values64[i*t.cols:][:t.cols]
	}
	simd.Best().ToFloat64(buffer[:t.cols], t.values32[i*t.cols:][:t.cols])
	return buffer[:t.cols]
}

// setBackground fills the last column.
func (t *distanceMatrix) setBackground(squaredDistances []float64) {
	for i, squared := range squaredDistances {
		if at := (i+1)*t.cols - 1; t.values64 != nil {
			t.values64[at] = squared
		} else {
			t.values32[at] = float32(squared)
		}
	}
}
