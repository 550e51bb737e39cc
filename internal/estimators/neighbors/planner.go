// Package neighbors fuses the neighbor queries of one call's metrics into shared scans. Each metric registers its
// queries in Plan. The first query that is executed on two matrices answers all that are registered on them.
package neighbors

import (
	"context"
	"fmt"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

// QueryPlanner executes queries on matrices of one width under one scaling. Queries refer to the unscaled matrices;
// distances are between the scaled rows.
type QueryPlanner struct {
	env     *estimators.Env
	scaling string
	// scalingSource is the matrix that the scaling is fitted to.
	scalingSource *dataset.Matrix
	registered    []*querySpec
	indexConfig   indexConfig
}

// GetPlanner returns the call's planner for a scaling that is fitted to scalingSource.
func GetPlanner(workspace *estimators.Workspace, method string, scalingSource *dataset.Matrix) *QueryPlanner {
	name := fmt.Sprint("survey ", method, " ", scalingSource.Dims())
	if method != scaling.None {
		name += " " + scalingSource.ID()
	}
	p := estimators.GetShared[QueryPlanner](workspace, name)
	if p.env == nil {
		p.env, p.scaling, p.scalingSource = &estimators.Env{Workspace: workspace}, method, scalingSource
	}
	return p
}

// RegisterQueries declares queries in advance, so that they can share scans.
func (p *QueryPlanner) RegisterQueries(queries ...AnyQuery) {
	for _, q := range queries {
		p.RegisterQueries(q.getSpec().dependencies...)
		p.registered = append(p.registered, q.getSpec())
	}
}

// ExecuteQuery returns the result of a query, which the caller must not modify.
func ExecuteQuery[T any](ctx context.Context, p *QueryPlanner, q Query[T]) (T, error) {
	// A cached query is registered too: chooseIndexConfig needs it for later calls of scanRows.
	p.RegisterQueries(q)
	result, ok := p.getCachedResult(q.querySpec)
	if !ok {
		if err := p.scan(ctx, q.querySpec); err != nil {
			var zero T
			return zero, err
		}
		result, _ = p.getCachedResult(q.querySpec)
	}
	return result.value.(T), nil
}

type queryResult struct {
	value any
	rows  int
}

func (a queryResult) SizeBytes() int64 {
	if sized, ok := a.value.(estimators.Sized); ok {
		return sized.SizeBytes()
	}
	return 16 * int64(a.rows)
}

func (p *QueryPlanner) getCachedResult(q *querySpec) (queryResult, bool) {
	return estimators.CacheGet[queryResult](p.env.Workspace, q.name+" "+p.scaling, p.listSources(q.listMatrices()...))
}

func (p *QueryPlanner) cacheResult(q *querySpec, value any) {
	rows := 0
	for _, matrix := range q.listMatrices() {
		rows += matrix.Rows()
	}
	estimators.CachePut(p.env.Workspace, q.name+" "+p.scaling, p.listSources(q.listMatrices()...),
		queryResult{value: value, rows: rows})
}

// listSources returns every matrix that a value derived from the scaled matrices depends on.
func (p *QueryPlanner) listSources(matrices ...*dataset.Matrix) []*dataset.Matrix {
	if p.scaling == scaling.None {
		return matrices
	}
	return append(matrices, p.scalingSource)
}

// scan executes target, together with the registered queries on the same matrices.
func (p *QueryPlanner) scan(ctx context.Context, target *querySpec) error {
	a, b, err := p.getIndexPair(ctx, target.own, target.other)
	if err != nil {
		return err
	}
	silentContext := progress.Span(ctx, 0, 0)
	first, err := target.prepare(silentContext, p, a, b)
	if err != nil {
		return err
	}
	if first.runDedicated != nil {
		value, err := first.runDedicated(ctx)
		if err == nil {
			p.cacheResult(target, value)
		}
		return err
	}

	tasks, seen := map[*querySpec]scanTask{target: first}, map[string]bool{target.getKey(): true}
	handlersA, handlersB := []knn.ResultHandler{first.handler}, []knn.ResultHandler(nil)
	for _, q := range p.registered {
		canShare, isSwapped := q.canShareScan(target)
		if !canShare || seen[q.getKey()] {
			continue
		}
		seen[q.getKey()] = true
		if _, isCached := p.getCachedResult(q); isCached {
			continue
		}
		own, other, handlers := a, b, &handlersA
		if isSwapped {
			own, other, handlers = b, a, &handlersB
		}
		// A query that cannot be prepared fails later, when its own metric executes it.
		if j, err := q.prepare(silentContext, p, own, other); err == nil && j.runDedicated == nil {
			tasks[q], *handlers = j, append(*handlers, j.handler)
		}
	}
	if target.other == nil {
		err = knn.ScanSelf(ctx, a, handlersA)
	} else {
		err = knn.Scan(ctx, a, b, handlersA, handlersB)
	}
	if err != nil {
		return err
	}
	for q, j := range tasks {
		p.cacheResult(q, j.collect())
	}
	return nil
}

// EstimateMemory bounds the memory of queries for up to k neighbors on these matrices, of which any may be nil.
func EstimateMemory(method string, k int, matrices ...*dataset.Matrix) int64 {
	bytes := scaling.EstimateMemory(method, matrices...)
	for _, matrix := range matrices {
		if matrix != nil {
			dims := matrix.Dims()
			bytes += knn.EstimateIndexMemory(matrix.Rows(), dims) +
				knn.EstimateKthNeighborMemory(matrix.Rows(), min(k, matrix.Rows())) +
				knn.EstimateScratchMemory(matrix.Rows(), dims)
		}
	}
	return bytes
}
