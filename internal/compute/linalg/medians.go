package linalg

import (
	"slices"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
)

// RobustCenter returns the column medians of at most 15 evenly spaced rows, of rows ≥ 1. Subtracting it keeps a large
// offset out of ‖x‖² + ‖y‖² − 2x·y, and outliers do not move it. The sample size is odd, so each median is a value of
// its column, and integer data stays integer after centering. readRow writes row i to dst.
func RobustCenter(rows, cols int, readRow func(dst []float64, i int)) []float64 {
	sample := NewMatrix(min(15, rows-1+rows%2), cols)
	for i := range sample.Rows {
		readRow(Row(sample, i), i*rows/sample.Rows)
	}
	return ColumnMedians(dataset.New(sample.Rows, cols, sample.Data))
}

// ColumnMedians returns the median of each column. It copies matrix, so it is meant for a small sample of rows.
func ColumnMedians(matrix *dataset.Matrix) []float64 {
	values, column, medians := matrix.Values(), make([]float64, matrix.Rows()), make([]float64, matrix.Dims())
	for j := range medians {
		for i := range column {
			column[i] = values[i*len(medians)+j]
		}
		slices.Sort(column)
		medians[j] = stats.PercentileOfSorted(column, 50)
	}
	return medians
}
