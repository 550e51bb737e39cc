package estimators

import (
	"math"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// Sums of squares overflow or underflow float64 for values outside this range.
const (
	maxSampleMagnitude = 1e140
	minSampleMagnitude = 1e-140
)

func (in Input) holdsRows() bool { return in.Role == Samples || in.Role == Moments }

// check validates a matrix against the input's role.
func (in Input) check(matrix *dataset.Matrix) error {
	if matrix.Rows() == 0 || matrix.Dims() == 0 {
		return problem.New(problem.Invalid, in.Name, "is empty; send at least one row with one value")
	}
	if matrix.Statistics && in.Role != Moments {
		return problem.New(problem.Undefined, in.Name,
			"holds a mean and a covariance, which only frechet takes; send the samples themselves")
	}
	if classes := matrix.Classes(); classes != nil && !IsLabelInput(in.Name) {
		return problem.New(problem.Invalid, in.Name,
			"holds text such as %.40q, which only labels may; send numbers, without quotes, or for text samples "+
				"pass extractor='sentence' (--extractor to the command)",
			classes[0])
	}
	extent, isSamplerTable := matrix.Extent(), in.Role == Draws && matrix.Columns != nil
	if index := extent.FirstInfinite; index >= 0 && matrix.MaskedNonFinite && !isSamplerTable {
		return problem.New(problem.Invalid, in.Name, "%s is NaN or infinite; leave it out with the parameter columns",
			dataset.FormatCell(index/matrix.Dims(), index%matrix.Dims()))
	}
	if index := extent.FirstInfinite; index >= 0 && in.Role != Logs && !isSamplerTable {
		return problem.New(problem.Invalid, in.Name,
			"row %d, column %d (counted from 0) is -Infinity, which only log-probabilities and log-weights may "+
				"hold; remove or replace it",
			index/matrix.Dims(), index%matrix.Dims())
	}
	if in.holdsRows() &&
		(extent.MaxAbs > maxSampleMagnitude || extent.MaxAbs > 0 && extent.MaxAbs < minSampleMagnitude) {
		return problem.New(problem.Invalid, in.Name,
			"its largest value is near 1e%.0f, whose square float64 cannot work with; rescale the samples to "+
				"between %g and %g",
			math.Log10(extent.MaxAbs), minSampleMagnitude, maxSampleMagnitude)
	}
	return nil
}

// CheckSamples validates a matrix of rows that is not the input of a metric itself.
func CheckSamples(name string, matrix *dataset.Matrix) error {
	return Input{Name: name, Role: Samples}.check(matrix)
}

// RequireRows returns an Undefined error if the matrix has fewer than minRowCount rows.
func RequireRows(name string, matrix *dataset.Matrix, minRowCount int, purpose string) error {
	if matrix.Rows() >= minRowCount {
		return nil
	}
	return problem.New(problem.Undefined, name, "has %d rows, but %s needs at least %d; send more samples",
		matrix.Rows(), purpose, minRowCount)
}
