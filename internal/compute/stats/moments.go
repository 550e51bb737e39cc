package stats

import "math"

// Moments is a mergeable summary of values that does not overflow. The zero value is empty.
type Moments struct {
	Count int
	Mean  float64
	// StdDev is the population standard deviation, √(Σ(x − mean)²/n).
	StdDev float64
}

// ComputeMoments requires at least one value. Only finite ones give a result that can be merged.
func ComputeMoments(values []float64) Moments {
	n := len(values)
	if n == 1 {
		return Moments{Count: 1, Mean: values[0], StdDev: 0}
	}
	mean, deviation := MeanStdDev(values)
	return Moments{Count: n, Mean: mean, StdDev: deviation * math.Sqrt(float64(n-1)/float64(n))}
}

// Merge returns the moments of the union of both samples.
func (m Moments) Merge(other Moments) Moments {
	if m.Count == 0 {
		return other
	}
	count := m.Count + other.Count
	weight, otherWeight := float64(m.Count)/float64(count), float64(other.Count)/float64(count)
	halfDifference := other.Mean/2 - m.Mean/2
	within := math.Hypot(m.StdDev*math.Sqrt(weight), other.StdDev*math.Sqrt(otherWeight))
	return Moments{
		Count: count, Mean: m.Mean + halfDifference*otherWeight + halfDifference*otherWeight,
		StdDev: math.Hypot(within, halfDifference*(2*math.Sqrt(weight*otherWeight))),
	}
}

// Stderr returns the standard error of the mean, or NaN for one value.
func (m Moments) Stderr() float64 { return m.StdDev / math.Sqrt(float64(m.Count-1)) }
