package diversity

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// vendiTolerance is half the documented relative accuracy.
const vendiTolerance = 5e-7

// computeVendiInFloat32 takes the cosines in float32, and reports whether the score is within vendiTolerance.
func computeVendiInFloat32(
	ctx context.Context, matrix *dataset.Matrix, order float64,
) (score float64, isAccurate bool, err error) {
	multiply := linalg.ScatterMatrixFloat32
	if matrix.Rows() < matrix.Dims() {
		multiply = linalg.GramFloat32
	}
	gram, rmsError, err := multiply(progress.Span(ctx, 0, 0.4), matrix.Rows(), matrix.Dims(),
		func(dst []float64, i int) { linalg.CopyUnitRow(dst, matrix, i) })
	if err != nil || !(rmsError < vendiTolerance) {
		return 0, false, err
	}
	if order == 2 {
		// The error of gram has a Frobenius norm of rmsError × trace, and gram itself one of trace / √score.
		score = computeInverseCollisionProbability(gram)
		return score, 2*rmsError*math.Sqrt(score) <= vendiTolerance, nil
	}
	diagonal := linalg.Diagonal(gram)
	eigenvalues, err := linalg.Eigenvalues(progress.Span(ctx, 0.4, 1), gram)
	if err != nil {
		return 0, false, err
	}
	// A column of zeros has an eigenvalue of 0 in any precision.
	eigenvalues = eigenvalues[:floats.Count(func(value float64) bool { return value > 0 }, diagonal)]
	errorBound := boundEntropyError(eigenvalues, order, rmsError, floats.Max(diagonal)/floats.Sum(diagonal))
	return math.Exp(computeRenyiEntropy(eigenvalues, order)), errorBound <= vendiTolerance, nil
}

// boundEntropyError bounds the effect of a symmetric error E on the Rényi entropy of a matrix's eigenvalues, which are
// in descending order. At a trace of 1, the entries of E have random signs and a magnitude of at most rmsError ×
// maxDiagonal.
//
// To first order, E adds ⟨G, E⟩, where the eigenvalues of G are the derivatives of the entropy. The bound is three
// standard deviations of that, plus the effect of errors that all align with the leading eigenvector, plus the second
// order, which dominates if an eigenvalue is near 0.
func boundEntropyError(eigenvalues []float64, order, rmsError, maxDiagonal float64) float64 {
	spectralNorm, trace := 2*rmsError*math.Sqrt(maxDiagonal), floats.Sum(eigenvalues)
	lower, upper := make([]float64, len(eigenvalues)), make([]float64, len(eigenvalues))
	for i, eigenvalue := range eigenvalues {
		p := max(0, eigenvalue/trace)
		shift := spectralNorm * min(1, spectralNorm/p)
		lower[i], upper[i] = max(0, p-shift), p+shift
	}
	// The formula of the derivatives is singular at orders 1 and ∞, where they are continuous.
	q := min(order, 1e6)
	if math.Abs(q-1) < 1e-3 {
		q = 1.001
	}
	derivatives := make([]float64, len(upper))
	for i, p := range upper {
		derivatives[i] = math.Pow(p/upper[0], q)
	}
	powerSum := floats.Sum(derivatives)
	for i, p := range upper {
		derivatives[i] = q / (1 - q) * (derivatives[i]/powerSum/p - 1)
	}
	alignedError := rmsError * math.Abs(derivatives[0])
	// The diagonal of E is 0, so a multiple of the identity in G has no effect.
	floats.AddConst(-floats.Sum(derivatives)/float64(len(derivatives)), derivatives)
	randomError := 3 * math.Sqrt2 * rmsError * maxDiagonal * floats.Norm(derivatives, 2)
	return alignedError + randomError +
		math.Abs(computeRenyiEntropy(upper, order)-computeRenyiEntropy(lower, order))
}
