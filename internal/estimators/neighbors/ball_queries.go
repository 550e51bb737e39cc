package neighbors

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
)

// SmallestBallQuery requests, for each row of points, the squared radius of the smallest ball of
// KNNGraphQuery(centers, k) that contains it, or +∞. isOpen excludes the boundaries.
func SmallestBallQuery(centers, points *dataset.Matrix, k int, isOpen bool) Query[[]float64] {
	graphQuery := KNNGraphQuery(centers, k)
	return Query[[]float64]{querySpec: &querySpec{
		name: fmt.Sprint("smallest ball ", k, " ", isOpen), own: centers, other: points,
		dependencies: []AnyQuery{graphQuery},
		prepare: func(ctx context.Context, p *QueryPlanner, _, _ *knn.Index) (scanTask, error) {
			graph, err := ExecuteQuery(ctx, p, graphQuery)
			handler := &knn.SmallestBallSearch{Radii: graph.Radii, IsOpen: isOpen}
			return scanTask{handler: handler, collect: func() any { return handler.SquaredRadiiByPoint() }}, err
		},
	}}
}

// RelativeDistanceQuery requests, for each row of points, the minimum of (distance / radius)² over the balls of
// KNNGraphQuery(centers, k) whose radius is at most the median.
func RelativeDistanceQuery(centers, points *dataset.Matrix, k int) Query[[]float64] {
	graphQuery := KNNGraphQuery(centers, k)
	return Query[[]float64]{querySpec: &querySpec{
		name: fmt.Sprint("relative distance ", k), own: points, other: centers, dependencies: []AnyQuery{graphQuery},
		prepare: func(ctx context.Context, p *QueryPlanner, _, _ *knn.Index) (scanTask, error) {
			graph, err := ExecuteQuery(ctx, p, graphQuery)
			if err != nil {
				return scanTask{}, err
			}
			sorted := slices.SortedFunc(slices.Values(graph.Radii), func(a, b knn.Neighbor) int {
				return cmp.Compare(a.SquaredDistance, b.SquaredDistance)
			})
			median := sorted[(len(sorted)-1)/2].SquaredDistance
			handler := &knn.RelativeDistanceSearch{Radii: graph.Radii, MaxSquaredRadius: median}
			return scanTask{handler: handler, collect: func() any { return handler.SquaredRatiosByRow() }}, nil
		},
	}}
}
