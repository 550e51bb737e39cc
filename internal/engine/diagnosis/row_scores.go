package diagnosis

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// maxScoredRows bounds the size of a cached rowScores.
const maxScoredRows = 20_000

// defineRowScoresMetric returns the scores of single rows, from which the diagnosis of dependent rows estimates its
// variances. It shares the queries of layoutMetric, so it adds no pass. No registry lists it.
func defineRowScoresMetric() *estimators.Estimator {
	return estimators.Define[rowScoresRequest, rowScores](estimators.Info{Name: "diagnosis_rows", Version: 1})
}

type rowScoresRequest struct{ varianceRequest }

// rowScores describes every Stride-th generated row, in order.
type rowScores struct {
	Stride int `json:"stride"`
	// Distances are those to the nearest real row.
	Distances []float64 `json:"distances"`
	// BallCounts are the numbers of real balls that contain the row.
	BallCounts []float64 `json:"ball_counts"`
	// NearCopies are 1 for the rows that near_copy_rate counts, and else 0.
	NearCopies []float64 `json:"near_copies"`
}

func (q *rowScoresRequest) Estimate(ctx context.Context, env *estimators.Env) (rowScores, error) {
	survey := neighbors.GetPlanner(env.Workspace, q.Scaling, q.Real)
	balls, err := neighbors.ExecuteQuery(ctx, survey, neighbors.RangeCountQuery(q.Real, q.Generated, q.K))
	if err != nil {
		return rowScores{}, err
	}
	nearest, err := neighbors.ExecuteQuery(ctx, survey, neighbors.NearestQuery(q.Generated, q.Real, 1))
	if err != nil {
		return rowScores{}, err
	}
	gaps, err := neighbors.ExecuteQuery(ctx, survey, neighbors.DistinctNeighborQuery(q.Real, 1))
	if err != nil {
		return rowScores{}, err
	}
	scores := rowScores{Stride: (len(nearest) + maxScoredRows - 1) / maxScoredRows}
	for row := 0; row < len(nearest); row += scores.Stride {
		scores.Distances = append(scores.Distances, math.Sqrt(nearest[row].SquaredDistance))
		scores.BallCounts = append(scores.BallCounts, float64(balls.ByPoint[row].Inside+balls.ByPoint[row].Coincident))
		var isNearCopy float64
		if copying.IsNearCopy(nearest[row].SquaredDistance, gaps[nearest[row].Row].SquaredDistance) {
			isNearCopy = 1
		}
		scores.NearCopies = append(scores.NearCopies, isNearCopy)
	}
	return scores, nil
}
