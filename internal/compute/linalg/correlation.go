package linalg

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
)

// MeanCrossCorrelation returns the mean over columns of Pearson's correlation between a and b, which have the same
// row count. It reads an evenly strided sample of the rows. A column that is constant in both is left out, and
// matrices of different widths give 0.
func MeanCrossCorrelation(a, b *dataset.Matrix) float64 {
	if a.Dims() != b.Dims() {
		return 0
	}
	const maxValues, minRows = 1 << 16, 16
	indices := make([]int, min(a.Rows(), max(minRows, maxValues/a.Dims())))
	for i := range indices {
		indices[i] = i * a.Rows() / len(indices)
	}
	valuesA, valuesB := a.SelectRows(indices).Values(), b.SelectRows(indices).Values()
	columnA, columnB := make([]float64, len(indices)), make([]float64, len(indices))
	var sum, count float64
	for j := range a.Dims() {
		for i := range indices {
			columnA[i], columnB[i] = valuesA[i*a.Dims()+j], valuesB[i*a.Dims()+j]
		}
		if correlation := stat.Correlation(columnA, columnB, nil); !math.IsNaN(correlation) {
			sum, count = sum+correlation, count+1
		} else if stat.Variance(columnA, nil)+stat.Variance(columnB, nil) > 0 {
			count++
		}
	}
	return sum / max(1, count)
}
