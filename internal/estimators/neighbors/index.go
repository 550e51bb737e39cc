package neighbors

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
)

// indexConfig selects the quantizer that a planner's scans share, so that each matrix is indexed once.
type indexConfig struct {
	reference *dataset.Matrix
	algorithm knn.Algorithm
}

// chooseIndexConfig trains on a matrix that is large enough, and prefers a stored one, whose index can be cached.
func (p *QueryPlanner) chooseIndexConfig() indexConfig {
	priority := func(matrix *dataset.Matrix) int {
		if matrix.Stored {
			return min(matrix.Rows(), 4096) + 1
		}
		return min(matrix.Rows(), 4096)
	}
	reference, rows := p.registered[0].own, 0
	for _, q := range p.registered {
		for _, matrix := range q.listMatrices() {
			if rows = max(rows, matrix.Rows()); priority(matrix) > priority(reference) {
				reference = matrix
			}
		}
	}
	return indexConfig{
		reference: reference, algorithm: knn.ChooseAlgorithm(rows, reference.Dims(), p.countPairsPerRow()),
	}
}

// countPairsPerRow returns the pair count of the registered scans divided by the row count of their matrices.
func (p *QueryPlanner) countPairsPerRow() float64 {
	scans, rows, pairs := map[[2]string]bool{}, 0.0, 0.0
	for _, matrix := range listDistinctMatrices(p.registered) {
		rows += float64(matrix.Rows())
	}
	for _, q := range p.registered {
		a, b := q.own.ID(), cmp.Or(q.other, q.own).ID()
		if scan := [2]string{min(a, b), max(a, b)}; !scans[scan] {
			scans[scan] = true
			if q.other == nil {
				pairs += float64(q.own.Rows()) * float64(q.own.Rows()) / 2
			} else {
				pairs += float64(q.own.Rows()) * float64(q.other.Rows())
			}
		}
	}
	return pairs / rows
}

// Transform returns the planner's scaling.
func (p *QueryPlanner) Transform(ctx context.Context) (*scaling.Transform, error) {
	return scaling.Fit(ctx, p.env, p.scaling, p.scalingSource)
}

// UniqueRows returns the deduplicated rows of matrix, after scaling.
func (p *QueryPlanner) UniqueRows(ctx context.Context, matrix *dataset.Matrix) (*knn.UniqueRows, error) {
	return estimators.GetOrCompute(p.env.Workspace, "cloud "+p.scaling, p.listSources(matrix),
		func() (*knn.UniqueRows, error) {
			transform, err := p.Transform(ctx)
			if err != nil {
				return nil, err
			}
			scaled, err := transform.Apply(ctx, p.env, matrix)
			if err != nil {
				return nil, err
			}
			return knn.FindUniqueRows(ctx, scaled)
		})
}

func (p *QueryPlanner) getQuantizer(ctx context.Context, reference *dataset.Matrix) (*knn.Quantizer, error) {
	name := fmt.Sprint("space ", p.indexConfig.algorithm, " ", p.scaling)
	return estimators.GetOrCompute(p.env.Workspace, name, p.listSources(reference), func() (*knn.Quantizer, error) {
		uniqueRows, err := p.UniqueRows(ctx, reference)
		if err != nil {
			return nil, err
		}
		return knn.TrainQuantizer(ctx, uniqueRows, knn.Config{Algorithm: p.indexConfig.algorithm})
	})
}

// minPrebuildValues is the size of a reference below which starting goroutines costs more than it saves.
const minPrebuildValues = 1 << 13

// prebuildIndexes indexes the matrices of the unanswered queries concurrently, so that the serial steps of one overlap
// with the others. An error is left for the query that needs the index to report.
func (p *QueryPlanner) prebuildIndexes(ctx context.Context) {
	reference := p.indexConfig.reference
	if reference.Rows()*reference.Dims() < minPrebuildValues {
		return
	}
	matrices := listDistinctMatrices(slices.DeleteFunc(slices.Clone(p.registered), func(q *querySpec) bool {
		_, isCached := p.getCachedResult(q)
		return isCached
	}))
	_ = parallel.For(ctx, len(matrices), func(i int) error {
		uniqueRows, err := p.UniqueRows(ctx, matrices[i])
		if err != nil {
			return err
		}
		quantizer, err := p.getQuantizer(ctx, reference)
		if err == nil && quantizer.CanSeparateRows(uniqueRows) {
			_, err = p.getIndex(ctx, matrices[i], reference)
		}
		return err
	})
}

// getIndexPair indexes two matrices with one quantizer. A nil b means a.
func (p *QueryPlanner) getIndexPair(ctx context.Context, a, b *dataset.Matrix) (indexA, indexB *knn.Index, err error) {
	if p.indexConfig.reference == nil {
		p.indexConfig = p.chooseIndexConfig()
		p.prebuildIndexes(ctx)
	}
	b = cmp.Or(b, a)
	reference := p.indexConfig.reference
	quantizer, err := p.getQuantizer(ctx, reference)
	if err != nil {
		return nil, nil, err
	}
	for _, matrix := range []*dataset.Matrix{a, b} {
		uniqueRows, err := p.UniqueRows(ctx, matrix)
		if err != nil {
			return nil, nil, err
		}
		if !quantizer.CanSeparateRows(uniqueRows) {
			reference = matrix
		}
	}
	if indexA, err = p.getIndex(ctx, a, reference); err != nil {
		return nil, nil, err
	}
	indexB, err = p.getIndex(ctx, b, reference)
	return indexA, indexB, err
}

// getIndex may return an index that another call cached. It is compatible, because training a quantizer is
// deterministic.
func (p *QueryPlanner) getIndex(ctx context.Context, matrix, reference *dataset.Matrix) (*knn.Index, error) {
	name := fmt.Sprint("points ", p.indexConfig.algorithm, " ", p.scaling)
	return estimators.GetOrCompute(p.env.Workspace, name, p.listSources(matrix, reference), func() (*knn.Index, error) {
		quantizer, err := p.getQuantizer(ctx, reference)
		if err != nil {
			return nil, err
		}
		uniqueRows, err := p.UniqueRows(ctx, matrix)
		if err != nil {
			return nil, err
		}
		return quantizer.BuildIndex(ctx, uniqueRows)
	})
}
