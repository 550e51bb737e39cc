package density_test

import (
	"math"
	"testing"

	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestExplicitModels(t *testing.T) {
	impossible := math.Inf(-1)
	for name, c := range map[string]struct {
		args     estimatortest.Args
		expected []float64
	}{
		"reported": {
			args: estimatortest.Args{"log_probs": []float64{-1, impossible}}, expected: []float64{-1, impossible},
		},
		"categorical": {
			args: estimatortest.Args{
				"model": "categorical", "probabilities": []float64{0.25, 0.75, 0}, "real": []float64{1, 2},
			}, expected: []float64{math.Log(0.75), impossible},
		},
		"uniform": {args: estimatortest.Args{
			"model": "uniform", "low": []float64{0}, "high": []float64{2, 4}, "test": [][]float64{{2, 0}, {3, 1}},
		},
			expected: []float64{-math.Log(8), impossible}},
	} {
		c.args["per_sample"] = true
		reply := estimatortest.Run(t, density.LogLikelihood(), c.args)
		expectAllClose(t, name, reply.Numbers("per_sample.log_density"), c.expected)
		if reply.Get("model") != name || reply.Get("mean") != "-Infinity" || reply.Get("stderr") != nil ||
			!reply.HasWarning("impossible_samples") {
			t.Errorf("%s: %v", name, reply)
		}
	}
}

func TestReportedBitsNeedTheDimensions(t *testing.T) {
	args := estimatortest.Args{"log_probs": []float64{-8 * math.Ln2, -16 * math.Ln2}}
	if reply := estimatortest.Run(t, density.LogLikelihood(), args); reply.Get("bits_per_dim") != nil ||
		!reply.HasWarning("undefined") {
		t.Errorf("without dims: %v", reply)
	}
	args["dims"] = 4
	estimatortest.AssertClose(t, "bits_per_dim", estimatortest.Run(t, density.LogLikelihood(), args).
		Number("bits_per_dim"), 3, 1e-12)
}

func TestExplicitModelsRejectInvalidInput(t *testing.T) {
	expectRejected := func(args estimatortest.Args, words ...string) {
		t.Helper()
		estimatortest.AssertRejected(t, density.LogLikelihood(), args, words...)
	}
	half, zero := []float64{0.5, 0.5}, []float64{0}
	expectRejected(estimatortest.Args{"generated": half}, "test", "real")
	expectRejected(estimatortest.Args{"model": "reported"}, "log_probs")
	expectRejected(estimatortest.Args{"log_probs": [][]float64{{-1, -2}}}, "log_probs", "summed")
	expectRejected(estimatortest.Args{"model": "categorical", "probabilities": half, "real": []float64{0, 2}}, "real",
		"row 1")
	expectRejected(estimatortest.Args{"model": "categorical", "probabilities": half, "real": [][]float64{{0, 1}}},
		"one-hot")
	expectRejected(estimatortest.Args{"model": "categorical", "probabilities": []float64{2, -1}, "real": zero},
		"logits")
	expectRejected(estimatortest.Args{"model": "uniform", "low": zero, "high": zero, "real": zero}, "high", "above low")
	expectRejected(estimatortest.Args{"model": "uniform", "low": zero, "high": half, "real": zero}, "high", "2 values")
}
