package knn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

// The errors of real codes are nearly orthogonal to the rows, so only constructed ones come near the bound.
func TestFilterTermsBoundWorstCaseErrors(t *testing.T) {
	random, q := rand.New(rand.NewPCG(1, 0)), &Quantizer{inverseScale: 1}
	minSlack := math.Inf(1)
	for range 20_000 {
		shape, angle := drawFilterShape(random), math.Pi*random.Float64()
		codes := [2][]float64{{1, 0}, {math.Cos(angle), math.Sin(angle)}}
		floats.Scale(math.Exp(0.1*random.NormFloat64()), codes[1])
		var rows [2][]float64
		bound := floats.Dot(codes[0], codes[1])
		var bases float64
		for side, code := range codes {
			// The error points along the other row minus α times its own.
			rows[side] = floats.AddScaledTo(make([]float64, 2), codes[1-side], -shape.alpha, code)
			floats.Scale(shape.eta*2*random.Float64(), rows[side])
			info := rowQuantization{
				scale:                1,
				err:                  floats.Norm(rows[side], 2),
				quantizedSquaredNorm: floats.Dot(code, code),
			}
			floats.Add(rows[side], code)
			info.squaredNorm = floats.Dot(rows[side], rows[side])
			base, scale := q.computeFilterTerms(&info, shape)
			bases, bound = bases+float64(base), bound*float64(scale)
		}
		distance := floats.Distance(rows[0], rows[1], 2)
		slack := distance*distance - (bases - bound)
		if slack < 0 {
			t.Fatalf("%+v, angle %v: the bound exceeds the squared distance by %v", shape, angle, -slack)
		}
		minSlack = min(minSlack, slack)
	}
	if minSlack > 1e-5 {
		t.Errorf("the minimum slack is %v, expected a tight bound", minSlack)
	}
}

func TestInt7FilterIsExactAcrossSegments(t *testing.T) {
	rows := powerLawRows(3, 200, 3*simd.Int7SegmentSize+5, 0.3, 0)
	distances, unique := bruteForceDistances(rows, rows), must(FindUniqueRows(t.Context(), newMatrix(t, rows)))
	for _, kernels := range simd.Available() {
		quantizer := must(TrainQuantizer(t.Context(), unique, Config{Algorithm: Int7Filtered, Kernels: kernels}))
		search := &KthNeighborSearch{K: 5}
		if err := ScanSelf(
			t.Context(),
			must(quantizer.BuildIndex(t.Context(), unique)),
			[]ResultHandler{search},
		); err != nil {
			t.Fatal(err)
		}
		expectEqual(t, kernels.Name, search.ResultsByRow(), func(i int) Neighbor {
			return bruteForceKthNeighbor(distances[i], search.K, func(j int) bool { return j == i })
		})
	}
}
