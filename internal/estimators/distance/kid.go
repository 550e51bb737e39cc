package distance

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// kidBlockRows is the maximum row count for which all pairs are evaluated.
	kidBlockRows = 10_000
	// defaultSubsets and defaultSubsetSize apply when only the other option is set.
	defaultSubsets, defaultSubsetSize = 100, 1000
	// maxKIDMagnitude keeps the squared kernel values within the range of float64.
	maxKIDMagnitude = 1e23
)

// KID is the unbiased squared maximum mean discrepancy under the kernel (x·y/d + 1)³.
func KID() *estimators.Estimator {
	return estimators.Define[kidRequest, kidResult](estimators.Info{
		Name: "kid", Version: 6,
		Summary:           "Unbiased kernel distance with a cubic kernel: KID, when the rows are Inception features.",
		PublishedUnscaled: true,
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5],[3,1],[5,4],[1,0],[2,4],[4,2],[3,3]],` +
			`"generated":[[1,1],[2,2],[2,3],[3,3],[4,3],[3,2],[1,2],[2,1],[3,4],[4,4]]}`,
	})
}

// twoSampleInputs are the inputs of a distance between samples.
type twoSampleInputs struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference samples."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's samples."`
}

func (p twoSampleInputs) listMatrices() []*dataset.Matrix {
	return []*dataset.Matrix{p.Real, p.Generated}
}

func (p twoSampleInputs) requireRows(minimum int, purpose string) error {
	if err := estimators.RequireRows("real", p.Real, minimum, purpose); err != nil {
		return err
	}
	return estimators.RequireRows("generated", p.Generated, minimum, purpose)
}

type kidRequest struct {
	twoSampleInputs
	Subsets    *int `json:"subsets,omitzero" validate:"omitnil,min=1,max=1000" doc:"Averages over this many random subsets instead of all pairs; 100 if only subset_size is sent."`
	SubsetSize *int `json:"subset_size,omitzero" validate:"omitnil,min=2,max=100000" doc:"The rows per set in a subset, limited to the smaller set's size; 1000 if only subsets is sent."`
	estimators.Scaled
	estimators.Seeded
}

type kidResult struct {
	Distance  float64  `json:"distance" ideal:"lower" doc:"The unbiased squared discrepancy, unscaled. It is 0 on average for equal distributions, so it can be negative."`
	Stderr    float64  `json:"stderr" stderr_of:"distance" doc:"The standard error of distance, under resampling of both sets."`
	Blocks    int      `json:"blocks,omitzero" doc:"Without subsets: the number of disjoint blocks that a set of over 10,000 rows was split into; 1 means all pairs."`
	SubsetStd *float64 `json:"subset_std,omitzero" doc:"With subsets: the standard deviation over them, which papers print after ±."`
}

func (q *kidRequest) Resolve() error {
	if q.Subsets == nil && q.SubsetSize == nil {
		if q.countBlocks() == 1 {
			q.Seed = 0
		}
	} else {
		if q.Subsets == nil {
			q.Subsets = new(defaultSubsets)
		}
		if q.SubsetSize == nil {
			q.SubsetSize = new(defaultSubsetSize)
		}
		*q.SubsetSize = min(*q.SubsetSize, q.Real.Rows(), q.Generated.Rows())
	}
	return cmp.Or(q.requireRows(2, "an unbiased estimate"), q.checkWork())
}

// checkWork limits the subsets, which may visit each pair of rows many times.
func (q *kidRequest) checkWork() error {
	if q.Subsets == nil || *q.SubsetSize == max(q.Real.Rows(), q.Generated.Rows()) {
		return nil
	}
	const operationsPerKernelValue = 16
	pairCount := 2 * float64(*q.Subsets) * float64(*q.SubsetSize) * float64(*q.SubsetSize)
	return estimators.CheckWork("subsets", pairCount*float64(q.Real.Dims()+operationsPerKernelValue),
		fmt.Sprintf("%d subsets of %d rows", *q.Subsets, *q.SubsetSize),
		"lower subsets or subset_size, or omit both to use all pairs once", q.listMatrices()...)
}

// countBlocks returns the number of disjoint blocks into which a matrix of over kidBlockRows rows is split.
func (q *kidRequest) countBlocks() int {
	blocks := (max(q.Real.Rows(), q.Generated.Rows()) + kidBlockRows - 1) / kidBlockRows
	if minRows := min(q.Real.Rows(), q.Generated.Rows()); minRows > kidBlockRows {
		return min(blocks, minRows/minStderrRows)
	}
	return blocks
}

