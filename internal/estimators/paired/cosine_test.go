package paired_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/paired"
)

func TestCosineMatchesItsDefinition(t *testing.T) {
	generated, conditions := et.DrawGaussian(1, 900, 37, 0.5), et.DrawGaussian(2, 900, 37, 0.5)
	var cosines []float64
	for i, row := range generated {
		cosines = append(cosines, floats.Dot(row, conditions[i])/floats.Norm(row, 2)/floats.Norm(conditions[i], 2))
	}
	floats.Scale(1e-200, generated[3])
	floats.Scale(1e130, conditions[4])
	reply := et.Run(t, paired.Cosine(), et.Args{"generated": generated, "conditions": conditions, "per_sample": true})
	mean, stdDev := stat.MeanStdDev(cosines, nil)
	et.AssertClose(t, "mean", reply.Number("mean"), mean, 1e-14)
	et.AssertClose(t, "stderr", reply.Number("stderr"), stdDev/30, 1e-14)
	et.AssertClose(t, "clip_score", reply.Number("clip_score"), 100*mean, 1e-14)
	if !floats.EqualApprox(reply.Numbers("per_sample.cosine"), cosines, 1e-14) {
		t.Error("per_sample.cosine differs")
	}
}

func TestCLIPScoreClampsTheMean(t *testing.T) {
	reply := et.Run(t, paired.Cosine(), et.Args{"generated": []float64{1, 1, 1}, "conditions": []float64{2, -1, -3}})
	et.AssertClose(t, "mean", reply.Number("mean"), -1.0/3, 1e-15)
	et.AssertClose(t, "clip_score", reply.Number("clip_score"), 0, 0)
}

func TestCosineRejectsInvalidConditions(t *testing.T) {
	expectRejected := func(conditions [][]float64, words ...string) {
		t.Helper()
		et.AssertRejected(t, paired.Cosine(),
			et.Args{"generated": [][]float64{{1, 0}, {0, 1}}, "conditions": conditions}, words...)
	}
	expectRejected([][]float64{{1, 0}}, "conditions", "1 rows", "generated has 2")
	expectRejected([][]float64{{1, 0, 0}, {1, 0, 0}}, "conditions", "3 values", "generated has 2")
	expectRejected([][]float64{{1, 0}, {0, 0}}, "conditions", "row 1", "zeros")
}
