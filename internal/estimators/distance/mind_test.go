package distance_test

import (
	"math"
	"testing"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestMINDOfATranslationIsThreeTimesItsSquaredLength(t *testing.T) {
	for _, dims := range []int{1, 20, 700} {
		reply := et.Run(t, distance.MIND(), et.Args{
			"real": et.DrawGaussian(1, 50, dims, 0), "generated": et.DrawGaussian(1, 50, dims, 2), "projections": 5000,
		})
		et.AssertClose(t, "distance", reply.Number("distance"), 3*4*float64(dims), 0.06)
	}
}

func TestMINDSubsamplesTheLargerSet(t *testing.T) {
	// Either row of real is at distance 1 or 3, whereas both together would give 3 × (1 + 9)/2.
	actual := et.Run(t, distance.MIND(), et.Args{"real": []float64{1, 3}, "generated": []float64{0}}).Number("distance")
	et.AssertClose(t, "distance", min(math.Abs(actual-3), math.Abs(actual-27)), 0, 1e-12)
}
