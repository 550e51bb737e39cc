package simd

import "math"

// reduceStep is the number of values that these kernels take at a time.
const reduceStep = 16

// SumDeviations returns Σ(x − center) and Σ(x − center)².
func (s *Implementation) SumDeviations(x []float64, center float64) (sum, squares float64) {
	n := len(x) / reduceStep * reduceStep
	if sum, squares = sumDeviationsGo(x[n:], center); n == 0 {
		return sum, squares
	}
	vectorSum, vectorSquares := s.sumDeviations(x[:n], center)
	return vectorSum + sum, vectorSquares + squares
}

func sumDeviationsGo(x []float64, center float64) (sum, squares float64) {
	for _, v := range x {
		sum += v - center
		squares += (v - center) * (v - center)
	}
	return sum, squares
}

// Max returns the maximum of x, which must not contain NaN, or −Inf for an empty slice.
func (s *Implementation) Max(x []float64) float64 {
	n := len(x) / reduceStep * reduceStep
	maximum := findMaximumGo(x[n:], math.Inf(-1))
	if n == 0 {
		return maximum
	}
	return s.findMaximum(x[:n], maximum)
}

// Min returns the minimum of x, which must not contain NaN, or +Inf for an empty slice.
func (s *Implementation) Min(x []float64) float64 {
	n := len(x) / reduceStep * reduceStep
	minimum := findMinimumGo(x[n:], math.Inf(1))
	if n == 0 {
		return minimum
	}
	return s.findMinimum(x[:n], minimum)
}

func findMinimumGo(x []float64, minimum float64) float64 {
	for _, v := range x {
		if v < minimum {
			minimum = v
		}
	}
	return minimum
}

func findMaximumGo(x []float64, maximum float64) float64 {
	for _, v := range x {
		if v > maximum {
			maximum = v
		}
	}
	return maximum
}
