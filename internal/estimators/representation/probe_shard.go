package representation

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
)

// blockRows is the number of examples whose features and scores stay in cache together.
const blockRows = 256

// shard is a subset of the examples, packed once for the many products of a fit. The last feature is 1, for the
// intercept.
type shard struct {
	rows, dims, outputs int
	blocks              []block
	// gram is XᵀX, and moment is YᵀX in the shape of the weights.
	gram, moment blas64.General
}

type block struct {
	features *linalg.PackedMatrix
	// targets has a row for each output.
	targets blas64.General
}

func newShard(ctx context.Context, features featureReader, targets blas64.General, rows []int) (*shard, error) {
	p := &shard{rows: len(rows), dims: features.dims + 1, outputs: targets.Cols}
	p.moment, p.gram = p.newWeights(), linalg.NewMatrix(p.dims, p.dims)
	buffer, moment := linalg.NewMatrix(min(blockRows, len(rows)), p.dims), linalg.NewProductSum(p.outputs, p.dims)
	for chunk := range slices.Chunk(rows, blockRows) {
		b := block{features: linalg.NewPackedMatrix(len(chunk), p.dims),
			targets: linalg.NewMatrix(p.outputs, len(chunk))}
		x := linalg.View(buffer, 0, 0, len(chunk), p.dims)
		for i, row := range chunk {
			features.read(linalg.Row(x, i)[:features.dims], row)
			linalg.Row(x, i)[features.dims] = 1
			b.features.SetRow(i, linalg.Row(x, i))
			for output, target := range linalg.Row(targets, row) {
				linalg.Row(b.targets, output)[i] = target
			}
		}
		moment.Add(b.targets, slices.Repeat([]float64{1}, len(chunk)), b.features)
		if err := linalg.Gemm(ctx, blas.Trans, blas.NoTrans, 1, x, x, 1, p.gram); err != nil {
			return nil, err
		}
		p.blocks = append(p.blocks, b)
	}
	moment.CopyTo(p.moment)
	return p, ctx.Err()
}

// newWeights returns zero weights, one row per output.
func (p *shard) newWeights() blas64.General { return linalg.NewLeftOperand(p.outputs, p.dims) }

// predict calls visit with each block and its scores WXᵀ, which visit may overwrite.
func (p *shard) predict(weights blas64.General, visit func(b *block, scores blas64.General)) {
	buffer := linalg.NewProductBuffer(p.outputs, p.blocks[0].features.Rows)
	for i := range p.blocks {
		visit(&p.blocks[i], p.blocks[i].features.MultiplyTransposed(buffer, weights))
	}
}

// computeErrors returns the number of misclassified rows, or each target's sum of squared errors.
func (p *shard) computeErrors(weights blas64.General, isClassification bool) []float64 {
	if isClassification {
		return []float64{p.countMisclassified(weights)}
	}
	return p.sumSquaredErrors(weights)
}

func (p *shard) sumSquaredErrors(weights blas64.General) []float64 {
	sums := make([]float64, p.outputs)
	p.predict(weights, func(b *block, scores blas64.General) {
		for output := range sums {
			residuals := linalg.Row(scores, output)
			floats.Sub(residuals, linalg.Row(b.targets, output))
			sums[output] += floats.Dot(residuals, residuals)
		}
	})
	return sums
}

func (p *shard) countMisclassified(weights blas64.General) (count float64) {
	p.predict(weights, func(b *block, scores blas64.General) {
		for i := range scores.Cols {
			best := 0
			for class := range p.outputs {
				if linalg.Row(scores, class)[i] > linalg.Row(scores, best)[i] {
					best = class
				}
			}
			count += 1 - linalg.Row(b.targets, best)[i]
		}
	})
	return count
}

// computeLogLoss returns the sum of the softmax cross-entropies. Unless gradient is nil, it receives PX, where P holds
// the predicted probabilities.
func (p *shard) computeLogLoss(weights blas64.General, gradient *blas64.General) (loss float64) {
	var maxBuffer, sumBuffer [blockRows]float64
	sum := linalg.NewProductSum(p.outputs, p.dims)
	p.predict(weights, func(b *block, scores blas64.General) {
		maxScores, sums := maxBuffer[:scores.Cols], sumBuffer[:scores.Cols]
		copy(maxScores, linalg.Row(scores, 0))
		for class := 1; class < p.outputs; class++ {
			for i, score := range linalg.Row(scores, class) {
				maxScores[i] = max(maxScores[i], score)
			}
		}
		clear(sums)
		for class := range p.outputs {
			row := linalg.Row(scores, class)
			floats.Sub(row, maxScores)
			loss -= floats.Dot(row, linalg.Row(b.targets, class))
			simd.Best().Exp(row, row)
			floats.Add(sums, row)
		}
		// Each sum lies between 1 and the number of classes, so a product of 16 cannot overflow, and saves logarithms.
		for group := range slices.Chunk(sums, 16) {
			loss += math.Log(floats.Prod(group))
		}
		if gradient != nil {
			for i, total := range sums {
				sums[i] = 1 / total
			}
			sum.Add(scores, sums, b.features)
		}
	})
	if gradient != nil {
		sum.CopyTo(*gradient)
	}
	return loss
}
