// Package gram evaluates and reduces kernel (Gram) matrices tile by tile, in parallel and without storing them. It
// serves the metrics to which every pair contributes, so that no pair can be pruned as in package knn.
package gram

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// MaxTileRows is the maximum number of rows in a Tile. It is a multiple of simd.RowStep.
	MaxTileRows = linalg.PanelWidth
	// MaxTileCols is the maximum number of columns in a Tile.
	MaxTileCols = 32 * simd.ColStep
	// blockBytes is the size of a tile and its packed columns, which stay in L2 cache while the rows stream past.
	blockBytes = 768 << 10
	// A block has at least minBlockCols columns, because every block reads all rows again.
	minBlockCols = 3 * simd.ColStep
)

// Operand is rows prepared as the rows or the columns of a Matrix.
type Operand struct {
	Rows

	kernel Kernel
	// All are nil for a float64 operand.
	quantized *quantizedRows
	rounded   *float32Rows
	expansion *CubicExpansion
}

// NewOperand returns an operand that is evaluated in float64.
func (k Kernel) NewOperand(rows Rows) *Operand { return &Operand{Rows: rows, kernel: k} }

// Matrix is the implicit matrix k(A[i], B[j]). A and B must have the same kernel and precision and, unless that is
// float64, the same center. If A == B, only the strict upper triangle is evaluated.
type Matrix struct{ A, B *Operand }

// Tile is a submatrix of kernel values.
type Tile struct {
	FirstRow, Rows, FirstCol, Cols int

	symmetric  bool
	kernel     Kernel
	multiplier multiplier
	// rowSum is the sum of the values that Row returned last, for the Gaussian kernel only.
	rowSum float64
}

// Row evaluates row FirstRow+i, and returns its values and the index of their first column. It may be called once for
// each row. The caller may modify the values, which are valid until the next call and still in L1 cache.
func (tile *Tile) Row(i int) (col int, values []float64) {
	skip := 0
	if tile.symmetric {
		skip = min(tile.Cols, max(0, tile.FirstRow+i+1-tile.FirstCol))
	}
	values = tile.multiplier.computeArguments(tile, i, skip)
	tile.rowSum = tile.kernel.apply(values)
	return tile.FirstCol + skip, values
}

// multiplier computes the kernel arguments of tiles. It belongs to one goroutine.
type multiplier interface {
	// loadColumns prepares the tile's columns for the following calls to multiply.
	loadColumns(tile *Tile)
	// multiply computes the tile's dot products.
	multiply(tile *Tile)
	// computeArguments converts those of the tile's row i, without its first skip columns.
	computeArguments(tile *Tile, i, skip int) []float64
}

// getBlockCols returns the number of columns per block, a multiple of step that divides cols about evenly.
func getBlockCols(cols, columnBytes, step int) int {
	maxCols := min(MaxTileCols, max(minBlockCols, blockBytes/(columnBytes+8*MaxTileRows))) / step * step
	blockCount := (cols + maxCols - 1) / maxCols
	return simd.RoundUp((cols+blockCount-1)/blockCount, step)
}

// getTileStride pads a tile's rows, which avoids cache set conflicts between them.
func getTileStride(width int) int { return width + 16 }

// planBlocks returns the number of columns per block, and a multiplier constructor.
func (m Matrix) planBlocks() (width int, newMultiplier func() multiplier) {
	switch {
	case m.A.quantized != nil:
		width = getBlockCols(m.B.Len, 2*m.B.Dims, simd.ColStep)
		return width, func() multiplier { return newInt16Multiplier(m, width) }
	case m.A.rounded != nil:
		width = getBlockCols(m.B.Len, 4*m.B.Dims, linalg.PanelWidth)
		return width, func() multiplier { return newFloat32Multiplier(m, width) }
	}
	center := m.B.kernel.ChooseCenter(m.B.Rows)
	width = getBlockCols(m.B.Len, 8*m.B.Dims, simd.ColStep)
	return width, func() multiplier { return newFloat64Multiplier(m, width, center) }
}

// ForEachTile passes each tile to the visitor of its shard. A shard runs on one goroutine.
func (m Matrix) ForEachTile(ctx context.Context, newVisitor func(Shard) func(*Tile)) error {
	width, newMultiplier := m.planBlocks()
	grid := tileGrid{rows: m.A.Len, cols: m.B.Len, width: width, symmetric: m.A == m.B}
	shards := grid.splitIntoShards()
	newTile := func() *Tile { return &Tile{symmetric: grid.symmetric, kernel: m.A.kernel, multiplier: newMultiplier()} }
	var finishedShards atomic.Int64
	return parallel.ForWithScratch(ctx, len(shards), newTile, func(tile *Tile, index int) error {
		shard := shards[index]
		visit, col, row := newVisitor(shard), shard.FirstCol, shard.firstTileRow
		for count := range shard.tileCount {
			if err := ctx.Err(); err != nil {
				return err
			}
			tile.FirstRow, tile.Rows = row, min(MaxTileRows, grid.getEndRow(col)-row)
			if tile.FirstCol != col || tile.Cols == 0 {
				tile.FirstCol, tile.Cols = col, min(width, grid.cols-col)
				tile.multiplier.loadColumns(tile)
			}
			tile.multiplier.multiply(tile)
			visit(tile)
			if row, col = grid.advance(row, col); row == 0 {
				progress.Report(ctx, (float64(finishedShards.Load())+float64(count)/float64(shard.tileCount))/
					float64(len(shards)))
			}
		}
		progress.Report(ctx, float64(finishedShards.Add(1))/float64(len(shards)))
		return nil
	})
}

// MaxWorkers returns the maximum number of shards that run concurrently.
func MaxWorkers() int64 { return int64(min(MaxShards, runtime.GOMAXPROCS(0))) }

// EstimateTileMemory returns an upper bound in bytes for ForEachTile, excluding the visitors.
func EstimateTileMemory(cols, dims int) int64 {
	width, depth := int64(getTileStride(min(MaxTileCols, simd.RoundUp(cols, minBlockCols)))), int64(dims+16)
	panels := min(8*width*depth, max(blockBytes+8*16*MaxTileCols, 8*minBlockCols*depth))
	return MaxWorkers()*(panels+8*(MaxTileRows+3)*width+8*(MaxTileRows+2)*depth) + 8*16*depth
}
