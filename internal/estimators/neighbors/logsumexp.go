package neighbors

import (
	"cmp"
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/dataset"
)

// Bandwidth is a Gaussian kernel's bandwidth, which may depend on the results of other queries.
type Bandwidth struct {
	// Name distinguishes the bandwidths of one matrix in cache keys.
	Name         string
	Dependencies []AnyQuery
	// Resolve returns the bandwidth. It may be called several times.
	Resolve func(ctx context.Context) (float64, error)
}

func computeDecayRate(bandwidth float64) float64 { return 0.5 / bandwidth / bandwidth }

// ComputeLogPeak returns the log density of a Gaussian kernel at its center, in the units of the unscaled rows.
func (p *QueryPlanner) ComputeLogPeak(ctx context.Context, bandwidth float64) (float64, error) {
	transform, err := p.Transform(ctx)
	if err != nil {
		return 0, err
	}
	return transform.LogJacobian() - float64(p.scalingSource.Dims())*(math.Log(bandwidth)+math.Log(2*math.Pi)/2), nil
}

// LogSumExpQuery requests, for each row x of own, log Σ exp(−‖x − y‖²/2h²) over the rows y of fitted, to within
// knn.LogSumExpTolerance × max(1, |log density|).
func LogSumExpQuery(own, fitted *dataset.Matrix, bandwidth Bandwidth) Query[[]float64] {
	return Query[[]float64]{querySpec: &querySpec{
		name: "log sums " + bandwidth.Name, own: own, other: fitted, dependencies: bandwidth.Dependencies,
		prepare: func(ctx context.Context, p *QueryPlanner, a, b *knn.Index) (scanTask, error) {
			h, err := bandwidth.Resolve(ctx)
			if err != nil {
				return scanTask{}, err
			}
			logPeak, err := p.ComputeLogPeak(ctx, h)
			if err != nil {
				return scanTask{}, err
			}
			handler := &knn.SparseLogSumExp{
				Rate: computeDecayRate(h), LogNormalizer: logPeak - math.Log(float64(cmp.Or(fitted, own).Rows())),
			}
			if fitted == nil && bandwidth.Dependencies != nil {
				// The bandwidth rule has computed this query already.
				if handler.Nearest, err = ExecuteQuery(ctx, p, DistinctNeighborQuery(own, 1)); err != nil {
					return scanTask{}, err
				}
			}
			isSparse, err := handler.IsFasterThanDense(ctx, a, b)
			if err != nil {
				return scanTask{}, err
			}
			if !isSparse {
				return scanTask{runDedicated: func(ctx context.Context) (any, error) {
					return knn.DenseLogSumExp(ctx, a, b, fitted == nil, handler.Rate)
				}}, nil
			}
			return scanTask{handler: handler, collect: func() any { return handler.ResultsByRow() }}, nil
		},
	}}
}

// LeaveOneOutLogSumExpQuery is LogSumExpQuery of a matrix against itself, excluding each row and its duplicates.
func LeaveOneOutLogSumExpQuery(matrix *dataset.Matrix, bandwidth Bandwidth) Query[[]float64] {
	return LogSumExpQuery(matrix, nil, bandwidth)
}

// ComputePreciseLogSumExp recomputes LogSumExpQuery for the given rows at full float64 precision, so that equal sums
// compare equal. A query on the same matrices must be registered first.
func (p *QueryPlanner) ComputePreciseLogSumExp(
	ctx context.Context, own *dataset.Matrix, rows []int, fitted *dataset.Matrix, bandwidth float64,
	skipDuplicates bool,
) ([]float64, error) {
	handler := &knn.SparseLogSumExp{Rate: computeDecayRate(bandwidth), Precise: true, SkipDuplicates: skipDuplicates}
	if err := p.scanRows(ctx, own, rows, fitted, handler); err != nil {
		return nil, err
	}
	return handler.ResultsByRow(), nil
}
