package representation

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// historySize is the number of correction pairs that L-BFGS stores.
	historySize = 10
	// maxEvaluations bounds the work on a problem that does not converge.
	maxEvaluations = 500
)

// correctionPair holds a step, the change in the gradient, that change preconditioned, and the dot product of the first
// two. Preconditioning is linear, so it is applied only once per step.
type correctionPair struct {
	step, gradientChange, preconditionedChange []float64
	product                                    float64
}

// minimizeLBFGS moves x to the minimum of a positive convex objective, which also writes its gradient. precondition
// applies the initial inverse Hessian in place. It stops when the predicted decrease is below tolerance × value.
func minimizeLBFGS(
	x []float64, tolerance float64, precondition func([]float64),
	objective func(x, gradient []float64) (float64, error),
) error {
	n := len(x)
	gradient, candidate, candidateGradient, direction := make([]float64, n), make([]float64, n), make([]float64, n),
		make([]float64, n)
	value, err := objective(x, gradient)
	preconditioned := slices.Clone(gradient)
	precondition(preconditioned)
	var history []correctionPair
	scale := 1.0
	for evaluations := 1; err == nil && evaluations < maxEvaluations; {
		computeDirection(direction, gradient, preconditioned, history, scale)
		slope := floats.Dot(direction, gradient)
		if -slope/2 <= tolerance*value && (evaluations > 1 || slope == 0) {
			break
		}
		previousValue := value
		for stepSize := 1.0; ; {
			value, err = objective(floats.AddScaledTo(candidate, x, stepSize, direction), candidateGradient)
			if evaluations++; err != nil || evaluations > maxEvaluations || -stepSize*slope < 1e-14*previousValue {
				return err
			}
			if value <= previousValue+1e-4*stepSize*slope {
				break
			}
			// Backtrack to the minimum of the interpolating parabola.
			stepSize *= max(0.1, -stepSize*slope/(2*(value-previousValue-stepSize*slope)))
		}
		s := correctionPair{
			step:           floats.SubTo(make([]float64, n), candidate, x),
			gradientChange: floats.SubTo(make([]float64, n), candidateGradient, gradient),
		}
		s.preconditionedChange, preconditioned = preconditioned, slices.Clone(candidateGradient)
		precondition(preconditioned)
		floats.SubTo(s.preconditionedChange, preconditioned, s.preconditionedChange)
		if s.product = floats.Dot(s.step, s.gradientChange); s.product > 0 {
			history = append(slices.Delete(history, 0, max(0, len(history)+1-historySize)), s)
			scale = s.product / floats.Dot(s.gradientChange, s.preconditionedChange)
		}
		copy(x, candidate)
		copy(gradient, candidateGradient)
	}
	return err
}

// computeDirection writes −H × gradient by the two-loop recursion. preconditioned is the preconditioned gradient.
func computeDirection(direction, gradient, preconditioned []float64, history []correctionPair, scale float64) {
	floats.ScaleTo(direction, -1, gradient)
	var alphas [historySize]float64
	for i, s := range slices.Backward(history) {
		alphas[i] = floats.Dot(s.step, direction) / s.product
		floats.AddScaled(direction, -alphas[i], s.gradientChange)
	}
	floats.ScaleTo(direction, -scale, preconditioned)
	for i, s := range history {
		floats.AddScaled(direction, -scale*alphas[i], s.preconditionedChange)
	}
	for i, s := range history {
		floats.AddScaled(direction, alphas[i]-floats.Dot(s.gradientChange, direction)/s.product, s.step)
	}
}
