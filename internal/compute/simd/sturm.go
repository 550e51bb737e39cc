package simd

import "math"

const (
	// SturmStep is the number of rows between two rescalings of a Sturm sequence.
	SturmStep = 4
	// MinSturmCoupling keeps a Sturm sequence from underflowing within SturmStep rows.
	MinSturmCoupling = 0x1p-240
)

// TridiagonalRow is a row of a symmetric tridiagonal matrix. Coupling is the square of the entry left of Diagonal.
type TridiagonalRow struct{ Diagonal, Coupling float64 }

// sturmTable holds the mask of an exponent, the value from which subtracting an exponent negates it, and 1.
var sturmTable = broadcastConstants(math.Inf(1), 0x1p1023, 1)

// CanCountEigenvalues reports whether CountEigenvaluesBelow is available. It has no portable implementation, because
// bisection is faster than the QL algorithm only on vectors.
func (s *Implementation) CanCountEigenvalues() bool { return s.countSignChanges != nil }

// CountEigenvaluesBelow sets counts[j] to the number of eigenvalues below shifts[j], which is the number of sign
// changes in the leading minors of the shifted matrix. One equal to the shift may count. len(rows) must be a positive
// multiple of SturmStep, every Coupling at least MinSturmCoupling, and no magnitude above 8.
func (s *Implementation) CountEigenvaluesBelow(counts *[Lanes]int64, shifts *[Lanes]float64, rows []TridiagonalRow) {
	if len(rows)%SturmStep != 0 {
		panic("simd: the row count is not a multiple of SturmStep")
	}
	s.countSignChanges(counts, shifts, &rows[0].Diagonal, len(rows), &sturmTable[0])
}
