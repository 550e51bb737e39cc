package linalg

import (
	"context"
	"math"
	"runtime"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// bandWidth is the number of superdiagonals of a SymmetricBand.
const bandWidth = simd.BlockWidth

// SymmetricBand is a symmetric matrix with bandWidth superdiagonals. Reduction to band form needs only matrix products,
// whereas direct tridiagonalization reads the whole matrix from memory once per row.
type SymmetricBand struct {
	// rows holds each row, starting at the diagonal.
	rows blas64.General
}

// EstimateBandMemory returns an upper bound in bytes for ReduceToBand and the methods of its result, for order n and
// rhsCols right-hand sides.
func EstimateBandMemory(n, rhsCols int) int64 {
	size := int64(n + 2*bandWidth)
	if n <= bandWidth {
		return 8 * size * int64(6*bandWidth+rhsCols)
	}
	return 8*size*(size+16*bandWidth+int64(rhsCols+simd.RowStep)) + 8*4*bandWidth*int64(rhsCols) +
		min(int64(runtime.GOMAXPROCS(0)), size/bandWidth)*EstimateGemmMemory(0)/4
}

// ReduceToBand returns B = QᵀAQ, computed by Householder reflections (LAPACK dsytrd_sy2sb), and overwrites rhs with Qᵀ
// rhs. It proceeds from the first row down, which keeps small eigenvalues accurate if the large entries come first. a
// must be symmetric, and only its upper triangle is read. rhs must have as many rows as a.
func ReduceToBand(ctx context.Context, a, rhs blas64.General) (SymmetricBand, error) {
	n := a.Rows
	if n > bandWidth {
		r, err := newBandReduction(ctx, a, rhs)
		for from := 0; from < n && err == nil; from += bandWidth {
			err = r.reducePanel(ctx, from)
			progress.Report(ctx, 1-math.Pow(float64(max(0, n-from-bandWidth))/float64(n), 3))
		}
		if err == nil {
			err = r.copyRHS(ctx, rhs)
		}
		if err != nil {
			return SymmetricBand{}, err
		}
		a = View(r.a, 0, 0, n, n)
	}
	band := SymmetricBand{rows: NewMatrix(n, bandWidth+1)}
	for i := range n {
		copy(Row(band.rows, i), Row(a, i)[i:])
	}
	return band, nil
}

// generateReflector overwrites x with the Householder vector v for which (I − vvᵀ)x = βe₁, and returns β.
func generateReflector(x []float64) float64 {
	norm := math.Sqrt(dot(x, x))
	if norm < 1e-140 || norm > 1e140 {
		norm = floats.Norm(x, 2) // Slower, but safe from underflow and overflow.
	}
	if norm < 1e-300 {
		clear(x)
		return 0
	}
	norm = math.Copysign(norm, x[0])
	first := 1 + x[0]/norm
	floats.Scale(1/(norm*math.Sqrt(first)), x)
	x[0] = math.Sqrt(first)
	return -norm
}

// InverseQuadraticForms sets forms[j] to uᵀ(B + shift I)⁻¹u for column j of columns, u. B + shift I must be positive
// definite.
func (b SymmetricBand) InverseQuadraticForms(forms []float64, shift float64, columns blas64.General) {
	// With B + shift I = L D Lᵀ, each form is Σ (L⁻¹u)²/D. Row i of DLᵀ and of L⁻¹u depend on the previous bandWidth
	// rows, which these ring buffers hold. factor holds each row twice, so that they are also in order at any start.
	factor, solutions := NewMatrix(2*bandWidth, 2*bandWidth+1), NewMatrix(bandWidth, len(forms))
	var inversePivots, weights, orderedWeights [bandWidth]float64
	var row [bandWidth + 1]float64
	next, zeros, kernels := make([]float64, len(forms)), make([]float64, len(forms)), simd.Best()
	clear(forms)
	for i := range b.rows.Rows {
		// Column i moves one to the left with each row of the window.
		slot, skewedStride := i%bandWidth, factor.Stride-1
		window := factor.Data[slot*factor.Stride+bandWidth:]
		for p := range orderedWeights {
			orderedWeights[p] = -window[p*skewedStride] * inversePivots[(slot+p)%bandWidth]
			weights[(slot+p)%bandWidth] = orderedWeights[p]
		}
		copy(row[:], Row(b.rows, i))
		row[0] += shift
		kernels.GemvT(row[:bandWidth], window, skewedStride, orderedWeights[:])
		copy(next, Row(columns, i))
		addWeightedRows(next, solutions, 0, weights[:])
		inversePivots[slot] = 1 / row[0]
		kernels.AddWeightedResiduals(forms, next, next, zeros, inversePivots[slot])
		copy(Row(factor, slot), row[:])
		copy(Row(factor, slot+bandWidth), row[:])
		copy(Row(solutions, slot), next)
	}
}
