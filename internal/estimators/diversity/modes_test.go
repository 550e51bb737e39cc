package diversity_test

import (
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/diversity"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawClusters returns well-separated Gaussian clusters of the given sizes.
func drawClusters(seed uint64, dims int, sizes ...int) (rows [][]float64) {
	for blob, size := range sizes {
		rows = append(rows, et.DrawGaussian(seed+uint64(blob), size, dims, 20*float64(blob))...)
	}
	return rows
}

func TestModesCountsPlantedClusters(t *testing.T) {
	for _, dims := range []int{1, 3, 100} {
		reply := et.Run(t, diversity.Modes(), et.Args{
			"real": drawClusters(1, dims, 20, 80, 40, 60), "generated": drawClusters(9, dims, 50, 49, 1, 0),
			"clusters": 4, "per_sample": true,
		})
		p, q := []float64{0.4, 0.3, 0.2, 0.1}, []float64{0.49, 0, 0.01, 0.5}
		if !slices.Equal(reply.Numbers("real_share"), p) || !slices.Equal(reply.Numbers("generated_share"), q) ||
			!slices.Equal(reply.Numbers("dropped"), []float64{1, 2}) || reply.Warnings != nil {
			t.Errorf("%d dimensions: got %v", dims, reply)
		}
		var expected float64
		for c := range p {
			for _, fraction := range []float64{p[c], q[c]} {
				if fraction > 0 {
					expected += fraction * math.Log(2*fraction/(p[c]+q[c])) / 2
				}
			}
		}
		et.AssertClose(t, "js_divergence", reply.Number("js_divergence"), expected, 1e-12)
		et.AssertClose(t, "the first real row's cluster", reply.Numbers("per_sample.real_cluster")[0], 3, 0)
		et.AssertClose(t, "the last generated row's cluster", reply.Numbers("per_sample.generated_cluster")[99], 2, 0)
	}
}

func TestModesOfASetAgainstItself(t *testing.T) {
	x := et.DrawGaussian(1, 500, 4, 0)
	reply := et.Run(t, diversity.Modes(), et.Args{"real": x, "generated": x})
	if reply.Number("js_divergence") != 0 || len(reply.Numbers("dropped")) != 0 ||
		len(reply.Numbers("real_share")) != 20 {
		t.Errorf("got %v", reply)
	}
}

func TestModesWithFewerDistinctRowsThanClusters(t *testing.T) {
	reply := et.Run(t, diversity.Modes(),
		et.Args{"real": []float64{7, 1, 1, 1}, "generated": []float64{0, 2}, "clusters": 3})
	if reply.Number("clusters") != 2 || !slices.Equal(reply.Numbers("generated_share"), []float64{1, 0}) ||
		!reply.HasWarning("fewer_clusters") || !reply.HasWarning("small_clusters") {
		t.Errorf("got %v", reply)
	}
}
