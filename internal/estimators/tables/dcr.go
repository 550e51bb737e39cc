package tables

import (
	"context"
	"runtime"

	"github.com/genscore/genscore/internal/compute/gower"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/tabular"
)

// DCR is the Gower distance from each generated row to the closest real record.
func DCR() *estimators.Estimator {
	return estimators.Define[dcrRequest, dcrResult](estimators.Info{
		Name: "dcr", Version: 1, ScoresColumns: true,
		Summary: "Distance to the closest record: how near the generated rows are to single real rows, by Gower's " +
			"distance.",
		Example: `{"real":[[1,10],[2,20],[3,30],[4,40]],"generated":[[1,10],[2,10],[3,10],[5,40]]}`,
	})
}

type dcrRequest struct {
	tablePair
	Test *dataset.Matrix `json:"test" input:"samples" doc:"Real rows that the model was not trained on."`
	estimators.PerSampleOption
}

type dcrResult struct {
	Median          float64 `json:"median" ideal:"higher" doc:"The median distance to the closest real record, from 0 to 1. Far below the baseline means copying."`
	FifthPercentile float64 `json:"fifth_percentile" ideal:"higher" doc:"The 5th percentile of those distances."`
	*holdoutComparison
	PerSample *dcrPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type holdoutComparison struct {
	CloserToTrainingRate float64 `json:"closer_to_training_rate" ideal:"lower" doc:"With test: the fraction of generated rows that are closer to real than to test. A tie counts as the chance rate."`
	ChanceRate           float64 `json:"closer_to_training_chance" doc:"With test: that fraction for a model that copies nothing, which is the fraction of the real and test rows that are in real."`
}

type dcrPerSample struct {
	Distance    []float64 `json:"distance" doc:"The distance from each generated row to its closest real record."`
	NearestReal []int     `json:"nearest_real" doc:"That record's row in real, counted from 0."`
}

func (q *dcrRequest) EstimatePeakMemory() int64 {
	bytes := q.estimateMemory(0, 56)
	for _, reference := range []*dataset.Matrix{q.Real, q.Test} {
		if reference != nil {
			bytes += 5 * gower.EstimatePeakMemory(reference.Rows(), q.Generated.Rows(), q.countColumns(),
				runtime.GOMAXPROCS(0))
		}
	}
	return bytes
}

func (q *dcrRequest) Estimate(ctx context.Context, _ *estimators.Env) (result dcrResult, err error) {
	realColumns, generatedColumns := q.getColumns()
	chanceRate := 1.0
	if q.Test != nil {
		chanceRate = divide(q.Real.Rows(), q.Real.Rows()+q.Test.Rows())
	}
	neighbors, err := findClosestRecords(progress.Span(ctx, 0, chanceRate), generatedColumns, realColumns, realColumns)
	if err != nil {
		return result, err
	}
	perSample := &dcrPerSample{Distance: make([]float64, len(neighbors)), NearestReal: make([]int, len(neighbors))}
	for i, neighbor := range neighbors {
		perSample.Distance[i], perSample.NearestReal[i] = neighbor.Distance, neighbor.Row
	}
	sorted := tabular.SortPresent(perSample.Distance)
	result.Median, result.FifthPercentile = stats.PercentileOfSorted(sorted, 50), stats.PercentileOfSorted(sorted, 5)
	if q.PerSample {
		result.PerSample = perSample
	}
	if q.Test == nil {
		return result, nil
	}
	heldOut, err := findClosestRecords(progress.Span(ctx, chanceRate, 1), generatedColumns, q.Test.ToTable().Features(),
		realColumns)
	var closerCount float64
	for i, neighbor := range heldOut {
		if perSample.Distance[i] < neighbor.Distance {
			closerCount++
		} else if perSample.Distance[i] == neighbor.Distance {
			closerCount += chanceRate
		}
	}
	result.holdoutComparison = &holdoutComparison{
		CloserToTrainingRate: closerCount / float64(len(neighbors)), ChanceRate: chanceRate,
	}
	return result, err
}

// findClosestRecords divides numeric differences by the ranges of scaleColumns, so that the distances to two
// references are comparable.
func findClosestRecords(
	ctx context.Context, queries, reference, scaleColumns []dataset.Column,
) ([]gower.Neighbor, error) {
	columns := make([]gower.Column, len(queries))
	for j, column := range scaleColumns {
		columns[j] = gower.Column{Reference: reference[j].Values, Query: queries[j].Values}
		if column.IsContinuous() {
			minimum, maximum := findRange(column.Values)
			columns[j].Minimum, columns[j].Range = minimum, maximum-minimum
		}
	}
	return gower.FindNearest(ctx, columns)
}
