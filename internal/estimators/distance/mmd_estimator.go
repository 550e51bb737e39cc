package distance

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// kernelSums holds the within-set and cross-set kernel sums of one block of real and generated rows.
type kernelSums struct {
	within [2]*gram.Sums
	cross  *gram.Sums
}

// computeSquaredMMD returns the V-statistic if biased, which includes the diagonal, and else the U-statistic.
func (m kernelSums) computeSquaredMMD(biased bool) float64 {
	distance := -2 * m.cross.Total / (m.cross.Rows * m.cross.Cols)
	for _, own := range m.within {
		if n := own.Rows; biased {
			distance += (own.Total + own.Trace) / (n * n)
		} else {
			distance += own.Total / (n * (n - 1))
		}
	}
	if biased {
		return max(0, distance)
	}
	return distance
}

// mmdEstimator averages the squared maximum mean discrepancy over blocks of rows.
type mmdEstimator struct {
	kernel   gram.Kernel
	matrices [2]*dataset.Matrix
	biased   bool
	// precisions are tried in order. The last is float64Precision.
	precisions []precision
	// reduce is gram.Matrix.ComputeSums, or ComputeTotals if no variance is needed.
	reduce func(gram.Matrix, context.Context) (*gram.Sums, error)
	// uniqueRows, unless nil, holds the deduplicated rows of each matrix with their multiplicities.
	uniqueRows []gram.Rows
	// toleranceFloor is the distance below which the tolerance is absolute, and above which it is relative.
	toleranceFloor float64
	// selectRows returns the row indices of one side of a block, or nil for all rows.
	blockCount int
	selectRows func(block, side int) []int
	// onBlock, unless nil, receives the sums of each block.
	onBlock func(block int, sums kernelSums, variance varianceComponents)
}

// newMMDEstimator returns an estimator with a single block of all rows.
func newMMDEstimator(function gram.Kernel, matrices []*dataset.Matrix, biased bool, scale float64) mmdEstimator {
	return mmdEstimator{
		kernel: function, matrices: [2]*dataset.Matrix(matrices), biased: biased, reduce: gram.Matrix.ComputeSums,
		toleranceFloor: scale, blockCount: 1, selectRows: func(int, int) []int { return nil },
		precisions: []precision{int16Precision, float64Precision},
	}
}

// newCubicMMDEstimator is newMMDEstimator for the unbiased estimate under the cubic kernel.
func newCubicMMDEstimator(matrices []*dataset.Matrix) mmdEstimator {
	d := newMMDEstimator(gram.CubicKernel(matrices[0].Dims()), matrices, false, 1)
	d.precisions = []precision{expandedPrecision, int16Precision, float64Precision}
	return d
}

// newGaussianMMDEstimator is newMMDEstimator with a Gaussian kernel and without variance components.
func newGaussianMMDEstimator(bandwidth float64, matrices []*dataset.Matrix, biased bool, scale float64) mmdEstimator {
	d := newMMDEstimator(gram.GaussianKernel(bandwidth), matrices, biased, scale)
	d.reduce = gram.Matrix.ComputeTotals
	// The kernel is bounded, so a subsample shows the float32 error. Rare rows can dominate that of the cubic kernel.
	if matrices[0].Dims() >= gram.MinFloat32Dims {
		d.precisions = []precision{int16Precision, float32Precision, float64Precision}
	}
	return d
}

// withDeduplication switches a Gaussian estimator to weighted unique rows if at least half the rows are duplicates.
func (d mmdEstimator) withDeduplication(env *estimators.Env) mmdEstimator {
	a, b := estimators.FindDuplicates(env.Workspace, d.matrices[0]),
		estimators.FindDuplicates(env.Workspace, d.matrices[1])
	// Unique rows are evaluated in float64, so they must be few enough to offset the loss of int16.
	if 2*(a.DistinctCount+b.DistinctCount) <= d.matrices[0].Rows()+d.matrices[1].Rows() {
		d.uniqueRows = []gram.Rows{
			gram.UniqueRows(d.matrices[0], a.FirstIndices, a.Multiplicities),
			gram.UniqueRows(d.matrices[1], b.FirstIndices, b.Multiplicities),
		}
	}
	return d
}

// estimateGaussianMMDMemory bounds the memory of a Gaussian estimator.
func estimateGaussianMMDMemory(n, m, dims int) int64 {
	bytes := estimateMMDMemory(n, m, dims) + gram.EstimateSeriesMemory(n+m, dims) + 64*int64(n+m)
	if dims >= gram.MinFloat32Dims && canQuantize(n, m, dims) {
		bytes += gram.EstimateFloat32Memory(n, dims) + gram.EstimateFloat32Memory(m, dims)
	}
	return bytes
}

// estimateMMDMemory bounds the memory of an estimator whose blocks have n and m rows.
func estimateMMDMemory(n, m, dims int) int64 {
	bytes := gram.EstimateSumsMemory(max(n, m), max(n, m), dims) + 32*int64(n+m)
	if canQuantize(n, m, dims) {
		bytes += gram.EstimateQuantizeMemory(n, dims) + gram.EstimateQuantizeMemory(m, dims)
	}
	return bytes
}

