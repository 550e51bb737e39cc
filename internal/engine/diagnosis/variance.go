package diagnosis

import (
	"context"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// defineVarianceMetric estimates the sampling variance of the scores, conditional on real. It shares the queries of
// precision_recall and memorization, so it adds no pass. The registry does not list it.
func defineVarianceMetric() *estimators.Estimator {
	return estimators.Define[varianceRequest, samplingVariance](estimators.Info{Name: "diagnosis", Version: 2})
}

type varianceRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required"`
	K         int             `json:"k" default:"5" validate:"min=1"`
	estimators.Scaled
}

type samplingVariance struct {
	K int `json:"k"`
	// These are variances over new draws of the generated rows.
	DensityVariance  float64 `json:"density_variance"`
	CoverageVariance float64 `json:"coverage_variance"`
	// NearestCoverage is the fraction of real rows that are the nearest neighbor of a generated row. Unlike coverage,
	// it is insensitive to noise on the generated rows.
	NearestCoverage         float64 `json:"reach"`
	NearestCoverageVariance float64 `json:"reach_variance"`
	// CollisionProbability is the probability that two generated rows have the same nearest real row. Outliers do not
	// count, since they share the few real rows on the boundary however much they differ.
	CollisionProbability float64 `json:"collision"`
	// CloseCopies is near_copy_rate with a threshold of a tenth of the neighbor distance. In one or two dimensions,
	// many fresh rows are within a third.
	CloseCopies float64 `json:"close_copies"`
	// MeanMultiplicity is the mean number of occurrences of a row, excluding frequent values. It inflates variances.
	MeanMultiplicity float64 `json:"copies"`
}

func (q *varianceRequest) Resolve() error {
	if err := estimators.RequireRows(estimators.Real, q.Real, q.K+1, "a diagnosis"); err != nil {
		return err
	}
	return estimators.RequireRows(estimators.Generated, q.Generated, q.K+1, "a diagnosis")
}

func (q *varianceRequest) EstimatePeakMemory() int64 {
	return neighbors.EstimateMemory(q.Scaling, q.K, q.Real, q.Generated)
}

func (q *varianceRequest) Plan(workspace *estimators.Workspace) {
	neighbors.GetPlanner(workspace, q.Scaling, q.Real).
		RegisterQueries(neighbors.RangeCountQuery(q.Real, q.Generated, q.K),
			neighbors.NearestQuery(q.Generated, q.Real, 1), neighbors.DistinctNeighborQuery(q.Real, 1))
}

func (q *varianceRequest) Estimate(ctx context.Context, env *estimators.Env) (l samplingVariance, err error) {
	survey := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	balls, err := neighbors.ExecuteQuery(ctx, survey, neighbors.RangeCountQuery(q.Real, q.Generated, q.K))
	if err != nil {
		return l, err
	}
	nearest, err := neighbors.ExecuteQuery(ctx, survey, neighbors.NearestQuery(q.Generated, q.Real, 1))
	if err != nil {
		return l, err
	}
	gaps, err := neighbors.ExecuteQuery(ctx, survey, neighbors.DistinctNeighborQuery(q.Real, 1))
	if err != nil {
		return l, err
	}
	l.K = q.K
	l.measureBalls(balls, float64(q.K))
	l.measureNearest(nearest, gaps)
	l.MeanMultiplicity = computeMeanCopies(env.Workspace, q.Generated)
	return l, nil
}

// measureBalls uses the variance of a mean for density, and the Efron–Stein bound for coverage. For that bound, the
// balls that contain a single row are attributed in proportion to each row's ball count.
func (l *samplingVariance) measureBalls(balls neighbors.RangeCounts, k float64) {
	inside := func(h knn.RangeCount) float64 { return float64(h.Inside + h.Coincident) }
	n, m := float64(len(balls.ByCenter)), float64(len(balls.ByPoint))
	counts := make([]float64, len(balls.ByPoint))
	var pairs, squares, singletonCount float64
	for i, hits := range balls.ByPoint {
		counts[i] = inside(hits)
		pairs, squares = pairs+counts[i], squares+counts[i]*counts[i]
	}
	for _, hits := range balls.ByCenter {
		if inside(hits) == 1 {
			singletonCount++
		}
	}
	fraction := singletonCount / max(1, pairs)
	l.DensityVariance = stat.Variance(counts, nil) / (k * k * m)
	l.CoverageVariance = (1 + fraction*(1-fraction)*pairs + fraction*fraction*squares -
		singletonCount*singletonCount/m) / (n * n)
}

// A row is an outlier beyond this percentile of the distances between neighboring real rows.
const farPercentile = 99.5

func (l *samplingVariance) measureNearest(nearest, gaps []knn.Neighbor) {
	n, m := float64(len(gaps)), float64(len(nearest))
	squaredGaps := make([]float64, len(gaps))
	for row, gap := range gaps {
		squaredGaps[row] = gap.SquaredDistance
	}
	far := stats.Percentile(squaredGaps, farPercentile)
	counts, collisionCounts := make([]float64, len(gaps)), make([]float64, len(gaps))
	for _, neighbor := range nearest {
		if neighbor.SquaredDistance <= far {
			l.CollisionProbability += 2 * collisionCounts[neighbor.Row] / (m * (m - 1))
			collisionCounts[neighbor.Row]++
		}
		if counts[neighbor.Row]++; 100*neighbor.SquaredDistance < gaps[neighbor.Row].SquaredDistance {
			l.CloseCopies++
		}
	}
	l.CloseCopies /= m
	var singletonCount float64
	for _, count := range counts {
		l.NearestCoverage += min(1, count) / n
		if count == 1 {
			singletonCount++
		}
	}
	l.NearestCoverageVariance = (1 + singletonCount*(1-singletonCount/m)) / (n * n)
}