// getBlockRows returns the maximum number of rows of matrix in one block or subset.
func (q *kidRequest) getBlockRows(matrix *dataset.Matrix) int {
	switch {
	case q.Subsets != nil:
		return *q.SubsetSize
	case matrix.Rows() > kidBlockRows:
		return (matrix.Rows() + q.countBlocks() - 1) / q.countBlocks()
	}
	return matrix.Rows()
}

func (q *kidRequest) EstimatePeakMemory() int64 {
	n, m, dims := q.getBlockRows(q.Real), q.getBlockRows(q.Generated), q.Real.Dims()
	bytes := scaling.EstimateMemory(q.Scaling, q.listMatrices()...) + 8*int64(q.Real.Rows()+q.Generated.Rows()) +
		estimateMMDMemory(n, m, dims)
	if gram.CanExpandCubic(n, m, dims) {
		bytes += gram.EstimateExpansionMemory(n, dims) + gram.EstimateExpansionMemory(m, dims)
	}
	return bytes
}

func (q *kidRequest) Estimate(ctx context.Context, env *estimators.Env) (kidResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return kidResult{}, err
	}
	for i, matrix := range matrices {
		if largest := matrix.Extent().MaxAbs; largest > maxKIDMagnitude {
			return kidResult{}, problem.New(problem.Undefined, inputNames[i],
				"its maximum magnitude is about 1e%.0f, which overflows kid's cubic kernel; "+
					"rescale the samples to under %g", math.Log10(largest), maxKIDMagnitude)
		}
	}
	d := newCubicMMDEstimator(matrices)
	var r kidResult
	if q.Subsets != nil {
		q.drawSubsets(&d)
	} else if r.Blocks = q.countBlocks(); r.Blocks > 1 {
		q.splitBlocks(&d)
	}
	recorder, accumulator := env.GetRecorder(), influenceAccumulator{estimator: &d}
	if recorder != nil {
		d.onBlock = accumulator.addBlock
	}
	results, err := estimateCubic(ctx, env, d)
	if err != nil {
		return r, err
	}
	r.Distance = computeMeanDistance(results)
	if q.Subsets != nil {
		distances := make([]float64, len(results))
		for i, result := range results {
			distances[i] = result.distance
		}
		r.SubsetStd = new(stat.PopStdDev(distances, nil))
	}
	if rows := min(q.getBlockRows(q.Real), q.getBlockRows(q.Generated)); rows < minStderrRows {
		r.Stderr = math.NaN()
		env.Warn("no_stderr", "kid has no stderr, which requires %d rows per set or subset, got %d; "+
			"send more samples", minStderrRows, rows)
	} else {
		r.Stderr = q.computeStderr(results) * env.StderrFactor(q.Real, q.Generated, nil)
	}
	if recorder != nil {
		recorder.Fields["distance"] = accumulator.getInfluences()
	}
	return r, nil
}

func (q *kidRequest) drawSubsets(d *mmdEstimator) {
	if *q.SubsetSize == max(q.Real.Rows(), q.Generated.Rows()) {
		return // Every subset equals the whole of both matrices.
	}
	d.blockCount = *q.Subsets
	d.selectRows = func(block, side int) []int {
		if n := d.matrices[side].Rows(); n > *q.SubsetSize {
			return drawRows(q.NewRandom(fmt.Sprint("kid subset ", block, side)), n, *q.SubsetSize)
		}
		return nil
	}
}

func (q *kidRequest) splitBlocks(d *mmdEstimator) {
	var orders [2][]int
	for side, matrix := range d.matrices {
		if matrix.Rows() > kidBlockRows {
			orders[side] = q.NewRandom(fmt.Sprint("kid blocks ", side)).Perm(matrix.Rows())
		}
	}
	d.blockCount = q.countBlocks()
	d.selectRows = func(block, side int) []int {
		n := len(orders[side])
		return orders[side][block*n/d.blockCount : (block+1)*n/d.blockCount]
	}
}

// estimateCubic evaluates d, whose kernel is cubic, with the centered kernel if the real rows are far from the origin.
func estimateCubic(ctx context.Context, env *estimators.Env, d mmdEstimator) ([]blockResult, error) {
	kernel, isNeeded := gram.NewCenteredCubic(d.matrices[0])
	if !isNeeded {
		results, _, err := d.estimate(ctx, env)
		return results, err
	}
	// The choice and the center depend on the real set alone, so its cached sums are always of the same kernel.
	d.reduce = func(m gram.Matrix, ctx context.Context) (*gram.Sums, error) { return kernel.ComputeSums(ctx, m) }
	return d.estimateBlocks(ctx, env, float64Precision)
}
