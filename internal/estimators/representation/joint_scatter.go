package representation

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// jointScatter holds the scatter matrices of two centered, normalized representations X and Y.
type jointScatter struct {
	latents [2]normalizedView
	// auto holds the upper triangles of XᵀX and YᵀY, and cross is XᵀY.
	auto  [2]blas64.General
	cross blas64.General
	// rmsError is that of linalg.ScatterMatrixFloat32, or 0 in float64.
	rmsError float64
}

func computeJointScatter(ctx context.Context, latents [2]normalizedView, inFloat32 bool) (s jointScatter, err error) {
	rows, d, e := latents[0].source.Rows(), latents[0].source.Dims(), latents[1].source.Dims()
	// With a column of ones appended, the last column of the product holds the column sums.
	readRow := func(dst []float64, i int) {
		latents[0].copyRow(dst, i)
		latents[1].copyRow(dst[d:], i)
		dst[d+e] = 1
	}
	var all blas64.General
	if inFloat32 {
		all, s.rmsError, err = linalg.ScatterMatrixFloat32(ctx, rows, d+e+1, readRow)
	} else {
		all, err = linalg.ScatterMatrix(ctx, rows, d+e+1, readRow)
	}
	if err != nil {
		return s, err
	}
	sums := make([]float64, d+e)
	for j := range sums {
		sums[j] = linalg.Row(all, j)[d+e]
	}
	for j, sum := range sums {
		floats.AddScaled(linalg.Row(all, j)[j:d+e], -sum/float64(rows), sums[j:])
	}
	return jointScatter{
		latents: latents, auto: [2]blas64.General{linalg.View(all, 0, 0, d, d), linalg.View(all, d, d, e, e)},
		cross: linalg.View(all, 0, d, d, e), rmsError: s.rmsError,
	}, nil
}

// computeCKAAndProcrustes returns the two scores that depend on the columns' scales.
func (s jointScatter) computeCKAAndProcrustes(ctx context.Context) (cka, procrustes float64, err error) {
	var weights [2][]float64
	var traces, squares [2]float64
	for side, auto := range s.auto {
		w := divideByMax(s.latents[side].scales)
		for i := range auto.Rows {
			row := linalg.Row(auto, i)
			traces[side] += w[i] * w[i] * row[i]
			for j := i; j < len(row); j++ {
				product := w[i] * w[j] * row[j]
				squares[side] += float64(1+min(1, j-i)) * product * product
			}
		}
		weights[side] = w
	}
	cross := linalg.Clone(s.cross)
	for i, weight := range weights[0] {
		floats.Mul(linalg.Row(cross, i), weights[1])
		floats.Scale(weight, linalg.Row(cross, i))
	}
	nuclearNorm, err := computeNuclearNorm(ctx, cross)
	return min(1, linalg.SumSquares(cross)/math.Sqrt(squares[0]*squares[1])),
		max(0, 1-nuclearNorm*nuclearNorm/traces[0]/traces[1]), err
}

// One whitening pass is accurate if every column has at least minResidualFraction of its variance unexplained.
const minResidualFraction = 1e-5

// computeMeanCCA returns the mean canonical correlation and the larger of the two ranks. It overwrites auto. It
// returns errInaccurate if float32 products may have changed any of the scores by more than float32Tolerance.
func (s jointScatter) computeMeanCCA(ctx context.Context, allowSecondPass bool) (mean float64, rank int, err error) {
	var transforms [2]blas64.General
	residualFraction, variances := 1.0, [2][]float64{linalg.Diagonal(s.auto[0]), linalg.Diagonal(s.auto[1])}
	for side, auto := range s.auto {
		transform, minimum, err := computeWhitening(ctx, auto)
		if err != nil {
			return 0, 0, err
		}
		transforms[side], residualFraction = transform, min(residualFraction, minimum)
	}
	if s.rmsError > 0 {
		if err := checkFloat32Error(ctx, s.rmsError, transforms, variances); err != nil {
			return 0, 0, err
		}
	}
	if residualFraction < minResidualFraction && allowSecondPass {
		// A second pass removes the rounding error that nearly collinear columns leave in the first.
		if s, err = s.transform(ctx, transforms); err != nil {
			return 0, 0, err
		}
		return s.computeMeanCCA(ctx, false)
	}
	product, whitenedCross := linalg.NewMatrix(s.cross.Rows, transforms[1].Cols),
		linalg.NewMatrix(transforms[0].Cols, transforms[1].Cols)
	if err := cmp.Or(linalg.Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, s.cross, transforms[1], 0, product),
		linalg.Gemm(ctx, blas.Trans, blas.NoTrans, 1, transforms[0], product, 0, whitenedCross)); err != nil {
		return 0, 0, err
	}
	sum, err := computeNuclearNorm(ctx, whitenedCross)
	return min(1, sum/float64(min(whitenedCross.Rows, whitenedCross.Cols))),
		max(whitenedCross.Rows, whitenedCross.Cols), err
}

