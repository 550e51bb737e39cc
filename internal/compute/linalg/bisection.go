package linalg

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// minBisectionOrder is the order from which bisection on one core is about as fast as the QL algorithm.
	minBisectionOrder = 2 * simd.Lanes
	// Bisection resolves magnitudes from 2^minBisectedExponent to 2^maxBisectedExponent. Smaller ones are 0.
	minBisectedExponent, maxBisectedExponent = -112, 2
	mantissaBits                             = 52
)

// bisectEigenvalues returns the eigenvalues of a tridiagonal matrix in ascending order. No entry may exceed 1 in
// magnitude. Each eigenvalue is bisected on its own, so all cores and all vector lanes take part.
func bisectEigenvalues(ctx context.Context, diagonal, offDiagonal []float64) ([]float64, error) {
	n := len(diagonal)
	rows := make([]simd.TridiagonalRow, simd.RoundUp(n, simd.SturmStep))
	for i := range rows {
		// A padding row adds an eigenvalue above every shift.
		rows[i] = simd.TridiagonalRow{Diagonal: 2 << maxBisectedExponent, Coupling: simd.MinSturmCoupling}
		if i < n {
			rows[i].Diagonal = diagonal[i]
		}
		if i < n && i > 0 {
			rows[i].Coupling = max(simd.MinSturmCoupling, offDiagonal[i-1]*offDiagonal[i-1])
		}
	}
	values := make([]float64, simd.RoundUp(n, simd.Lanes))
	return values[:n], runTasks(ctx, len(values)/simd.Lanes, n >= minParallelOrder, func(task int) {
		const maxOrdinal = (maxBisectedExponent - minBisectedExponent) << mantissaBits
		shifts := (*[simd.Lanes]float64)(values[task*simd.Lanes:])
		// lower[j] is the largest ordinal known to be at most eigenvalue j of the task, plus maxOrdinal.
		var lower, counts [simd.Lanes]int64
		for step := int64(1) << 59; step > 0; step /= 2 {
			for j := range shifts {
				shifts[j] = ordinalToFloat(min(maxOrdinal, lower[j]+step-maxOrdinal))
			}
			simd.Best().CountEigenvaluesBelow(&counts, shifts, rows)
			for j, count := range counts {
				if count <= int64(task*simd.Lanes+j) {
					lower[j] += step
				}
			}
		}
		for j := range shifts {
			if shifts[j] = 0; max(lower[j]-maxOrdinal, maxOrdinal-lower[j]) > 1 {
				shifts[j] = ordinalToFloat(lower[j] - maxOrdinal)
			}
		}
	})
}

// ordinalToFloat enumerates the float64 values of the bisected range in ascending order, outwards from 0. Bisecting
// ordinals gives a small eigenvalue as many digits as a large one.
func ordinalToFloat(ordinal int64) float64 {
	const minBits = (1023 + minBisectedExponent) << mantissaBits
	return math.Copysign(math.Float64frombits(uint64(max(ordinal, -ordinal)+minBits)), float64(ordinal))
}
