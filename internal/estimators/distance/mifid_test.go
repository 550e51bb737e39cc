package distance_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func computeMeanCosineDistance(reference, generated [][]float64) (mean float64) {
	for _, x := range reference {
		minimum := math.Inf(1)
		for _, y := range generated {
			minimum = min(minimum, 1-math.Abs(floats.Dot(x, y))/floats.Norm(x, 2)/floats.Norm(y, 2))
		}
		mean += minimum / float64(len(reference))
	}
	return mean
}

func TestMiFIDMatchesBruteForce(t *testing.T) {
	for _, dims := range []int{3, 90} {
		for _, transform := range []func(float64) float64{math.Abs, func(v float64) float64 { return v }} {
			reference := et.MapValues(et.DrawGaussian(1, 150, dims, 0), transform)
			generated := et.MapValues(et.DrawGaussian(2, 110, dims, 0.1), transform)
			cosine := computeMeanCosineDistance(reference, generated)
			// A row of zeros counts in the Fréchet distance only.
			args := et.Args{"real": append(reference, make([]float64, dims)), "generated": generated}
			frechet, reply := et.Run(t, distance.Frechet(), args).Number("distance"), et.Run(t, distance.MiFID(), args)
			et.AssertClose(t, "cosine_distance", reply.Number("cosine_distance"), cosine, 1e-12)
			et.AssertClose(t, "frechet_distance", reply.Number("frechet_distance"), frechet, 1e-9)
			if isPenalized := dims == 3; isPenalized {
				frechet /= cosine
			}
			et.AssertClose(t, "distance", reply.Number("distance"), frechet, 1e-9)
		}
	}
}

func TestMiFIDWarnsAboutAnExactCopy(t *testing.T) {
	rows := et.DrawGaussian(1, 50, 4, 0)
	reply := et.Run(t, distance.MiFID(), et.Args{"real": rows, "generated": rows})
	if reply.Number("distance") != 0 || !reply.HasWarning("exact_copy") {
		t.Errorf("got %v", reply)
	}
	et.AssertRejected(t, distance.MiFID(), et.Args{"real": []float64{1, 2}, "generated": []float64{0, 0}}, "generated",
		"zeros")
}
