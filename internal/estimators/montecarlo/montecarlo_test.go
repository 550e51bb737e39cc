package montecarlo

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawSecondMoment draws from N(0, 2²) to estimate E[x²] = 1 under N(0, 1), known up to the factor exp(offset).
func drawSecondMoment(n int, offset float64) (values, logWeights []float64) {
	for _, z := range et.DrawGaussian(5, 1, n, 0)[0] {
		x := 2 * z
		values = append(values, x*x)
		logWeights = append(logWeights, offset+distuv.UnitNormal.LogProb(x)-distuv.Normal{Sigma: 2}.LogProb(x))
	}
	return values, logWeights
}

func TestImportanceSamplingFindsAKnownMoment(t *testing.T) {
	for offset, selfNormalize := range map[float64]bool{0: false, -3000: true, 3000: true} {
		values, logWeights := drawSecondMoment(20_000, offset)
		reply := et.Run(t, MonteCarlo(),
			et.Args{"values": values, "log_weights": logWeights, "self_normalize": selfNormalize})
		et.AssertClose(t, "estimate", reply.Number("estimate"), 1, 3*reply.Number("stderr"))
		et.AssertClose(t, "log_mean_weight", reply.Number("log_mean_weight")-offset, 0, 0.02)
		// E[w²] = 4/√7 under the proposal.
		et.AssertClose(t, "ess", reply.Number("ess"), 20_000*math.Sqrt(7)/4, 0.02)
		if reply.Number("stderr") > 0.01 || len(reply.Warnings) > 0 {
			t.Errorf("stderr %g, warnings %v", reply.Number("stderr"), reply.Warnings)
		}
	}
}

func TestTraceIsTheEstimateOfEachPrefix(t *testing.T) {
	values, logWeights := drawSecondMoment(250, 1)
	for i := range 4 {
		logWeights[i] = math.Inf(-1)
	}
	for _, selfNormalize := range []bool{true, false} {
		reply := et.Run(t, MonteCarlo(),
			et.Args{"values": values, "log_weights": logWeights, "self_normalize": selfNormalize})
		trace := reply.Numbers("trace")
		if len(trace) != maxTracePoints-1 {
			t.Fatalf("the trace has %d points", len(trace))
		}
		for point, draws := range reply.Numbers("trace_draws") {
			var sum, total float64
			for i := range int(draws) {
				sum, total = sum+math.Exp(logWeights[i])*values[i], total+math.Exp(logWeights[i])
			}
			if !selfNormalize {
				total = draws
			}
			et.AssertClose(t, "trace", trace[point], sum/total, 1e-12)
		}
	}
}

func TestParetoKRecoversAKnownTail(t *testing.T) {
	logWeights := make([]float64, 20_000)
	for _, k := range []float64{0.1, 0.5, 0.9, 1.5} {
		for i := range logWeights {
			logWeights[i] = -k * math.Log((float64(i)+0.5)/float64(len(logWeights)))
		}
		reply := et.Run(t, MonteCarlo(), et.Args{"values": logWeights, "log_weights": logWeights})
		et.AssertClose(t, "pareto_k", reply.Number("pareto_k"), k, 0.03)
		if reply.HasWarning("heavy_tailed_weights") != (k > 0.7) {
			t.Errorf("k = %g: warnings %v", k, reply.Warnings)
		}
	}
}

func TestDegenerateWeights(t *testing.T) {
	weights := make([]float64, 100)
	if reply := et.Run(t, MonteCarlo(), et.Args{"values": weights, "log_weights": weights}); reply.Get("pareto_k") !=
		nil || !reply.HasWarning("no_weight_tail") {
		t.Errorf("equal weights: %+v", reply)
	}
	for i := range weights {
		weights[i] = -1000 * float64(i)
	}
	if reply := et.Run(t, MonteCarlo(), et.Args{"values": weights, "log_weights": weights}); !reply.HasWarning(
		"heavy_tailed_weights") || !reply.HasWarning("low_ess") {
		t.Errorf("one weight has all: %v", reply.Warnings)
	}
	if reply := et.Run(t, MonteCarlo(), et.Args{"values": []float64{2}}); reply.Get("stderr") != nil ||
		!reply.HasWarning("few_samples") {
		t.Errorf("one draw: %+v", reply)
	}
	et.AssertRejected(t, MonteCarlo(), et.Args{"values": []float64{1}, "log_weights": []float64{math.Inf(-1)}},
		"log_weights", "zero")
	et.AssertRejected(t, MonteCarlo(), et.Args{"values": []float64{1, 2}, "log_weights": []float64{0}}, "log_weights",
		"1 rows", "2")
	et.AssertRejected(t, MonteCarlo(), et.Args{"values": [][]float64{{1, 2}}}, "values", "flat")
}

func TestLargestWeightsInAnyOrder(t *testing.T) {
	shuffled := et.NewMatrix(et.DrawGaussian(1, 30_011, 1, 0)).Values()
	ascending := slices.Sorted(slices.Values(shuffled))
	descending := slices.Clone(ascending)
	slices.Reverse(descending)
	for _, values := range [][]float64{shuffled, ascending, descending} {
		if actual := findTopValues(dataset.New(len(values), 1, values), 500); !slices.Equal(actual,
			ascending[len(ascending)-500:]) {
			t.Errorf("got %v … %v", actual[0], actual[499])
		}
	}
}
