package distance

import (
	"math"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

func TestCMMDUsesTheFastestAccuratePrecision(t *testing.T) {
	const rows, dims = 400, 64
	for _, c := range []struct {
		scale, bandwidth float64
		expected         precision
	}{
		{scale: 0.01, bandwidth: cmmdBandwidth, expected: int16Precision},
		{scale: 0.5, bandwidth: cmmdBandwidth, expected: float32Precision},
		{scale: 0.5e20, bandwidth: 1e20 * cmmdBandwidth, expected: float64Precision},
	} {
		matrices := []*dataset.Matrix{
			drawActivations(0, rows, dims, c.scale, 0), drawActivations(1, rows+30, dims, c.scale, 0.05),
		}
		d := newGaussianMMDEstimator(c.bandwidth, matrices, true, 1/cmmdScale)
		env := &estimators.Env{Workspace: estimators.NewWorkspace(nil)}
		results, actual, err := d.estimate(t.Context(), env)
		exact, exactErr := d.estimateBlocks(t.Context(), env, float64Precision)
		if err != nil || exactErr != nil || actual != c.expected ||
			!(math.Abs(results[0].distance-exact[0].distance) <= d.getTolerance(exact[0].distance)) {
			t.Errorf("%+v: precision %d gives %v, expected %v; errors %v, %v", c, actual, results, exact, err, exactErr)
		}
	}
}

func TestKIDExpandsTheKernelWhereThatIsAccurate(t *testing.T) {
	const rows, dims = 2600, 200
	drawMatrices := func(scale float64) []*dataset.Matrix {
		return []*dataset.Matrix{
			drawActivations(0, rows, dims, scale, 0), drawActivations(1, rows+130, dims, scale, 0.05),
		}
	}
	// The pilot's subsample misses this row.
	withFarRow := drawMatrices(0.15)
	values := make([]float64, 0, rows*dims)
	for i := range rows {
		values = append(values, withFarRow[1].CopyRow(make([]float64, dims), i)...)
	}
	floats.Scale(10, values[dims:2*dims])
	withFarRow[1] = dataset.New(rows, dims, values)

	for name, c := range map[string]struct {
		matrices []*dataset.Matrix
		expected precision
	}{
		"small values": {matrices: drawMatrices(0.15), expected: expandedPrecision},
		"large values": {matrices: drawMatrices(0.8), expected: int16Precision},
		"copies":       {matrices: []*dataset.Matrix{withFarRow[0], withFarRow[0]}, expected: int16Precision},
		"one far row":  {matrices: withFarRow, expected: int16Precision},
	} {
		d := newCubicMMDEstimator(c.matrices)
		estimate := func(workerCount int) ([]blockResult, precision) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workerCount))
			results, actual, err := d.estimate(t.Context(), &estimators.Env{Workspace: estimators.NewWorkspace(nil)})
			if err != nil {
				t.Fatal(err)
			}
			return results, actual
		}
		results, actual := estimate(64)
		if serial, _ := estimate(1); actual != c.expected || serial[0] != results[0] {
			t.Errorf("%s: precision %d gives %v, and on one worker %v", name, actual, results, serial)
		}
		d.precisions = []precision{float64Precision}
		exact, _ := estimate(2)
		weights := newVarianceWeights(rows, float64(c.matrices[1].Rows()))
		stderrRatio := results[0].variance.computeStderr(weights) / exact[0].variance.computeStderr(weights)
		if !(math.Abs(results[0].distance-exact[0].distance) <= 1e-6) || !(math.Abs(stderrRatio-1) < 0.01) {
			t.Errorf("%s: the result is %v, expected %v", name, results, exact)
		}
	}
}
