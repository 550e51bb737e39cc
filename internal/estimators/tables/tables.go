// Package tables holds the metrics that compare tables column by column, and the diagnosis that names columns.
// A numeric matrix is scored as a table of numeric columns.
package tables

import (
	"math"

	"github.com/genscore/genscore/internal/dataset"
)

// tablePair is embedded by every request of this package.
type tablePair struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference table."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's table."`
}

// getColumns returns the columns that are not identifiers, in the same order for both tables.
func (p tablePair) getColumns() (realColumns, generatedColumns []dataset.Column) {
	return p.Real.ToTable().Features(), p.Generated.ToTable().Features()
}

func (p tablePair) countRows() int { return p.Real.Rows() + p.Generated.Rows() }

func (p tablePair) countColumns() int {
	if p.Real.Source != nil {
		return len(p.Real.Source.Features())
	}
	return p.Real.Dims()
}

// estimateMemory bounds a computation that needs cellBytes for each cell and rowBytes for each row, besides the tables.
func (p tablePair) estimateMemory(cellBytes, rowBytes int64) int64 {
	if p.Real.Source == nil {
		cellBytes += 8
	}
	const columnBytes = 1 << 10
	columnCount := int64(p.countColumns())
	return int64(p.countRows())*(cellBytes*columnCount+rowBytes) + columnBytes*columnCount
}

// codedColumn is a column whose cells are codes from 0 to levelCount−1.
type codedColumn struct {
	codes      []int32
	levelCount int
}

// valueCoder assigns consecutive codes to distinct values, with missing as a value.
type valueCoder map[uint64]int32

func (c valueCoder) encode(values []float64) codedColumn {
	codes := make([]int32, len(values))
	for i, value := range values {
		if math.IsNaN(value) {
			value = math.NaN()
		}
		code, found := c[math.Float64bits(value)]
		if !found {
			code = int32(len(c))
			c[math.Float64bits(value)] = code
		}
		codes[i] = code
	}
	return codedColumn{codes: codes, levelCount: len(c)}
}

func (c codedColumn) countLevels() []int {
	counts := make([]int, c.levelCount)
	for _, code := range c.codes {
		counts[code]++
	}
	return counts
}

// findRange returns the extremes of the values that are present, or zeros if there are none.
func findRange(values []float64) (minimum, maximum float64) {
	minimum, maximum = math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if value < minimum {
			minimum = value
		}
		if value > maximum {
			maximum = value
		}
	}
	if minimum > maximum {
		return 0, 0
	}
	return minimum, maximum
}

func countMissing(values []float64) (count int) {
	for _, value := range values {
		if math.IsNaN(value) {
			count++
		}
	}
	return count
}

func divide(numerator, denominator int) float64 { return float64(numerator) / float64(denominator) }
