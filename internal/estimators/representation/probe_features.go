package representation

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/estimators/units"
)

// featureReader reads the features of an example.
type featureReader struct {
	dims int
	read func(dst []float64, row int)
}

// pack assigns all examples to shards round-robin.
func (t probeTask) pack(ctx context.Context, features featureReader) (shardList, error) {
	shards := make(shardList, countShards(len(t.order), t.folds))
	return shards, parallel.For(ctx, len(shards), func(p int) (err error) {
		var rows []int
		for index := p; index < len(t.order); index += len(shards) {
			rows = append(rows, t.order[index])
		}
		shards[p], err = newShard(ctx, features, t.targets, rows)
		return err
	})
}

// packShared packs once for all folds. The shift only avoids cancellation: the intercept absorbs it, so it leaks
// nothing.
func (t probeTask) packShared(ctx context.Context) (shardList, error) {
	center := linalg.ColumnMedians(t.latents.SelectRows(t.order[:min(len(t.order), 63)]))
	standardizer, err := units.FitStandardizer(ctx, t.latents)
	if err != nil {
		return nil, err
	}
	return t.pack(ctx, featureReader{dims: len(center), read: func(dst []float64, row int) {
		floats.Sub(t.latents.CopyRow(dst, row), center)
		// Standardization would amplify their rounding noise.
		standardizer.ZeroConstantColumns(dst)
	}})
}

// packWide standardizes the latents by the rows outside fold f, and projects them onto their row space. The penalty is
// rotation invariant, so no prediction changes.
func (t probeTask) packWide(ctx context.Context, f int) (shardList, error) {
	var trainRows []int
	for index, row := range t.order {
		if index%t.folds != f {
			trainRows = append(trainRows, row)
		}
	}
	standardizer, err := units.FitStandardizer(ctx, t.latents.SelectRows(trainRows))
	if err != nil {
		return nil, err
	}
	standardized := linalg.NewMatrix(t.latents.Rows(), t.latents.Dims())
	for i := range standardized.Rows {
		standardizer.ZeroConstantColumns(standardizer.Apply(t.latents.CopyRow(linalg.Row(standardized, i), i)))
	}
	projected, err := projectOntoRowSpace(ctx, standardized)
	if err != nil {
		return nil, err
	}
	return t.pack(ctx, featureReader{dims: projected.Cols, read: func(dst []float64, row int) {
		copy(dst, linalg.Row(projected, row))
	}})
}
