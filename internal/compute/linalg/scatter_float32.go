package linalg

import (
	"context"
	"math"
	"runtime"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// The functions of this file compute a symmetric product with its off-diagonal entries in float32, and its diagonal in
// float64. They measure the error against referenceRows rows that they also compute in float64. rmsError is the root
// mean square error in the worst of those rows, where entry (i, j) is scaled by 1/√(AᵢᵢAⱼⱼ). It is NaN or +Inf if the
// products are outside the range of float32.

const (
	// MinFloat32Cols is the order of a symmetric product from which float32 is faster, including its error estimate.
	MinFloat32Cols = 96
	referenceRows  = 6
	// An accumulator's float64 rows are the reference rows, the column sums and the sums of squares.
	sumsRow, squaresRow, accumulatorRows = referenceRows, referenceRows + 1, referenceRows + 2
	// packRows rows are packed at a time, in chunks of packCols columns that fit in L1 cache.
	packRows, packCols = 16, 4 * PanelWidth
	// maxPackTasks tasks of packTaskRows rows fill the panels between two products.
	maxPackTasks, packTaskRows = 16, 64
)

func getSampledRowIndex(reference, order int) int {
	return (2*reference + 1) * order / (2 * referenceRows)
}

// CovarianceFloat32 is UpperCovariance in float32, in half the time.
func CovarianceFloat32(
	ctx context.Context, matrix *dataset.Matrix, squaredNorms []float64,
) (mean Mean, covariance blas64.General, rmsError float64, err error) {
	origin, err := subsampleMean(ctx, matrix)
	if err != nil {
		return mean, covariance, 0, err
	}
	return computeCovarianceFloat32(ctx, matrix, origin, squaredNorms)
}

func computeCovarianceFloat32(
	ctx context.Context, matrix *dataset.Matrix, origin, squaredNorms []float64,
) (mean Mean, covariance blas64.General, rmsError float64, err error) {
	covariance, sums, rmsError, err := accumulateFloat32(ctx, matrix.Rows(), matrix.Dims(), func(dst []float64, i int) {
		if squaredNorm, _ := matrix.Subtract(dst, i, origin); squaredNorms != nil {
			squaredNorms[i] = squaredNorm
		}
	})
	if err != nil {
		return mean, covariance, 0, err
	}
	return Mean{Origin: origin, Offset: scatterToCovariance(covariance, sums, matrix.Rows())}, covariance, rmsError, nil
}

// ScatterMatrixFloat32 is ScatterMatrix in float32, in half the time.
func ScatterMatrixFloat32(
	ctx context.Context, rows, cols int, readRow func(dst []float64, i int),
) (scatter blas64.General, rmsError float64, err error) {
	scatter, _, rmsError, err = accumulateFloat32(ctx, rows, cols, readRow)
	return scatter, rmsError, err
}

// GramFloat32 returns the upper triangle of the dot products xᵢ·xⱼ. readRow writes xᵢ to dst, and is called
// concurrently.
func GramFloat32(
	ctx context.Context, rows, cols int, readRow func(dst []float64, i int),
) (gram blas64.General, rmsError float64, err error) {
	references, exact := NewMatrix(referenceRows, cols), NewMatrix(accumulatorRows, rows)
	for r := range referenceRows {
		readRow(Row(references, r), getSampledRowIndex(r, rows))
	}
	panels := NewFloat32Panels(rows, cols)
	if err := panels.Pack(ctx, func(dst []float64, i int) {
		readRow(dst, i)
		Row(exact, squaresRow)[i] = dot(dst, dst)
		for r := range referenceRows {
			Row(exact, r)[i] = dot(dst, Row(references, r))
		}
	}); err != nil {
		return gram, 0, err
	}
	gram = newPanelProduct(rows)
	err = panels.addUpperGram(ctx, gram)
	return gram, finishFloat32Product(gram, exact), err
}

// EstimateGramFloat32Memory returns an upper bound in bytes for GramFloat32.
func EstimateGramFloat32Memory(rows, cols int) int64 {
	padded := int64(rows + PanelWidth + 16)
	return EstimateFloat32PanelsMemory(rows, cols) + 8*(padded*padded+accumulatorRows*int64(rows+cols))
}

// estimateScatterFloat32Memory returns an upper bound in bytes for accumulateFloat32.
func estimateScatterFloat32Memory(rows, cols int) int64 {
	padded, shardCount := int64(cols+PanelWidth+16), int64(countScatterShards(rows, cols))
	workspace := int64(countPackTasks(rows, cols)) * (4*packTaskRows + 8*(accumulatorRows+packRows))
	return padded * (shardCount*8*padded + (1+min(shardCount, int64(runtime.GOMAXPROCS(0))))*workspace)
}

// newPanelProduct returns a square zero matrix that is padded to whole panels.
func newPanelProduct(order int) blas64.General {
	padded := simd.RoundUp(order, PanelWidth)
	return View(newPaddedMatrix(padded, padded), 0, 0, order, order)
}

// countPackTasks keeps the panels of a shard in L2 cache. A single shard packs enough rows to occupy all cores.
func countPackTasks(rows, cols int) int {
	if countScatterShards(rows, cols) > 1 {
		return float32BatchDepth / packTaskRows
	}
	return min(maxPackTasks, (rows+packTaskRows-1)/packTaskRows)
}

// accumulateFloat32 returns the upper triangle of Σ xᵢxᵢᵀ, and Σ xᵢ.
func accumulateFloat32(
	ctx context.Context, rows, cols int, readRow func(dst []float64, i int),
) (scatter blas64.General, sums []float64, rmsError float64, err error) {
	shardCount, padded := countScatterShards(rows, cols), simd.RoundUp(cols, PanelWidth)
	scatters, accumulators := make([]blas64.General, shardCount), make([]blas64.General, shardCount)
	newPacker := func() *scatterPacker { return newScatterPacker(cols, countPackTasks(rows, cols), readRow) }
	if err := parallel.ForWithScratch(ctx, shardCount, newPacker, func(packer *scatterPacker, shard int) error {
		scatters[shard], accumulators[shard] = newPanelProduct(cols), newPaddedMatrix(accumulatorRows, padded)
		end := (shard + 1) * rows / shardCount
		for from := shard * rows / shardCount; from < end; from += packer.panels.Depth {
			panels, err := packer.packRange(ctx, from, min(end, from+packer.panels.Depth), shardCount == 1)
			if err != nil {
				return err
			}
			if shardCount > 1 {
				panels.addProducts(scatters[shard].Data, scatters[shard].Stride, panels, true)
			} else if err := panels.addUpperGram(ctx, scatters[shard]); err != nil {
				return err
			}
			progress.Report(ctx, float64(from+panels.Depth)/float64(rows))
		}
		for _, partial := range packer.accumulators {
			floats.Add(accumulators[shard].Data, partial.Data)
			clear(partial.Data)
		}
		return nil
	}); err != nil {
		return scatter, nil, 0, err
	}
	scatter, exact := sumShards(scatters), sumShards(accumulators)
	return scatter, Row(exact, sumsRow)[:cols], finishFloat32Product(scatter, exact), nil
}

// scatterPacker packs rows so that each column is one vector of its panels. Each task has a buffer and an accumulator.
type scatterPacker struct {
	readRow               func(dst []float64, i int)
	panels                Float32Panels
	buffers, accumulators []blas64.General
}

func newScatterPacker(cols, taskCount int, readRow func(dst []float64, i int)) *scatterPacker {
	p := &scatterPacker{readRow: readRow, panels: NewFloat32Panels(cols, taskCount*packTaskRows)}
	for range taskCount {
		p.buffers = append(p.buffers, newPaddedMatrix(packRows, simd.RoundUp(cols, PanelWidth)))
		p.accumulators = append(p.accumulators, newPaddedMatrix(accumulatorRows, simd.RoundUp(cols, PanelWidth)))
	}
	return p
}

// packRange returns the panels of the rows [from, to).
func (p *scatterPacker) packRange(ctx context.Context, from, to int, allowParallel bool) (Float32Panels, error) {
	panels := p.panels
	panels.Depth = to - from
	return panels, runTasks(ctx, (to-from+packTaskRows-1)/packTaskRows, allowParallel, func(task int) {
		for k := task * packTaskRows; k < min(to-from, (task+1)*packTaskRows); k += packRows {
			buffer := p.buffers[task]
			buffer.Rows = min(packRows, to-from-k)
			for i := range buffer.Rows {
				p.readRow(Row(buffer, i)[:panels.Count], from+k+i)
			}
			p.packBlock(k, buffer, p.accumulators[task])
		}
	})
}

// packBlock stores the rows of block as the elements from k on, and adds them to accumulator.
func (p *scatterPacker) packBlock(k int, block, accumulator blas64.General) {
	var weights [referenceRows][packRows]float64
	for r := range weights {
		for i := range block.Rows {
			weights[r][i] = block.Data[i*block.Stride+getSampledRowIndex(r, p.panels.Count)]
		}
	}
	kernels, sums, squares := simd.Best(), Row(accumulator, sumsRow), Row(accumulator, squaresRow)
	for from := 0; from < block.Cols; from += packCols {
		to, panels := min(block.Cols, from+packCols), p.panels.values[from/PanelWidth*p.panels.stride:]
		for i := range block.Rows {
			kernels.PackFloat32(panels[(k+i)*PanelWidth:], p.panels.stride, Row(block, i)[from:to], sums[from:],
				squares[from:])
		}
		for r := range weights {
			addWeightedRows(Row(accumulator, r)[from:to], block, from, weights[r][:block.Rows])
		}
	}
}

// finishFloat32Product sets the diagonal of product from exact, which has accumulatorRows, and returns rmsError.
func finishFloat32Product(product, exact blas64.General) (rmsError float64) {
	for j, square := range Row(exact, squaresRow)[:product.Rows] {
		// An overflow or a significant underflow in any entry implies one on the diagonal.
		if !(math.Abs(Row(product, j)[j]-square) <= 1e-5*square) {
			rmsError = math.Inf(1)
		}
		Row(product, j)[j] = square
	}
	for r := range referenceRows {
		rmsError = max(rmsError,
			computeCorrelationRMSError(product, getSampledRowIndex(r, product.Rows), Row(exact, r)[:product.Rows]))
	}
	return rmsError
}

// computeCorrelationRMSError returns the root mean square error of row i of the symmetric matrix a, scaled to
// correlations. It is at least the error of rounding the samples to float32.
func computeCorrelationRMSError(a blas64.General, i int, reference []float64) float64 {
	const minError = 5e-9
	var sum float64
	for j, expected := range reference {
		if diagonalI, diagonalJ := Row(a, i)[i], Row(a, j)[j]; diagonalI > 0 && diagonalJ > 0 {
			difference := Row(a, min(i, j))[max(i, j)] - expected
			sum += difference / diagonalI * difference / diagonalJ
		}
	}
	return max(minError, math.Sqrt(sum/float64(len(reference))))
}
