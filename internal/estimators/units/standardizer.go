package units

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// Standardizer maps a row x to (x − Means) / Scales.
type Standardizer struct {
	Means []float64
	// Scales holds the standard deviations, and 1 for ConstantColumns.
	Scales []float64
	// ConstantColumns lists the columns that are constant up to rounding.
	ConstantColumns []int
}

// FitStandardizer fits a Standardizer to the rows of matrix.
func FitStandardizer(ctx context.Context, matrix *dataset.Matrix) (Standardizer, error) {
	means, variances, err := linalg.ColumnMoments(ctx, matrix)
	return NewStandardizer(matrix, means, variances), err
}

// NewStandardizer takes the column moments of matrix, and sets the variances of its constant columns to 0.
func NewStandardizer(matrix *dataset.Matrix, means, variances []float64) Standardizer {
	zeroConstantVariances(matrix, means, variances)
	s := Standardizer{Means: means, Scales: make([]float64, len(means))}
	for column, variance := range variances {
		if s.Scales[column] = math.Sqrt(variance); variance <= 0 {
			s.Scales[column], s.ConstantColumns = 1, append(s.ConstantColumns, column)
		}
	}
	return s
}

// Apply standardizes row in place, and returns it.
func (s Standardizer) Apply(row []float64) []float64 {
	means, scales := s.Means[:len(row)], s.Scales[:len(row)]
	for j, value := range row {
		row[j] = (value - means[j]) / scales[j]
	}
	return row
}

// ZeroConstantColumns sets the ConstantColumns of row to 0.
func (s Standardizer) ZeroConstantColumns(row []float64) {
	for _, column := range s.ConstantColumns {
		row[column] = 0
	}
}
