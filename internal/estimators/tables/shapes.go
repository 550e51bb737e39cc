package tables

import (
	"context"
	"math"
	"runtime"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/tabular"
)

// ColumnShapes compares the marginal distribution of each column.
func ColumnShapes() *estimators.Estimator {
	return estimators.Define[shapesRequest, shapesResult](estimators.Info{
		Name: "column_shapes", Version: 1, ScoresColumns: true,
		Summary: "How well each column's distribution matches: 1 minus the Kolmogorov–Smirnov or total variation " +
			"distance.",
		Example: `{"real":[[1,10],[2,20],[3,30],[4,40]],"generated":[[1,10],[2,10],[3,10],[5,40]]}`,
	})
}

type shapesRequest struct{ tablePair }

type shapesResult struct {
	Score   float64                `json:"score" ideal:"higher" doc:"The mean of the columns' scores."`
	Columns map[string]columnShape `json:"columns" doc:"By column name."`
}

type columnShape struct {
	Score                float64 `json:"score" ideal:"higher" doc:"Over the cells that are present: 1 minus the Kolmogorov–Smirnov statistic, or for categories the total variation distance."`
	RealMissingRate      float64 `json:"real_missing_rate" doc:"The fraction of missing cells in real."`
	GeneratedMissingRate float64 `json:"generated_missing_rate" doc:"The fraction of missing cells in generated."`
}

func (q *shapesRequest) EstimatePeakMemory() int64 {
	return q.estimateMemory(0, 64*int64(runtime.GOMAXPROCS(0)))
}

func (q *shapesRequest) Estimate(ctx context.Context, _ *estimators.Env) (shapesResult, error) {
	realColumns, generatedColumns := q.getColumns()
	shapes := make([]columnShape, len(realColumns))
	err := parallel.For(ctx, len(shapes), func(j int) error {
		shapes[j] = scoreShape(realColumns[j], generatedColumns[j])
		return nil
	})
	result := shapesResult{Columns: map[string]columnShape{}}
	for j, shape := range shapes {
		result.Columns[realColumns[j].Name] = shape
		result.Score += shape.Score
	}
	result.Score /= float64(len(shapes))
	return result, err
}

func scoreShape(reference, generated dataset.Column) columnShape {
	shape := columnShape{
		RealMissingRate:      divide(countMissing(reference.Values), len(reference.Values)),
		GeneratedMissingRate: divide(countMissing(generated.Values), len(generated.Values)),
	}
	switch {
	case shape.RealMissingRate == 1 && shape.GeneratedMissingRate == 1:
		shape.Score = 1
	case shape.RealMissingRate == 1 || shape.GeneratedMissingRate == 1:
	case reference.IsContinuous():
		shape.Score = 1 - compareCDFs(tabular.SortPresent(reference.Values), tabular.SortPresent(generated.Values)).
			distance
	default:
		shape.Score = 1 - computeTotalVariation(countSharedLevels(reference, generated))
	}
	return shape
}

// cdfGap is the point at which two empirical distribution functions differ most.
type cdfGap struct {
	// distance is the Kolmogorov–Smirnov statistic.
	distance, value float64
	// realCount and generatedCount are the numbers of cells that are at most value.
	realCount, generatedCount int
}

// compareCDFs requires two sorted, non-empty samples.
func compareCDFs(reference, generated []float64) (gap cdfGap) {
	for i, j := 0, 0; i < len(reference) && j < len(generated); {
		value := min(reference[i], generated[j])
		for i < len(reference) && reference[i] == value {
			i++
		}
		for j < len(generated) && generated[j] == value {
			j++
		}
		if distance := math.Abs(divide(i, len(reference)) - divide(j, len(generated))); distance > gap.distance {
			gap = cdfGap{distance: distance, value: value, realCount: i, generatedCount: j}
		}
	}
	return gap
}

// countSharedLevels returns the level counts of two aligned categorical columns, with equal lengths.
func countSharedLevels(reference, generated dataset.Column) (realCounts, generatedCounts []int) {
	reference.Levels = getSharedLevels(reference, generated)
	generated.Levels = reference.Levels
	return tabular.CountLevels(reference), tabular.CountLevels(generated)
}

// getSharedLevels returns the longer list of levels, of which the other is a prefix.
func getSharedLevels(a, b dataset.Column) []string {
	if len(a.Levels) < len(b.Levels) {
		return b.Levels
	}
	return a.Levels
}

// computeTotalVariation is ½ Σ |p − q| for two non-zero histograms over the same cells.
func computeTotalVariation(a, b []int) float64 {
	totalA, totalB, difference := sumCounts(a), sumCounts(b), 0
	for i := range a {
		term := a[i]*totalB - b[i]*totalA
		difference += max(term, -term)
	}
	return divide(difference, 2*totalA*totalB)
}

func sumCounts(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
