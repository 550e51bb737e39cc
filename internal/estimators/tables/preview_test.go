package tables

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestPreviewBinsCountEveryPresentCell(t *testing.T) {
	var histogram ColumnHistogram
	histogram.countBins(slices.Repeat([]float64{3, 4, 4, 6}, 50), []float64{-1, 3, 6.5, 7, math.NaN()})
	expected := ColumnHistogram{
		From: new(3.0), Width: 1, Real: CellCounts{Rows: 200, Counts: []int{50, 100, 0, 50}},
		Generated: CellCounts{Rows: 5, Counts: []int{1, 0, 0, 1}, Below: 1, Above: 1},
	}
	if !reflect.DeepEqual(histogram, expected) {
		t.Errorf("got %+v, expected %+v", histogram, expected)
	}
	for _, values := range [][]float64{{0.5}, {1e300}, {-1e308, 1e308}, {0, 1e-320}, {1e9, 1e9 + 1e-6}, {math.NaN()}} {
		histogram.countBins(values, values)
		counts := histogram.Real
		if total := sumCounts(counts.Counts) + counts.Below + counts.Above; total != len(values)-countMissing(values) ||
			math.IsInf(*histogram.From, 0) || len(counts.Counts) > maxPreviewBinCount {
			t.Errorf("%v: got %+v from %v", values, counts, *histogram.From)
		}
	}
}

func TestPreviewNamesNoRareCategory(t *testing.T) {
	column := dataset.Column{
		Type: dataset.Categorical, Levels: []string{"rare", "common"},
		Values: []float64{0, 0, 0, 0, 1, 1, 1, 1, 1, math.NaN()},
	}
	var histogram ColumnHistogram
	histogram.countCategories(column, column)
	counts := CellCounts{Rows: 10, Counts: []int{5}, Other: 4}
	expected := ColumnHistogram{Categories: []string{"common"}, Real: counts, Generated: counts}
	if !reflect.DeepEqual(histogram, expected) {
		t.Errorf("got %+v, expected %+v", histogram, expected)
	}
}

func TestPreviewDistancesSeparateCopiesFromHeldOutRows(t *testing.T) {
	var rows [][]float64
	for i := range 101 {
		rows = append(rows, []float64{float64(i)})
	}
	pair := tablePair{Real: estimatortest.NewMatrix(rows), Generated: estimatortest.NewMatrix(rows)}
	request := closestRecordsRequest{tablePair: pair, Test: estimatortest.NewMatrix([][]float64{{0.5}, {7.5}})}
	result, err := request.Estimate(t.Context(), nil)
	if err != nil || result.Rows != 2 || result.Generated[100] != 0 || math.Abs(result.HeldOut[50]-0.005) > 1e-9 {
		t.Errorf("with test: got %+v, error %v", result, err)
	}
	request.Test = nil
	result, err = request.Estimate(t.Context(), nil)
	if err != nil || result.Rows != 10 || result.Generated[50] != 0 || result.HeldOut[0] < 0.0099 {
		t.Errorf("without test: got %+v, error %v", result, err)
	}
}
