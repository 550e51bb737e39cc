package knn

import (
	"context"

	"github.com/genscore/genscore/internal/dataset"
)

// UniqueRows is the deduplicated rows of a matrix, called points and numbered in order of first occurrence. No distance
// bound can separate duplicates, so scans weight each point by its multiplicity instead.
type UniqueRows struct {
	Matrix *dataset.Matrix
	// FirstRow and Multiplicities hold each point's first row index and its number of rows.
	FirstRow, Multiplicities []int32
	// PointOfRow maps a row index to its point.
	PointOfRow []int32
}

// FindUniqueRows deduplicates the rows of matrix.
func FindUniqueRows(ctx context.Context, matrix *dataset.Matrix) (*UniqueRows, error) {
	n := matrix.Rows()
	u := &UniqueRows{
		Matrix: matrix, FirstRow: make([]int32, 0, n), Multiplicities: make([]int32, 0, n),
		PointOfRow: dataset.FindDuplicateRows(matrix),
	}
	for row, first := range u.PointOfRow {
		if int(first) == row {
			u.PointOfRow[row] = int32(len(u.FirstRow))
			u.FirstRow, u.Multiplicities = append(u.FirstRow, first), append(u.Multiplicities, 0)
		} else {
			u.PointOfRow[row] = u.PointOfRow[first]
		}
		u.Multiplicities[u.PointOfRow[row]]++
	}
	return u, ctx.Err()
}

// Len returns the number of points.
func (u *UniqueRows) Len() int { return len(u.FirstRow) }

// SizeBytes returns the memory in use, excluding the matrix.
func (u *UniqueRows) SizeBytes() int64 { return 12 * int64(len(u.PointOfRow)) }

// rowsPerTask returns a row count that amortizes the cost of scheduling a task.
func rowsPerTask(dims int) int { return 1 + (1<<17)/(dims+16) }

// stridedIndices returns min(n, count) evenly spaced indices in [0, n).
func stridedIndices(n, count int) []int32 {
	indices := make([]int32, min(n, count))
	for i := range indices {
		indices[i] = int32((2*i + 1) * n / (2 * len(indices)))
	}
	return indices
}

// sampleRows returns the first row index of at most count evenly spaced points.
func (u *UniqueRows) sampleRows(count int) []int32 {
	return gather(u.FirstRow, stridedIndices(u.Len(), count))
}

// gather returns values[indices[0]], values[indices[1]], and so on.
func gather[T any](values []T, indices []int32) []T {
	gathered := make([]T, len(indices))
	for i, j := range indices {
		gathered[i] = values[j]
	}
	return gathered
}
