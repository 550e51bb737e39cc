package representation

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// drawFactorModel returns four shared factors plus independent noise of the given standard deviation.
func drawFactorModel(seed uint64, rows, dims int, noise float64) *dataset.Matrix {
	shared, random := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 1))
	values := make([]float64, rows*dims)
	for i := range rows {
		factors := [4]float64{shared.NormFloat64(), shared.NormFloat64(), shared.NormFloat64(), shared.NormFloat64()}
		for j := range dims {
			values[i*dims+j] = 100 * (factors[j%4] + noise*random.NormFloat64())
		}
	}
	return dataset.New(rows, dims, values)
}

func TestFloat32PCAErrorIsAccurateOrRejected(t *testing.T) {
	for _, noise := range []float64{1, 1e-3} {
		matrix := drawFactorModel(1, 900, 100, noise)
		_, covariance, _ := linalg.UpperCovariance(t.Context(), matrix, nil)
		expected, _ := computeResidualMSE(t.Context(), matrix, covariance, 4)
		actual, isAccurate, err := computePCAErrorInFloat32(t.Context(), matrix, 4)
		if err != nil || isAccurate != (noise == 1) ||
			isAccurate && !(math.Abs(actual/expected-1) <= float32Tolerance) {
			t.Errorf("noise %g: got %v, %t, %v, expected %v", noise, actual, isAccurate, err, expected)
		}
	}
}

func TestFloat32AlignmentIsAccurateOrRejected(t *testing.T) {
	for _, noise := range []float64{1, 1e-2, 1e-5, 0} {
		var latents [2]normalizedView
		for side := range latents {
			latents[side], _ = newNormalizedView(t.Context(), drawFactorModel(uint64(side), 1000, 50+side, noise))
		}
		exact, _ := computeJointScatter(t.Context(), latents, false)
		cka, procrustes, _ := exact.computeCKAAndProcrustes(t.Context())
		meanCCA, _, _ := exact.computeMeanCCA(t.Context(), true)
		actual, _, err := scoreAlignment(t.Context(), latents)
		deviation := max(math.Abs(actual.CKA-cka), math.Abs(actual.Procrustes-procrustes),
			math.Abs(actual.MeanCCA-meanCCA))
		if err != nil || !(deviation <= float32Tolerance) {
			t.Errorf("noise %g: %+v deviates by %g, %v", noise, actual, deviation, err)
		}
		approximate, _ := computeJointScatter(t.Context(), latents, true)
		if _, _, err := approximate.computeMeanCCA(t.Context(), true); errors.Is(err, errInaccurate) != (noise < 1) {
			t.Errorf("noise %g: got error %v", noise, err)
		}
	}
}
