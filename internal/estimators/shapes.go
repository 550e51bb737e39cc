package estimators

import (
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// RequireSingleColumn returns an Invalid error unless the matrix has one value per row.
func RequireSingleColumn(name string, matrix *dataset.Matrix, each string) error {
	if matrix.Dims() == 1 {
		return nil
	}
	return problem.New(problem.Invalid, name, "has shape %v, with %d values a row; send a flat array of %s",
		matrix.Shape, matrix.Dims(), each)
}

// RequireEqualRowCounts returns an Invalid error unless the matrix has as many rows as the reference.
func RequireEqualRowCounts(name string, matrix *dataset.Matrix, referenceName string, reference *dataset.Matrix) error {
	if matrix.Rows() == reference.Rows() {
		return nil
	}
	return problem.New(problem.Invalid, name, "has %d rows but %s has %d, so their shapes disagree; send a row for "+
		"each of the same examples, in the same order",
		matrix.Rows(), referenceName, reference.Rows())
}

// checkAxisOrder is an Invalid problem if the row shapes are permutations of each other, as those of NHWC and NCHW
// are. The flattened rows then have equal lengths, but their columns do not correspond.
func checkAxisOrder(name string, matrix *dataset.Matrix, referenceName string, reference *dataset.Matrix) error {
	axes, referenceAxes := getRowAxes(matrix), getRowAxes(reference)
	if slices.Equal(axes, referenceAxes) {
		return nil
	}
	slices.Sort(axes)
	if slices.Sort(referenceAxes); !slices.Equal(axes, referenceAxes) {
		return nil
	}
	return problem.New(problem.Invalid, name, "has rows of shape %v but %s has rows of shape %v, the same axes in "+
		"another order, as with channels first and channels last; transpose one so that the shapes are equal",
		matrix.Shape[1:], referenceName, reference.Shape[1:])
}

// getRowAxes returns a copy of the row shape without axes of length 1, which do not affect the order of the values.
func getRowAxes(matrix *dataset.Matrix) []int {
	rowShape := slices.Clone(matrix.Shape[min(1, len(matrix.Shape)):])
	return slices.DeleteFunc(rowShape, func(length int) bool { return length == 1 })
}
