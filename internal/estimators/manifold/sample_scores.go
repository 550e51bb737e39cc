package manifold

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// sampleScores are the continuous per-sample scores of precision_recall.
type sampleScores struct {
	Realism []float64 `json:"realism" doc:"For each generated sample, the maximum of radius / distance over the smaller half of the real balls. It is at least 1 inside one of them."`
	Rarity  []float64 `json:"rarity" doc:"For each generated sample, the radius of the smallest real ball that contains it, or 0 if none does."`
}

func (q *request) listSampleQueries() (realism, rarity neighbors.Query[[]float64]) {
	return neighbors.RelativeDistanceQuery(q.Real, q.Generated, q.K),
		neighbors.SmallestBallQuery(q.Real, q.Generated, q.K, q.Boundary == "open")
}

// computeSampleScores returns the realism of Kynkäänniemi et al. (2019) and the rarity of Han et al. (2023).
func (q *request) computeSampleScores(ctx context.Context, planner *neighbors.QueryPlanner) (sampleScores, error) {
	realismQuery, rarityQuery := q.listSampleQueries()
	squaredRatios, err := neighbors.ExecuteQuery(ctx, planner, realismQuery)
	if err != nil {
		return sampleScores{}, err
	}
	squaredRadii, err := neighbors.ExecuteQuery(ctx, planner, rarityQuery)
	scores := sampleScores{Realism: make([]float64, len(squaredRadii)), Rarity: make([]float64, len(squaredRadii))}
	for i, squaredRadius := range squaredRadii {
		if scores.Realism[i] = 1 / math.Sqrt(squaredRatios[i]); !math.IsInf(squaredRadius, 1) {
			scores.Rarity[i] = math.Sqrt(squaredRadius)
		}
	}
	return scores, err
}
