// Package trees fits histogram gradient-boosted decision trees. Gradients are accumulated as fixed-point integers, so a
// model does not depend on the summation order or on the number of workers.
package trees

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
)

const (
	// missingBin holds the missing values of a feature. The other values use bins 0 to missingBin−1.
	missingBin = 255
	// quantileSampleSize is the maximum number of values from which bin edges are estimated.
	quantileSampleSize = 20000
	// rowBlockSize is the number of rows in one parallel task.
	rowBlockSize = 8192
)

// Column holds one feature's value for each row, with NaN for a missing one.
type Column struct {
	Values []float64
	// Categorical marks the values as unordered codes.
	Categorical bool
}

// Features is a matrix of bin indices.
type Features struct {
	rowCount int
	// bins is row-major, for histograms, and columnBins column-major, for partitions.
	bins, columnBins []uint8
	binCounts        []int
	categorical      []bool
}

// BinFeatures discretizes one or more columns of equal length. A numeric column gets quantile bins. A categorical
// column gets one bin for each category, and its rarest categories share one bin if there are more than 255.
func BinFeatures(ctx context.Context, columns []Column) (*Features, error) {
	rowCount, featureCount := len(columns[0].Values), len(columns)
	f := &Features{
		rowCount: rowCount,
		bins:     make([]uint8, rowCount*featureCount), columnBins: make([]uint8, rowCount*featureCount),
		binCounts: make([]int, featureCount), categorical: make([]bool, featureCount),
	}
	mappers := make([]func(float64) uint8, featureCount)
	err := parallel.For(ctx, featureCount, func(j int) error {
		if f.categorical[j] = columns[j].Categorical; f.categorical[j] {
			mappers[j], f.binCounts[j] = fitCategoryBins(columns[j].Values)
		} else {
			mappers[j], f.binCounts[j] = fitQuantileBins(columns[j].Values)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, parallel.ForRanges(ctx, rowCount, rowBlockSize, func(start, end int) error {
		for j, column := range columns {
			for i := start; i < end; i++ {
				bin := uint8(missingBin)
				if value := column.Values[i]; !math.IsNaN(value) {
					bin = mappers[j](value)
				}
				f.bins[i*featureCount+j], f.columnBins[j*rowCount+i] = bin, bin
			}
		}
		return nil
	})
}

func (f *Features) getRow(index int32) []uint8 {
	return f.bins[int(index)*len(f.binCounts):][:len(f.binCounts)]
}

func fitQuantileBins(values []float64) (mapValue func(float64) uint8, binCount int) {
	sample, random := slices.Clone(values[:min(len(values), quantileSampleSize)]), rand.New(rand.NewPCG(0, 0))
	if len(sample) < len(values) {
		for i := range sample {
			sample[i] = values[random.IntN(len(values))]
		}
	}
	sample = slices.DeleteFunc(sample, math.IsNaN)
	stats.Sort(sample)
	// Bin b holds the values in (edges[b−1], edges[b]].
	edges := slices.Compact(slices.Clone(sample))
	if len(edges) >= missingBin {
		edges = edges[:missingBin-1]
		for b := range edges {
			edges[b] = sample[(b+1)*len(sample)/missingBin]
		}
		edges = slices.Compact(edges)
	}
	var padded [missingBin + 1]float64
	for b := copy(padded[:], edges); b < len(padded); b++ {
		padded[b] = math.Inf(1)
	}
	return func(value float64) (bin uint8) {
		// A fixed number of steps lets the compiler avoid unpredictable branches.
		for step := uint8(128); step > 0; step >>= 1 {
			bin += step * toBit(padded[bin+step-1] < value)
		}
		return bin
	}, len(edges) + 1
}

func toBit(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

func fitCategoryBins(values []float64) (mapValue func(float64) uint8, binCount int) {
	counts := map[float64]int{}
	for _, value := range values {
		if !math.IsNaN(value) {
			counts[value]++
		}
	}
	byFrequency := slices.SortedFunc(maps.Keys(counts), func(a, b float64) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	bins := make(map[float64]uint8, len(counts))
	for rank, category := range byFrequency {
		bins[category] = uint8(min(rank, missingBin-1))
	}
	return func(value float64) uint8 { return bins[value] }, min(len(counts), missingBin)
}
