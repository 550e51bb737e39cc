package montecarlo

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// With z ~ N(0, 1) and x ~ N(z, 1), the evidence is N(0, 2) and the posterior N(x/2, 1/2).
func TestTrueEvidenceBoundsTheELBO(t *testing.T) {
	xs := []float64{-1.5, 0.2, 2}
	for _, q := range []distuv.Normal{{Mu: 0, Sigma: math.Sqrt(0.5)}, {Mu: 0.4, Sigma: 1}} {
		logWeights, evidence := et.DrawGaussian(2, len(xs), 40_000, 0), 0.0
		var logLikelihoods, mu, logVar []float64
		for i, x := range xs {
			encoder := distuv.Normal{Mu: x/2 + q.Mu, Sigma: q.Sigma}
			for j, noise := range logWeights[i] {
				z := encoder.Mu + encoder.Sigma*noise
				logWeights[i][j] = distuv.UnitNormal.LogProb(z) + distuv.UnitNormal.LogProb(x-z) - encoder.LogProb(z)
			}
			evidence += distuv.Normal{Sigma: math.Sqrt2}.LogProb(x) / float64(len(xs))
			logLikelihoods = append(logLikelihoods, distuv.UnitNormal.LogProb(x-encoder.Mu)-q.Sigma*q.Sigma/2)
			mu, logVar = append(mu, encoder.Mu), append(logVar, 2*math.Log(q.Sigma))
		}
		klGap := distuv.KullbackLeibler{}.DistNormal(q, distuv.Normal{Sigma: math.Sqrt(0.5)})

		sampled := et.Run(t, ELBO(), et.Args{"log_weights": logWeights})
		et.AssertClose(t, "iwae", sampled.Number("iwae"), evidence, 0.005)
		et.AssertClose(t, "elbo", sampled.Number("elbo"), evidence-klGap, 0.005)
		et.AssertClose(t, "gap", sampled.Number("gap"), klGap, 0.01)
		closed := et.Run(t, ELBO(), et.Args{"log_likelihoods": logLikelihoods, "mu": mu, "log_var": logVar})
		et.AssertClose(t, "closed-form elbo", closed.Number("elbo"), evidence-klGap, 1e-12)
		et.AssertClose(t, "terms", closed.Number("reconstruction")-closed.Number("kl"), closed.Number("elbo"), 1e-12)
	}
}

func TestLaplaceKLMatchesQuadrature(t *testing.T) {
	mu, logVar := []float64{0, 0.7, -3, 0.01}, []float64{0, -2, 1.5, -6}
	reply := et.Run(t, ELBO(), et.Args{
		"log_likelihoods": []float64{0}, "mu": [][]float64{mu}, "log_var": [][]float64{logVar}, "prior": "laplace",
	})
	for j, actual := range reply.Numbers("kl_per_dim") {
		q := distuv.Normal{Mu: mu[j], Sigma: math.Exp(logVar[j] / 2)}
		integrand := func(z float64) float64 { return q.Prob(z) * (q.LogProb(z) - distuv.Laplace{Scale: 1}.LogProb(z)) }
		expected := quad.Fixed(integrand, q.Mu-12*q.Sigma, 0, 200, nil, 0) +
			quad.Fixed(integrand, 0, q.Mu+12*q.Sigma, 200, nil, 0)
		et.AssertClose(t, "kl", actual, expected, 1e-10)
	}
}

func TestPosteriorCollapse(t *testing.T) {
	// The variance of ±0.08 is 0.0128 with denominator n − 1, and would be below minActiveVariance with n.
	for offset, active := range map[float64]float64{0.08: 2, 0.07: 1} {
		reply := et.Run(t, ELBO(), et.Args{
			"log_likelihoods": []float64{-1, -2}, "mu": [][]float64{{1, offset}, {-1, -offset}},
			"log_var": [][]float64{{0, 0}, {0, 0}},
		})
		if reply.Number("active_units") != active || reply.HasWarning("posterior_collapse") != (active < 2) {
			t.Errorf("spread %g: %+v", offset, reply)
		}
	}
}

func TestELBOEdgeCases(t *testing.T) {
	logZero, pair := math.Inf(-1), []float64{1, 2}
	reply := et.Run(t, ELBO(), et.Args{"log_weights": [][]float64{{0, logZero}, {0, 0}}, "per_sample": true})
	et.AssertClose(t, "elbo", reply.Number("elbo"), logZero, 0)
	et.AssertClose(t, "iwae", reply.Numbers("per_sample.iwae")[0], -math.Ln2, 1e-15)
	if !reply.HasWarning("infinite_bound") {
		t.Error("no reason for a null stderr")
	}
	et.AssertRejected(t, ELBO(), et.Args{}, "log_weights", "missing")
	et.AssertRejected(t, ELBO(), et.Args{"log_weights": []float64{logZero}}, "zero")
	et.AssertRejected(t, ELBO(), et.Args{"log_weights": pair, "mu": pair}, "one form")
	et.AssertRejected(t, ELBO(), et.Args{"log_likelihoods": pair, "mu": pair}, "log_var", "missing")
	et.AssertRejected(t, ELBO(), et.Args{"log_likelihoods": pair, "mu": pair, "log_var": []float64{1}}, "log_var",
		"shape")
	et.AssertRejected(t, ELBO(), et.Args{"log_likelihoods": []float64{1}, "mu": pair, "log_var": pair},
		"log_likelihoods", "rows")
}
