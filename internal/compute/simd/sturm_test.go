package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

// countNegativePivots is LAPACK's count, by the LDLᵀ factorization of the shifted matrix.
func countNegativePivots(rows []TridiagonalRow, shift float64) (count int64) {
	pivot := math.Inf(1)
	for _, row := range rows {
		if pivot = row.Diagonal - shift - row.Coupling/pivot; pivot < 0 {
			count++
		}
	}
	return count
}

func TestCountEigenvaluesBelowMatchesPivotSigns(t *testing.T) {
	forEachImplementation(t, func(t *testing.T, s *Implementation, random *rand.Rand) {
		if !s.CanCountEigenvalues() {
			t.Skip("this instruction set has no kernel")
		}
		// Over the widest range, an unscaled sequence underflows within a few rows.
		exponentRange := []int{1, 20, 118}[random.IntN(3)]
		draw := func() float64 { return math.Ldexp(2*random.Float64()-1, -random.IntN(exponentRange)) }
		rows := make([]TridiagonalRow, SturmStep*(1+random.IntN(300)))
		for i := range rows {
			rows[i] = TridiagonalRow{Diagonal: draw(), Coupling: max(MinSturmCoupling, math.Pow(draw(), 2))}
			if random.IntN(2) == 0 && exponentRange > 20 {
				rows[i] = TridiagonalRow{Diagonal: 0, Coupling: MinSturmCoupling}
			}
		}
		var shifts [Lanes]float64
		for j := range shifts {
			shifts[j] = 3 * draw()
		}
		var counts [Lanes]int64
		s.CountEigenvaluesBelow(&counts, &shifts, rows)
		for j, shift := range shifts {
			if expected := countNegativePivots(rows, shift); counts[j] != expected {
				t.Fatalf("%d rows, shift %g: the count is %d, expected %d", len(rows), shift, counts[j], expected)
			}
		}
	})
}
