package distance

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/progress"
)

// With Σ = RᵀR for each side, tr (Σ₁Σ₂)^½ is the sum of the singular values of M = R₁R₂ᵀ. The fast path takes them from
// the eigenvalues of MᵀM and estimates its own error. Where that exceeds the tolerance, slower and more stable methods
// take over: QR factors of the samples instead of Cholesky factors of the covariances, and a Procrustes residual
// instead of a difference of traces.

const (
	// frechetTolerance is half the documented accuracy, relative to max(1, value).
	frechetTolerance = 5e-7
	unitRoundoff     = 0x1p-53
)

type frechetTerms struct {
	mean, covariance float64
	jackknifeResult
}

func (t frechetTerms) getDistance() float64 { return t.mean + t.covariance }

func computeFrechetTerms(ctx context.Context, a, b *gaussian, withStderr bool) (frechetTerms, error) {
	o, err := newCrossProduct(ctx, a, b, withStderr)
	if err != nil {
		return frechetTerms{}, err
	}
	shift := subtractMeans(o.a, o.b)
	terms := frechetTerms{mean: floats.Dot(shift, shift)}
	if withStderr {
		if terms.jackknifeResult, err = o.runJackknife(ctx, shift); err != nil {
			return terms, err
		}
		if o.a != a {
			slices.Reverse(terms.influences[:])
		}
	}
	terms.covariance, err = o.computeCovarianceTerm(ctx)
	return terms, err
}

// subtractMeans returns a's mean minus b's.
func subtractMeans(a, b *gaussian) []float64 {
	shift := make([]float64, len(a.mean.Origin))
	for j := range shift {
		shift[j] = (a.mean.Origin[j] - b.mean.Origin[j]) + (a.mean.Offset[j] - b.mean.Offset[j])
	}
	return shift
}

// crossProduct is M = R_a R_bᵀ/scale and its spectrum. a is the side of higher rank.
type crossProduct struct {
	a, b *gaussian
	// traceSum is tr Σ_a + tr Σ_b, and scale bounds the singular values of R_a R_bᵀ.
	traceSum, scale float64
	product         blas64.General
	// singularValues and columnNorms are those of M, in descending order.
	singularValues, columnNorms []float64
	// band is MᵀM reduced to a band matrix, and downdates holds the jackknife vectors in the same basis.
	band      linalg.SymmetricBand
	downdates downdates
}

func newCrossProduct(ctx context.Context, a, b *gaussian, withJackknife bool) (o *crossProduct, err error) {
	if a.factor.Rows < b.factor.Rows {
		a, b = b, a
	}
	traceA, traceB := linalg.SumSquares(a.factor), linalg.SumSquares(b.factor)
	o = &crossProduct{a: a, b: b, traceSum: traceA + traceB, scale: max(1e-290, math.Sqrt(traceA)*math.Sqrt(traceB))}
	o.product = linalg.NewMatrix(a.factor.Rows, b.factor.Rows)
	if err = a.multiply(ctx, o.getInverseScale(), b.factor, b.permutation, o.product); err != nil {
		return nil, err
	}
	gram, err := linalg.Gram(ctx, blas.Trans, o.product)
	if err != nil {
		return nil, err
	}
	o.columnNorms = sqrtDescending(linalg.Diagonal(gram))
	o.downdates.columns = linalg.NewMatrix(gram.Rows, 0)
	if withJackknife {
		if o.downdates, err = o.computeDowndates(ctx); err != nil {
			return nil, err
		}
	}
	if o.band, err = linalg.ReduceToBand(progress.Span(ctx, 0.3, 0.9), gram, o.downdates.columns); err != nil {
		return nil, err
	}
	eigenvalues, err := o.band.Eigenvalues(ctx)
	o.singularValues = sqrtDescending(eigenvalues)
	return o, err
}

// getInverseScale returns 1/scale, or 0 where one side has no variance and M is 0.
func (o *crossProduct) getInverseScale() float64 {
	if o.scale <= 1e-290 {
		return 0
	}
	return 1 / o.scale
}

// sqrtDescending replaces squares, which rounding may have left negative, by their square roots in descending order.
func sqrtDescending(squares []float64) []float64 {
	for i, square := range squares {
		squares[i] = math.Sqrt(max(0, square))
	}
	slices.Sort(squares)
	slices.Reverse(squares)
	return squares
}

