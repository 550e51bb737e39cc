package units

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	// A profile reads about maxSampledValues values, but at least minSampledRows rows.
	maxSampledValues = 1 << 18
	minSampledRows   = 256
	// unitLengthTolerance allows for embeddings stored as bfloat16.
	unitLengthTolerance = 0.01
)

// columnProfile summarizes the sampled values of one column.
type columnProfile struct {
	min, max, mean, std float64
	// minCount and maxCount are the numbers of values equal to min and to max.
	minCount, maxCount int
	// scale estimates the column's unit. Unlike std, it does not shrink when the column is rarely active.
	scale float64
	// isSparse means that most values equal min, or that most equal max.
	isSparse bool
	isBinary bool
}

// profile summarizes a sample of the rows.
type profile struct {
	// columns omits the columns that are constant up to rounding.
	columns []columnProfile
	// columnCount includes them.
	columnCount   int
	rowCount      int
	hasUnitLength bool
}

// sampleRows returns the indices of the rows to read. The golden-ratio sequence covers sorted rows evenly
// and, unlike a fixed stride, does not alias with a periodic row order.
func sampleRows(set *dataset.Matrix) []int {
	indices := make([]int, min(set.Rows(), max(minSampledRows, maxSampledValues/set.Dims())))
	for i := range indices {
		if indices[i] = i; len(indices) < set.Rows() {
			_, fraction := math.Modf(float64(float64(i) * math.Phi))
			indices[i] = int(fraction * float64(set.Rows()))
		}
	}
	return indices
}

func buildProfile(set *dataset.Matrix) profile {
	const taskColumns = 128
	indices, columns := sampleRows(set), make([]columnProfile, set.Dims())
	if err := parallel.ForRanges(context.Background(), set.Dims(), taskColumns, func(from, to int) error {
		if set.IsFloat32() {
			summarizeColumns(columns[from:to], indices, func(i int) []float32 { return set.Row32(i)[from:to] })
		} else {
			summarizeColumns(columns[from:to], indices, func(i int) []float64 { return set.Row64(i)[from:to] })
		}
		return nil
	}); err != nil {
		panic(err) // The loop fails only by a panic.
	}
	row := make([]float64, set.Dims())
	p := profile{columnCount: set.Dims(), rowCount: len(indices), columns: columns[:0]}
	p.hasUnitLength = !slices.ContainsFunc(indices, func(index int) bool {
		return !(math.Abs(floats.Norm(set.CopyRow(row, index), 2)-1) < unitLengthTolerance)
	})
	for j, column := range columns {
		if !IsConstant(set, j, column.mean, column.std) {
			column.estimateScale(p.rowCount)
			p.columns = append(p.columns, column)
		}
	}
	return p
}

// summarizeColumns sets the range, its counts, the mean and the standard deviation of each column.
func summarizeColumns[T float32 | float64](columns []columnProfile, indices []int, getRow func(i int) []T) {
	// Until the end, mean and std hold sums of differences from the first row, so that a large offset does not cancel.
	origin := getRow(0)[:len(columns)]
	for j := range columns {
		columns[j].min, columns[j].max = math.Inf(1), math.Inf(-1)
	}
	for _, index := range indices {
		for j, stored := range getRow(index)[:len(columns)] {
			c, value := &columns[j], float64(stored)
			if value < c.min {
				c.min, c.minCount = value, 0
			}
			if value > c.max {
				c.max, c.maxCount = value, 0
			}
			// A branch on a tie would be mispredicted for every other ReLU output.
			c.minCount += countEqual(value, c.min)
			c.maxCount += countEqual(value, c.max)
			difference := value - float64(origin[j])
			c.mean += difference
			c.std += float64(difference * difference)
		}
	}
	for j := range columns {
		c, shift := &columns[j], columns[j].mean/float64(len(indices))
		c.mean, c.std = float64(origin[j])+shift, math.Sqrt(max(0, c.std/float64(len(indices))-float64(shift*shift)))
	}
}

func countEqual(a, b float64) (count int) {
	if math.Float64bits(a) == math.Float64bits(b) {
		return 1
	}
	return 0
}

func (c *columnProfile) estimateScale(rowCount int) {
	mode, modeCount := c.min, c.minCount
	if c.maxCount > c.minCount {
		mode, modeCount = c.max, c.maxCount
	}
	c.isBinary, c.isSparse = c.minCount+c.maxCount == rowCount, 2*modeCount > rowCount
	switch {
	case c.isBinary:
		// The standard deviation at equal frequencies, so that a rare category is not a smaller unit.
		c.scale = (c.max - c.min) / 2
	case c.isSparse:
		// The root mean square distance from the mode, over the values that differ from it.
		c.scale = math.Hypot(c.std, c.mean-mode) * math.Sqrt(float64(rowCount)/float64(rowCount-modeCount))
	default:
		c.scale = c.std
	}
}

// getFraction returns the fraction of the non-constant columns that satisfy predicate.
func (p profile) getFraction(predicate func(columnProfile) bool) float64 {
	count := 0
	for _, column := range p.columns {
		if predicate(column) {
			count++
		}
	}
	return float64(count) / float64(len(p.columns))
}

// getSortedScales returns the scales in ascending order, with those of sparse columns raised to minSparseScale.
func (p profile) getSortedScales(minSparseScale float64) []float64 {
	scales := make([]float64, len(p.columns))
	for j, column := range p.columns {
		if scales[j] = column.scale; column.isSparse {
			scales[j] = max(column.scale, minSparseScale)
		}
	}
	slices.Sort(scales)
	return scales
}