// blockResult is the estimate from one block.
type blockResult struct {
	distance float64
	variance varianceComponents
}

func computeMeanDistance(results []blockResult) (mean float64) {
	for _, r := range results {
		mean += r.distance / float64(len(results))
	}
	return mean
}

// estimate returns the results of the first precision that meets the tolerance.
func (d mmdEstimator) estimate(
	ctx context.Context, env *estimators.Env,
) (results []blockResult, p precision, err error) {
	for _, p = range d.precisions {
		results, err = d.estimateBlocks(ctx, env, p)
		if results != nil || err != nil && !errors.Is(err, gram.ErrInaccurate) {
			break
		}
	}
	return results, p, err
}

func (d mmdEstimator) getTolerance(distance float64) float64 {
	return 1e-6 * max(d.toleranceFloor, math.Abs(distance))
}

// estimateBlocks evaluates every block. It returns nil if a reduced precision is slower or exceeds the tolerance.
func (d mmdEstimator) estimateBlocks(ctx context.Context, env *estimators.Env, p precision) ([]blockResult, error) {
	var (
		results           []blockResult
		quantizationError gram.QuantizationError
		sides             [2]*gram.Operand
		isWhole           [2]bool
		m                 kernelSums
		pilot             *precisionPilot
	)
	fraction := 1 / float64(d.blockCount)
	for i := range d.blockCount {
		var rows [2]gram.Rows
		for side, matrix := range d.matrices {
			indices := d.selectRows(i, side)
			if rows[side], isWhole[side] = gram.AllRows(matrix), indices == nil; !isWhole[side] {
				rows[side], sides[side], m.within[side] = rows[side].Select(indices), nil, nil
			} else if d.uniqueRows != nil {
				rows[side] = d.uniqueRows[side]
			}
		}
		// Blocks that share no quantized rows have independent errors.
		independent := !isWhole[0] && !isWhole[1]
		var err error
		if i == 0 {
			if pilot, err = d.runPilot(ctx, p, rows, independent); pilot == nil {
				return nil, err
			}
		}
		for side := range sides {
			switch seed := uint64(2*i + side); {
			case sides[side] != nil:
			case p != expandedPrecision:
				sides[side], err = pilot.newOperand(ctx, rows[side], seed)
			case side == 0 && isWhole[0]:
				sides[side], err = expandRows(ctx, env, rows[side], seed, d.matrices[0])
			default:
				sides[side], err = expandRows(ctx, env, rows[side], seed, nil)
			}
			if sides[side] == nil {
				return nil, err
			}
		}
		// The subsample may have missed rows with large errors.
		if i == 0 && !pilot.predictsAccuracy(sides) {
			return nil, nil
		}
		if err := d.computeSums(progress.Step(ctx, i, d.blockCount), env, &m, sides, isWhole[0], p); err != nil {
			return nil, err
		}
		results = append(results,
			blockResult{distance: m.computeSquaredMMD(d.biased), variance: m.estimateVarianceComponents()})
		weights := newVarianceWeights(m.cross.Rows, m.cross.Cols)
		if p == expandedPrecision && results[i].variance.hasCancellation(weights) {
			return nil, nil
		}
		if d.onBlock != nil {
			d.onBlock(i, m, results[i].variance)
		}
		own := gram.EstimateQuantizationError(sides[0], sides[1], m.computeSquaredMMD(true))
		if quantizationError.Bias += fraction * own.Bias; independent {
			quantizationError.StdDev = math.Hypot(quantizationError.StdDev, fraction*own.StdDev)
		} else {
			quantizationError.StdDev += fraction * own.StdDev
		}
	}
	if p != float64Precision &&
		!(quantizationError.Bound()+pilot.float32Error <= d.getTolerance(computeMeanDistance(results))) {
		return nil, nil
	}
	return results, nil
}

// computeSums fills in the sums that m lacks. Those of the whole real matrix are cached.
func (d mmdEstimator) computeSums(
	ctx context.Context, env *estimators.Env, m *kernelSums, sides [2]*gram.Operand, isWholeReal bool, p precision,
) (err error) {
	n, all := float64(sides[0].Len), float64(sides[0].Len+sides[1].Len)
	ends := []float64{0, n * n / (all * all), 1 - 2*n*(all-n)/(all*all)}
	for i, side := range sides {
		compute := func() (*gram.Sums, error) {
			return d.reduce(gram.Matrix{A: side, B: side}, progress.Span(ctx, ends[i], ends[i+1]))
		}
		switch {
		case m.within[i] != nil:
		case i == 0 && isWholeReal:
			m.within[i], err = estimators.GetOrCompute(env.Workspace, fmt.Sprint("kernel sums ", d.kernel, " ", p),
				d.matrices[:1], compute)
		default:
			m.within[i], err = compute()
		}
		if err != nil {
			return err
		}
	}
	m.cross, err = d.reduce(gram.Matrix{A: sides[0], B: sides[1]}, progress.Span(ctx, ends[2], 1))
	return err
}
