package knn

import (
	"fmt"
	"testing"
)

// BenchmarkKthNeighborSearch times a self-scan, including training and indexing.
func BenchmarkKthNeighborSearch(b *testing.B) {
	for _, c := range []struct {
		rows, dims int
		decay      float64
	}{{rows: 200, dims: 4}, {rows: 200, dims: 2048}, {rows: 4000, dims: 128}, {rows: 4000, dims: 768, decay: 0.7}} {
		matrix := newMatrix(b, powerLawRows(1, c.rows, c.dims, c.decay, 0))
		b.Run(fmt.Sprintf("%dx%d", c.rows, c.dims), func(b *testing.B) {
			for b.Loop() {
				unique := must(FindUniqueRows(b.Context(), matrix))
				config := Config{Algorithm: ChooseAlgorithm(c.rows, c.dims, float64(c.rows))}
				index := must(must(TrainQuantizer(b.Context(), unique, config)).BuildIndex(b.Context(), unique))
				if err := ScanSelf(b.Context(), index, []ResultHandler{&KthNeighborSearch{K: 5}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
