package density

import (
	"math"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

const (
	// maxGridSteps is the number of steps in the finest grid that is detected.
	maxGridSteps = 1024
	// gridTolerance, in steps, exceeds float32 rounding error and is too small to confuse two grids.
	gridTolerance = 0.5 / maxGridSteps
)

// detectGridStep returns the step of a discrete column, or 0. A column is discrete if its values lie on a uniform grid
// and at least half of them are duplicates.
func detectGridStep(matrix *dataset.Matrix, column int) float64 {
	var values []float64
	// A small subsample rejects most continuous columns.
	for count := 16; ; count *= 16 {
		values = appendStridedValues(values[:0], matrix, column, min(count, matrix.Rows()))
		low, high := slices.Min(values), slices.Max(values)
		steps := countGridSteps(values, low, high)
		if steps > maxGridSteps {
			return 0
		}
		if len(values) < matrix.Rows() {
			continue
		}
		if units.IsConstant(matrix, column, (low+high)/2, (high-low)/2) {
			return 0
		}
		counts := make([]int, int(steps)+1)
		for _, v := range values {
			counts[int((v-low)/(high-low)*steps+0.5)]++
		}
		counts = slices.DeleteFunc(counts, func(count int) bool { return count == 0 })
		if 2*len(counts) > len(values) || isGridByChance(values, counts) {
			return 0
		}
		return (high - low) / steps
	}
}

// isGridByChance reports whether a column is one value apart from a few fractional ones that do not recur, as a nearly
// dead ReLU unit is. So few values lie on some grid in any case. counts has the frequency of each distinct value.
func isGridByChance(values []float64, counts []int) bool {
	const minLevelCount, minRecurrenceCount = 8, 3
	slices.Sort(counts)
	return len(counts) < minLevelCount && 2*counts[len(counts)-1] > len(values) &&
		counts[len(counts)-2] < minRecurrenceCount &&
		slices.ContainsFunc(values, func(value float64) bool { return value != math.Trunc(value) })
}

// appendStridedValues appends the column's values in count evenly spaced rows.
func appendStridedValues(values []float64, matrix *dataset.Matrix, column, count int) []float64 {
	for i := range count {
		if row := i * matrix.Rows() / count; matrix.IsFloat32() {
			values = append(values, float64(matrix.Row32(row)[column]))
		} else {
			values = append(values, matrix.Row64(row)[column])
		}
	}
	return values
}

// countGridSteps returns the minimum number of steps from low to high that puts every value on the grid. It returns
// early once that exceeds maxGridSteps.
func countGridSteps(values []float64, low, high float64) float64 {
	steps := 1.0
	for i := 0; low < high && i < len(values) && steps <= maxGridSteps; i++ {
		steps *= findDenominator((values[i] - low) / (high - low) * steps)
	}
	return steps
}

// findDenominator returns the smallest positive integer q for which q × x is an integer, by continued fractions.
func findDenominator(x float64) float64 {
	previous, q := 0.0, 1.0
	for remainder := x; math.Abs(q*x-math.RoundToEven(q*x)) > gridTolerance && q <= maxGridSteps; {
		remainder = 1 / (remainder - math.Floor(remainder))
		previous, q = q, math.Floor(remainder)*q+previous
	}
	return q
}
