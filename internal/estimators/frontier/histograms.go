// Package frontier implements the metrics that cluster both sets jointly, and trace the trade-off between fidelity and
// diversity on the two histograms: mauve and precision_recall_curve.
package frontier

import (
	"github.com/genscore/genscore/internal/dataset"
)

type twoSampleInputs struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
}

func (in twoSampleInputs) countRows() int { return in.Real.Rows() + in.Generated.Rows() }

// computeHistograms returns the cluster frequencies of the first realRowCount labels and of the rest, after adding
// pseudoCount to each of binCount counts.
func computeHistograms(labels []int, realRowCount, binCount int, pseudoCount float64) (p, q []float64) {
	histogram := func(labels []int) []float64 {
		frequencies := make([]float64, binCount)
		for _, label := range labels {
			frequencies[label]++
		}
		for bin, count := range frequencies {
			frequencies[bin] = (count + pseudoCount) / (float64(len(labels)) + pseudoCount*float64(binCount))
		}
		return frequencies
	}
	return histogram(labels[:realRowCount]), histogram(labels[realRowCount:])
}
