package tables

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

const (
	histogramBinCount = 10
	// A pair is associated above these values in real, which are SDMetrics' defaults.
	minCorrelation, minCramersV = 0.5, 0.3
	// maxPairedColumnCount bounds the computations that visit every pair of columns.
	maxPairedColumnCount = 1000
)

// ColumnPairs compares the joint distribution of each pair of columns.
func ColumnPairs() *estimators.Estimator {
	return estimators.Define[pairsRequest, pairsResult](estimators.Info{
		Name: "column_pairs", Version: 1, ScoresColumns: true,
		Summary: "How well each pair of columns keeps its correlation or its contingency table.",
		Example: `{"real":[[1,10],[2,20],[3,30],[4,40]],"generated":[[1,30],[2,10],[3,20],[5,40]]}`,
	})
}

type pairsRequest struct{ tablePair }

type pairsResult struct {
	Score float64     `json:"score" ideal:"higher" doc:"The mean score of the pairs that are associated in real, or of all pairs if none is."`
	Pairs []pairScore `json:"pairs" doc:"Every pair of columns, in column order."`
}

type pairScore struct {
	Columns              []string `json:"columns" doc:"The two column names."`
	Score                float64  `json:"score" ideal:"higher" doc:"For two continuous columns, 1 minus half the absolute difference of Pearson's r. Otherwise 1 minus the total variation distance of the contingency tables."`
	RealAssociation      float64  `json:"real_association" doc:"Pearson's r or Cramér's V in real."`
	GeneratedAssociation float64  `json:"generated_association" doc:"Pearson's r or Cramér's V in generated."`
	Associated           bool     `json:"associated" doc:"Whether real has an absolute r over 0.5, or a V over 0.3."`
}

func (q *pairsRequest) Resolve() error {
	if q.countColumns() < 2 {
		return problem.New(problem.Undefined, estimators.Real,
			"has one column besides its ids, so it has no pairs; use column_shapes")
	}
	return q.checkPairCount()
}

func (p tablePair) checkPairCount() error {
	if count := p.countColumns(); count > maxPairedColumnCount {
		return problem.New(problem.Undefined, estimators.Real,
			"has %d columns, and pairs of columns are compared for at most %d; pick some with the parameter columns",
			count, maxPairedColumnCount)
	}
	return nil
}

// estimatePairMemory bounds the memory for visiting every pair of columns.
func (p tablePair) estimatePairMemory() int64 {
	const pairBytes = 256
	workerCount, columnCount := int64(runtime.GOMAXPROCS(0)), int64(p.countColumns())
	return p.estimateMemory(12, 96*workerCount) + pairBytes*columnCount*columnCount/2 + 64*maxDenseCellCount*workerCount
}

func (q *pairsRequest) EstimatePeakMemory() int64 { return q.estimatePairMemory() }

// mapPairs calls visit concurrently for each pair of columns a < b, and returns the results in lexicographic order.
func mapPairs[T any](ctx context.Context, columnCount int, visit func(a, b int) T) ([]T, error) {
	var pairs [][2]int
	for a := range columnCount {
		for b := a + 1; b < columnCount; b++ {
			pairs = append(pairs, [2]int{a, b})
		}
	}
	results := make([]T, len(pairs))
	return results, parallel.For(ctx, len(pairs), func(i int) error {
		results[i] = visit(pairs[i][0], pairs[i][1])
		progress.Report(ctx, divide(i+1, len(pairs)))
		return nil
	})
}

// pairScorer scores pairs of columns. It is safe for concurrent use.
type pairScorer struct {
	reference []dataset.Column
	coded     []codedColumn
	// centered has each continuous column of real and of generated.
	centered [][2]centeredColumn
}

func newPairScorer(ctx context.Context, reference, generated []dataset.Column) (pairScorer, error) {
	s := pairScorer{
		reference: reference, coded: make([]codedColumn, len(reference)),
		centered: make([][2]centeredColumn, len(reference)),
	}
	hasCategories := slices.ContainsFunc(reference, func(c dataset.Column) bool { return !c.IsContinuous() })
	return s, parallel.For(ctx, len(reference), func(j int) error {
		if hasCategories {
			s.coded[j] = binEqualWidth(reference[j], generated[j])
		}
		if reference[j].IsContinuous() {
			s.centered[j] = [2]centeredColumn{centerColumn(reference[j].Values), centerColumn(generated[j].Values)}
		}
		return nil
	})
}

func (s pairScorer) usesCorrelation(a, b int) bool {
	return s.reference[a].IsContinuous() && s.reference[b].IsContinuous()
}

