package gower

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/genscore/genscore/internal/compute/simd"
)

// Column holds one column of the reference rows and of the query rows. NaN is a missing cell.
type Column struct {
	Reference, Query []float64
	// Differences are divided by Range, and the search is fastest for values in [Minimum, Minimum + Range].
	// With a Range of 0, cells are compared for equality.
	Minimum, Range float64
}

// computeDistance is |a − b| / Range, at most 1. Two missing cells are equal, and one is at distance 1.
func (c *Column) computeDistance(a, b float64) float64 {
	switch {
	case a == b || math.IsNaN(a) && math.IsNaN(b):
		return 0
	case c.Range == 0 || math.IsNaN(a) || math.IsNaN(b):
		return 1
	}
	return clamp(math.Abs(a-b)/c.Range, 0, 1)
}

// quantize returns a code such that the term of two codes is at most unit × their distance, plus 1 if the column has a
// Range. Codes of different categories may collide, which only lowers that bound.
func (c *Column) quantize(value float64, unit int) uint16 {
	switch {
	case math.IsNaN(value):
		return uint16(-8 * unit)
	case c.Range == 0:
		return uint16(int(clamp(value, 0, 1<<30)))
	}
	// The offset makes the truncation a floor.
	return uint16(int((clamp((value-c.Minimum)/c.Range, -1, 2) + 1) * float64(unit)))
}

// clamp is faster than min and max, which propagate NaN.
func clamp(value, low, high float64) float64 {
	if value < low {
		return low
	} else if value > high {
		return high
	}
	return value
}

// Neighbor is the reference row that is nearest to a query.
type Neighbor struct {
	Row int
	// Distance is Gower's: the mean of the columns' distances, from 0 to 1.
	Distance float64
}

// FindNearest returns the exact nearest neighbor of each query row. Ties go to the first row. There must be at least
// one column and one reference row.
func FindNearest(ctx context.Context, columns []Column) ([]Neighbor, error) {
	// The unit is a power of two at which sums wrap around only for very wide tables, where that lowers the bound.
	unit := max(32, min(1024, 1<<(16-min(16, bits.Len(uint(len(columns)))))))
	var categorical, continuous []*Column
	for j := range columns {
		if columns[j].Range == 0 {
			categorical = append(categorical, &columns[j])
		} else {
			continuous = append(continuous, &columns[j])
		}
	}
	ordered := slices.Concat(categorical, continuous)
	x := index{rowCount: len(columns[0].Reference), columnCount: len(columns), equalityCount: len(categorical)}
	if err := x.fill(ctx, func(codes []uint16, firstRow, j int) {
		for i, value := range ordered[j].Reference[firstRow:][:len(codes)] {
			codes[i] = ordered[j].quantize(value, unit)
		}
	}); err != nil {
		return nil, err
	}
	sumDistances := func(query, row int) (sum float64) {
		for j := range columns {
			sum += columns[j].computeDistance(columns[j].Query[query], columns[j].Reference[row])
		}
		return sum
	}
	// A row that is closer than the distance has a sum under the threshold.
	getThreshold := func(distance float64) int { return int(math.Ceil(distance*float64(unit))) + len(continuous) }
	neighbors := make([]Neighbor, len(columns[0].Query))
	return neighbors, x.scan(ctx, len(neighbors), func(query, j int) simd.ClippedTerm {
		return simd.NewClippedTerm(ordered[j].quantize(ordered[j].Query[query], unit), uint16(unit))
	}, func(query int, sums *querySums) {
		best := Neighbor{Row: sums.findLowestRow()}
		best.Distance = sumDistances(query, best.Row)
		sums.visitBelow(getThreshold(best.Distance)+1, func(row int, _ uint16) int {
			if row != best.Row {
				if sum := sumDistances(query, row); sum < best.Distance || sum == best.Distance && row < best.Row {
					best = Neighbor{Row: row, Distance: sum}
				}
			}
			switch {
			case row < best.Row:
				return math.MaxInt // A tie may still precede best.
			case best.Distance == 0:
				return 0
			}
			return getThreshold(best.Distance)
		})
		neighbors[query] = Neighbor{Row: best.Row, Distance: best.Distance / float64(len(columns))}
	})
}
