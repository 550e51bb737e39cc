package representation

import (
	"math"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// A latent equal to a uniform factor has mutual information log(bins), of an entropy log(levels). A constant one has 0.
func TestFactorWithManyLevelsIsNotBinned(t *testing.T) {
	for levelCount, expectedGap := range map[int]float64{200: math.Log(20) / math.Log(200), 400: 1} {
		var latents [][]float64
		var factors []float64
		for i := range 2000 {
			level := float64(i % levelCount)
			latents, factors = append(latents, []float64{level, 0}), append(factors, level)
		}
		reply := et.Run(t, Disentanglement(), et.Args{"latents": latents, "factors": factors})
		et.AssertClose(t, "mig", reply.Number("mig"), expectedGap, 1e-12)
		if reply.HasWarning("binned_factor") != (levelCount > maxLevels) {
			t.Errorf("%d levels: got warnings %v", levelCount, reply.Warnings)
		}
	}
}
