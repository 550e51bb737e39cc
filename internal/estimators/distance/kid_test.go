package distance_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// computeBruteForceMMD is the squared discrepancy, pair by pair.
func computeBruteForceMMD(x, y [][]float64, biased bool, k func(a, b []float64) float64) float64 {
	mean := func(as, bs [][]float64, skipSelf bool) float64 {
		var sum, count float64
		for i, a := range as {
			var row float64
			for j, b := range bs {
				if !skipSelf || i != j {
					row, count = row+k(a, b), count+1
				}
			}
			sum += row
		}
		return sum / count
	}
	return mean(x, x, !biased) + mean(y, y, !biased) - 2*mean(x, y, false)
}

func computeBruteForceKID(x, y [][]float64) float64 {
	return computeBruteForceMMD(x, y, false, func(a, b []float64) float64 {
		base := floats.Dot(a, b)/float64(len(a)) + 1
		return base * base * base
	})
}

// illConditionedTransforms turn normal values into data that stress a low-precision sum.
var illConditionedTransforms = map[string]func(i, j int, v float64) float64{
	"normal":   func(_, _ int, v float64) float64 { return v },
	"features": func(_, _ int, v float64) float64 { return float64(float32(max(0, v/8+0.05))) },
	"bytes":    func(_, _ int, v float64) float64 { return math.Round(min(255, max(0, 100+60*v))) },
	"binary":   func(_, _ int, v float64) float64 { return 0.3 * math.Round(min(1, max(0, v))) },
	"units":    func(_, j int, v float64) float64 { return v * math.Pow(10, float64(j%7-3)) },
	"far":      func(_, _ int, v float64) float64 { return v + 30 },
	"two rows": func(i, j int, _ float64) float64 { return math.Sin(float64(i%2+j)) / 4 },
	"diverged": func(i, _ int, v float64) float64 { return v * math.Pow(1e4, float64(max(0, 1-i))) },
}

var testShapes = [][3]int{{2, 3, 1}, {37, 90, 5}, {600, 45, 3}, {300, 530, 17}, {280, 301, 130}}

func TestKIDMatchesBruteForce(t *testing.T) {
	for name, transform := range illConditionedTransforms {
		for _, shape := range testShapes {
			for _, shift := range []float64{0, 0.4} {
				x, y := mapCells(et.DrawGaussian(1, shape[0], shape[2], 0), transform),
					mapCells(et.DrawGaussian(2, shape[1], shape[2], shift), transform)
				reply := et.Run(t, distance.KID(), et.Args{"real": x, "generated": y})
				et.AssertClose(t, name, reply.Number("distance"), computeBruteForceKID(x, y), 1e-6)
				if stderr := reply.Number("stderr"); shape[0] >= 10 != (stderr >= 0) ||
					shape[0] < 10 != reply.HasWarning("no_stderr") {
					t.Errorf("%s %v: stderr %g, warnings %v", name, shape, stderr, reply.Warnings)
				}
			}
		}
	}
}

func TestKIDSubsets(t *testing.T) {
	x, y := et.DrawGaussian(1, 300, 4, 0), et.DrawGaussian(2, 200, 4, 0.5)
	reply := et.Run(t, distance.KID(), et.Args{"real": x, "generated": y, "subsets": 400, "subset_size": 50})
	et.AssertClose(t, "the mean over subsets", reply.Number("distance"), computeBruteForceKID(x, y),
		4*reply.Number("subset_std")/20)
	other := et.Run(t, distance.KID(), et.Args{"real": x, "generated": y, "subsets": 400, "subset_size": 50, "seed": 1})
	if other.Number("distance") == reply.Number("distance") {
		t.Error("the seed picks no other subsets")
	}

	reply = et.Run(t, distance.KID(), et.Args{"real": x[:200], "generated": y, "subsets": 3})
	et.AssertClose(t, "whole subsets", reply.Number("distance"), computeBruteForceKID(x[:200], y), 1e-9)
	et.AssertClose(t, "subset_size", reply.Number("subset_size"), 200, 0)
	et.AssertClose(t, "subset_std", reply.Number("subset_std"), 0, 0)
}

// In one dimension the kernel is 1 + 3xy + 3x²y² + x³y³, so all pairs follow from sums of powers.
func computeUnivariateKID(x, y [][]float64) (distance float64) {
	for power, weight := range []float64{3, 3, 1} {
		var means [2]float64
		for side, rows := range [][][]float64{x, y} {
			var sum, squares float64
			for _, row := range rows {
				v := math.Pow(row[0], float64(power+1))
				sum, squares = sum+v, squares+v*v
			}
			n := float64(len(rows))
			distance, means[side] = distance+weight*(sum*sum-squares)/(n*(n-1)), sum/n
		}
		distance -= 2 * weight * means[0] * means[1]
	}
	return distance
}

func TestKIDSplitsLargeSetsIntoBlocks(t *testing.T) {
	for _, c := range []struct{ real, generated, blocks int }{
		{real: 10_000, generated: 500, blocks: 1}, {real: 20_001, generated: 500, blocks: 3},
		{real: 10_001, generated: 10_002, blocks: 2},
	} {
		x, y := et.DrawGaussian(1, c.real, 1, 0), et.DrawGaussian(2, c.generated, 1, 0.3)
		// Sorted rows would make blocks in input order differ from one another.
		y = mapCells(y, func(i, _ int, v float64) float64 { return v + float64(i)/float64(c.generated) })
		reply := et.Run(t, distance.KID(), et.Args{"real": x, "generated": y})
		et.AssertClose(t, "blocks", reply.Number("blocks"), float64(c.blocks), 0)
		if difference := math.Abs(reply.Number("distance") - computeUnivariateKID(x, y)); difference >
			1e-9+float64(c.blocks-1)*reply.Number("stderr")/10 {
			t.Errorf("%v: %g from the distance over all pairs, with stderr %g", c, difference, reply.Number("stderr"))
		}
	}
}

func TestKIDRejectsInvalidInput(t *testing.T) {
	x := []float64{0, 1, 2}
	et.AssertRejected(t, distance.KID(), et.Args{"real": x, "generated": []float64{1}}, "generated", "at least 2")
	et.AssertRejected(t, distance.KID(), et.Args{"real": x, "generated": []float64{1, 1e60}}, "generated", "rescale")
	et.AssertRejected(t, distance.KID(), et.Args{"real": x, "generated": x, "subsets": 0}, "subsets", "at least 1")
	et.AssertRejected(t, distance.KID(), et.Args{"real": x, "generated": x, "subsets": 5000}, "subsets", "at most")
	et.AssertRejected(t, distance.KID(), et.Args{"real": x, "generated": x, "subset_size": 1}, "subset_size",
		"at least 2")
}
