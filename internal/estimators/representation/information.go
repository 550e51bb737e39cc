package representation

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/estimators"
)

// discreteColumn is a column of level indices.
type discreteColumn struct {
	levels int
	values []uint8
	// isExact means that each distinct value has its own level.
	isExact bool
}

// binColumns divides each column's range into bins of equal width.
func binColumns(ctx context.Context, f normalizedView, bins int) ([]discreteColumn, error) {
	rows, dims := f.source.Rows(), f.source.Dims()
	columns, all := make([]discreteColumn, dims), hugepage.Make[uint8](rows*dims)
	for j := range columns {
		columns[j] = discreteColumn{levels: bins, values: all[j*rows:][:rows]}
	}
	return columns, estimators.ForEachRowBlock(ctx, func(b estimators.Block) error {
		// edges holds the lower edge of each bin.
		var edges [maxLevels + 1]float64
		for j, column := range columns {
			low, width := f.low[j], f.high[j]/float64(bins)-f.low[j]/float64(bins)
			if width == 0 {
				continue
			}
			for bin := range bins {
				edges[bin] = low + float64(float64(bin)*width)
			}
			edges[bins] = math.Inf(1)
			levels, values, inverseWidth := column.values[b.First:][:b.Rows], b.Values[0][j:], 1/width
			for i := range levels {
				// The edges correct an index that rounding or overflow has put in the wrong bin.
				v := values[i*dims]
				bin := min(uint(int((v-low)*inverseWidth)), uint(bins-1))
				for v < edges[bin] {
					bin--
				}
				for v >= edges[bin+1] {
					bin++
				}
				levels[i] = uint8(bin)
			}
		}
		return nil
	}, f.source)
}

// encodeDiscreteColumns assigns one level per distinct value in the columns with at most maxDistinct values.
func encodeDiscreteColumns(ctx context.Context, f normalizedView, columns []discreteColumn, maxDistinct int) error {
	return parallel.For(ctx, len(columns), func(j int) error {
		levelByValue, values := map[uint64]uint8{}, make([]uint8, 0, min(f.source.Rows(), maxLevels))
		for i := range f.source.Rows() {
			key := math.Float64bits(f.source.At(i, j))
			level, seen := levelByValue[key]
			if !seen {
				if len(levelByValue) == maxDistinct {
					return nil
				}
				level = uint8(len(levelByValue))
				levelByValue[key] = level
			}
			values = append(values, level)
		}
		columns[j].levels, columns[j].isExact = len(levelByValue), true
		copy(columns[j].values, values)
		return nil
	})
}

// computeInformationGap returns (I₁ − I₂)/H, from the factor's two largest mutual informations with a latent and its
// entropy. It is NaN for a single latent or a constant factor.
func computeInformationGap(ctx context.Context, latents []discreteColumn, factor discreteColumn) (float64, error) {
	informations := make([]float64, len(latents))
	err := parallel.For(ctx, len(latents), func(j int) error {
		informations[j] = computeMutualInformation(latents[j], factor)
		return nil
	})
	if len(latents) < 2 {
		return math.NaN(), err
	}
	slices.Sort(informations)
	return (informations[len(latents)-1] - informations[len(latents)-2]) / computeMutualInformation(factor, factor), err
}

func computeMutualInformation(a, b discreteColumn) (information float64) {
	joint, marginalA, marginalB := make([]int, a.levels*b.levels), make([]float64, a.levels), make([]float64, b.levels)
	others := b.values[:len(a.values)]
	for i, level := range a.values {
		joint[int(level)*b.levels+int(others[i])]++
	}
	for cell, count := range joint {
		marginalA[cell/b.levels] += float64(count)
		marginalB[cell%b.levels] += float64(count)
	}
	n := float64(len(a.values))
	for cell, count := range joint {
		if count > 0 {
			information += float64(count) / n *
				math.Log(float64(count)*n/(marginalA[cell/b.levels]*marginalB[cell%b.levels]))
		}
	}
	return information
}
