package stats

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Categorical draws indices with probability proportional to their weights. It holds the cumulative weights.
type Categorical []float64

// NewCategorical requires at least one weight, and no negative ones.
func NewCategorical(weights []float64) Categorical {
	return floats.CumSum(make([]float64, len(weights)), weights)
}

// Draw returns an index with a positive weight, or 0 if there is none.
func (c Categorical) Draw(random *rand.Rand) int {
	// The binary search is branchless, because half of its branches would be mispredicted. Non-negative floats are
	// ordered like their bit patterns.
	index, target := 0, math.Float64bits((1-random.Float64())*c[len(c)-1])
	for remaining := len(c); remaining > 1; remaining -= remaining / 2 {
		below := int64(math.Float64bits(c[index+remaining/2-1])-target) >> 63
		index += remaining / 2 & int(below)
	}
	return index
}
