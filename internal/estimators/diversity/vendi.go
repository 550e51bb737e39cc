// Package diversity implements the metrics for the diversity of generated samples.
package diversity

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// Vendi is the exponential of the Rényi entropy of the eigenvalues of K/n, where K holds the cosines between n rows.
func Vendi() *estimators.Estimator {
	return estimators.Define[vendiRequest, vendiResult](estimators.Info{
		Name: "vendi", Version: 2,
		Summary: "Vendi score: the effective number of dissimilar samples, by cosine similarity.",
		Example: `{"generated":[[1,0,0],[0,1,0],[0,1,1],[2,0,1]]}`,
	})
}

type vendiRequest struct {
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples. No row may be all zeros."`
	Order     order           `json:"order,omitzero" implied:"1" doc:"The order of the Rényi entropy, a positive number or inf. Lower orders weight rare directions more; 2 is the Rényi kernel entropy (RKE) score."`
}

// order is a positive number, +Inf, or 0 for the default.
type order float64

// Choices returns the name of the infinite order.
func (order) Choices() []string { return []string{"inf"} }

// UnmarshalJSON accepts a positive number, "inf", or "Infinity" as the API encodes it.
func (o *order) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || !(value > 0) {
		return errors.New("invalid order")
	}
	*o = order(value)
	return nil
}

// MarshalJSON encodes the number, or "inf".
func (o order) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(o), 1) {
		return []byte(`"inf"`), nil
	}
	return json.Marshal(float64(o))
}

type vendiResult struct {
	Score float64 `json:"score" ideal:"higher" doc:"From 1, when all rows are parallel, to the smaller of rows and dimensions."`
}

func (q *vendiRequest) EstimatePeakMemory() int64 {
	rows, dims := q.Generated.Rows(), q.Generated.Dims()
	if rows < dims {
		return 8*int64(rows+16)*int64(rows+dims) + linalg.EstimateGemmMemory(rows) +
			linalg.EstimateGramFloat32Memory(rows, dims) + linalg.EstimateBandMemory(rows, 0)
	}
	return linalg.EstimateScatterMemory(rows, dims) + linalg.EstimateBandMemory(dims, 0)
}

func (q *vendiRequest) Estimate(ctx context.Context, _ *estimators.Env) (vendiResult, error) {
	if err := estimators.RejectZeroRows("generated", q.Generated, "vendi"); err != nil {
		return vendiResult{}, err
	}
	order := float64(cmp.Or(q.Order, 1))
	if min(q.Generated.Rows(), q.Generated.Dims()) >= linalg.MinFloat32Cols {
		if score, isAccurate, err := computeVendiInFloat32(ctx, q.Generated, order); err != nil || isAccurate {
			return vendiResult{Score: score}, err
		}
	}
	gram, err := computeCosineGram(progress.Span(ctx, 0, 0.5), q.Generated)
	if err != nil {
		return vendiResult{}, err
	}
	if order == 2 {
		return vendiResult{Score: computeInverseCollisionProbability(gram)}, nil
	}
	eigenvalues, err := linalg.Eigenvalues(progress.Span(ctx, 0.5, 1), gram)
	if err != nil {
		return vendiResult{}, err
	}
	return vendiResult{Score: math.Exp(computeRenyiEntropy(eigenvalues, order))}, nil
}

// computeInverseCollisionProbability returns (Σλ)²/Σλ², the score of order 2, from the upper triangle of gram. The
// trace and the Frobenius norm make the eigenvalues unnecessary.
func computeInverseCollisionProbability(gram blas64.General) float64 {
	trace := floats.Sum(linalg.Diagonal(gram))
	return trace * trace / linalg.SymmetricDot(gram, gram)
}

// computeRenyiEntropy takes eigenvalues in descending order, and overwrites them.
func computeRenyiEntropy(eigenvalues []float64, order float64) float64 {
	// Orders below 1 would amplify the rounding error of zero eigenvalues.
	largest := eigenvalues[0]
	for i, value := range eigenvalues {
		if value < 0x1p-52*float64(len(eigenvalues))*largest {
			eigenvalues[i] = 0
		}
	}
	// Near order 1, the general formula cancels.
	if math.Abs(order-1) < 1e-8 {
		return entropy(eigenvalues)
	}
	// Relative to the largest eigenvalue, no power underflows as a whole, and the limit of infinite order is exact.
	powerSum := 0.0
	for _, value := range eigenvalues {
		powerSum += math.Pow(value/largest, order)
	}
	minEntropy := math.Log(floats.Sum(eigenvalues) / largest)
	return minEntropy + (minEntropy-math.Log(powerSum))/(order-1)
}

// entropy returns −Σ p ln p for p proportional to weights, which must be non-negative and not all 0.
func entropy(weights []float64) float64 {
	total := floats.Sum(weights)
	return max(0, math.Log(total)-simd.Best().SumXLogX(weights)/total)
}

// computeCosineGram returns the smaller of UUᵀ and UᵀU for the L2-normalized rows U. Both have the same non-zero
// eigenvalues.
func computeCosineGram(ctx context.Context, matrix *dataset.Matrix) (blas64.General, error) {
	fill := func(dst []float64, i int) { linalg.CopyUnitRow(dst, matrix, i) }
	if matrix.Rows() >= matrix.Dims() {
		return linalg.ScatterMatrix(ctx, matrix.Rows(), matrix.Dims(), fill)
	}
	unitRows := linalg.NewMatrix(matrix.Rows(), matrix.Dims())
	if err := parallel.For(ctx, matrix.Rows(), func(i int) error {
		fill(linalg.Row(unitRows, i), i)
		return nil
	}); err != nil {
		return unitRows, err
	}
	return linalg.Gram(ctx, blas.NoTrans, unitRows)
}
