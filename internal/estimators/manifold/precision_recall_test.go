package manifold_test

import (
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

// countInBallsBruteForce counts, by center and by point, the pairs for which inside holds.
func countInBallsBruteForce(
	centers, points [][]float64, k int, inside func(d, r float64) bool,
) (byCenter, byPoint []float64) {
	byCenter, byPoint = make([]float64, len(centers)), make([]float64, len(points))
	for i, x := range centers {
		var own []float64
		for _, y := range centers {
			own = append(own, estimatortest.SquaredDistance(x, y))
		}
		slices.Sort(own)
		for j, y := range points {
			if inside(estimatortest.SquaredDistance(x, y), own[k]) {
				byCenter[i]++
				byPoint[j]++
			}
		}
	}
	return byCenter, byPoint
}

func toIndicators(counts []float64) (flags []float64) {
	for _, count := range counts {
		flags = append(flags, min(1, count))
	}
	return flags
}

func computeMean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func TestAgainstBruteForce(t *testing.T) {
	closed := func(d, r float64) bool { return d <= r }
	open := func(d, r float64) bool { return d < r }
	rules := map[string][2]func(d, r float64) bool{
		"closed": {closed, closed}, "open": {open, open},
		"standard": {closed, func(d, r float64) bool { return d < r || d == 0 }},
	}
	for name, sets := range map[string][2][][]float64{
		"low dimension":  {estimatortest.DrawGaussian(1, 301, 3, 0), estimatortest.DrawGaussian(2, 177, 3, 0.5)},
		"high dimension": {estimatortest.DrawGaussian(3, 150, 70, 0), estimatortest.DrawGaussian(4, 211, 70, 0.1)},
		"a lattice": {
			estimatortest.MapValues(estimatortest.DrawGaussian(5, 200, 2, 0), math.Round),
			estimatortest.MapValues(estimatortest.DrawGaussian(6, 90, 2, 1), math.Round),
		},
		"collapsed": {
			estimatortest.DrawGaussian(7, 150, 40, 0),
			estimatortest.MapValues(estimatortest.DrawGaussian(8, 120, 40, 0), func(v float64) float64 {
				return 0.4 + 1e-6*v
			}),
		},
	} {
		for boundary, inside := range rules {
			t.Run(name+"/"+boundary, func(t *testing.T) {
				const k = 3
				reference, generated := sets[0], sets[1]
				reply := estimatortest.Run(t, manifold.PrecisionRecall(),
					estimatortest.Args{
						"real": reference, "generated": generated, "k": k, "boundary": boundary, "per_sample": true,
					})
				_, generatedInside := countInBallsBruteForce(reference, generated, k, inside[0])
				_, realInside := countInBallsBruteForce(generated, reference, k, inside[0])
				covered, graph := countInBallsBruteForce(reference, generated, k, inside[1])
				estimatortest.AssertClose(t, "density", reply.Number("density"), computeMean(graph)/k, 1e-15)
				for _, expected := range []struct {
					share, flags string
					counts       []float64
				}{{share: "precision", flags: "generated_inside", counts: generatedInside}, {
					share: "recall", flags: "real_inside", counts: realInside,
				}, {share: "coverage", flags: "real_covered", counts: covered}} {
					estimatortest.AssertClose(t, expected.share, reply.Number(expected.share),
						computeMean(toIndicators(expected.counts)), 0)
					if !slices.Equal(reply.Numbers("per_sample."+expected.flags), toIndicators(expected.counts)) {
						t.Errorf("%s differs", expected.flags)
					}
				}
			})
		}
	}
}

func TestScalingIsInvariantToColumnUnits(t *testing.T) {
	draw := func(seed uint64, unit float64) [][]float64 {
		rows := estimatortest.DrawGaussian(seed, 200, 4, float64(seed)/4)
		for _, row := range rows {
			row[0] *= unit
		}
		return rows
	}
	for _, scaling := range []string{"standardize", "whiten"} {
		plain := estimatortest.Run(t, manifold.PrecisionRecall(),
			estimatortest.Args{"real": draw(0, 1), "generated": draw(3, 1), "scaling": scaling})
		stretched := estimatortest.Run(t, manifold.PrecisionRecall(),
			estimatortest.Args{"real": draw(0, 1e6), "generated": draw(3, 1e6), "scaling": scaling})
		for _, field := range []string{"precision", "recall", "density", "coverage"} {
			estimatortest.AssertClose(t, scaling+" "+field, stretched.Number(field), plain.Number(field), 0)
		}
	}
}

func TestKMustBeLessThanTheRowCount(t *testing.T) {
	estimatortest.AssertRejected(t, manifold.PrecisionRecall(),
		estimatortest.Args{"real": []float64{0, 1, 2, 3}, "generated": []float64{0, 1, 2}, "k": 3}, "generated",
		"k = 3", "at least 4")
}
