package neighbors

import (
	"context"
	"fmt"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
)

// Query requests a result of type T for the rows of one matrix.
type Query[T any] struct{ *querySpec }

// AnyQuery is a Query of any result type.
type AnyQuery interface{ getSpec() *querySpec }

type querySpec struct {
	// name encodes every parameter of the result, other than the matrices and the scaling.
	name string
	// other is nil for a self-query.
	own, other *dataset.Matrix
	// dependencies are executed by prepare. They must be self-queries without dependencies.
	dependencies []AnyQuery
	prepare      func(ctx context.Context, p *QueryPlanner, own, other *knn.Index) (scanTask, error)
}

// scanTask is a result handler and its accessor, or else a dedicated scan that cannot be shared.
type scanTask struct {
	handler      knn.ResultHandler
	collect      func() any
	runDedicated func(ctx context.Context) (any, error)
}

func (q *querySpec) getSpec() *querySpec { return q }

func (q *querySpec) listMatrices() []*dataset.Matrix {
	if q.other == nil {
		return []*dataset.Matrix{q.own}
	}
	return []*dataset.Matrix{q.own, q.other}
}

func (q *querySpec) getKey() string { return q.name + q.own.ID() }

// canShareScan reports whether q can be answered in the scan of target, and whether its matrices are swapped.
func (q *querySpec) canShareScan(target *querySpec) (canShare, isSwapped bool) {
	same := func(a, b *dataset.Matrix) bool { return a.ID() == b.ID() }
	if q.other == nil || target.other == nil {
		return q.other == target.other && same(q.own, target.own) &&
			(q.dependencies == nil) == (target.dependencies == nil), false
	}
	if same(q.own, target.own) && same(q.other, target.other) {
		return true, false
	}
	return same(q.own, target.other) && same(q.other, target.own), true
}

func newKthNeighborQuery(own, other *dataset.Matrix, k int, skipDuplicates bool) Query[[]knn.Neighbor] {
	return Query[[]knn.Neighbor]{querySpec: &querySpec{
		name: fmt.Sprint("nearest ", k, " ", skipDuplicates), own: own, other: other,
		prepare: func(context.Context, *QueryPlanner, *knn.Index, *knn.Index) (scanTask, error) {
			handler := &knn.KthNeighborSearch{K: k, SkipDuplicates: skipDuplicates}
			return scanTask{handler: handler, collect: func() any { return handler.ResultsByRow() }}, nil
		},
	}}
}

// NearestQuery requests the k-th nearest row of other to each row of own. For k = 1, ties go to the lowest index.
func NearestQuery(own, other *dataset.Matrix, k int) Query[[]knn.Neighbor] {
	return newKthNeighborQuery(own, other, k, false)
}

// RadiusQuery requests each row's k-th nearest neighbor in its own matrix, counting duplicates.
func RadiusQuery(matrix *dataset.Matrix, k int) Query[[]knn.Neighbor] {
	return newKthNeighborQuery(matrix, nil, k, false)
}

// DistinctNeighborQuery requests each row's k-th nearest neighbor in its own matrix, excluding its duplicates.
func DistinctNeighborQuery(matrix *dataset.Matrix, k int) Query[[]knn.Neighbor] {
	return newKthNeighborQuery(matrix, nil, k, true)
}

// KNNGraph is the k-nearest-neighbor graph of one matrix.
type KNNGraph struct {
	// Radii equals the result of RadiusQuery.
	Radii []knn.Neighbor
	// Neighbors lists, for each row, the first row index of each unique neighbor.
	Neighbors [][]int32
}

// SizeBytes returns the memory in use.
func (n KNNGraph) SizeBytes() int64 { return int64(len(n.Radii)) * int64(40+4*cap(n.Neighbors[0])) }

// KNNGraphQuery requests each row's k nearest neighbors in its own matrix, counting duplicates.
func KNNGraphQuery(matrix *dataset.Matrix, k int) Query[KNNGraph] {
	return Query[KNNGraph]{querySpec: &querySpec{
		name: fmt.Sprint("around ", k), own: matrix,
		prepare: func(context.Context, *QueryPlanner, *knn.Index, *knn.Index) (scanTask, error) {
			handler := &knn.KthNeighborSearch{K: k, KeepNeighborLists: true}
			return scanTask{handler: handler, collect: func() any {
				return KNNGraph{Radii: handler.ResultsByRow(), Neighbors: handler.NeighborLists()}
			}}, nil
		},
	}}
}

// RangeCounts holds the result of a range search with one ball per center.
type RangeCounts struct {
	// ByCenter is indexed by center, and ByPoint by row of the other matrix.
	ByCenter, ByPoint []knn.RangeCount
	// SolePointByCenter and SoleCenterByPoint hold the other row of a row's only hit, or −1.
	SolePointByCenter, SoleCenterByPoint []int32
}

// RangeCountQuery requests the counts of points within the radii of KNNGraphQuery(centers, k).
func RangeCountQuery(centers, points *dataset.Matrix, k int) Query[RangeCounts] {
	graphQuery := KNNGraphQuery(centers, k)
	return Query[RangeCounts]{querySpec: &querySpec{
		name: fmt.Sprint("balls ", k), own: centers, other: points, dependencies: []AnyQuery{graphQuery},
		prepare: func(ctx context.Context, p *QueryPlanner, _, _ *knn.Index) (scanTask, error) {
			result, err := ExecuteQuery(ctx, p, graphQuery)
			handler := &knn.RangeCounter{Radii: result.Radii}
			return scanTask{handler: handler, collect: func() any {
				return RangeCounts{
					ByCenter: handler.CountsByCenter(), ByPoint: handler.CountsByPoint(),
					SolePointByCenter: handler.SolePointByCenter(), SoleCenterByPoint: handler.SoleCenterByPoint(),
				}
			}}, err
		},
	}}
}
