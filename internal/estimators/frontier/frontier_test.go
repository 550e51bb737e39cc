package frontier_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/frontier"
)

// drawAxisClusters returns sizes[c] rows near the unit vector of axis c.
func drawAxisClusters(seed uint64, dims int, sizes ...int) (rows [][]float64) {
	for axis, size := range sizes {
		for _, row := range et.DrawGaussian(seed+uint64(axis), size, dims, 0) {
			floats.Scale(1e-3, row)
			row[axis]++
			rows = append(rows, row)
		}
	}
	return rows
}

// The expected scores are those of mauve-text 0.4.0 for these histograms.
func TestMAUVEMatchesItsReferenceOnPlantedClusters(t *testing.T) {
	for _, dims := range []int{3, 400} {
		reference, generated := drawAxisClusters(1, dims, 50, 30, 20), drawAxisClusters(5, dims, 10, 70, 0)
		for i, row := range generated {
			floats.Scale(float64(1+i), row) // Lengths must not matter.
		}
		reply := et.Run(t, frontier.MAUVE(), et.Args{"real": reference, "generated": generated, "buckets": 3})
		et.AssertClose(t, "score", reply.Number("score"), 0.32185667397205153, 1e-12)
		et.AssertClose(t, "smoothed_score", reply.Number("smoothed_score"), 0.36677866568972334, 1e-12)

		p, q := []float64{0.5, 0.3, 0.2}, []float64{0.125, 0.875, 0}
		integral := quad.Fixed(func(weight float64) float64 {
			mixture := floats.AddScaledTo(make([]float64, 3), floats.ScaleTo(make([]float64, 3), weight, p), 1-weight,
				q)
			return 2 * (weight*stat.KullbackLeibler(p, mixture) + (1-weight)*stat.KullbackLeibler(q, mixture))
		}, 0, 1, 500, nil, 0)
		et.AssertClose(t, "frontier_integral", reply.Number("frontier_integral"), integral, 1e-9)
	}
}

func TestMAUVEOrdersModels(t *testing.T) {
	reference := et.DrawGaussian(1, 600, 12, 0)
	run := func(generated [][]float64) et.Reply {
		return et.Run(t, frontier.MAUVE(), et.Args{"real": reference, "generated": generated})
	}
	copied := run(reference)
	et.AssertClose(t, "score of a copy", copied.Number("score"), 1, 1e-12)
	et.AssertClose(t, "frontier_integral of a copy", copied.Number("frontier_integral"), 0, 0)
	et.AssertClose(t, "default buckets", copied.Number("buckets"), 60, 0)
	fresh, shifted := run(et.DrawGaussian(2, 600, 12, 0)).Number("score"),
		run(et.DrawGaussian(2, 600, 12, 0.5)).Number("score")
	if fresh < 0.9 || shifted > 0.6 {
		t.Errorf("got %g for fresh rows and %g for shifted ones", fresh, shifted)
	}
	et.AssertRejected(t, frontier.MAUVE(), et.Args{"real": reference[:3], "generated": reference[:3], "buckets": 7},
		"buckets", "6 rows")
}

func TestCurveOfDroppedAndInventedModes(t *testing.T) {
	for name, c := range map[string]struct {
		realSizes, generatedSizes []int
		maxPrecision, maxRecall   float64
	}{
		"equal":    {realSizes: []int{40, 40}, generatedSizes: []int{40, 40}, maxPrecision: 1, maxRecall: 1},
		"dropped":  {realSizes: []int{40, 40}, generatedSizes: []int{80}, maxPrecision: 1, maxRecall: 0.5},
		"invented": {realSizes: []int{200}, generatedSizes: []int{20, 60}, maxPrecision: 0.25, maxRecall: 1},
		"disjoint": {realSizes: []int{80}, generatedSizes: []int{0, 80}},
	} {
		t.Run(name, func(t *testing.T) {
			reply := et.Run(t, frontier.PrecisionRecallCurve(), et.Args{
				"real":      drawAxisClusters(1, 4, c.realSizes...),
				"generated": drawAxisClusters(5, 4, c.generatedSizes...),
				"clusters":  2, "scaling": "none",
			})
			// The curve is the boundary of the rectangle up to (maxRecall, maxPrecision).
			p, r, recall := c.maxPrecision, c.maxRecall, reply.Numbers("recall")
			et.AssertClose(t, "points", float64(len(recall)), 101, 0)
			for i, precision := range reply.Numbers("precision") {
				et.AssertClose(t, "distance from the boundary", min(p-precision, r-recall[i]), 0, 1e-12)
			}
			et.AssertClose(t, "recall_f", reply.Number("recall_f"), 65*p*r/max(64*p+r, 1e-300), 3e-3)
			et.AssertClose(t, "precision_f", reply.Number("precision_f"), 65*p*r/max(p+64*r, 1e-300), 3e-3)
		})
	}
}
