package knn

import "testing"

func TestSparseSumIsPreferredOnlyForSmallBandwidths(t *testing.T) {
	unique := must(FindUniqueRows(t.Context(), newMatrix(t, powerLawRows(1, 3000, 64, 0, 0))))
	quantizer := must(TrainQuantizer(t.Context(), unique, Config{Algorithm: ScalarQuantized}))
	index := must(quantizer.BuildIndex(t.Context(), unique))
	for rate, expected := range map[float64]bool{0.5: false, 50: true} {
		if got := must((&SparseLogSumExp{Rate: rate}).IsFasterThanDense(t.Context(), index, index)); got != expected {
			t.Errorf("rate %v: IsFasterThanDense is %t, expected %t", rate, got, expected)
		}
	}
}
