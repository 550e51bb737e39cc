package tables

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/tabular"
)

const (
	maxPreviewBinCount      = 24
	maxPreviewCategoryCount = 10
	// minPreviewCategoryRowCount keeps a value that could identify a real row out of the preview.
	minPreviewCategoryRowCount = 5
	maxPreviewCategoryLength   = 80
)

// ColumnHistograms is the plot data for column_shapes.
type ColumnHistograms struct {
	Columns []ColumnHistogram `json:"columns"`
}

// ColumnHistogram counts the cells of one column in both tables: by category, or in bins that hold their lower edge.
type ColumnHistogram struct {
	Name       string             `json:"name"`
	Type       dataset.ColumnType `json:"type"`
	From       *float64           `json:"from,omitzero"`
	Width      float64            `json:"width,omitzero"`
	Categories []string           `json:"categories,omitzero"`
	Real       CellCounts         `json:"real"`
	Generated  CellCounts         `json:"generated"`
}

// CellCounts is one table's part of a ColumnHistogram. Missing cells count in Rows only.
type CellCounts struct {
	Rows   int   `json:"rows"`
	Counts []int `json:"counts"`
	Below  int   `json:"below,omitzero"`
	Above  int   `json:"above,omitzero"`
	Other  int   `json:"other,omitzero"`
}

// DefineColumnHistograms returns the task that computes ColumnHistograms. No registry lists it.
func DefineColumnHistograms() *estimators.Estimator {
	return estimators.Define[columnHistogramsRequest, ColumnHistograms](
		estimators.Info{Name: "preview_columns", Version: 1, ScoresColumns: true})
}

type columnHistogramsRequest struct{ tablePair }

func (q *columnHistogramsRequest) Resolve() error { return q.checkPairCount() }

func (q *columnHistogramsRequest) EstimatePeakMemory() int64 {
	return q.estimateMemory(0, 64*int64(runtime.GOMAXPROCS(0)))
}

func (q *columnHistogramsRequest) Estimate(ctx context.Context, _ *estimators.Env) (ColumnHistograms, error) {
	realColumns, generatedColumns := q.getColumns()
	histograms := make([]ColumnHistogram, len(realColumns))
	err := parallel.For(ctx, len(histograms), func(j int) error {
		histograms[j] = ColumnHistogram{Name: realColumns[j].Name, Type: realColumns[j].Type}
		if realColumns[j].IsContinuous() {
			histograms[j].countBins(realColumns[j].Values, generatedColumns[j].Values)
		} else {
			histograms[j].countCategories(realColumns[j], generatedColumns[j])
		}
		return nil
	})
	return ColumnHistograms{Columns: histograms}, err
}

// countBins covers the central 98% of the real values, with edges at round numbers.
func (h *ColumnHistogram) countBins(realValues, generatedValues []float64) {
	sorted := tabular.SortPresent(realValues)
	if len(sorted) == 0 {
		sorted = []float64{0}
	}
	low, high := sorted[len(sorted)/100], sorted[len(sorted)-1-len(sorted)/100]
	h.Width = roundUpBinWidth(high/(maxPreviewBinCount-2) - low/(maxPreviewBinCount-2))
	// Bins narrower than 1 would leave gaps between whole numbers.
	if high == low || !slices.ContainsFunc(sorted, func(value float64) bool { return value != math.Trunc(value) }) {
		h.Width = max(h.Width, 1)
	}
	// The tolerance keeps a value such as 0.3 in the bin that starts at 3 × 0.1.
	findBin := func(value float64) float64 { return math.Floor(value/h.Width + 1e-9) }
	firstBin := findBin(low)
	binCount := min(findBin(high)-firstBin+1, maxPreviewBinCount)
	count := func(values []float64) CellCounts {
		counts := CellCounts{Rows: len(values), Counts: make([]int, int(binCount))}
		for _, value := range values {
			switch bin := findBin(value) - firstBin; {
			case bin < 0:
				counts.Below++
			case bin >= binCount:
				counts.Above++
			case !math.IsNaN(bin):
				counts.Counts[int(bin)]++
			}
		}
		return counts
	}
	h.From, h.Real, h.Generated = new(firstBin*h.Width), count(realValues), count(generatedValues)
}

// roundUpBinWidth returns 1, 2 or 5 times a power of ten.
func roundUpBinWidth(width float64) float64 {
	const minWidth = 1e-300
	magnitude := math.Pow10(int(math.Floor(math.Log10(max(width, minWidth)))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*magnitude >= width {
			return factor * magnitude
		}
	}
	return 10 * magnitude
}

// countCategories names the categories that are most frequent in either table, and pools the rest.
func (h *ColumnHistogram) countCategories(reference, generated dataset.Column) {
	realCounts, generatedCounts := countSharedLevels(reference, generated)
	levels := getSharedLevels(reference, generated)
	var codes []int
	for code := range levels {
		if max(realCounts[code], generatedCounts[code]) >= minPreviewCategoryRowCount {
			codes = append(codes, code)
		}
	}
	getFrequency := func(code int) float64 {
		return max(divide(realCounts[code], len(reference.Values)),
			divide(generatedCounts[code], len(generated.Values)))
	}
	slices.SortStableFunc(codes, func(a, b int) int { return cmp.Compare(getFrequency(b), getFrequency(a)) })
	codes = codes[:min(len(codes), maxPreviewCategoryCount)]
	for _, code := range codes {
		h.Categories = append(h.Categories, fmt.Sprintf("%.*s", maxPreviewCategoryLength, levels[code]))
	}
	selectCounts := func(allCounts []int, rowCount int) CellCounts {
		counts := CellCounts{Rows: rowCount, Counts: make([]int, len(codes))}
		for i, code := range codes {
			counts.Counts[i] = allCounts[code]
		}
		counts.Other = sumCounts(allCounts) - sumCounts(counts.Counts)
		return counts
	}
	h.Real = selectCounts(realCounts, len(reference.Values))
	h.Generated = selectCounts(generatedCounts, len(generated.Values))
}
