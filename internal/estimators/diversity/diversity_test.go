package diversity_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/estimators/diversity"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestVendiMatchesTheKernelsSpectrum(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {1, 5}, {9, 1}, {60, 7}, {20, 90}, {50, 50}} {
		rows := et.DrawGaussian(1, shape[0], shape[1], 0.5)
		kernel := mat.NewSymDense(len(rows), nil)
		for i, x := range rows {
			for j, y := range rows {
				kernel.SetSym(i, j, floats.Dot(x, y)/floats.Norm(x, 2)/floats.Norm(y, 2)/float64(len(rows)))
			}
		}
		var eigen mat.EigenSym
		eigen.Factorize(kernel, false)
		expected := math.Exp(stat.Entropy(slices.DeleteFunc(eigen.Values(nil), func(v float64) bool { return v <= 0 })))
		et.AssertClose(t, fmt.Sprint(shape), et.Run(t, diversity.Vendi(), et.Args{"generated": rows}).Number("score"),
			expected, 1e-10)
	}
}

func TestVendiCountsDirectionsOfAnyLength(t *testing.T) {
	rows := slices.Repeat([][]float64{{1e130, 0, 0}, {0, -1e-200, 0}, {0, 0, 5e-324}}, 1000)
	et.AssertClose(t, "score", et.Run(t, diversity.Vendi(), et.Args{"generated": rows}).Number("score"), 3, 1e-12)
	et.AssertRejected(t, diversity.Vendi(), et.Args{"generated": [][]float64{{1, 2}, {0, 0}}}, "generated", "row 1",
		"zeros")
}

func softmax(logits [][]float64) (probabilities [][]float64) {
	for _, row := range logits {
		p, total := make([]float64, len(row)), floats.LogSumExp(row)
		for j, v := range row {
			p[j] = math.Exp(v - total)
		}
		probabilities = append(probabilities, p)
	}
	return probabilities
}

func TestInceptionScoreIsTheMeanDivergence(t *testing.T) {
	for _, scale := range []float64{0, 3, 500} {
		logits := et.DrawGaussian(1, 5300, 21, 0)
		for _, row := range logits {
			floats.Scale(scale, row)
			row[3] = math.Inf(-1)
		}
		probabilities, marginal, divergence := softmax(logits), make([]float64, 21), 0.0
		for _, p := range probabilities {
			floats.AddScaled(marginal, 1/float64(len(logits)), p)
		}
		for _, p := range probabilities {
			divergence += stat.KullbackLeibler(p, marginal) / float64(len(logits))
		}
		for name, rows := range map[string][][]float64{"logits": logits, "probabilities": probabilities} {
			reply := et.Run(t, diversity.InceptionScore(), et.Args{name: rows})
			et.AssertClose(t, name+" score", reply.Number("score"), math.Exp(divergence), 1e-10)
			et.AssertClose(t, name+" marginal_entropy", reply.Number("marginal_entropy"), stat.Entropy(marginal), 1e-10)
			et.AssertClose(t, name+" conditional_entropy", reply.Number("conditional_entropy"),
				stat.Entropy(marginal)-divergence, 1e-10)
			et.AssertClose(t, name+" split_mean", reply.Number("split_mean"), math.Exp(divergence), 0.04)
		}
	}
}

func TestInceptionSplitsAreShuffled(t *testing.T) {
	sorted := slices.Concat(slices.Repeat([][]float64{{1, 0}}, 500), slices.Repeat([][]float64{{0, 1}}, 500))
	reply := et.Run(t, diversity.InceptionScore(), et.Args{"probabilities": sorted})
	if mean, std := reply.Number("split_mean"), reply.Number("split_std"); mean < 1.95 || mean >= 2 || std <= 0 ||
		std > 0.05 {
		t.Errorf("split_mean %g, split_std %g", mean, std)
	}
	few := et.Run(t, diversity.InceptionScore(), et.Args{"probabilities": sorted[495:505]})
	if et.AssertClose(t, "score", few.Number("score"), 2, 1e-14); few.Fields["split_mean"] != nil {
		t.Errorf("ten rows were split: %v", few.Fields)
	}
}

func TestInceptionScoreNamesWrongInputs(t *testing.T) {
	score, good := diversity.InceptionScore(), [][]float64{{0.5, 0.5}, {0.1, 0.9}}
	et.AssertRejected(t, score, et.Args{}, "probabilities", "logits")
	et.AssertRejected(t, score, et.Args{"probabilities": good, "logits": good}, "only one")
	et.AssertRejected(t, score, et.Args{"probabilities": [][]float64{{2, -1}, {0.5, 3}}}, "row 0, column 1", "logits")
	et.AssertRejected(t, score, et.Args{"probabilities": [][]float64{{1, 0}, {0.5, 3}}}, "row 1", "3.5", "logits")
	et.AssertRejected(t, score, et.Args{"logits": [][]float64{{math.Inf(-1), math.Inf(-1)}}}, "logits", "row 0")
	et.AssertRejected(t, score, et.Args{"logits": good}, "logits", "send the array as probabilities")
}
