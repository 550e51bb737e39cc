package estimatortest

import (
	"math"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/dataset"
)

// Process draws the steps × channels values of one series.
type Process func(random *rand.Rand, steps int) []float64

// Autoregressive returns a stationary AR(1) process of two channels with standard normal marginals, whose correlation
// at lag 0 is crossCorrelation.
func Autoregressive(coefficient, crossCorrelation float64) Process {
	return func(random *rand.Rand, steps int) (values []float64) {
		first, second := drawSeries(random, steps, coefficient), drawSeries(random, steps, coefficient)
		for t, value := range first {
			values = append(values, value,
				crossCorrelation*value+math.Sqrt(1-crossCorrelation*crossCorrelation)*second[t])
		}
		return values
	}
}

// Draw returns independent series as rows × steps × channels.
func (p Process) Draw(random *rand.Rand, rowCount, steps int) *dataset.Matrix {
	rows := make([][]float64, rowCount)
	for i := range rows {
		rows[i] = p(random, steps)
	}
	return NewMatrix(rows).WithMeta(dataset.Meta{Shape: []int{rowCount, steps, len(rows[0]) / steps}})
}
