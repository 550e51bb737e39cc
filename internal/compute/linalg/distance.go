package linalg

// ExpansionErrorBound returns a bound on the float64 rounding error of ‖x‖² + ‖y‖² − 2x·y in that many dimensions,
// relative to ‖x‖² + ‖y‖².
func ExpansionErrorBound(dims int) float64 { return float64(dims+16) * 1e-16 }

// RecomputeCancelled repairs squared distances from x that were computed as ‖x‖² + ‖yⱼ‖² − 2x·yⱼ. It replaces
// distances[j] by exact(j) wherever cancellation has left less than minFraction × (‖x‖² + ‖yⱼ‖²).
func RecomputeCancelled(
	distances []float64, xSquaredNorm float64, ySquaredNorms []float64, minFraction float64, exact func(j int) float64,
) {
	for j, ySquaredNorm := range ySquaredNorms[:len(distances)] {
		if distances[j] < minFraction*(xSquaredNorm+ySquaredNorm) {
			distances[j] = exact(j)
		}
	}
}
