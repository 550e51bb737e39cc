package density_test

import (
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func flagsBelow(logs []float64, threshold float64) (flags []float64) {
	for _, value := range logs {
		flags = append(flags, map[bool]float64{true: 1}[value < threshold])
	}
	return flags
}

func TestOutliersAgainstBruteForce(t *testing.T) {
	for _, dims := range []int{2, 20, 200} {
		// With 101 rows the percentile is a row's value, and generated contains that row.
		reference, test := estimatortest.DrawGaussian(1, 96, dims, 0), estimatortest.DrawGaussian(2, 101, dims, 0)
		reference = append(reference, reference[:5]...)
		generated := slices.Concat(estimatortest.DrawGaussian(3, 50, dims, 0.3), reference, test)
		h := 0.25 * math.Sqrt(float64(dims))
		for calibration, logs := range map[string][]float64{
			"leave_one_out": bruteForceKDE(reference, reference, h, true),
			"in_sample":     bruteForceKDE(reference, reference, h, false),
			"test":          bruteForceKDE(test, reference, h, false),
		} {
			reply := estimatortest.Run(t, density.Outliers(), estimatortest.Args{
				"real": reference, "generated": generated, "test": test, "calibration": calibration, "bandwidth": h,
				"percentile": 10, "per_sample": true})
			threshold, expected := slices.Sorted(slices.Values(logs))[10], bruteForceKDE(generated, reference, h, false)
			estimatortest.AssertClose(t, "threshold", reply.Number("threshold"), threshold, 1e-12)
			estimatortest.AssertClose(t, "real_outlier_rate", reply.Number("real_outlier_rate"),
				average(flagsBelow(logs, threshold)), 0)
			estimatortest.AssertClose(t, "outlier_rate", reply.Number("outlier_rate"),
				average(flagsBelow(expected, threshold)), 0)
			expectAllClose(t, "log_density", reply.Numbers("per_sample.log_density"), expected)
			if !slices.Equal(reply.Numbers("per_sample.outlier"), flagsBelow(expected, threshold)) {
				t.Errorf("%s at %d dimensions: the flags differ", calibration, dims)
			}
		}
	}
}

func TestCalibrationFollowsTheInputs(t *testing.T) {
	args := estimatortest.Args{
		"real": estimatortest.DrawGaussian(1, 400, 32, 0), "generated": estimatortest.DrawGaussian(2, 400, 32, 0),
	}
	expect := func(calibration string, rate float64) {
		t.Helper()
		reply := estimatortest.Run(t, density.Outliers(), args)
		if reply.Get("calibration") != calibration {
			t.Errorf("calibration is %v, expected %s", reply.Get("calibration"), calibration)
		}
		estimatortest.AssertClose(t, calibration, reply.Number("outlier_rate"), rate, 0.04)
	}
	expect("leave_one_out", 0.05)
	args["test"] = estimatortest.DrawGaussian(3, 400, 32, 0)
	expect("test", 0.05)
	args["calibration"] = "in_sample"
	expect("in_sample", 1)
}

func TestOutliersRejectsInvalidInput(t *testing.T) {
	same, some := []float64{4, 4, 4}, []float64{1, 2, 3}
	estimatortest.AssertRejected(t, density.Outliers(),
		estimatortest.Args{"real": some, "generated": some, "calibration": "test"}, "test", "missing")
	estimatortest.AssertRejected(t, density.Outliers(), estimatortest.Args{"real": same, "generated": some},
		"bandwidth", "same")
	estimatortest.AssertRejected(t, density.Outliers(),
		estimatortest.Args{"real": same, "generated": some, "bandwidth": 1}, "real", "calibration")
	estimatortest.AssertRejected(t, density.Outliers(),
		estimatortest.Args{"real": some, "generated": some, "bandwidth": "wide"}, "bandwidth", "silverman")
}
