package estimators

import (
	"cmp"
	"context"
	"runtime"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// blockValues is the size of a block that fits the L2 cache.
	blockValues = 1 << 14
	// MaxPartitionCount bounds the number of partial sums of ReduceRowBlocks.
	MaxPartitionCount = 32
)

// Block is the same range of consecutive rows of each matrix.
type Block struct {
	First, Rows int
	// Values has the rows of each matrix in row-major order. A visitor may overwrite them.
	Values [][]float64
}

func getBlockRowCount(matrices []*dataset.Matrix) int {
	width := 0
	for _, matrix := range matrices {
		width += matrix.Dims()
	}
	return min(matrices[0].Rows(), max(1, blockValues/width))
}

// EstimateRowBlockMemory bounds the memory of ReduceRowBlocks, excluding its partial sums.
func EstimateRowBlockMemory(matrices ...*dataset.Matrix) (bytes int64) {
	for _, matrix := range matrices {
		bytes += 8 * int64(getBlockRowCount(matrices)) * int64(matrix.Dims())
	}
	return bytes * int64(min(MaxPartitionCount, runtime.GOMAXPROCS(0)))
}

// ReduceRowBlocks visits matrices with equal row counts block by block, in parallel. Each partition of the rows
// accumulates into its own partial sum, which starts as the zero value. The partitions and the error, which is that of
// the first failing block, are independent of the worker count.
func ReduceRowBlocks[Sum any](
	ctx context.Context, visit func(sum *Sum, b Block) error, matrices ...*dataset.Matrix,
) ([]Sum, error) {
	rows, height := matrices[0].Rows(), getBlockRowCount(matrices)
	blocks := (rows + height - 1) / height
	parts := min(MaxPartitionCount, blocks)
	sums, failures := make([]Sum, parts), make([]error, parts)
	newBuffers := func() (buffers [][]float64) {
		for _, matrix := range matrices {
			buffers = append(buffers, make([]float64, height*matrix.Dims()))
		}
		return buffers
	}
	err := parallel.ForWithScratch(ctx, parts, newBuffers, func(buffers [][]float64, part int) error {
		for i := part * blocks / parts; i < (part+1)*blocks/parts && failures[part] == nil && ctx.Err() == nil; i++ {
			b := Block{First: i * height, Rows: min(height, rows-i*height), Values: buffers}
			for s, matrix := range matrices {
				buffers[s] = matrix.CopyValues(buffers[s][:b.Rows*matrix.Dims()], b.First*matrix.Dims())
			}
			failures[part] = visit(&sums[part], b)
		}
		progress.Report(ctx, float64(part+1)/float64(parts))
		return failures[part]
	})
	return sums, cmp.Or(cmp.Or(failures...), err, ctx.Err())
}

// ForEachRowBlock is ReduceRowBlocks without partial sums.
func ForEachRowBlock(ctx context.Context, visit func(b Block) error, matrices ...*dataset.Matrix) error {
	_, err := ReduceRowBlocks(ctx, func(_ *struct{}, b Block) error { return visit(b) }, matrices...)
	return err
}
