package distance

import (
	"context"
	"math"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// precision is the number format of the dot products of a kernel matrix, or expandedPrecision for gram.ExpandCubic.
type precision int

const (
	int16Precision precision = iota
	float32Precision
	float64Precision
	expandedPrecision
)

const (
	// Below minQuantizeDims or minQuantizeRows, a reduced precision costs more than it saves.
	minQuantizeDims, minQuantizeRows = 16, 256
	// pilotRows is the subsample size that predicts whether a reduced precision is accurate enough.
	pilotRows = 96
)

func canQuantize(n, m, dims int) bool {
	return dims >= minQuantizeDims && dims <= gram.MaxQuantizedDims && min(n, m) >= 2 && max(n, m) >= minQuantizeRows
}

// precisionPilot creates the operands of one precision, and holds what subsamples show about their error.
type precisionPilot struct {
	kernel    gram.Kernel
	precision precision
	center    []float64
	rowCounts [2]int
	// independentBlocks is the number of blocks over which quantization errors average out.
	independentBlocks int
	// biasedDistance predicts the V-statistic of a block, and tolerance the admissible error of the result.
	biasedDistance, tolerance float64
	// float32Error bounds the error that float32 products add to the result.
	float32Error float64
}

// runPilot evaluates subsamples of a block's rows. It returns nil if p is slower than float64, or unlikely to meet the
// tolerance.
func (d mmdEstimator) runPilot(
	ctx context.Context, p precision, rows [2]gram.Rows, isIndependent bool,
) (*precisionPilot, error) {
	pilot := &precisionPilot{kernel: d.kernel, precision: p, rowCounts: [2]int{rows[0].Len, rows[1].Len}}
	if p == float64Precision {
		return pilot, nil
	}
	if p == expandedPrecision {
		if isFaster, err := gram.ShouldExpandCubic(ctx, rows[0], rows[1]); !isFaster {
			return nil, err
		}
		return pilot, nil
	}
	if d.uniqueRows != nil || !canQuantize(rows[0].Len, rows[1].Len, rows[0].Dims) {
		return nil, nil
	}
	ctx, pilot.center = progress.Span(ctx, 0, 0), d.kernel.ChooseCenter(gram.AllRows(d.matrices[0]))
	if pilot.independentBlocks = 1; isIndependent {
		pilot.independentBlocks = d.blockCount
	}
	if p == float32Precision {
		return d.measureFloat32Error(ctx, pilot, rows)
	}
	exact, quantized, err := d.evaluateSubsample(ctx, pilot, rows, pilotRows)
	if err != nil {
		return nil, err
	}
	// The bias of the V-statistic decays as 1/n, and serves as a proxy for the U-statistic's standard deviation.
	distance, excess := exact.computeSquaredMMD(false), exact.computeSquaredMMD(true)-exact.computeSquaredMMD(false)
	pilot.biasedDistance = max(0, distance-excess) + excess*pilotRows/float64(max(rows[0].Len, rows[1].Len))
	if pilot.tolerance = d.getTolerance(distance); !pilot.predictsAccuracy(quantized) {
		return nil, nil
	}
	return pilot, nil
}

// measureFloat32Error sets float32Error to three times the larger error of two disjoint subsamples. A systematic error
// is the same for all rows, and a random one is smaller.
func (d mmdEstimator) measureFloat32Error(
	ctx context.Context, pilot *precisionPilot, rows [2]gram.Rows,
) (*precisionPilot, error) {
	// A twelfth of the rows costs 4% of the pass.
	count := min(256, max(pilotRows, max(rows[0].Len, rows[1].Len)/12))
	pilot.tolerance = math.Inf(1)
	for half := range 2 {
		parts := rows
		for side, all := range rows {
			if all.Len >= 2*count {
				parts[side] = all.Slice(half*all.Len/2, (half+1)*all.Len/2)
			}
		}
		exact, rounded, err := d.evaluateSubsample(ctx, pilot, parts, count)
		if rounded[0] == nil || rounded[1] == nil {
			return nil, err
		}
		approximate, err := d.sumSubsample(ctx, rounded)
		if err != nil {
			return nil, err
		}
		difference := approximate.computeSquaredMMD(false) - exact.computeSquaredMMD(false)
		pilot.float32Error = max(pilot.float32Error, 3*math.Abs(difference))
		pilot.tolerance = min(pilot.tolerance, d.getTolerance(exact.computeSquaredMMD(false)))
	}
	if !(pilot.float32Error <= pilot.tolerance) {
		return nil, nil
	}
	return pilot, nil
}

// evaluateSubsample returns the float64 sums of count rows of each side, and those rows in the pilot's precision.
func (d mmdEstimator) evaluateSubsample(
	ctx context.Context, pilot *precisionPilot, rows [2]gram.Rows, count int,
) (exact kernelSums, reduced [2]*gram.Operand, err error) {
	var operands [2]*gram.Operand
	for side := range rows {
		operands[side] = d.kernel.NewOperand(rows[side].SubsampleStrided(count))
		if reduced[side], err = pilot.newOperand(ctx, operands[side].Rows, uint64(side)); err != nil {
			return exact, [2]*gram.Operand{}, err
		}
	}
	if exact, err = d.sumSubsample(ctx, operands); err != nil {
		return exact, [2]*gram.Operand{}, err
	}
	return exact, reduced, nil
}

// sumSubsample computes the three sums concurrently, since each is too small to be split.
func (d mmdEstimator) sumSubsample(ctx context.Context, sides [2]*gram.Operand) (kernelSums, error) {
	matrices := [...]gram.Matrix{{A: sides[0], B: sides[1]}, {A: sides[0], B: sides[0]}, {A: sides[1], B: sides[1]}}
	var sums [len(matrices)]*gram.Sums
	err := parallel.For(ctx, len(matrices), func(i int) (err error) {
		sums[i], err = d.reduce(matrices[i], ctx)
		return err
	})
	return kernelSums{cross: sums[0], within: [2]*gram.Sums(sums[1:])}, err
}

// expandRows caches the expansion of a whole matrix, if one is given.
func expandRows(
	ctx context.Context, env *estimators.Env, rows gram.Rows, seed uint64, whole *dataset.Matrix,
) (*gram.Operand, error) {
	compute := func() (*gram.CubicExpansion, error) { return gram.ExpandCubic(progress.Span(ctx, 0, 0), rows, seed) }
	var expansion *gram.CubicExpansion
	var err error
	if whole == nil {
		expansion, err = compute()
	} else {
		expansion, err = estimators.GetOrCompute(env.Workspace, "cubic expansion", []*dataset.Matrix{whole}, compute)
	}
	if err != nil {
		return nil, err
	}
	return gram.NewExpandedOperand(rows, expansion), nil
}

// newOperand returns nil on an error, or if the rows are outside the range of the precision.
func (p *precisionPilot) newOperand(ctx context.Context, rows gram.Rows, seed uint64) (*gram.Operand, error) {
	switch p.precision {
	case int16Precision:
		return p.kernel.Quantize(ctx, rows, p.center, seed)
	case float32Precision:
		return p.kernel.RoundToFloat32(ctx, rows, p.center)
	default:
		return p.kernel.NewOperand(rows), nil
	}
}

// predictsAccuracy takes the operands of a block, or of a subsample of it.
func (p *precisionPilot) predictsAccuracy(sides [2]*gram.Operand) bool {
	quantizationError := gram.PredictQuantizationError(sides[0], sides[1], p.rowCounts, p.biasedDistance)
	quantizationError.StdDev /= math.Sqrt(float64(max(1, p.independentBlocks)))
	return quantizationError.Bound()+p.float32Error <= p.tolerance
}
