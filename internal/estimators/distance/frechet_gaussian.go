package distance

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// pivotTolerance is the relative error of a column's variance from rounding in the covariance and its factorization.
const pivotTolerance = 1e-14

// gaussian holds the sufficient statistics of one side of the Fréchet distance.
type gaussian struct {
	// matrix is the source. It is nil in the cached value.
	matrix *dataset.Matrix
	mean   linalg.Mean
	// factor is R, where RᵀR is the covariance. Its column j is feature permutation[j], or j if permutation is nil.
	factor      blas64.General
	permutation []int
	// isPivoted means that the rows of factor are in pivot order, largest first.
	isPivoted bool
	// factorError estimates the squared error of factor that comes from forming the covariance.
	factorError float64
	// float32Error is set if the covariance was accumulated in float32.
	float32Error *float32ErrorBound
	jackknife    jackknifeSample
}

func (g *gaussian) SizeBytes() int64 {
	return 8 * int64(cap(g.factor.Data)+len(g.jackknife.rows.Data)+3*len(g.mean.Origin))
}

// getRowCount returns the number of samples, or 0 for statistics.
func (g *gaussian) getRowCount() int {
	if g.matrix.Statistics {
		return 0
	}
	return g.matrix.Rows()
}

// getOrFitGaussian fits the named input, or returns the cached fit.
func getOrFitGaussian(
	ctx context.Context, env *estimators.Env, matrix *dataset.Matrix, name string,
) (*gaussian, error) {
	cached, err := estimators.GetOrCompute(env.Workspace, "frechet gaussian", []*dataset.Matrix{matrix},
		func() (*gaussian, error) {
			fit := fitGaussian
			if matrix.Statistics {
				fit = factorizeStatistics
			}
			g, err := fit(ctx, matrix)
			if err == nil {
				g.matrix = nil
			}
			return g, err
		})
	if err != nil {
		return nil, problem.In(name, err)
	}
	g := *cached
	g.matrix = matrix
	return &g, nil
}

// fitGaussian computes the moments of at least two rows.
func fitGaussian(ctx context.Context, matrix *dataset.Matrix) (*gaussian, error) {
	g := &gaussian{matrix: matrix}
	fit := g.fitCovariance
	if matrix.Rows() <= matrix.Dims() {
		fit = g.fitRows
	} else if shouldTryFloat32(ctx, matrix) {
		fit = g.fitMixedPrecision
	}
	squares := make([]float64, matrix.Rows())
	if err := fit(ctx, squares); err != nil {
		return nil, err
	}
	g.jackknife = drawJackknifeSample(matrix, g.mean, squares)
	return g, nil
}

// fitCovariance factorizes the covariance. It writes each row's squared distance from the mean to squares.
func (g *gaussian) fitCovariance(ctx context.Context, squares []float64) error {
	mean, covariance, err := linalg.UpperCovariance(ctx, g.matrix, squares)
	if err != nil {
		return err
	}
	return g.factorize(ctx, mean, covariance, true)
}

func (g *gaussian) factorize(ctx context.Context, mean linalg.Mean, covariance blas64.General, isPivoted bool) error {
	variances, cholesky := linalg.Diagonal(covariance), linalg.CholeskyInOrder
	if isPivoted {
		cholesky = linalg.Cholesky
	}
	factor, err := cholesky(ctx, covariance, pivotTolerance)
	if err != nil {
		return err
	}
	g.mean, g.factor, g.permutation, g.isPivoted, g.factorError = mean, factor.R, factor.Permutation, isPivoted, 0
	// An error ε in a pivot causes an error of ε/√pivot in the factor. A pivot below ε is entirely error.
	for j, residual := range factor.SchurDiagonal {
		if noise := pivotTolerance * variances[factor.Permutation[j]]; residual > noise {
			g.factorError += noise * (noise / residual)
		} else {
			g.factorError += max(math.Abs(residual), noise/10)
		}
	}
	return nil
}

// fitRows uses the centered rows as the factor, which is smaller than the covariance when rows ≤ dims.
func (g *gaussian) fitRows(ctx context.Context, squares []float64) error {
	n, dims := g.matrix.Rows(), g.matrix.Dims()
	origin, offset := g.matrix.CopyRow(make([]float64, dims), 0), make([]float64, dims)
	rows := linalg.CenterRows(linalg.NewMatrix(n, dims), g.matrix, 0, origin)
	for i := range n {
		floats.Add(offset, linalg.Row(rows, i))
	}
	floats.Scale(1/float64(n), offset)
	// Centered rows sum to 0. Subtracting this multiple of the last from the others is a Householder reflection that
	// zeroes the last row, so the factor has no spurious rank.
	last := linalg.Row(rows, n-1)
	floats.Sub(last, offset)
	squares[n-1] = floats.Dot(last, last)
	floats.Scale(1/(math.Sqrt(float64(n))+1), last)
	g.mean, g.factor = linalg.Mean{Origin: origin, Offset: offset}, linalg.View(rows, 0, 0, n-1, dims)
	return parallel.ForRanges(ctx, n-1, 1+1<<16/dims, func(from, to int) error {
		for i := from; i < to; i++ {
			row := linalg.Row(rows, i)
			floats.Sub(row, offset)
			squares[i] = floats.Dot(row, row)
			floats.Sub(row, last)
			floats.Scale(1/math.Sqrt(float64(n-1)), row)
		}
		return nil
	})
}

// refine returns g with a more accurate factor: from a float64 covariance instead of a float32 one, or else from a
// pivoted QR of the samples, which has no factorError.
func (g *gaussian) refine(ctx context.Context) (*gaussian, error) {
	refined, fraction := *g, 1/math.Sqrt(float64(g.getRowCount()-1))
	if refined.float32Error = nil; g.float32Error != nil {
		return &refined, refined.fitCovariance(ctx, nil)
	}
	refined.permutation, refined.isPivoted, refined.factorError = nil, true, 0
	var err error
	refined.factor, err = linalg.PivotedQR(ctx, g.getRowCount(), g.matrix.Dims(), func(dst []float64, i int) {
		g.mean.CenterRow(dst, g.matrix, i)
		floats.Scale(fraction, dst)
	})
	return &refined, err
}

// multiply sets out to alpha R Xᵀ, where column j of x is feature permutation[j], or j if permutation is nil.
func (g *gaussian) multiply(
	ctx context.Context, alpha float64, x blas64.General, order []int, out blas64.General,
) error {
	x, err := g.permuteColumns(ctx, x, order)
	if err != nil {
		return err
	}
	return linalg.Gemm(ctx, blas.NoTrans, blas.Trans, alpha, g.factor, x, 0, out)
}

// permuteColumns returns x, whose columns follow permutation, in the column order of the factor. It may return x.
func (g *gaussian) permuteColumns(ctx context.Context, x blas64.General, order []int) (blas64.General, error) {
	if slices.Equal(order, g.permutation) {
		return x, nil
	}
	feature := func(order []int, j int) int {
		if order == nil {
			return j
		}
		return order[j]
	}
	position, source := make([]int, x.Cols), make([]int, x.Cols)
	for j := range position {
		position[feature(order, j)] = j
	}
	for j := range source {
		source[j] = position[feature(g.permutation, j)]
	}
	permuted := linalg.NewMatrix(x.Rows, x.Cols)
	return permuted, parallel.ForRanges(ctx, x.Rows, 1+1<<17/x.Cols, func(first, last int) error {
		for i := first; i < last; i++ {
			to, from := linalg.Row(permuted, i), linalg.Row(x, i)
			for j, at := range source {
				to[j] = from[at]
			}
		}
		return nil
	})
}
