package estimators_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

func counting(rows, dims int) *dataset.Matrix {
	builder := dataset.NewBuilder(rows, dims, nil)
	for i := range rows * dims {
		if err := builder.Append([]float64{float64(i)}); err != nil {
			panic(err)
		}
	}
	return builder.Finish(dataset.Meta{})
}

func TestSweepShowsEveryValueOnceInOrder(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {100_003, 7}, {9, 70_001}} {
		wide, narrow := counting(shape[0], shape[1]), counting(shape[0], 1)
		parts, err := estimators.ReduceRowBlocks(t.Context(), func(seen *[]float64, b estimators.Block) error {
			if len(b.Values[1]) != b.Rows || b.Values[1][0] != float64(b.First) {
				return fmt.Errorf("the sets are out of step at row %d", b.First)
			}
			*seen = append(*seen, b.Values[0]...)
			return nil
		}, wide, narrow)
		if err != nil {
			t.Fatal(err)
		}
		seen := slices.Concat(parts...)
		for i := range shape[0] * shape[1] {
			if seen[i] != float64(i) {
				t.Fatalf("%v: value %d is %g", shape, i, seen[i])
			}
		}
	}
}

func TestSweepReportsTheFirstBadRow(t *testing.T) {
	err := estimators.ForEachRowBlock(t.Context(), func(b estimators.Block) error {
		if b.First+b.Rows > 50_000 {
			return fmt.Errorf("row %d", max(b.First, 50_000))
		}
		return nil
	}, counting(300_000, 1))
	if err == nil || err.Error() != "row 50000" {
		t.Errorf("got %v", err)
	}
}
