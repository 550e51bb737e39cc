package distance_test

import (
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func computeBruteForceKL(x, y [][]float64, k int) float64 {
	sortedGaps := func(a []float64, rows [][]float64) (distances []float64) {
		for _, b := range rows {
			distances = append(distances, math.Sqrt(et.SquaredDistance(a, b)))
		}
		slices.Sort(distances)
		return distances
	}
	var sum float64
	for _, a := range x {
		sum += math.Log(sortedGaps(a, y)[k-1] / sortedGaps(a, x)[k])
	}
	return float64(len(x[0]))*sum/float64(len(x)) + math.Log(float64(len(y))/float64(len(x)-1))
}

func TestKLDivergenceMatchesBruteForce(t *testing.T) {
	for _, c := range [][4]int{{2, 3, 1, 1}, {90, 37, 5, 5}, {200, 300, 70, 3}} {
		x, y := et.DrawGaussian(1, c[0], c[2], 0), et.DrawGaussian(2, c[1], c[2], 0.3)
		if c[3] > 2 {
			x[1], y[0], y[1] = x[0], x[0], x[5] // Fewer than k duplicates keep the density finite.
		}
		reply := et.Run(t, distance.KLDivergence(), et.Args{"real": x, "generated": y, "k": c[3]})
		et.AssertClose(t, "forward", reply.Number("forward"), computeBruteForceKL(x, y, c[3]), 1e-10)
		et.AssertClose(t, "reverse", reply.Number("reverse"), computeBruteForceKL(y, x, c[3]), 1e-10)
	}
}

func TestKLDivergenceApproachesThatOfTwoGaussians(t *testing.T) {
	reply := et.Run(t, distance.KLDivergence(),
		et.Args{"real": et.DrawGaussian(1, 20_000, 2, 0), "generated": et.DrawGaussian(2, 30_000, 2, 0.5)})
	et.AssertClose(t, "forward", reply.Number("forward"), 0.25, 0.03)
}

func TestKLDivergenceIsNullWithKDuplicates(t *testing.T) {
	x, y := et.DrawGaussian(1, 30, 2, 0), append(et.DrawGaussian(2, 30, 2, 0), slices.Repeat([][]float64{{1, 1}}, 6)...)
	reply := et.Run(t, distance.KLDivergence(), et.Args{"real": x, "generated": y})
	et.AssertClose(t, "forward", reply.Number("forward"), computeBruteForceKL(x, y, 5), 1e-10)
	if reply.Get("reverse") != nil || !reply.HasWarning("no_density") {
		t.Errorf("got %v", reply)
	}
	et.AssertRejected(t, distance.KLDivergence(), et.Args{"real": x, "generated": y[:5]}, "generated", "k = 5")
}
