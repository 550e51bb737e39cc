package mixture

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawUnequalClusters returns overlapping clusters of unequal size and shape, whose likelihood has several optima.
func drawUnequalClusters(rowCount int) [][]float64 {
	rows, centers := et.DrawGaussian(1, rowCount, 2, 0), [][]float64{{0, 0}, {0, 0}, {7, 0}, {7, 3}, {-3, 7}}
	scales := [][]float64{{3, 3}, {0.4, 0.4}, {2, 0.3}, {2, 0.3}, {0.5, 0.5}}
	for i, row := range rows {
		cluster := []int{0, 0, 0, 0, 1, 1, 2, 3, 3, 4}[i%10]
		floats.Mul(row, scales[cluster])
		floats.Add(row, centers[cluster])
	}
	return rows
}

func TestMoreStartsNeverLowerTheObjectiveAndAvoidLocalOptima(t *testing.T) {
	failureCounts := map[int]int{}
	for rowCount, seedCount := range map[int]uint64{400: 40, 2 * minSubsampleSize: 12} {
		matrix, objectives := et.NewMatrix(drawUnequalClusters(rowCount)), map[int][]float64{}
		for seed := range seedCount {
			for _, starts := range []int{1, 4} {
				config := Config{Components: 5, Method: EM, Tolerance: 1e-4, MaxIterations: 200, Starts: starts}
				model, err := Fit(t.Context(), matrix, config, rand.New(rand.NewPCG(seed, 0)))
				if err != nil {
					t.Fatal(err)
				}
				objectives[starts] = append(objectives[starts], model.Trace[len(model.Trace)-1])
			}
		}
		best := slices.Max(objectives[4])
		for starts, values := range objectives {
			for seed, objective := range values {
				if objective < objectives[1][seed] {
					t.Errorf("%d rows, seed %d: %d starts are worse than one", rowCount, seed, starts)
				}
				if objective < best-0.01 {
					failureCounts[starts]++
				}
			}
		}
	}
	if t.Logf("local optima by starts: %v", failureCounts); 2*failureCounts[4] >= failureCounts[1] {
		t.Error("four starts should avoid most of the local optima")
	}
}
