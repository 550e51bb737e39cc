package fld

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/estimators"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func column(rows [][]float64, j int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[j])
	}
	return values
}

func standardize(rows, reference [][]float64) [][]float64 {
	out := make([][]float64, len(rows))
	for j := range reference[0] {
		mean, deviation := stat.MeanStdDev(column(reference, j), nil)
		for i, row := range rows {
			out[i] = append(out[i], (row[j]-mean)/deviation)
		}
	}
	return out
}

// computeLogTerms returns each Gaussian's weighted log density at x, and its derivative with respect to the log
// variance.
func computeLogTerms(
	x []float64, centers [][]float64, logVariances []float64, background []float64,
) (logs, slopes []float64) {
	d := float64(len(x))
	add := func(gap, logVariance, weight float64) {
		exponent := gap * gap / 2 / math.Exp(logVariance)
		logs, slopes = append(logs, math.Log(weight)-exponent-d/2*(logVariance+math.Log(2*math.Pi))),
			append(slopes, exponent-d/2)
	}
	for j, center := range centers {
		add(floats.Distance(x, center, 2), logVariances[j], 1/float64(len(centers)))
	}
	if background != nil {
		add(0.9*floats.Distance(x, background, 2), logVariances[len(centers)], 1)
	}
	return logs, slopes
}

// fitBruteForce follows the published procedure, and returns the loss function of the fitted mixture.
func fitBruteForce(centers, rows [][]float64) func([][]float64) float64 {
	d, k := float64(len(rows[0])), len(centers)
	logVariances, first, second := make([]float64, k+1), make([]float64, k+1), make([]float64, k+1)
	for j, center := range centers {
		nearest := math.Inf(1)
		for _, x := range rows {
			nearest = min(nearest, floats.Distance(x, center, 2))
		}
		logVariances[j] = math.Log((nearest*nearest + 1e-3) / d)
	}
	var mean, losses []float64
	for j := range rows[0] {
		mean = append(mean, stat.Mean(column(rows, j), nil))
	}
	steps := 0.0
	for epoch := range 50 {
		var batchLosses []float64
		for batch := range slices.Chunk(rows, 10_000) {
			loss, gradient, size := 0.0, make([]float64, k+1), float64(len(batch))*d
			for _, x := range batch {
				logs, slopes := computeLogTerms(x, centers, logVariances, mean)
				total := floats.LogSumExp(logs)
				loss -= total / size
				for j := range logs {
					gradient[j] -= math.Exp(logs[j]-total) * slopes[j] / size
				}
			}
			batchLosses, steps = append(batchLosses, loss), steps+1
			for j, g := range gradient {
				first[j], second[j] = 0.9*first[j]+0.1*g, 0.999*second[j]+0.001*g*g
				logVariances[j] -= 0.5 * first[j] / (1 - math.Pow(0.9, steps)) /
					(math.Sqrt(second[j]/(1-math.Pow(0.999, steps))) + 1e-8)
				if j < k {
					logVariances[j] = max(-40, min(40, logVariances[j]))
				}
			}
		}
		losses = append(losses, stat.Mean(batchLosses, nil))
		if epoch > 5 &&
			max(slices.Max(losses[epoch-4:])-losses[epoch], losses[epoch]-slices.Min(losses[epoch-4:])) < 5e-4 {
			break
		}
	}
	return func(scored [][]float64) (loss float64) {
		for _, x := range scored {
			logs, _ := computeLogTerms(x, centers, logVariances, nil)
			loss -= floats.LogSumExp(logs) / d / float64(len(scored))
		}
		return loss
	}
}

