package preview

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/stats"
)

const (
	binCount = 40
	// quantileSampleSize is the number of values per series that determine the bin range.
	quantileSampleSize = 100
	// maxRangeExtension limits how far the bins extend beyond the 5th to 95th percentile range of the first series, in
	// multiples of that range. Log densities have heavy tails, which would leave it a single bin.
	maxRangeExtension = 3
)

// Series is the log densities of one input.
type Series struct {
	Name   string
	Values stats.Column
}

type histogram struct {
	From      float64        `json:"from"`
	Width     float64        `json:"width"`
	Threshold *float64       `json:"threshold,omitzero"`
	Series    []binnedSeries `json:"series"`
}

type binnedSeries struct {
	Name   string        `json:"name"`
	Counts [binCount]int `json:"counts"`
	Below  int           `json:"below"`
	Above  int           `json:"above"`
}

// Histogram returns, as JSON, the counts of all values in bins that are fitted to the first series. A finite threshold
// is a bin edge; any other is omitted. It returns nil if there are no finite values.
func Histogram(threshold float64, series ...Series) jsontext.Value {
	low, high, found := computeBinRange(series)
	if !found {
		return nil
	}
	var h histogram
	anchor := low
	if isFinite(threshold) {
		h.Threshold, anchor = &threshold, threshold
		low, high = min(low, threshold), max(high, threshold)
	}
	h.Width = (high - low) / (binCount - 1)
	binsBefore := math.Ceil((anchor - low) / h.Width)
	h.From = anchor - binsBefore*h.Width
	if !isFinite(h.From) || !isFinite(h.Width) {
		return nil
	}
	for _, s := range series {
		binned := binnedSeries{Name: s.Name}
		for _, block := range stats.MapBlocks(s.Values, func(values []float64) binCounts {
			return countBins(values, anchor, h.Width, binsBefore)
		}) {
			binned.Below, binned.Above = binned.Below+block[0], binned.Above+block[binCount+1]
			for bin := range binned.Counts {
				binned.Counts[bin] += block[1+bin]
			}
		}
		h.Series = append(h.Series, binned)
	}
	encoded, _ := json.Marshal(h) // Finite numbers always encode.
	return encoded
}

// binCounts has the count below the bins, those of the bins, and the count above them.
type binCounts [1 + binCount + 1]int

// countBins measures from anchor, which has binsBefore bins below it, so that no value rounds across a threshold.
func countBins(values []float64, anchor, width, binsBefore float64) (counts binCounts) {
	for _, value := range values {
		switch bin := math.Floor((value-anchor)/width) + binsBefore; {
		case bin >= binCount:
			counts[binCount+1]++
		case bin >= 0:
			counts[1+int(bin)]++
		default:
			counts[0]++
		}
	}
	return counts
}

func computeBinRange(series []Series) (low, high float64, found bool) {
	var lowerLimit, upperLimit float64
	low, high = math.Inf(1), math.Inf(-1)
	for _, s := range series {
		sample := slices.DeleteFunc(sampleSorted(s.Values, quantileSampleSize), func(v float64) bool {
			return !isFinite(v)
		})
		if len(sample) == 0 {
			continue
		}
		if !found {
			from, to := stats.PercentileOfSorted(sample, 5), stats.PercentileOfSorted(sample, 95)
			centralRange := to - from
			if centralRange == 0 {
				centralRange = 1
			}
			lowerLimit, upperLimit, found = from-maxRangeExtension*centralRange, to+maxRangeExtension*centralRange, true
		}
		low, high = min(low, sample[len(sample)/50]), max(high, sample[len(sample)-1])
	}
	low, high = max(low, lowerLimit), min(high, upperLimit)
	margin := (high - low) / 10
	if margin == 0 {
		margin = 1
	}
	return low - margin, high + margin/2, found
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
