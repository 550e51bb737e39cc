package montecarlo

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
)

// A klFunc overwrites each log σ² with the KL divergence of N(μ, σ²) from a prior. All three slices have the same
// length.
type klFunc func(logVars, mus, scratch []float64)

// maxExpArgument is the upper limit of the SIMD exponential.
const maxExpArgument = 709

// expScaled sets dst to exp(factor × logs).
func expScaled(dst, logs []float64, factor float64) {
	if stats.Max(floats.ScaleTo(dst, factor, logs)) <= maxExpArgument {
		simd.Best().Exp(dst, dst)
		return
	}
	for i, v := range dst {
		dst[i] = math.Exp(v)
	}
}

// klFromNormal is KL(N(μ, σ²) ‖ N(0, 1)) = (μ² + σ² − 1 − log σ²)/2.
func klFromNormal(logVars, mus, variances []float64) {
	expScaled(variances, logVars, 1)
	mus, variances = mus[:len(logVars)], variances[:len(logVars)]
	for i, logVar := range logVars {
		// Rounding can make the non-negative term slightly negative.
		logVars[i] = (mus[i]*mus[i] + math.Abs(variances[i]-1-logVar)) / 2
	}
}

// klFromLaplace computes KL(N(μ, σ²) ‖ Laplace(0, 1)) = E|z| + log 2 − log(2πeσ²)/2, where E|z| = |μ| + σ√2 ×
// foldedMeanExcess(|μ|/σ√2).
func klFromLaplace(logVars, mus, sigmas []float64) {
	expScaled(sigmas, logVars, 0.5)
	cubics, constant := getExcessSpline(), math.Ln2-math.Log(2*math.Pi*math.E)/2
	for i, logVar := range logVars {
		meanAbs, width := math.Abs(mus[i]), sigmas[i]*math.Sqrt2
		if position := meanAbs / width * splineStepsPerUnit; position < float64(len(cubics)) {
			c, u := &cubics[int(position)], position-float64(int(position))
			meanAbs += width * (c[0] + u*(c[1]+u*(c[2]+u*c[3])))
		}
		logVars[i] = meanAbs + constant - logVar/2
	}
}

// foldedMeanExcess returns (E|z| − |μ|)/σ√2 at t = |μ|/σ√2. Its derivative is −erfc(t).
func foldedMeanExcess(t float64) float64 { return math.Exp(-t*t)/math.SqrtPi - t*math.Erfc(t) }

// Beyond splineEnd, foldedMeanExcess is below 1e-17.
const splineStepsPerUnit, splineEnd = 512, 6

// getExcessSpline returns a cubic Hermite spline of foldedMeanExcess, accurate to 1e-13.
var getExcessSpline = sync.OnceValue(func() [][4]float64 {
	cubics := make([][4]float64, splineStepsPerUnit*splineEnd)
	for i := range cubics {
		from, to := float64(i)/splineStepsPerUnit, float64(i+1)/splineStepsPerUnit
		rise, startSlope, endSlope := foldedMeanExcess(to)-foldedMeanExcess(from), -math.Erfc(from)/splineStepsPerUnit,
			-math.Erfc(to)/splineStepsPerUnit
		cubics[i] = [4]float64{
			foldedMeanExcess(from), startSlope, 3*rise - 2*startSlope - endSlope, startSlope + endSlope - 2*rise,
		}
	}
	return cubics
})
