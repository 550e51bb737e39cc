package manifold_test

import (
	"math"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

// The expected values are those of synthcity 0.2.12 for the same rows.
func TestAlphaPrecisionMatchesSynthcity(t *testing.T) {
	reference, generated := make([][]float64, 200), make([][]float64, 200)
	for i := range reference {
		for j := range 5 {
			index := float64(5*i + j)
			reference[i] = append(reference[i], math.Sin(index*index))
			generated[i] = append(generated[i], 0.1+0.8*math.Cos(index*index*index))
		}
	}
	reply := et.Run(t, manifold.AlphaPrecision(), et.Args{"real": reference, "generated": generated, "scaling": "none"})
	et.AssertClose(t, "alpha_precision", reply.Number("alpha_precision"), 0.40733333333333344, 1e-12)
	et.AssertClose(t, "beta_recall", reply.Number("beta_recall"), 0.18166666666666675, 1e-12)
}

func TestAlphaPrecisionOfKnownModels(t *testing.T) {
	reference := et.DrawGaussian(1, 2000, 8, 0)
	for name, c := range map[string]struct {
		generated   [][]float64
		alpha, beta float64
	}{
		"fresh":    {generated: et.DrawGaussian(2, 2000, 8, 0), alpha: 1, beta: 0.5},
		"copied":   {generated: reference, alpha: 1, beta: 1},
		"disjoint": {generated: et.DrawGaussian(2, 500, 8, 20), alpha: 0, beta: 0},
	} {
		reply := et.Run(t, manifold.AlphaPrecision(), et.Args{"real": reference, "generated": c.generated})
		et.AssertClose(t, name+" alpha_precision", reply.Number("alpha_precision"), c.alpha, 0.05)
		et.AssertClose(t, name+" beta_recall", reply.Number("beta_recall"), c.beta, 0.05)
	}
}
