package tabular

import (
	"math"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
)

// NeedsSchema reports whether a matrix has a named column that is not a measurement, such as a key, beside one that is.
// Such a matrix is scored as a table.
func NeedsSchema(matrix *dataset.Matrix) bool {
	if matrix.Statistics || dataset.IsPositional(matrix.Columns) {
		return false
	}
	var identifierCount, otherCount int
	for j, name := range matrix.Columns {
		if !isKeyName(name) && !beginsWithUniqueIntegers(matrix, j) {
			continue
		}
		values := make([]float64, matrix.Rows())
		for i := range values {
			values[i] = matrix.At(i, j)
		}
		switch inferNumberType(name, values) {
		case dataset.Identifier:
			identifierCount++
		case dataset.Categorical:
			otherCount++
		}
	}
	return identifierCount+otherCount > 0 && identifierCount < matrix.Dims()
}

// beginsWithUniqueIntegers rules out most columns of a wide matrix without reading them whole.
func beginsWithUniqueIntegers(matrix *dataset.Matrix, column int) bool {
	const sampleSize, maxRepeatCount = 100, 10
	var values []float64
	for i := range min(matrix.Rows(), sampleSize) {
		value := matrix.At(i, column)
		if value != math.Trunc(value) {
			return false
		}
		values = append(values, value)
	}
	slices.Sort(values)
	return len(values)-len(slices.Compact(values)) <= maxRepeatCount
}

// HasIntegerColumn reports whether some column of a matrix has integers alone.
func HasIntegerColumn(matrix *dataset.Matrix) bool {
	for j := range matrix.Dims() {
		row := 0
		for row < matrix.Rows() && matrix.At(row, j) == math.Trunc(matrix.At(row, j)) {
			row++
		}
		if row == matrix.Rows() {
			return true
		}
	}
	return false
}

// IsCompleteAndNumeric reports whether every cell of the table's features is a number.
func IsCompleteAndNumeric(table *dataset.Table) bool {
	return !slices.ContainsFunc(table.Features(), func(column dataset.Column) bool {
		return column.Type != dataset.Numeric || slices.ContainsFunc(column.Values, math.IsNaN)
	})
}

// ToMatrix returns the features of a complete numeric table unchanged. The table is its Source.
func ToMatrix(table *dataset.Table) *dataset.Matrix {
	features := table.Features()
	values := make([]float64, table.Rows()*len(features))
	for j, column := range features {
		for i, value := range column.Values {
			values[i*len(features)+j] = value
		}
	}
	matrix := dataset.New(table.Rows(), len(features), values)
	matrix.Source = table
	matrix.Columns = matrix.FeatureNames()
	return matrix
}