func (s pairScorer) scorePair(a, b int) pairScore {
	pair := pairScore{Columns: []string{s.reference[a].Name, s.reference[b].Name}}
	if s.usesCorrelation(a, b) {
		pair.RealAssociation = correlate(s.centered[a][0], s.centered[b][0])
		pair.GeneratedAssociation = correlate(s.centered[a][1], s.centered[b][1])
		pair.Score = 1 - math.Abs(pair.RealAssociation-pair.GeneratedAssociation)/2
		pair.Associated = math.Abs(pair.RealAssociation) > minCorrelation
		return pair
	}
	table := crossTabulate(s.coded[a], s.coded[b], len(s.reference[a].Values))
	pair.RealAssociation = table.computeCramersV(table.realCounts)
	pair.GeneratedAssociation = table.computeCramersV(table.generatedCounts)
	pair.Score = 1 - computeTotalVariation(table.realCounts, table.generatedCounts)
	pair.Associated = pair.RealAssociation > minCramersV
	return pair
}

func (q *pairsRequest) Estimate(ctx context.Context, _ *estimators.Env) (pairsResult, error) {
	realColumns, generatedColumns := q.getColumns()
	scorer, err := newPairScorer(ctx, realColumns, generatedColumns)
	if err != nil {
		return pairsResult{}, err
	}
	pairs, err := mapPairs(ctx, len(realColumns), scorer.scorePair)
	var scores []float64
	hasAssociated := slices.ContainsFunc(pairs, func(pair pairScore) bool { return pair.Associated })
	for _, pair := range pairs {
		if pair.Associated || !hasAssociated {
			scores = append(scores, pair.Score)
		}
	}
	return pairsResult{Score: stats.Mean(scores), Pairs: pairs}, err
}

// encodeRows codes the rows of real, then those of generated. Missing cells get the code levelCount.
func encodeRows(reference, generated dataset.Column, levelCount int, getCode func(float64) int) codedColumn {
	codes := make([]int32, 0, len(reference.Values)+len(generated.Values))
	for _, values := range [][]float64{reference.Values, generated.Values} {
		for _, value := range values {
			code := levelCount
			if !math.IsNaN(value) {
				code = getCode(value)
			}
			codes = append(codes, int32(code))
		}
	}
	return codedColumn{codes: codes, levelCount: levelCount + 1}
}

// countEdges returns how many of the sorted edges are at most value.
func countEdges(edges []float64, value float64) (count int) {
	for _, edge := range edges {
		if edge <= value {
			count++
		}
	}
	return count
}

// binEqualWidth keeps categories, and cuts a continuous column into bins of equal width over the range of real.
func binEqualWidth(reference, generated dataset.Column) codedColumn {
	if !reference.IsContinuous() {
		return encodeRows(reference, generated, len(getSharedLevels(reference, generated)), func(code float64) int {
			return int(code)
		})
	}
	minimum, maximum := findRange(reference.Values)
	if minimum == maximum {
		minimum, maximum = minimum-0.5, maximum+0.5
	}
	edges := make([]float64, histogramBinCount-1)
	for i := range edges {
		edges[i] = minimum + float64(float64(i+1)*((maximum-minimum)/histogramBinCount))
	}
	return encodeRows(reference, generated, histogramBinCount, func(value float64) int {
		return countEdges(edges, value)
	})
}

// centeredColumn is a column minus its mean, scaled to avoid overflow.
type centeredColumn struct {
	values []float64
	// squaredNorm is NaN if a cell is missing.
	squaredNorm float64
}

func centerColumn(values []float64) centeredColumn {
	minimum, maximum := findRange(values)
	scaled, sum := make([]float64, len(values)), 0.0
	for i, value := range values {
		if scaled[i] = (value - minimum) / cmp.Or(maximum-minimum, 1); !math.IsNaN(value) {
			sum += scaled[i]
		}
	}
	mean := sum / float64(len(values)-countMissing(values))
	for i := range scaled {
		scaled[i] -= mean
	}
	return centeredColumn{values: scaled, squaredNorm: simd.Best().Dot(scaled, scaled)}
}

// correlate returns Pearson's r over the rows where both cells are present, or 0 if a column is constant there.
func correlate(a, b centeredColumn) float64 {
	if math.IsNaN(a.squaredNorm + b.squaredNorm) {
		x, y := make([]float64, 0, len(a.values)), make([]float64, 0, len(a.values))
		for i, value := range a.values {
			if !math.IsNaN(value + b.values[i]) {
				x, y = append(x, value), append(y, b.values[i])
			}
		}
		a, b = centerColumn(x), centerColumn(y)
	}
	if a.squaredNorm == 0 || b.squaredNorm == 0 {
		return 0
	}
	return max(-1, min(1, simd.Best().Dot(a.values, b.values)/math.Sqrt(a.squaredNorm*b.squaredNorm)))
}
