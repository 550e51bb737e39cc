package distance

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// shouldTryFloat32 reports whether a float32 covariance is worth the risk of repeating it in float64.
func shouldTryFloat32(ctx context.Context, matrix *dataset.Matrix) bool {
	const minDims, minUnscreenedDims, sampleSize, maxVarianceRatio = 256, 1024, 128, 1e3
	if matrix.Dims() < minDims || matrix.Rows() < 2*matrix.Dims() || linalg.HasExactFloat32Covariance(ctx, matrix) {
		return false
	}
	if matrix.Dims() >= minUnscreenedDims {
		return true
	}
	// Variances that span decades, as those of pixels do, usually fail the error bound.
	indices := make([]int, sampleSize)
	for i := range indices {
		indices[i] = i * matrix.Rows() / sampleSize
	}
	_, variances, err := linalg.ColumnMoments(ctx, matrix.SelectRows(indices))
	minVariance := floats.Max(variances) / maxVarianceRatio
	return err == nil && !slices.ContainsFunc(variances, func(v float64) bool { return v > 0 && v < minVariance })
}

// float32ErrorBound bounds the effect of the errors E of a float32 covariance on a covariance term.
//
// To first order they add ⟨I − T, E⟩, where T is the optimal transport map from this Gaussian to the other, and the
// term itself is tr (I − T) Σ (I − T). So errors of random sign and of magnitude noise, on the scale of correlations,
// add at most about noise × σ × √(2 term/u), where σ is the largest standard deviation and u the smallest fraction of a
// column's variance that the other columns leave unexplained.
type float32ErrorBound struct{ slope, secondOrder float64 }

// evaluate returns three such standard deviations plus the second-order term.
func (r *float32ErrorBound) evaluate(term float64) float64 {
	return 3*r.slope*math.Sqrt(term) + r.secondOrder
}

// fitMixedPrecision uses fitFloat32 if its error bound is likely to meet the tolerance, and else fitCovariance.
// computeCovarianceTerm checks the bound again, and may still refine to float64.
func (g *gaussian) fitMixedPrecision(ctx context.Context, squares []float64) error {
	if err := g.fitFloat32(ctx, squares); err != nil {
		return err
	}
	// The typical distance between two samples of one distribution; different distributions give more.
	typicalDistance := max(1, linalg.SumSquares(g.factor)*float64(g.matrix.Dims())/float64(8*g.getRowCount()))
	if g.float32Error != nil && g.float32Error.evaluate(typicalDistance) < frechetTolerance*typicalDistance {
		return nil
	}
	g.float32Error = nil
	return g.fitCovariance(ctx, squares)
}

// fitFloat32 is fitCovariance in float32. It leaves g unfitted if the values are outside the range of float32.
func (g *gaussian) fitFloat32(ctx context.Context, squares []float64) error {
	mean, covariance, noise, err := linalg.CovarianceFloat32(ctx, g.matrix, squares)
	if err != nil || math.IsNaN(noise) || noise > 1e-5 {
		return err
	}
	variances := linalg.Diagonal(covariance)
	if err := g.factorize(ctx, mean, covariance, false); err != nil {
		return err
	}
	var trace, largest float64
	fraction := 1.0
	for j, column := range g.permutation {
		variance := variances[column]
		if trace, largest = trace+variance, max(largest, variance); j < g.factor.Rows {
			fraction = min(fraction, math.Pow(linalg.Row(g.factor, j)[j], 2)/variance)
		} else if variance > 0 {
			fraction = 0
		}
	}
	fraction = min(fraction, g.estimateMinUnexplainedFraction(variances))
	g.float32Error = &float32ErrorBound{
		slope:       noise * math.Sqrt(2*largest/fraction),
		secondOrder: noise * noise * float64(len(variances)) * trace / fraction,
	}
	return nil
}

// estimateMinUnexplainedFraction returns the smallest unexplained variance fraction along the eigenvector of the
// correlation matrix's smallest eigenvalue, found by inverse iteration. An unpivoted diagonal can hide it.
func (g *gaussian) estimateMinUnexplainedFraction(variances []float64) float64 {
	rank, random := g.factor.Rows, rand.New(rand.NewPCG(0, 0))
	if rank == 0 {
		return 1
	}
	leading := linalg.LeadingFactor(g.factor)
	direction, deviations := linalg.NewMatrix(1, rank), make([]float64, rank)
	for j := range rank {
		deviations[j], direction.Data[j] = math.Sqrt(variances[g.permutation[j]]), random.NormFloat64()
	}
	var growth float64
	for range 3 {
		floats.Mul(direction.Data, deviations)
		leading.Solve(direction)
		floats.Mul(direction.Data, deviations)
		if growth = floats.Norm(direction.Data, 2); math.IsInf(growth, 0) || math.IsNaN(growth) {
			return 0
		}
		floats.Scale(1/growth, direction.Data)
	}
	return 1 / growth / math.Pow(floats.Norm(direction.Data, math.Inf(1)), 2)
}
