package timeseries

import (
	"context"
	"math/bits"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// layout is the shape of one series, and the largest lag.
type layout struct{ steps, channels, lags int }

// correlationKind is the family of a correlation.
type correlationKind int

const (
	autocorrelation correlationKind = iota
	crossCorrelation
	volatility
	kindCount
)

// correlation identifies the correlation of channel first at step t with channel second at step t + lag.
type correlation struct {
	kind               correlationKind
	first, second, lag int
}

func (c correlation) listChannels() []int { return slices.Compact([]int{c.first, c.second}) }

// getSignals returns the rows of a signalBlock to multiply. Row 2c is channel c standardized, and row 2c + 1 is its
// absolute value, standardized again.
func (c correlation) getSignals() (first, second int) {
	if c.kind == volatility {
		return 2*c.first + 1, 2*c.second + 1
	}
	return 2 * c.first, 2 * c.second
}

func (l layout) listCorrelations() (correlations []correlation) {
	for first := range l.channels {
		for lag := 1; lag <= l.lags; lag++ {
			correlations = append(correlations,
				correlation{kind: autocorrelation, first: first, second: first, lag: lag},
				correlation{kind: volatility, first: first, second: first, lag: lag})
		}
		for second := range l.channels {
			for lag := range min(l.lags, maxCrossLag) + 1 {
				// Lag 0 is symmetric, so it is listed once.
				if first < second || first > second && lag > 0 {
					correlations = append(correlations,
						correlation{kind: crossCorrelation, first: first, second: second, lag: lag})
				}
			}
		}
	}
	return correlations
}

// getFFTLength returns the length to which series are zero-padded. Other lengths can take quadratic time.
func (l layout) getFFTLength() int { return 1 << bits.Len(uint(l.steps-1)) }

// getBlockRowCount returns the number of series whose signals fit in cache together.
func (l layout) getBlockRowCount() int { return max(1, min(2048, 16384/l.channels)/(l.steps+l.lags)) }

func (l layout) estimateMemory() int64 {
	correlationCount := int64(l.channels) * int64(2*l.lags+(l.channels-1)*(maxCrossLag+1))
	spectra := int64(l.channels) * int64(l.getFFTLength()/2+1)
	scratch := int64(2*l.channels)*int64(l.getBlockRowCount()*(l.steps+l.lags)) + int64(l.steps*l.channels) +
		10*int64(l.getFFTLength())
	return 8 * ((maxBatchCount+24)*(correlationCount+spectra) + int64(runtime.GOMAXPROCS(0))*scratch +
		4*estimators.MaxPartitionCount*int64(l.channels))
}

// profile summarizes the dynamics of one set.
type profile struct {
	// correlations and their sampling variances are in the order of listCorrelations.
	correlations, variances []float64
	batchCount              int
	// spectra holds each channel's mean periodogram, normalized to sum 1.
	spectra []float64
}

func (p *profile) SizeBytes() int64 { return 8 * int64(2*len(p.correlations)+len(p.spectra)) }

// batchSums holds the sums over a range of rows.
type batchSums struct {
	// products is indexed by correlation, and squares by signal.
	products, squares, spectra []float64
}

// computeProfile pools the moments of all rows and steps, so that differences between rows count as correlation.
func computeProfile(ctx context.Context, matrix *dataset.Matrix, shape layout, batchCount int) (*profile, error) {
	standardizer, err := fitSignalStandardizer(progress.Span(ctx, 0, 0.1), matrix, shape.channels)
	if err != nil {
		return nil, err
	}
	ctx = progress.Span(ctx, 0.1, 1)
	correlations, batches := shape.listCorrelations(), make([]batchSums, batchCount)
	newBlock := func() *signalBlock { return newSignalBlock(shape) }
	err = parallel.ForWithScratch(ctx, batchCount, newBlock, func(block *signalBlock, b int) error {
		batches[b] = batchSums{
			products: make([]float64, len(correlations)), squares: make([]float64, 2*shape.channels),
			spectra: make([]float64, shape.channels*len(block.coefficients)),
		}
		from, end := b*matrix.Rows()/batchCount, (b+1)*matrix.Rows()/batchCount
		for ; from < end && ctx.Err() == nil; from += shape.getBlockRowCount() {
			block.load(matrix, from, min(end, from+shape.getBlockRowCount()), standardizer)
			block.addProducts(batches[b], correlations)
			block.addPeriodograms(batches[b].spectra)
		}
		progress.Report(ctx, float64(b+1)/float64(batchCount))
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	p := &profile{batchCount: batchCount, spectra: sumSpectra(batches, shape.channels)}
	for i, c := range correlations {
		value, variance := estimateCorrelation(batches, i, c, shape, matrix.Rows())
		p.correlations, p.variances = append(p.correlations, value), append(p.variances, variance)
	}
	return p, nil
}

// estimateCorrelation returns correlation index, and its variance by batch means. The correlation is a ratio to the
// standard deviations, so the variance is that of its linearization (the delta method).
func estimateCorrelation(
	batches []batchSums, index int, c correlation, shape layout, rowCount int,
) (value, variance float64) {
	pairCount, valueCount := float64(rowCount)*float64(shape.steps-c.lag), float64(rowCount)*float64(shape.steps)
	for _, batch := range batches {
		value += batch.products[index] / pairCount
	}
	first, second := c.getSignals()
	for _, batch := range batches {
		residual := batch.products[index]/pairCount - value*(batch.squares[first]+batch.squares[second])/2/valueCount
		variance += residual * residual
	}
	return value, variance * float64(len(batches)) / float64(max(1, len(batches)-1))
}

func sumSpectra(batches []batchSums, channels int) []float64 {
	spectra := batches[0].spectra
	for _, batch := range batches[1:] {
		floats.Add(spectra, batch.spectra)
	}
	for spectrum := range slices.Chunk(spectra, len(spectra)/channels) {
		// Every frequency but the first and the last also represents its negative.
		floats.Scale(2, spectrum[1:len(spectrum)-1])
		if total := floats.Sum(spectrum); total > 0 {
			floats.Scale(1/total, spectrum)
		} else {
			spectrum[0] = 1 // A constant channel has only the frequency 0.
		}
	}
	return spectra
}
