package tables

import (
	"context"
	"runtime"
	"slices"

	"github.com/genscore/genscore/internal/compute/gower"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

const (
	maxPreviewQueryCount = 1000
	// Without test, one real row in heldOutDivisor is held out. Copies of those rows do not show.
	heldOutDivisor = 10
)

// ClosestRecords is the plot data for dcr: the percentiles 0 to 100 of the distance to the closest real record, for
// equally large samples of generated and of held-out rows.
type ClosestRecords struct {
	Rows          int       `json:"rows"`
	Generated     []float64 `json:"generated"`
	HeldOut       []float64 `json:"held_out"`
	HeldOutSource string    `json:"held_out_source"`
}

// DefineClosestRecords returns the task that computes ClosestRecords. No registry lists it.
func DefineClosestRecords() *estimators.Estimator {
	return estimators.Define[closestRecordsRequest, ClosestRecords](
		estimators.Info{Name: "preview_closest_records", Version: 1, ScoresColumns: true})
}

type closestRecordsRequest struct {
	tablePair
	Test *dataset.Matrix `json:"test" input:"samples"`
	estimators.Seeded
}

func (q *closestRecordsRequest) Resolve() error {
	return estimators.RequireRows(estimators.Real, q.Real, heldOutDivisor, "a held-out sample")
}

func (q *closestRecordsRequest) EstimatePeakMemory() int64 {
	bytes := q.estimateMemory(24, 8) +
		5*gower.EstimatePeakMemory(q.Real.Rows(), 2*maxPreviewQueryCount, q.countColumns(), runtime.GOMAXPROCS(0))
	if q.Test != nil {
		bytes += 16 * int64(q.Test.Rows()) * int64(q.countColumns()+1)
	}
	return bytes
}

func (q *closestRecordsRequest) Estimate(ctx context.Context, _ *estimators.Env) (result ClosestRecords, err error) {
	random := q.NewRandom("closest records")
	reference, generated := q.Real.ToTable(), q.Generated.ToTable()
	scaleColumns := reference.Features()
	var heldOut *dataset.Table
	if q.Test != nil {
		result.Rows, result.HeldOutSource = min(maxPreviewQueryCount, generated.Rows(), q.Test.Rows()), estimators.Test
		heldOut = q.Test.ToTable().SelectRows(random.Perm(q.Test.Rows())[:result.Rows])
	} else {
		result.Rows = min(maxPreviewQueryCount, generated.Rows(), reference.Rows()/heldOutDivisor)
		result.HeldOutSource = estimators.Real
		rows := random.Perm(reference.Rows())
		heldOut, reference = reference.SelectRows(rows[:result.Rows]), reference.SelectRows(rows[result.Rows:])
	}
	// One search serves both samples.
	queries := heldOut.Features()
	for j, column := range generated.SelectRows(random.Perm(generated.Rows())[:result.Rows]).Features() {
		queries[j].Values = slices.Concat(queries[j].Values, column.Values)
	}
	neighbors, err := findClosestRecords(ctx, queries, reference.Features(), scaleColumns)
	if err != nil {
		return result, err
	}
	result.HeldOut = computeDistancePercentiles(neighbors[:result.Rows])
	result.Generated = computeDistancePercentiles(neighbors[result.Rows:])
	return result, nil
}

func computeDistancePercentiles(neighbors []gower.Neighbor) []float64 {
	distances, percentiles := make([]float64, len(neighbors)), make([]float64, 101)
	for i, neighbor := range neighbors {
		distances[i] = neighbor.Distance
	}
	stats.Sort(distances)
	for percent := range percentiles {
		percentiles[percent] = stats.PercentileOfSorted(distances, float64(percent))
	}
	return percentiles
}
