// Package scaling fits a request's scaling to a reference matrix and applies it to others.
package scaling

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/units"
	"github.com/genscore/genscore/internal/problem"
)

// The methods, as named in requests.
const (
	None        = estimators.ScalingNone
	Standardize = estimators.ScalingStandardize
	Whiten      = estimators.ScalingWhiten
)

// singularTolerance is the unexplained fraction of a column's variance below which rounding dominates whitened values.
const singularTolerance = 1e-12

// Transform maps a row x to ((x − mean) / std) W, where W is the identity unless it whitens. The zero value is the
// identity.
type Transform struct {
	// name is the cache key of the matrices that this transform produces.
	name     string
	isStored bool

	standardizer units.Standardizer
	// whitening is W, and coloring is its inverse.
	whitening, coloring blas64.General
	logJacobian         float64
}

// Fit fits method to reference. Standardization leaves a constant column at scale 1. Whitening a singular covariance
// returns an Invalid error for the field scaling.
func Fit(ctx context.Context, env *estimators.Env, method string, reference *dataset.Matrix) (*Transform, error) {
	if method == None || method == "" {
		return &Transform{}, nil
	}
	fitted, err := estimators.GetOrCompute(env.Workspace, "scaling "+method, []*dataset.Matrix{reference},
		func() (*Transform, error) {
			if method == Whiten {
				return fitWhitening(ctx, reference)
			}
			if reference.Statistics {
				mean, covariance := CopyStatistics(reference)
				return newTransform(units.NewStandardizer(reference, mean, linalg.Diagonal(covariance))), nil
			}
			standardizer, err := units.FitStandardizer(ctx, reference)
			return newTransform(standardizer), err
		})
	if err != nil {
		return nil, err
	}
	named := *fitted
	named.name, named.isStored = fmt.Sprint(method, " by ", reference.ID(), reference.Statistics), reference.Stored
	return &named, nil
}

func newTransform(standardizer units.Standardizer) *Transform {
	t := &Transform{standardizer: standardizer}
	for _, scale := range standardizer.Scales {
		t.logJacobian -= math.Log(scale)
	}
	return t
}

// fitWhitening factors the correlation matrix, which is independent of the columns' units.
func fitWhitening(ctx context.Context, reference *dataset.Matrix) (*Transform, error) {
	dims := reference.Dims()
	if reference.Rows() <= dims {
		return nil, problem.New(problem.Invalid, "scaling",
			"whiten needs more rows than columns, since %d rows of %d values have a singular covariance; "+
				"send more rows or use standardize",
			reference.Rows(), dims)
	}
	mean, correlation, err := computeMoments(ctx, reference)
	if err != nil {
		return nil, err
	}
	variances := linalg.Diagonal(correlation)
	t := newTransform(units.NewStandardizer(reference, mean, variances))
	scales := t.standardizer.Scales
	for i := range dims {
		row := linalg.Row(correlation, i)
		for j := range row {
			if row[j] = row[j] / scales[i] / scales[j]; variances[i] == 0 || variances[j] == 0 {
				row[j] = 0
			}
		}
	}
	factor, err := linalg.Cholesky(ctx, correlation, singularTolerance)
	if err != nil {
		return nil, err
	}
	if rank := factor.R.Rows; rank < dims {
		return nil, problem.New(problem.Invalid, "scaling",
			"whiten cannot invert a singular covariance (rank %d of %d): column %d (counted from 0) is "+
				"constant or a linear combination of the others; drop such columns or use standardize",
			rank, dims, factor.Permutation[rank])
	}
	for j := range dims {
		t.logJacobian -= math.Log(linalg.Row(factor.R, j)[j])
	}
	t.coloring = factor.Unpivoted()
	t.whitening, err = factor.InverseUnpivoted(ctx)
	return t, err
}

// LogJacobian returns the term that converts a log density of scaled rows to the input's units.
func (t *Transform) LogJacobian() float64 { return t.logJacobian }

// SizeBytes is the memory that the transform takes.
func (t *Transform) SizeBytes() int64 {
	return 16 * int64(len(t.standardizer.Means)+len(t.whitening.Data))
}

// FitAndApply fits method to reference, and returns reference and then others, scaled. A nil among others stays nil.
func FitAndApply(
	ctx context.Context, env *estimators.Env, method string, reference *dataset.Matrix, others ...*dataset.Matrix,
) ([]*dataset.Matrix, error) {
	t, err := Fit(ctx, env, method, reference)
	if err != nil {
		return nil, err
	}
	matrices := append([]*dataset.Matrix{reference}, others...)
	for i, matrix := range matrices {
		if matrix == nil {
			continue
		}
		if matrices[i], err = t.Apply(ctx, env, matrix); err != nil {
			return nil, err
		}
	}
	return matrices, nil
}

// EstimateMemory returns an upper bound in bytes for FitAndApply on matrices, any of which may be nil.
func EstimateMemory(method string, matrices ...*dataset.Matrix) int64 {
	if method == None || method == "" {
		return 0
	}
	var rows, dims int64
	for _, matrix := range matrices {
		if matrix != nil {
			rows, dims = rows+int64(matrix.Rows()), int64(matrix.Dims())
		}
	}
	if method == Whiten {
		// With fewer rows than columns, whitening fails before it allocates a covariance.
		rows += 4 * min(rows, dims)
	}
	return 8 * rows * dims
}