func (o *crossProduct) computeCovarianceTerm(ctx context.Context) (float64, error) {
	term, errorBound, err := o.computeSpectralTerm(ctx)
	if err != nil {
		return 0, err
	}
	tolerance := frechetTolerance * max(1, term-errorBound)
	if term <= errorBound && hasSameFactor(o.a, o.b) {
		return 0, nil
	}
	sides, isRefined := []*gaussian{o.a, o.b}, false
	for i, other := range []*gaussian{o.b, o.a} {
		side := sides[i]
		if side.getRowCount() > 0 && (o.boundFactorError(side, other, term+errorBound) > tolerance || !side.isPivoted &&
			errorBound > tolerance) {
			if sides[i], err = side.refine(ctx); err != nil {
				return 0, err
			}
			isRefined = true
		}
	}
	if isRefined {
		refined, err := newCrossProduct(ctx, sides[0], sides[1], false)
		if err != nil {
			return 0, err
		}
		return refined.computeCovarianceTerm(ctx)
	}
	if errorBound > tolerance {
		return o.computeProcrustesTerm(ctx, tolerance)
	}
	return term, nil
}

func hasSameFactor(a, b *gaussian) bool {
	return a.factor.Rows == b.factor.Rows && slices.Equal(a.permutation, b.permutation) &&
		slices.Equal(a.factor.Data, b.factor.Data)
}

// boundFactorError bounds the effect of g's factorError on a covariance term against other. The term's square root is a
// metric, so the effect is at most 2√(factorError × term). It is smaller if other has little variance outside the
// well-conditioned directions that both share.
func (o *crossProduct) boundFactorError(g, other *gaussian, term float64) float64 {
	if g.float32Error != nil {
		return g.float32Error.evaluate(term)
	}
	stableRank := 0
	for g.factorError > 0 && stableRank < len(o.singularValues) && o.singularValues[stableRank] > 4*o.getNoiseFloor() &&
		math.Pow(linalg.Row(g.factor, stableRank)[stableRank], 2) > 1e4*g.factorError {
		stableRank++
	}
	permuted := func(side *gaussian) float64 {
		beyond := term
		if stableRank < g.factor.Cols {
			beyond = min(term,
				linalg.SumSquares(linalg.View(side.factor, stableRank, 0, side.factor.Rows-stableRank,
					side.factor.Cols)))
		}
		return 2 * math.Sqrt(g.factorError) * math.Sqrt(beyond)
	}
	// The residual variance of g counts in full, but its error is bounded by that of the trace.
	return g.factorError + max(permuted(other), min(permuted(g), pivotTolerance*o.traceSum))
}

// computeProcrustesTerm returns the covariance term as min ‖R_a − U R_b‖² over orthogonal U. It has no cancellation,
// and an error in U enters squared. It overwrites M.
func (o *crossProduct) computeProcrustesTerm(ctx context.Context, tolerance float64) (float64, error) {
	minimum := max(1e-32, tolerance/(100*o.scale*float64(max(1, o.product.Cols))))
	if n := len(o.singularValues); n > 0 && o.singularValues[n-1] > 1e-7 {
		minimum = max(minimum, o.singularValues[n-1]/2)
	}
	rotation, err := linalg.PolarFactor(ctx, o.product, min(minimum, 0.5))
	if err != nil {
		return 0, err
	}
	rootB, err := o.a.permuteColumns(ctx, o.b.factor, o.b.permutation)
	if err != nil {
		return 0, err
	}
	rootB = linalg.Clone(rootB)
	rotated := linalg.NewMatrix(o.a.factor.Rows, o.a.factor.Cols)
	if err := linalg.Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, rotation, rootB, 0, rotated); err != nil {
		return 0, err
	}
	// Where M is singular, part of R_b lies in the null space of U, and counts in full.
	if err := linalg.Gemm(ctx, blas.Trans, blas.NoTrans, -1, rotation, rotated, 1, rootB); err != nil {
		return 0, err
	}
	for i := range rotated.Rows {
		floats.Sub(linalg.Row(rotated, i), linalg.Row(o.a.factor, i))
	}
	return linalg.SumSquares(rotated) + linalg.SumSquares(rootB), nil
}
