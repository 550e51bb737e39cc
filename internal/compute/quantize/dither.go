package quantize

import (
	"math"
	"math/rand/v2"
	"sync"
)

const (
	// MaxDitheredDims is the maximum dimension for EncodeDithered.
	MaxDitheredDims = 1 << 16
	// ditherOffsets is the number of offsets in ditherTable at which a row's noise can start.
	ditherOffsets = 1 << 16
)

// ditherTable holds uniform noise in (−½, ½).
var ditherTable = sync.OnceValue(func() []float64 {
	random, noise := rand.New(rand.NewPCG(0, 0)), make([]float64, ditherOffsets+MaxDitheredDims)
	// Over all offsets, every column receives each of the evenly spaced values once, so no column is biased.
	for i, rank := range random.Perm(ditherOffsets) {
		noise[i] = (float64(rank)+0.5)/ditherOffsets - 0.5
	}
	copy(noise[ditherOffsets:], noise)
	return noise
})

// EncodeDithered stores x as row i with stochastic rounding, which makes the errors of the codes zero-mean and
// independent for any data. It returns the squared norm of the codes, and the quantization step, which is 0 if the
// encoding is lossless. squaredNorm is ‖x‖², and maxAbs is max |xⱼ|. Row i must be zero, and x is overwritten.
func (m *Matrix) EncodeDithered(
	i int, x []float64, squaredNorm, maxAbs float64, random *rand.Rand,
) (codeSquares, step float64) {
	if squaredNorm == 0 {
		return 0, 0
	}
	codes, noise := m.Row(i), ditherTable()[random.IntN(ditherOffsets):]
	if squaredNorm < maxCodeNorm*maxCodeNorm && maxAbs <= math.MaxInt16 && x[0] == math.Trunc(x[0]) {
		// Small integers, such as pixels and counts, are stored exactly.
		if codeSquares, errorSquares := m.kernels.Quantize(codes, x, 1); errorSquares == 0 {
			m.Scales[i] = 1
			return codeSquares, 0
		}
	}
	// Dithered rounding changes each code by at most 1.
	step = max(math.Sqrt(squaredNorm)/(maxCodeNorm-math.Sqrt(float64(len(x)))), maxAbs/(math.MaxInt16-1))
	m.Scales[i] = step
	m.kernels.GemvT(x, noise, 0, []float64{step})
	codeSquares, _ = m.kernels.Quantize(codes, x, 1/step)
	return codeSquares, step
}
