package density

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawTwoClusters returns a quarter of the rows around 20 and the rest around 0, with the last column scaled by 100.
func drawTwoClusters(seed uint64, rows, dims int) [][]float64 {
	drawn := append(et.DrawGaussian(seed, rows*3/4, dims, 0), et.DrawGaussian(seed+100, rows/4, dims, 20)...)
	for _, row := range drawn {
		row[dims-1] *= 100
	}
	return drawn
}

func TestMixtureResultsAreInInputUnits(t *testing.T) {
	truth := 0.75*math.Log(0.75) + 0.25*math.Log(0.25) - math.Log(2*math.Pi*math.E*100)
	for _, method := range []string{"none", "standardize", "whiten"} {
		for _, fit := range []string{"em", "map", "variational"} {
			reply := et.Run(t, LogLikelihood(), et.Args{
				"generated": drawTwoClusters(1, 2000, 2), "test": drawTwoClusters(2, 2000, 2), "components": 2,
				"fit": fit, "scaling": method,
			})
			weights, trace := reply.Numbers("weights"), reply.Numbers("trace")
			rare := slices.Index(weights, slices.Min(weights))
			et.AssertClose(t, "mean", reply.Number("mean"), truth, 0.01)
			et.AssertClose(t, "trace", trace[len(trace)-1], truth, 0.015)
			et.AssertClose(t, "weight", weights[rare], 0.25, 0.001)
			et.AssertClose(t, "mean", reply.Get("means").([]any)[rare].([]any)[1].(float64), 2000, 0.01)
		}
	}
}

func TestMixtureWarningsAndErrors(t *testing.T) {
	duplicates := []float64{1, 1, 1, 5, 6, 7}
	if reply := et.Run(t, LogLikelihood(), et.Args{
		"generated": duplicates, "test": duplicates, "components": 2, "max_iterations": 1,
	}); !reply.HasWarning("collapsed_component") || !reply.HasWarning("fit_not_converged") {
		t.Errorf("got %v", reply.Warnings)
	}
	et.AssertRejected(t, LogLikelihood(), et.Args{"generated": duplicates, "test": duplicates, "components": 5},
		"components", "4 distinct rows")
	et.AssertRejected(t, LogLikelihood(), et.Args{"generated": duplicates, "test": duplicates, "components": 0},
		"components", "at least 1")
	et.AssertRejected(t, LogLikelihood(), et.Args{"test": duplicates, "model": "gaussian_mixture"}, "generated")
	et.AssertRejected(t, Outliers(), et.Args{"real": duplicates, "generated": duplicates, "components": 4}, "fold",
		"3 distinct rows")
}

// Duplicates in different folds would leak, and raise the threshold nearly to that of in_sample.
func TestMixtureThresholdHoldsForFreshRows(t *testing.T) {
	args := et.Args{"real": slices.Repeat(drawTwoClusters(1, 400, 16), 3), "generated": drawTwoClusters(2, 2000, 16),
		"components": 2}
	crossValidated := et.Run(t, Outliers(), args).Number("outlier_rate")
	args["calibration"] = "in_sample"
	if inSample := et.Run(t, Outliers(), args).Number("outlier_rate"); crossValidated < 0.01 || crossValidated > 0.07 ||
		inSample < 0.1 {
		t.Errorf("fresh rows flagged: %g in folds, %g in sample", crossValidated, inSample)
	}
	args["calibration"], args["test"] = "test", drawTwoClusters(3, 2000, 16)
	et.AssertClose(t, "by a test set", et.Run(t, Outliers(), args).Number("outlier_rate"), 0.05, 0.02)
}

func TestMarkovErrorsNameTheField(t *testing.T) {
	flip := [][]float64{{0, 1}, {1, 0}}
	et.AssertClose(t, "a periodic chain", et.Run(t, LogLikelihood(),
		et.Args{"transitions": flip, "test": [][]float64{{0, 1, 0}}}).Number("mean"), -math.Ln2, 1e-15)
	et.AssertRejected(t, LogLikelihood(), et.Args{"transitions": flip, "test": [][]float64{{0, 2}}}, "test:",
		"no state")
	et.AssertRejected(t, LogLikelihood(), et.Args{"transitions": [][]float64{{1, 0}, {0, 1}}, "test": flip},
		"transitions:", "no unique stationary")
	et.AssertRejected(t, LogLikelihood(), et.Args{"transitions": [][]float64{{1, 1}, {0, 1}}, "test": flip},
		"transitions:", "sum to 1")
}

func drawRows(t *testing.T, args et.Args) *dataset.Matrix {
	t.Helper()
	task, err := Sampler().Bind(args.Arguments())
	if err != nil {
		t.Fatal(err)
	}
	outcome, runErr := task.Run(t.Context(), estimators.NewWorkspace(nil))
	result, err := estimators.GetResult[SampleResult](outcome)
	if err := cmp.Or(runErr, err); err != nil {
		t.Fatal(err)
	}
	return result.Samples
}

func TestDrawsHaveTheModelsMoments(t *testing.T) {
	rows := drawTwoClusters(1, 400, 1)
	mean, variance := stat.MeanVariance(slices.Concat(rows...), nil)
	for _, c := range []struct {
		args  et.Args
		added float64
	}{
		{args: et.Args{"bandwidth": 500}, added: 500 * 500},
		{args: et.Args{"bandwidth": 1, "scaling": "whiten"}, added: variance},
		{args: et.Args{"components": 2, "scaling": "standardize"}, added: 0},
	} {
		c.args["real"], c.args["count"] = rows, 50_000
		gotMean, gotVariance := stat.MeanVariance(drawRows(t, c.args).Values(), nil)
		et.AssertClose(t, "mean", gotMean, mean, 0.04)
		et.AssertClose(t, "variance", gotVariance, variance+c.added, 0.03)
	}
}
