package density_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func drawColumn(seed uint64, rows int, draw func(*rand.Rand) float64) []float64 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, rows)
	for i := range values {
		values[i] = draw(random)
	}
	return values
}

// With one generated row, each log density determines the distance to that row, and so the added noise.
func TestNoiseSpansOneGridStepOnlyInDiscreteColumns(t *testing.T) {
	for name, column := range map[string]struct {
		step float64
		draw func(*rand.Rand) float64
	}{
		"binary":            {step: 1, draw: func(r *rand.Rand) float64 { return float64(r.IntN(2)) }},
		"tens, far out":     {step: 10, draw: func(r *rand.Rand) float64 { return 1e9 + 10*float64(r.IntN(30)) }},
		"no two neighbours": {step: 1, draw: func(r *rand.Rand) float64 { return []float64{0, 3, 100}[r.IntN(3)] }},
		"float32 pixels": {step: 2.0 / 255, draw: func(r *rand.Rand) float64 {
			return float64(float32(r.IntN(256))/127.5 - 1)
		}},
		"tenths": {step: 0.1, draw: func(r *rand.Rand) float64 {
			return float64(float32(366+r.IntN(46)) / 10)
		}},
		"rarely set":         {step: 5, draw: func(r *rand.Rand) float64 { return 5 * float64(r.IntN(300)/299) }},
		"continuous":         {step: 0, draw: (*rand.Rand).NormFloat64},
		"mostly zero":        {step: 0, draw: func(r *rand.Rand) float64 { return max(0, r.NormFloat64()-2) }},
		"seldom repeated":    {step: 0, draw: func(r *rand.Rand) float64 { return float64(r.IntN(1e6)) }},
		"total of fractions": {step: 0, draw: func(r *rand.Rand) float64 { return 1 + 0x1p-52*float64(r.IntN(3)-1) }},
		"constant":           {step: 0, draw: func(*rand.Rand) float64 { return 3 }},
	} {
		t.Run(name, func(t *testing.T) {
			const bandwidthSteps = 1e4
			values, unit := drawColumn(1, 2000, column.draw), column.step
			if unit == 0 {
				unit = 1
			}
			args := estimatortest.Args{"real": values, "generated": []float64{values[0] - 1e2*bandwidthSteps*unit},
				"bandwidth": bandwidthSteps * unit, "per_sample": true}
			plain := estimatortest.Run(t, density.LogLikelihood(), args)
			args["dequantize"] = true
			noisy := estimatortest.Run(t, density.LogLikelihood(), args)
			if discrete := column.step > 0; plain.HasWarning("discrete_columns") != discrete ||
				noisy.HasWarning("discrete_columns") ||
				(noisy.Number("dequantized_columns") == 1) != discrete {
				t.Fatalf("warnings %v, then %v; %v columns got noise", plain.Warnings, noisy.Warnings,
					noisy.Get("dequantized_columns"))
			}
			steps := func(log float64) float64 {
				return bandwidthSteps * math.Sqrt(-2*log-math.Log(2*math.Pi*bandwidthSteps*bandwidthSteps*unit*unit))
			}
			minShift, maxShift, before := math.Inf(1), math.Inf(-1), plain.Numbers("per_sample.log_density")
			for i, after := range noisy.Numbers("per_sample.log_density") {
				shift := steps(after) - steps(before[i])
				minShift, maxShift = min(minShift, shift), max(maxShift, shift)
			}
			estimatortest.AssertClose(t, "the noise's range in steps", maxShift-minShift, column.step/unit, 0.01)
		})
	}
}

func TestNearlyDeadUnitIsNotDiscrete(t *testing.T) {
	for activeCount := 1; activeCount <= 4; activeCount++ {
		for seed := range uint64(10) {
			values := append(make([]float64, 100), drawColumn(seed, activeCount, (*rand.Rand).Float64)...)
			args := estimatortest.Args{"real": values, "generated": values, "bandwidth": 1}
			if estimatortest.Run(t, density.Outliers(), args).HasWarning("discrete_columns") {
				t.Errorf("%d active rows, seed %d: got discrete_columns", activeCount, seed)
			}
		}
	}
}

func TestDequantizedDensityIsTheProbabilityOfACell(t *testing.T) {
	die := func(seed uint64) []float64 {
		return drawColumn(seed, 3000, func(r *rand.Rand) float64 { return float64(r.IntN(6)) })
	}
	args := estimatortest.Args{"real": die(1), "generated": die(2), "test": die(3), "dequantize": true}
	first := estimatortest.Run(t, density.LogLikelihood(), args)
	estimatortest.AssertClose(t, "mean", first.Number("mean"), -math.Log(6), 0.02)
	estimatortest.AssertClose(t, "outlier_rate", estimatortest.Run(t, density.Outliers(), args).Number("outlier_rate"),
		0.05, 0.025)
	if again := estimatortest.Run(t, density.LogLikelihood(), args); !reflect.DeepEqual(first, again) {
		t.Error("the same seed gave another reply")
	}
	args["seed"] = 1
	if estimatortest.Run(t, density.LogLikelihood(), args).Number("mean") == first.Number("mean") {
		t.Error("another seed gave the same noise")
	}

	// Noise adds a twelfth to the variance, and keeps the mean.
	args["model"] = "gaussian_mixture"
	mixture := estimatortest.Run(t, density.LogLikelihood(), args)
	estimatortest.AssertClose(t, "the Gaussian's mean log density", mixture.Number("mean"),
		-math.Log(2*math.Pi*math.E*3)/2, 0.01)
}

func TestDiscreteColumnsAreInferredFromReal(t *testing.T) {
	coins := drawColumn(1, 200, func(r *rand.Rand) float64 { return float64(r.IntN(2)) })
	continuous := drawColumn(2, 200, (*rand.Rand).Float64)
	for expected, args := range []estimatortest.Args{
		{"real": continuous, "generated": coins, "test": coins, "dequantize": true},
		{"real": coins, "generated": continuous, "test": continuous, "dequantize": true},
	} {
		estimatortest.AssertClose(t, "log_likelihood", estimatortest.Run(t, density.LogLikelihood(), args).
			Number("dequantized_columns"), float64(expected), 0)
		estimatortest.AssertClose(t, "outliers",
			estimatortest.Run(t, density.Outliers(), args).Number("dequantized_columns"), float64(expected), 0)
	}
}
