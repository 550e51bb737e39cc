package gram

import (
	"fmt"
	"math"

	"github.com/genscore/genscore/internal/compute/simd"
)

type kernelKind int

const (
	cubic kernelKind = iota
	gaussian
	squaredEuclidean
)

// Kernel is a function of two rows, of the form f(dotScale × x·y + rowTerm(x) + rowTerm(y)).
type Kernel struct {
	kind     kernelKind
	dotScale float64
	// rate is 1/2h² for the Gaussian kernel.
	rate float64
}

// CubicKernel returns (x·y/dims + 1)³.
func CubicKernel(dims int) Kernel { return Kernel{kind: cubic, dotScale: 1 / float64(dims)} }

// GaussianKernel returns exp(−‖x − y‖²/2h²) for the bandwidth h.
func GaussianKernel(bandwidth float64) Kernel {
	return Kernel{kind: gaussian, dotScale: -2, rate: 0.5 / bandwidth / bandwidth}
}

// SquaredDistance returns ‖x − y‖², accurate to at least nine significant digits at any distance.
func SquaredDistance() Kernel { return Kernel{kind: squaredEuclidean, dotScale: -2} }

// String returns a key that identifies the kernel.
func (k Kernel) String() string { return fmt.Sprint(k.kind, k.dotScale, k.rate) }

// ChooseCenter returns the vector to subtract from every row: a robust center if the kernel is translation invariant,
// and zero otherwise.
func (k Kernel) ChooseCenter(rows Rows) []float64 {
	if k.kind == cubic {
		return make([]float64, rows.Dims)
	}
	return rows.robustCenter()
}

// rowTerm returns the additive term of the argument for a row with that squared norm.
func (k Kernel) rowTerm(squaredNorm float64) float64 {
	if k.kind == cubic {
		return 0.5
	}
	return squaredNorm
}

// diagonal returns k(x, x) for a row with that squared norm.
func (k Kernel) diagonal(squaredNorm float64) float64 {
	if k.kind == cubic {
		base := k.dotScale*squaredNorm + 1
		return base * base * base
	}
	return 1
}

// apply replaces arguments by kernel values. It returns their sum for the Gaussian kernel, and 0 otherwise.
func (k Kernel) apply(arguments []float64) (sum float64) {
	switch k.kind {
	case cubic:
		simd.Best().Cube(arguments)
	case gaussian:
		return simd.Best().ExpSumInPlace(arguments, 0, k.rate)
	case squaredEuclidean:
	}
	return 0
}

// isSensitiveTo reports whether an absolute error of err in a squared distance could affect a kernel value.
func (k Kernel) isSensitiveTo(err float64) bool {
	return k.kind == squaredEuclidean || k.kind == gaussian && err*k.rate > 1e-10
}

// derivativeBounds bounds the first and second directional derivatives of the feature map φ, where k(x, y) = φ(x)·φ(y),
// at a row with that squared norm. The Gaussian's first derivative excludes the features of degree 0 and 1, which
// lowOrderTerms sums exactly.
func (k Kernel) derivativeBounds(squaredNorm float64) (first, second float64) {
	if k.kind == cubic {
		s := k.dotScale * squaredNorm
		return math.Sqrt(k.dotScale * (s + 1) * (9*s + 3)), 6 * k.dotScale * math.Sqrt(s+1)
	}
	return math.Sqrt(2 * k.rate * min(1, 4*k.rate*squaredNorm)), 2 * math.Sqrt(3) * k.rate
}
