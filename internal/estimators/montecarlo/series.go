package montecarlo

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
)

// Well-mixed chains need only singleLags lags, which are summed individually. Up to directLags, lags are summed in
// batches that read the chains once. Beyond that, an FFT is cheaper.
const singleLags, batchLags, directLags = 16, 64, 16 + 8*64

// series holds two or more chains of equal length, each centered on its own mean.
type series struct {
	length        int
	values, means []float64
	// within is the mean of the chains' variances, and pooled is
	// (length−1)/length × within plus the variance of their means.
	within, pooled float64

	// batch holds the lagged product sums of the current batch.
	batch [batchLags]float64
	// lagProducts holds the product sums by lag once hasFFT is set.
	hasFFT          bool
	fft             *fourier.FFT
	lagProducts     []float64
	spectrum, power []complex128
}

func newSeries(chains, length int) *series {
	return &series{length: length, values: make([]float64, chains*length), means: make([]float64, chains)}
}

// fill loads the concatenated chains. The squares of the values must not overflow.
func (s *series) fill(value func(i int) float64) {
	for c := range s.means {
		chain := s.values[c*s.length : (c+1)*s.length]
		// Subtracting the first value makes a constant chain exactly zero.
		first := value(c * s.length)
		for i := range chain {
			chain[i] = value(c*s.length+i) - first
		}
		mean := floats.Sum(chain) / float64(s.length)
		floats.AddConst(-mean, chain)
		s.means[c] = first + mean
	}
	s.hasFFT = false
	squares := simd.Best().Dot(s.values, s.values) / float64(len(s.means))
	_, between := stats.MeanStdDev(s.means)
	s.within, s.pooled = squares/float64(s.length-1), squares/float64(s.length)+between*between
}

// rhat is √(pooled/within): NaN for a constant series, +Inf for constant chains that differ.
func (s *series) rhat() float64 { return math.Sqrt(s.pooled / s.within) }

// ess returns the number of values over τ = −1 + 2Σρ. The autocorrelations ρ are summed in pairs, forced to decrease,
// up to the first non-positive pair (Geyer's initial monotone sequence). τ is at least 1/log₁₀ of the number of values,
// which bounds the gain of antithetic chains. The result is invalid if ctx is canceled.
func (s *series) ess(ctx context.Context) float64 {
	size := float64(len(s.values))
	if s.pooled == 0 {
		return size
	}
	even, odd := 1.0, s.autocorrelation(ctx, 1)
	tau, monotoneBound := -1.0, math.Inf(1)
	for lag := 2; lag < s.length-2 && even+odd > 0; lag += 2 {
		monotoneBound = min(monotoneBound, even+odd)
		tau += 2 * monotoneBound
		even, odd = s.autocorrelation(ctx, lag), s.autocorrelation(ctx, lag+1)
	}
	// The last pair is not summed, but its even lag reduces the truncation bias.
	if even > 0 || even+odd >= 0 {
		tau += even
	}
	return size / max(tau, 1/math.Log10(size))
}

// autocorrelation must be called with consecutive lags.
func (s *series) autocorrelation(ctx context.Context, lag int) float64 {
	var products float64
	switch {
	case lag < singleLags:
		for chain := range slices.Chunk(s.values, s.length) {
			products += simd.Best().Dot(chain[lag:], chain[:s.length-lag])
		}
	case lag < directLags:
		index := (lag - singleLags) % batchLags
		if index == 0 {
			s.sumBatch(lag)
		}
		products = s.batch[index]
	default:
		if !s.hasFFT {
			s.computeAllLags(ctx)
		}
		products = s.lagProducts[lag]
	}
	return 1 - (s.within-products/float64(len(s.values)))/s.pooled
}

func (s *series) sumBatch(first int) {
	clear(s.batch[:])
	for chain := range slices.Chunk(s.values, s.length) {
		// The first fullCount draws have a successor at every lag of the batch.
		shifted := chain[first:]
		fullCount := max(0, len(shifted)-batchLags)
		simd.Best().GemvT(s.batch[:], shifted, 1, chain[:fullCount])
		for j := range min(batchLags, len(shifted)) {
			s.batch[j] += simd.Best().Dot(shifted[fullCount+j:], chain[fullCount:])
		}
	}
}

// computeAllLags fills lagProducts with the inverse FFT of the chains' summed power spectra.
func (s *series) computeAllLags(ctx context.Context) {
	if s.fft == nil {
		// Zero-padding to twice the length avoids circular wrap-around.
		padded := 1 << bits.Len(uint(2*s.length-1))
		s.fft, s.lagProducts = fourier.NewFFT(padded), make([]float64, padded)
		s.spectrum, s.power = make([]complex128, padded/2+1), make([]complex128, padded/2+1)
	}
	clear(s.power)
	for chain := range slices.Chunk(s.values, s.length) {
		if ctx.Err() != nil {
			break
		}
		clear(s.lagProducts[copy(s.lagProducts, chain):])
		for i, z := range s.fft.Coefficients(s.spectrum, s.lagProducts) {
			s.power[i] += complex(real(z)*real(z)+imag(z)*imag(z), 0)
		}
	}
	floats.Scale(1/float64(len(s.lagProducts)), s.fft.Sequence(s.lagProducts, s.power))
	s.hasFFT = true
}
