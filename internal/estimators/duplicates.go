package estimators

import (
	"math"

	"github.com/genscore/genscore/internal/dataset"
)

// Duplicates indexes the equal rows of a matrix.
type Duplicates struct {
	// For each row, FirstIndices has the index of its first occurrence and Multiplicities its number of occurrences.
	FirstIndices, Multiplicities []int32
	DistinctCount                int
	// DuplicatedFraction is the fraction of rows that occur more than once. For i.i.d. rows it estimates the
	// probability that a new row is already in the matrix.
	DuplicatedFraction float64
}

// SizeBytes is the memory of the two lists.
func (r *Duplicates) SizeBytes() int64 { return 8 * int64(len(r.FirstIndices)) }

// FindDuplicates is cached for stored matrices.
func FindDuplicates(w *Workspace, matrix *dataset.Matrix) *Duplicates {
	return getOrComputeInfallible(w, "repeats", []*dataset.Matrix{matrix}, func() *Duplicates {
		r := &Duplicates{FirstIndices: dataset.FindDuplicateRows(matrix), Multiplicities: make([]int32, matrix.Rows())}
		for _, first := range r.FirstIndices {
			r.Multiplicities[first]++
		}
		for row, first := range r.FirstIndices {
			if r.Multiplicities[row] = r.Multiplicities[first]; r.Multiplicities[row] > 1 {
				r.DuplicatedFraction++
			}
			if int(first) == row {
				r.DistinctCount++
			}
		}
		r.DuplicatedFraction /= float64(matrix.Rows())
		return r
	})
}

// RowIntersection identifies the rows of a matrix that also occur in a reference.
type RowIntersection struct {
	// CommonCount is the number of those rows, and OtherRows lists the rest.
	CommonCount int
	OtherRows   []int
	// IsLeak means that there are significantly more than the reference's own duplicates explain.
	IsLeak bool
}

// SizeBytes is the memory of the list.
func (o *RowIntersection) SizeBytes() int64 { return 8 * int64(cap(o.OtherRows)) }

// IntersectRows requires matrices with the same columns.
func IntersectRows(w *Workspace, matrix, reference *dataset.Matrix) *RowIntersection {
	return getOrComputeInfallible(w, "overlap", []*dataset.Matrix{matrix, reference}, func() *RowIntersection {
		o := &RowIntersection{OtherRows: make([]int, 0, matrix.Rows())}
		for row, first := range dataset.FindDuplicateRows(reference, matrix)[reference.Rows():] {
			if int(first) >= reference.Rows() {
				o.OtherRows = append(o.OtherRows, row)
			}
		}
		o.CommonCount = matrix.Rows() - len(o.OtherRows)
		m, n, expectedFraction := float64(matrix.Rows()), float64(reference.Rows()),
			FindDuplicates(w, reference).DuplicatedFraction
		// Duplicates come in pairs, which doubles the variance of their fraction.
		o.IsLeak = float64(o.CommonCount)/m >
			expectedFraction+4*math.Sqrt(expectedFraction*(1-expectedFraction)*(1/m+2/n))
		return o
	})
}

// getOrComputeInfallible is GetOrCompute for a computation that cannot fail.
func getOrComputeInfallible[T Sized](w *Workspace, name string, sources []*dataset.Matrix, compute func() T) T {
	value, _ := GetOrCompute(w, name, sources, func() (T, error) { return compute(), nil })
	return value
}
