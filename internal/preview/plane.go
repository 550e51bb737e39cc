package preview

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

// subspaceIterations suffices for dominant axes. Without a spectral gap, any axes are equally informative.
const subspaceIterations = 4

// plane is a projection of centered, and optionally standardized, rows onto two axes.
type plane struct {
	standardizer   units.Standardizer
	isStandardized bool
	axes           [2][]float64
}

// fitPrincipalPlane fits approximate principal axes to count rows of each matrix. Rows have a larger variance along
// axes fitted to them, so fitting to the real rows alone would make the generated ones look underdispersed.
func fitPrincipalPlane(matrices [2]*dataset.Matrix, count int, standardize bool) *plane {
	dims := matrices[0].Dims()
	selected := [2][]int{sampleStratified(matrices[0].Rows(), count, 1), sampleStratified(matrices[1].Rows(), count, 1)}
	rows := linalg.NewMatrix(len(selected[0])+len(selected[1]), dims)
	for side, matrix := range matrices {
		for i, row := range selected[side] {
			matrix.CopyRow(linalg.Row(rows, side*len(selected[0])+i), row)
		}
	}
	realRows := dataset.New(len(selected[0]), dims, rows.Data[:len(selected[0])*dims])
	// The only possible error is cancellation.
	standardizer, _ := units.FitStandardizer(context.Background(), realRows)
	p := &plane{standardizer: standardizer, isStandardized: standardize}
	squaredNorms := make([]float64, rows.Rows)
	for i := range squaredNorms {
		squaredNorms[i] = p.standardizeRow(linalg.Row(rows, i))
	}
	// Rows are clipped to twice the median norm, so that no outlier determines an axis.
	sorted := sampleSorted(stats.Slice(squaredNorms), 15)
	limit := 4 * sorted[len(sorted)/2]
	for i, squaredNorm := range squaredNorms {
		if weight := 1 / max(squaredNorm, limit); isFinite(weight) && weight > 0 {
			floats.Scale(math.Sqrt(weight), linalg.Row(rows, i))
		} else {
			clear(linalg.Row(rows, i))
		}
	}
	p.fitAxes(rows)
	return p
}

// standardizeRow centers and scales row in place, and returns its squared norm.
func (p *plane) standardizeRow(row []float64) float64 {
	if p.isStandardized {
		p.standardizer.Apply(row)
	} else {
		floats.Sub(row, p.standardizer.Means)
	}
	return simd.Best().Dot(row, row)
}

// fitAxes sets the axes to the leading right singular vectors of rows. The fixed initial vectors determine their
// signs, so that similar inputs yield similar plots.
func (p *plane) fitAxes(rows blas64.General) {
	initial, random := linalg.NewMatrix(len(p.axes), rows.Cols), rand.NewPCG(0, 0)
	for i := range initial.Data {
		initial.Data[i] = float64(int64(random.Uint64()))
	}
	basis, err := linalg.IterateSubspace(context.Background(), rows, initial, subspaceIterations, false)
	if err != nil {
		panic(err) // The only possible error is cancellation.
	}
	for a := range p.axes {
		// An axis beyond the rank of rows falls back to its initial vector.
		if !p.setAxis(a, linalg.Row(basis, a)) {
			p.setAxis(a, linalg.Row(initial, a))
		}
	}
}

// setAxis orthonormalizes v against the preceding axis and stores it as axis a. It returns false if v is degenerate.
func (p *plane) setAxis(a int, v []float64) bool {
	norm := floats.Norm(v, 2)
	if a == 1 {
		floats.AddScaled(v, -floats.Dot(v, p.axes[0]), p.axes[0])
	}
	residual := floats.Norm(v, 2)
	if residual <= 1e-6*norm {
		return false
	}
	p.axes[a] = floats.ScaleTo(v, 1/residual, v)
	return true
}
