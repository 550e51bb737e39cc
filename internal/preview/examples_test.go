package preview

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func selectExamples(t *testing.T, reference, generated [][]float64) Examples {
	t.Helper()
	task, err := DefineExamples().Bind(estimators.Arguments{Inputs: map[string]*dataset.Matrix{
		estimators.Real: estimatortest.NewMatrix(reference), estimators.Generated: estimatortest.NewMatrix(generated),
	}})
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := task.Run(t.Context(), estimators.NewWorkspace(nil))
	if err != nil {
		t.Fatal(err)
	}
	examples, _ := estimators.GetResult[Examples](outcome) // A fresh outcome needs no decoding.
	return examples
}

// findNeighbor returns the row of rows that has the given rank, from 0, by distance to query.
func findNeighbor(query []float64, rows [][]float64, rank int) (row int, distance float64) {
	distances, order := make([]float64, len(rows)), make([]int, len(rows))
	for i := range rows {
		distances[i] = floats.Distance(query, rows[i], 2)
	}
	floats.Argsort(distances, order)
	return order[rank], distances[rank]
}

func TestExamplesMatchBruteForce(t *testing.T) {
	reference, generated := estimatortest.DrawGaussian(1, 150, 3, 0), estimatortest.DrawGaussian(2, 120, 3, 1)
	var byGenerated, byReal []ExamplePair
	for i, row := range generated {
		nearest, distance := findNeighbor(row, reference, 0)
		_, gap := findNeighbor(reference[nearest], reference, 1)
		byGenerated = append(byGenerated,
			ExamplePair{Generated: i, Real: nearest, Distance: distance, Ratio: distance / gap})
	}
	for i, row := range reference {
		nearest, distance := findNeighbor(row, generated, 0)
		_, radius := findNeighbor(row, reference, 5)
		byReal = append(byReal, ExamplePair{Generated: nearest, Real: i, Distance: distance, Ratio: distance / radius})
	}
	check := func(name string, got, all []ExamplePair, getKey func(ExamplePair) float64) {
		slices.SortFunc(all, func(a, b ExamplePair) int { return cmp.Compare(getKey(a), getKey(b)) })
		if !slices.EqualFunc(got, all[:MaxExampleCount], func(a, b ExamplePair) bool {
			return a.Generated == b.Generated && a.Real == b.Real &&
				math.Abs(a.Distance-b.Distance)+math.Abs(a.Ratio-b.Ratio) < 1e-9
		}) {
			t.Errorf("%s: got %v, expected %v", name, got, all[:MaxExampleCount])
		}
	}
	examples := selectExamples(t, reference, generated)
	check("copies", examples.Copies, byGenerated, func(p ExamplePair) float64 { return p.Ratio })
	check("outliers", examples.Outliers, byGenerated, func(p ExamplePair) float64 { return -p.Distance })
	check("uncovered", examples.Uncovered, byReal, func(p ExamplePair) float64 { return -p.Ratio })
}

func TestExamplesListARepeatedRowOnce(t *testing.T) {
	reference := estimatortest.DrawGaussian(1, 50, 3, 0)
	examples := selectExamples(t, reference, slices.Repeat(reference[7:8], 50))
	if !slices.Equal(examples.Copies, []ExamplePair{{Real: 7}}) || len(examples.Outliers) > 0 {
		t.Errorf("got the copies %v and the outliers %v, expected one copy of row 7", examples.Copies,
			examples.Outliers)
	}
}