var errInaccurate = errors.New("representation: the float32 scatter matrix is too inaccurate")

// checkFloat32Error returns errInaccurate unless three standard deviations of each score's error are within
// float32Tolerance. Correlation errors of random sign and magnitude rmsError change cka and procrustes by at most
// 4 × rmsError. They change the mean of k canonical correlations by at most √2 × rmsError × ‖C⁻¹‖/k for each side's
// correlation matrix C, in the Frobenius norm.
func checkFloat32Error(
	ctx context.Context, rmsError float64, transforms [2]blas64.General, variances [2][]float64,
) error {
	sensitivity := 4.0
	for side, transform := range transforms {
		// The errors would decide the rank of collinear columns.
		if transform.Cols < floats.Count(func(variance float64) bool { return variance > 0 }, variances[side]) {
			return errInaccurate
		}
		root := linalg.Clone(transform)
		for j, variance := range variances[side] {
			floats.Scale(math.Sqrt(variance), linalg.Row(root, j))
		}
		inverse := linalg.NewMatrix(root.Cols, root.Cols)
		if err := linalg.Gemm(ctx, blas.Trans, blas.NoTrans, 1, root, root, 0, inverse); err != nil {
			return err
		}
		sensitivity += math.Sqrt(2*linalg.SumSquares(inverse)) / float64(min(transforms[0].Cols, transforms[1].Cols))
	}
	if !(3*sensitivity*rmsError <= float32Tolerance) {
		return errInaccurate
	}
	return nil
}

// transform returns the joint scatter of each representation multiplied by its matrix.
func (s jointScatter) transform(ctx context.Context, transforms [2]blas64.General) (_ jointScatter, err error) {
	for side, transform := range transforms {
		x := linalg.NewMatrix(s.latents[side].source.Rows(), transform.Cols)
		if err := linalg.Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, s.latents[side].toDense(), transform, 0, x); err !=
			nil {
			return s, err
		}
		if s.latents[side], err = newNormalizedView(ctx, dataset.New(x.Rows, x.Cols, x.Data)); err != nil {
			return s, err
		}
	}
	return computeJointScatter(ctx, s.latents, false)
}

// computeWhitening returns a matrix that maps X to an orthonormal basis of its column space, and overwrites gram = XᵀX.
// residualFraction is the minimum fraction of a pivot column's variance that the preceding ones leave unexplained.
func computeWhitening(
	ctx context.Context, gram blas64.General,
) (transform blas64.General, residualFraction float64, err error) {
	variances := linalg.Diagonal(gram)
	factor, err := linalg.Cholesky(ctx, gram, rankTolerance)
	if err != nil {
		return transform, 0, err
	}
	rank := factor.R.Rows
	inverse, err := linalg.LeadingFactor(factor.R).InverseUnpivoted(ctx)
	if err != nil {
		return transform, 0, err
	}
	transform, residualFraction = linalg.NewMatrix(gram.Cols, rank), 1
	for i, column := range factor.Permutation[:rank] {
		copy(linalg.Row(transform, column), linalg.Row(inverse, i))
		residualFraction = min(residualFraction, factor.SchurDiagonal[i]/variances[column])
	}
	return transform, residualFraction, nil
}

func computeNuclearNorm(ctx context.Context, a blas64.General) (sum float64, err error) {
	gram, err := computeSmallerGram(ctx, a)
	if err != nil {
		return 0, err
	}
	eigenvalues, err := linalg.Eigenvalues(ctx, gram)
	for _, square := range eigenvalues {
		sum += math.Sqrt(max(0, square))
	}
	return sum, err
}
