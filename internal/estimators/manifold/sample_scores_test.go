package manifold_test

import (
	"math"
	"slices"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

func computeKthDistances(rows [][]float64, k int) (radii []float64) {
	for _, x := range rows {
		var distances []float64
		for _, y := range rows {
			distances = append(distances, et.SquaredDistance(x, y))
		}
		radii = append(radii, math.Sqrt(slices.Sorted(slices.Values(distances))[k]))
	}
	return radii
}

func TestRealismAndRarityMatchBruteForce(t *testing.T) {
	const k = 3
	identity := func(v float64) float64 { return v }
	for _, dims := range []int{1, 3, 40, 300} {
		// Rounding makes duplicates, radii of 0 and ties on the boundary.
		for _, transform := range []func(float64) float64{identity, math.Round} {
			reference := et.MapValues(et.DrawGaussian(1, 601, dims, 0), transform)
			generated := slices.Concat(et.MapValues(et.DrawGaussian(2, 550, dims, 0.1), transform), reference[:9])
			radii := computeKthDistances(reference, k)
			median := slices.Sorted(slices.Values(radii))[300]
			for _, boundary := range []string{"standard", "open"} {
				reply := et.Run(t, manifold.PrecisionRecall(), et.Args{
					"real": reference, "generated": generated, "k": k, "boundary": boundary, "scaling": "none",
					"per_sample": true,
				})
				actualRealism, actualRarity := reply.Numbers("per_sample.realism"), reply.Numbers("per_sample.rarity")
				for i, y := range generated {
					realism, rarity := 0.0, math.Inf(1)
					for j, radius := range radii {
						distance := math.Sqrt(et.SquaredDistance(reference[j], y))
						if radius == 0 && distance == 0 {
							realism = max(realism, 1)
						} else if radius <= median {
							realism = max(realism, radius/distance)
						}
						if distance < radius || distance == radius && boundary != "open" {
							rarity = min(rarity, radius)
						}
					}
					if math.IsInf(rarity, 1) {
						rarity = 0
					}
					et.AssertClose(t, "realism", actualRealism[i], realism, 1e-12)
					et.AssertClose(t, "rarity", actualRarity[i], rarity, 1e-12)
				}
			}
		}
	}
}
