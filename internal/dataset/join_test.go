package dataset

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

func TestJoinRowsEqualsUnsplitMatrix(t *testing.T) {
	const rowCount = 90_000
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, 3*rowCount)
	for i := range values {
		// The first part is exact in float32 and the others are not.
		if values[i] = random.NormFloat64(); i < 3*100 {
			values[i] = float64(float32(values[i]))
		}
	}
	expected := New(rowCount, 3, values).WithMeta(Meta{Shape: []int{rowCount, 3}, Columns: []string{"a", "b", "c"}})
	selectRange := func(start, end int) *Matrix {
		part := New(end-start, 3, slices.Clone(values[3*start:3*end]))
		return part.WithMeta(Meta{Shape: part.Shape, Columns: expected.Columns})
	}
	unnamed := selectRange(0, 100).WithMeta(Meta{Shape: []int{100, 3}})
	permuted, err := selectRange(101, rowCount).SelectColumns([]int{2, 0, 1}, nil)
	if err != nil {
		t.Fatal(err)
	}
	actual, err := JoinRows([]*Matrix{unnamed, selectRange(100, 101), permuted}, []string{"0", "1", "2"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if actual.ID() != expected.ID() || !slices.Equal(actual.Columns, expected.Columns) {
		t.Errorf("joined matrix %+v differs from the original %+v", actual.Meta, expected.Meta)
	}
}

func TestJoinRowsRefusesMismatchedParts(t *testing.T) {
	first := New(3, 2, make([]float64, 6)).WithMeta(Meta{Shape: []int{3, 2}, Columns: []string{"a", "b"}})
	for expected, second := range map[string]*Matrix{
		`only file 2 has "c"`: first.WithMeta(Meta{Shape: []int{3, 2},
			Columns: []string{"a", "c"}}),
		"shape [2 3] but file 1 has shape [3 2]":   New(2, 3, make([]float64, 6)),
		"shape [3 2 1] but file 1 has shape [3 2]": first.WithMeta(Meta{Shape: []int{3, 2, 1}}),
		"file 2: holds a mean and a covariance":    first.WithMeta(Meta{Shape: []int{3, 2}, Statistics: true}),
	} {
		_, err := JoinRows([]*Matrix{first, second}, []string{"file 1", "file 2"}, nil)
		if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}
