package gram

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// A sum over quantized rows cannot be verified pair by pair, so its error is bounded in aggregate. With k(x, y) =
// φ(x)·φ(y), the squared MMD is ‖f‖², where f is the difference of the operands' mean embeddings. Quantization adds to
// f a zero-mean random term, from the first derivative of φ, and a bias, from the second. Each changes ‖f‖² by at most
// 2‖f‖ times its component along f, plus its square.

// errorSums are sums over the rows of an operand. The error of a dithered code has variance at most step²/4.
type errorSums struct {
	// variance bounds that of Σφ along any unit direction, and bias × dims bounds the norm of its bias.
	variance, bias float64
	// trace is the sum of ‖φ‖², and maxDiagonal the maximum.
	trace, maxDiagonal float64
}

func (e *errorSums) add(k Kernel, squaredNorm, step float64) {
	first, second := k.derivativeBounds(squaredNorm)
	e.merge(errorSums{
		variance: first * first * step * step / 4, bias: second * step * step / 8, trace: k.diagonal(squaredNorm),
		maxDiagonal: k.diagonal(squaredNorm),
	})
}

func (e *errorSums) merge(other errorSums) {
	*e = errorSums{
		variance: e.variance + other.variance, bias: e.bias + other.bias, trace: e.trace + other.trace,
		maxDiagonal: max(e.maxDiagonal, other.maxDiagonal),
	}
}

// QuantizationError holds upper bounds on the standard deviation and the bias of the error that quantization adds to a
// squared MMD.
type QuantizationError struct{ StdDev, Bias float64 }

// Bound returns the bias plus five times the bound on the standard deviation, which is about six actual ones.
func (e QuantizationError) Bound() float64 { return 5*e.StdDev + e.Bias }

// EstimateQuantizationError bounds the error of the squared MMD between a and b, given its biased estimate ‖f‖². It is
// zero for float64 operands.
func EstimateQuantizationError(a, b *Operand, biasedEstimate float64) QuantizationError {
	return PredictQuantizationError(a, b, [2]int{a.Len, b.Len}, biasedEstimate)
}

// PredictQuantizationError is EstimateQuantizationError for sets of rowCounts rows, of which a and b are subsamples.
func PredictQuantizationError(a, b *Operand, rowCounts [2]int, biasedEstimate float64) QuantizationError {
	if a.quantized == nil {
		return QuantizationError{}
	}
	norm, dims := math.Sqrt(max(0, biasedEstimate)), float64(a.Dims)
	var variance, bias float64
	for side, operand := range []*Operand{a, b} {
		n, sampleSize, e := float64(rowCounts[side]), float64(operand.Len), operand.quantized.errors
		variance, bias = variance+e.variance/(sampleSize*n), bias+dims*e.bias/sampleSize
		// Each row's error is independent only of the leave-one-out f.
		norm += math.Sqrt(e.maxDiagonal) * 2 / max(1, n-1)
	}
	return QuantizationError{
		StdDev: 2*norm*math.Sqrt(variance) + math.Sqrt(2*dims)*variance, Bias: 2*norm*bias + bias*bias,
	}
}

// lowOrderTerms holds the Gaussian features of degree 0 and 1, g(x) × (1, x/h) with g(x) = exp(−‖x‖²/2h²), before and
// after quantization. At large bandwidths they account for most of the error. Their contribution to a sum takes linear
// time, so the exact contribution replaces the quantized one.
type lowOrderTerms struct{ exact, quantized featureSums }

// featureSums holds Σg, the sum of the features' squared norms, and Σgx/h.
type featureSums struct {
	weight, diagonal float64
	sums             []float64
}

func (s *featureSums) add(k Kernel, x []float64, squaredNorm float64) {
	if k.kind != gaussian {
		return
	}
	if s.sums == nil {
		s.sums = make([]float64, len(x))
	}
	g := math.Exp(-k.rate * squaredNorm)
	s.weight, s.diagonal = s.weight+g, s.diagonal+g*g*(1+2*k.rate*squaredNorm)
	simd.Best().GemvT(s.sums, x, 0, []float64{g * math.Sqrt(2*k.rate)})
}

// addQuantized is add for a quantized row, which it decodes into x.
func (s *featureSums) addQuantized(k Kernel, x []float64, codes []int16, scale, codeSquares float64) {
	if k.kind != gaussian {
		return
	}
	for j, code := range codes {
		x[j] = scale * float64(code)
	}
	s.add(k, x, scale*scale*codeSquares)
}

func (s *featureSums) merge(other featureSums) {
	s.weight, s.diagonal = s.weight+other.weight, s.diagonal+other.diagonal
	if s.sums == nil {
		s.sums = other.sums
	} else if other.sums != nil {
		floats.Add(s.sums, other.sums)
	}
}

func (s *featureSums) dot(other *featureSums) float64 {
	return s.weight*other.weight + floats.Dot(s.sums, other.sums)
}

// lowOrderCorrection returns the exact minus the quantized low-order terms of the sum over ordered pairs.
func (m Matrix) lowOrderCorrection() float64 {
	if m.A.quantized == nil {
		return 0
	}
	a, b := &m.A.quantized.lowOrder, &m.B.quantized.lowOrder
	change := a.exact.dot(&b.exact) - a.quantized.dot(&b.quantized)
	if m.A == m.B {
		change -= a.exact.diagonal - a.quantized.diagonal
	}
	return change
}
