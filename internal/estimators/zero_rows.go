package estimators

import (
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// RejectZeroRows returns an Undefined error for the first row of all zeros, which has no cosine with another row.
func RejectZeroRows(name string, matrix *dataset.Matrix, metric string) error {
	for i := range matrix.Rows() {
		if matrix.IsFloat32() && isAllZero(matrix.Row32(i)) || !matrix.IsFloat32() && isAllZero(matrix.Row64(i)) {
			return problem.New(problem.Undefined, name, "row %d (counted from 0) is all zeros, so it has no cosine "+
				"with other rows and %s is undefined; remove such rows", i, metric)
		}
	}
	return nil
}

func isAllZero[T float32 | float64](row []T) bool {
	return !slices.ContainsFunc(row, func(value T) bool { return value != 0 })
}
