package tables

import (
	"math"

	"github.com/genscore/genscore/internal/compute/stats"
)

// computeAUC returns the area under the ROC curve, with ties counting half, and DeLong's standard error.
// Both classes must be non-empty.
func computeAUC(positives, negatives []float64) (auc, stderr float64) {
	ranks := stats.Ranks(append(positives[:len(positives):len(positives)], negatives...))
	// A row's placement is the fraction of the other class that it outranks.
	computePlacements := func(scores, pooledRanks []float64, otherCount int) []float64 {
		placements := stats.Ranks(scores)
		for i, rank := range placements {
			placements[i] = (pooledRanks[i] - rank) / float64(otherCount)
		}
		return placements
	}
	auc, positiveStderr := stats.MeanStderr(computePlacements(positives, ranks, len(negatives)))
	_, negativeStderr := stats.MeanStderr(computePlacements(negatives, ranks[len(positives):], len(positives)))
	return auc, math.Hypot(positiveStderr, negativeStderr)
}

// splitScores separates the scores by label, which is 1 for a positive row.
func splitScores(scores, labels []float64, rows []int32) (positives, negatives []float64) {
	for i, row := range rows {
		if labels[row] == 1 {
			positives = append(positives, scores[i])
		} else {
			negatives = append(negatives, scores[i])
		}
	}
	return positives, negatives
}
