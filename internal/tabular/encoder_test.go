package tabular_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/tabular"
)

func encodeAll(t testing.TB, aligned []*dataset.Table) (matrices []*dataset.Matrix) {
	t.Helper()
	encoder, err := tabular.FitEncoder(t.Context(), aligned[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range aligned {
		deferred := encoder.Encode(table)
		matrix, err := deferred.Materialize(t.Context(), func(int64) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		for i := range matrix.Rows() * matrix.Dims() {
			if row, j := i/matrix.Dims(), i%matrix.Dims(); deferred.At(row, j) != matrix.At(row, j) {
				t.Fatalf("row %d, dimension %d is %g before Materialize", row, j, deferred.At(row, j))
			}
		}
		matrices = append(matrices, matrix)
	}
	return matrices
}

func TestNoKindOfColumnDominatesDistances(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		draw func() any
		// novel is a generated cell unlike any real one.
		novel string
	}{
		"normal":          {draw: func() any { return 1e9 * random.NormFloat64() }, novel: ""},
		"heavy tail":      {draw: func() any { return math.Exp(4 * random.NormFloat64()) }, novel: "1e12"},
		"zero-inflated":   {draw: func() any { return max(0, random.NormFloat64()-1.3) }, novel: "100"},
		"missing":         {draw: func() any { return []any{"", random.Float64()}[random.IntN(2)] }, novel: "2"},
		"few categories":  {draw: func() any { return fmt.Sprint("c", random.IntN(3)) }, novel: "new"},
		"many categories": {draw: func() any { return fmt.Sprint("c", random.IntN(300)) }, novel: "new"},
	} {
		text := "x|y"
		for range 3000 {
			text += fmt.Sprint("\n", c.draw(), "|same")
		}
		aligned, err := alignTexts(t, tabular.Options{}, text, "x|y\n"+c.novel+"|same")
		if err != nil {
			t.Fatal(err)
		}
		matrices := encodeAll(t, aligned)
		reference, values := matrices[0], make([]float64, 3000)
		var totalVariance float64
		for j := range reference.Dims() {
			for i := range values {
				values[i] = reference.At(i, j)
			}
			totalVariance += stat.Variance(values, nil)
		}
		distance := floats.Distance(matrices[1].Values(), reference.Values()[:reference.Dims()], 2)
		if totalVariance < 0.5 || totalVariance > 1.5 || distance < 0.9 || distance > 30 || reference.Dims() > 31 {
			t.Errorf("%s: total variance %.3g in %d dimensions, a novel cell at distance %.3g", name, totalVariance,
				reference.Dims(), distance)
		}
	}
}