func TestMatchesBruteForce(t *testing.T) {
	for _, c := range []struct{ real, generated, test, dims, copies int }{
		{real: 2, generated: 1, test: 2, dims: 1, copies: 0}, {
			real: 90, generated: 37, test: 1100, dims: 3, copies: 0,
		}, {real: 60, generated: 70, test: 40, dims: 50, copies: 0}, {
			real: 80, generated: 40, test: 40, dims: 6, copies: 10,
		}, {real: 40, generated: 20, test: 30, dims: 6, copies: 20},
		{real: 10_400, generated: 3, test: 20, dims: 2, copies: 0},
	} {
		x, y, z := et.DrawGaussian(1, c.real, c.dims, 5), et.DrawGaussian(2, c.generated, c.dims, 5.3),
			et.DrawGaussian(3, c.test, c.dims, 5)
		copy(y, x[:c.copies])
		reply := et.Run(t, FLD(), et.Args{"real": x, "generated": y, "test": z})

		var train [][]float64
		for _, i := range (estimators.Seeded{}).NewRandom("fld real").Perm(c.real) {
			train = append(train, x[i])
		}
		train, y, z = standardize(train, z), standardize(y, z), standardize(z, z)
		split := min(c.generated, c.real/2)
		model, baselineModel := fitBruteForce(y, train), fitBruteForce(train[:split], train[split:])
		et.AssertClose(t, "divergence", reply.Number("divergence"), 100*(model(z)-baselineModel(z)), 1e-6)
		et.AssertClose(t, "generalization_gap", reply.Number("generalization_gap"), 100*(model(train)-model(z)), 1e-6)
		if c.real > 2 && reply.HasWarning("collapsed_kernels") != (c.copies > 0) {
			t.Errorf("%v: warnings %v", c, reply.Warnings)
		}
	}
}

func TestWorsensWithEachFault(t *testing.T) {
	x, z := et.DrawGaussian(1, 600, 8, 0), et.DrawGaussian(2, 600, 8, 0)
	score := func(y [][]float64) (divergence, gap float64) {
		reply := et.Run(t, FLD(), et.Args{"real": x, "generated": y, "test": z})
		return reply.Number("divergence"), reply.Number("generalization_gap")
	}
	nearCopies := et.DrawGaussian(4, 300, 8, 0)
	for i, row := range nearCopies {
		floats.AddScaledTo(row, x[i], 0.05, row)
	}
	fresh, freshGap := score(et.DrawGaussian(3, 300, 8, 0))
	shifted, _ := score(et.DrawGaussian(3, 300, 8, 1))
	copied, copiedGap := score(nearCopies)
	if math.Abs(fresh) > 4 || shifted < fresh+10 || copied < fresh+100 || copiedGap > freshGap-100 {
		t.Errorf("fresh %g (gap %g), shifted %g, copied %g (gap %g)", fresh, freshGap, shifted, copied, copiedGap)
	}
}

func TestFloat32DistancesYieldTheSameLoss(t *testing.T) {
	for _, dims := range []int{2, 16, 200} {
		centers, rows := gram.AllRows(et.NewMatrix(et.DrawGaussian(1, 300, dims, 0))),
			gram.AllRows(et.NewMatrix(et.DrawGaussian(2, 400, dims, 0)))
		var losses []float64
		for _, distances := range []*distanceMatrix{newDistanceMatrix(400, 300), {values32: make([]float32, 400*301)}} {
			m, err := fit(t.Context(), centers, rows, distances)
			if err != nil {
				t.Fatal(err)
			}
			loss, err := m.computeLossOnRows(t.Context(), gram.AllRows(et.NewMatrix(et.DrawGaussian(3, 200, dims, 0))))
			if err != nil {
				t.Fatal(err)
			}
			losses = append(losses, scoreScale*loss)
		}
		et.AssertClose(t, "the difference", losses[0]-losses[1], 0, 1e-6)
	}
}

func TestEdgeCases(t *testing.T) {
	x := [][]float64{{0, 7}, {1, 7}, {3, 7}, {4, 7}, {9, 7}, {6, 7}}
	reply := et.Run(t, FLD(), et.Args{
		"real": x, "generated": [][]float64{{2, 7}, {2, 7}}, "test": [][]float64{{0.5, 7}, {5, 7}},
	})
	if divergence := reply.Number("divergence"); math.IsNaN(divergence) || math.IsInf(divergence, 0) {
		t.Errorf("with a constant column: %v", reply)
	}
	reply = et.Run(t, FLD(), et.Args{"real": et.DrawGaussian(1, 8, 1, 0), "generated": et.DrawGaussian(2, 10_001, 1, 0),
		"test": et.DrawGaussian(3, 8, 1, 0)})
	et.AssertClose(t, "generated_rows", reply.Number("generated_rows"), 10_000, 0)
	et.AssertClose(t, "baseline_rows", reply.Number("baseline_rows"), 4, 0)
	et.AssertRejected(t, FLD(), et.Args{"real": x, "generated": x}, "test", "missing")
	et.AssertRejected(t, FLD(), et.Args{"real": x, "generated": [][]float64{{1e30, 7}}, "test": x}, "generated",
		"standard deviations")
}
