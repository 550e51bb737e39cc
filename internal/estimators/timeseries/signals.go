package timeseries

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/units"
)

// channelStandardizer maps the values of one channel to its two signals, each of mean 0 and variance 1. A constant
// signal has an inverse standard deviation of 0.
type channelStandardizer struct {
	mean, inverseStdDev                 float64
	absoluteMean, absoluteInverseStdDev float64
}

func (s channelStandardizer) standardize(value float64) float64 {
	return (value - s.mean) * s.inverseStdDev
}

// fitSignalStandardizer returns a standardizer for each channel, from the moments over all rows and steps.
func fitSignalStandardizer(ctx context.Context, matrix *dataset.Matrix, channels int) ([]channelStandardizer, error) {
	// Each pass takes deviations from the previous mean, which keeps a large offset out of the squares.
	standardizers := make([]channelStandardizer, channels)
	for c := range standardizers {
		standardizers[c].mean = matrix.At(0, c)
	}
	moments, err := computeDeviationMoments(ctx, matrix, standardizers)
	if err != nil {
		return nil, err
	}
	for c := range standardizers {
		standardizers[c].mean += moments[c].mean
	}
	if moments, err = computeDeviationMoments(ctx, matrix, standardizers); err != nil {
		return nil, err
	}
	for c, m := range moments {
		s, stdDev := &standardizers[c], math.Sqrt(m.meanSquare)
		if units.IsConstant(matrix, c, s.mean, stdDev) {
			continue
		}
		s.inverseStdDev, s.absoluteMean = 1/stdDev, m.meanAbsolute/stdDev
		// The absolute deviation is constant for two equally frequent values.
		if variance := 1 - s.absoluteMean*s.absoluteMean; variance > 1e-9 {
			s.absoluteInverseStdDev = 1 / math.Sqrt(variance)
		}
	}
	return standardizers, nil
}

type deviationMoments struct{ mean, meanAbsolute, meanSquare float64 }

func computeDeviationMoments(
	ctx context.Context, matrix *dataset.Matrix, standardizers []channelStandardizer,
) ([]deviationMoments, error) {
	channels := len(standardizers)
	partitions, err := estimators.ReduceRowBlocks(ctx, func(sums *[]deviationMoments, block estimators.Block) error {
		if *sums == nil {
			*sums = make([]deviationMoments, channels)
		}
		for c, s := range standardizers {
			sum, values := (*sums)[c], block.Values[0]
			for i := c; i < len(values); i += channels {
				deviation := values[i] - s.mean
				sum.mean += deviation
				sum.meanAbsolute += math.Abs(deviation)
				sum.meanSquare += deviation * deviation
			}
			(*sums)[c] = sum
		}
		return nil
	}, matrix)
	moments, count := make([]deviationMoments, channels), float64(matrix.Rows())*float64(matrix.Dims()/channels)
	for _, partition := range partitions {
		for c, sum := range partition {
			moments[c].mean += sum.mean / count
			moments[c].meanAbsolute += sum.meanAbsolute / count
			moments[c].meanSquare += sum.meanSquare / count
		}
	}
	return moments, err
}

// signalBlock holds the signals of a few rows. Each signal concatenates its series with lags zeros after each, so that
// one dot product sums a lagged product over all of them.
type signalBlock struct {
	layout
	signals blas64.General

	row, padded  []float64
	fft          *fourier.FFT
	coefficients []complex128
}

func newSignalBlock(shape layout) *signalBlock {
	length := shape.getFFTLength()
	return &signalBlock{
		layout:  shape,
		signals: linalg.NewMatrix(2*shape.channels, shape.getBlockRowCount()*(shape.steps+shape.lags)),
		row:     make([]float64, shape.steps*shape.channels), padded: make([]float64, length),
		fft: fourier.NewFFT(length), coefficients: make([]complex128, length/2+1),
	}
}

// load fills the block with the rows [from, to).
func (b *signalBlock) load(matrix *dataset.Matrix, from, to int, standardizers []channelStandardizer) {
	b.signals.Cols = (to - from) * (b.steps + b.lags)
	for row := from; row < to; row++ {
		values, offset := matrix.CopyRow(b.row, row), (row-from)*(b.steps+b.lags)
		for c, s := range standardizers {
			signal, absolute := linalg.Row(b.signals, 2*c)[offset:], linalg.Row(b.signals, 2*c+1)[offset:]
			for t := range b.steps {
				signal[t] = s.standardize(values[t*b.channels+c])
				absolute[t] = (math.Abs(signal[t]) - s.absoluteMean) * s.absoluteInverseStdDev
			}
		}
	}
}

func (b *signalBlock) addProducts(sums batchSums, correlations []correlation) {
	dot := simd.Best().Dot
	for i := range sums.squares {
		sums.squares[i] += dot(linalg.Row(b.signals, i), linalg.Row(b.signals, i))
	}
	for i, c := range correlations {
		first, second := c.getSignals()
		sums.products[i] += dot(linalg.Row(b.signals, first)[:b.signals.Cols-c.lag],
			linalg.Row(b.signals, second)[c.lag:])
	}
}

func (b *signalBlock) addPeriodograms(spectra []float64) {
	for c := range b.channels {
		spectrum := spectra[c*len(b.coefficients):]
		for series := range slices.Chunk(linalg.Row(b.signals, 2*c), b.steps+b.lags) {
			copy(b.padded, series[:b.steps])
			for i, z := range b.fft.Coefficients(b.coefficients, b.padded) {
				spectrum[i] += real(z)*real(z) + imag(z)*imag(z)
			}
		}
	}
}
