package linalg

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// A product is split into blocks whose packed operands fit in L2 cache together. The operands of a region of blocks are
// packed once, and shared by all cores.
const (
	blockRows  = 8 * simd.RowStep
	blockCols  = 3 * simd.ColStep
	blockDepth = 512
	regionSize = 24 * blockRows
	// maxSerialWork is the number of multiplications up to which parallel execution does not pay off.
	maxSerialWork = 1 << 22
	// minTasks tasks per region balance the load on 16 cores, even if half of them are below the diagonal.
	minTasks = 128
)

// EstimateGemmMemory returns an upper bound in bytes on the packed operands of a product of at most n×n.
func EstimateGemmMemory(n int) int64 {
	return 2 * 8 * (blockDepth + 8) * int64(min(n, regionSize)+blockRows)
}

// Gemm computes C = alpha op(A) op(B) + beta C in parallel. Equal rows of op(A) yield equal rows of the product. The
// shapes must agree, and C must not overlap A or B.
func Gemm(
	ctx context.Context, tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General,
) error {
	args := gemmArgs{transA: tA != blas.NoTrans, transB: tB != blas.NoTrans, alpha: alpha, beta: beta, a: a, b: b, c: c}
	return args.run(ctx, true)
}

// SerialGemm is Gemm on the calling goroutine, for use inside a parallel loop. It does not allocate.
func SerialGemm(tA, tB blas.Transpose, alpha float64, a, b blas64.General, beta float64, c blas64.General) {
	args := gemmArgs{transA: tA != blas.NoTrans, transB: tB != blas.NoTrans, alpha: alpha, beta: beta, a: a, b: b, c: c}
	// The only possible error is cancellation.
	_ = args.run(context.Background(), false)
}

// Gram returns the upper triangle of AAᵀ, or of AᵀA if t is blas.Trans, at half the cost of Gemm (BLAS dsyrk).
func Gram(ctx context.Context, t blas.Transpose, a blas64.General) (blas64.General, error) {
	transposed, n := t != blas.NoTrans, a.Rows
	if transposed {
		n = a.Cols
	}
	c := newPaddedMatrix(n, n)
	args := gemmArgs{transA: transposed, transB: !transposed, upperOnly: true, alpha: 1, a: a, b: a, c: c}
	return c, args.run(ctx, true)
}

// addUpperProduct adds alpha AᵀB to the upper triangle of C, and leaves the lower triangle unspecified.
func addUpperProduct(ctx context.Context, alpha float64, a, b, c blas64.General, allowParallel bool) error {
	return gemmArgs{transA: true, upperOnly: true, alpha: alpha, beta: 1, a: a, b: b, c: c}.run(ctx, allowParallel)
}

// gemmArgs describes C = alpha op(A) op(B) + beta C.
type gemmArgs struct {
	transA, transB bool
	// upperOnly skips the tiles of C below the diagonal.
	upperOnly   bool
	alpha, beta float64
	a, b, c     blas64.General
}

// packedRegion is the range of rows, columns and inner indices whose operands are currently packed.
type packedRegion struct {
	gemmArgs
	tile              *simd.Tile[float64, float64]
	row, col, k       int
	rows, cols, depth int
	// packedA holds rows of alpha op(A) at the given stride, and packedB holds column panels of op(B).
	packedA, packedB []float64
	stride           int
	// leadingZerosA and leadingZerosB count the leading zeros common to all vectors of a block. Skipping them saves two
	// thirds of a product of triangular factors.
	leadingZerosA [regionSize / blockRows]int
	leadingZerosB [regionSize / blockCols]int
}

// regionPool reuses the packing buffers between products.
var regionPool = sync.Pool{New: func() any { return new(packedRegion) }}

type tileBuffer [simd.RowStep * simd.ColStep]float64

// edgeBufferPool holds the scratch tiles for the edges of C.
var edgeBufferPool = sync.Pool{New: func() any { return new(tileBuffer) }}

// run computes the product, on all cores if allowParallel is set and the product is large enough.
func (p gemmArgs) run(ctx context.Context, allowParallel bool) error {
	depth := p.checkedDepth()
	if p.beta != 1 && (p.beta != 0 || depth == 0) {
		for i := range p.c.Rows {
			if row := Row(p.c, i); p.beta == 0 {
				clear(row)
			} else {
				floats.Scale(p.beta, row)
			}
		}
	}
	r := regionPool.Get().(*packedRegion)
	defer func() {
		r.gemmArgs = gemmArgs{}
		regionPool.Put(r)
	}()
	r.gemmArgs, r.tile = p, &simd.Best().Float64Tile
	for r.row = 0; r.row < p.c.Rows; r.row += regionSize {
		for r.col = 0; r.col < p.c.Cols; r.col += regionSize {
			for r.k = 0; r.k < depth && (!p.upperOnly || r.col >= r.row); r.k += blockDepth {
				r.rows, r.cols = min(regionSize, p.c.Rows-r.row), min(regionSize, p.c.Cols-r.col)
				r.depth = min(blockDepth, depth-r.k)
				if err := r.multiply(ctx, allowParallel && r.rows*r.cols*r.depth > maxSerialWork); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

// checkedDepth returns the inner dimension. It panics if the shapes disagree.
func (p gemmArgs) checkedDepth() int {
	rows, depth, otherDepth, cols := p.a.Rows, p.a.Cols, p.b.Rows, p.b.Cols
	if p.transA {
		rows, depth = depth, rows
	}
	if p.transB {
		otherDepth, cols = cols, otherDepth
	}
	if rows != p.c.Rows || cols != p.c.Cols || depth != otherDepth {
		panic("linalg: the shapes of op(A), op(B) and C do not match")
	}
	return depth
}

func (r *packedRegion) multiply(ctx context.Context, allowParallel bool) error {
	// A stride of an odd number of cache lines avoids cache set conflicts between the rows of a tile.
	r.stride = simd.RoundUp(r.depth, 8) | 8
	r.packedA = resizeBuffer(r.packedA, simd.RoundUp(r.rows, r.tile.Rows)*r.stride)
	r.packedB = resizeBuffer(r.packedB, simd.RoundUp(r.cols, r.tile.Cols)*r.depth)
	rowBlocks, colBlocks := (r.rows+blockRows-1)/blockRows, (r.cols+blockCols-1)/blockCols
	if !allowParallel {
		for j := range colBlocks {
			r.packB(j)
		}
		for i := range rowBlocks {
			r.packA(i)
			for j := range colBlocks {
				r.multiplyBlock(i, j)
			}
		}
		return ctx.Err()
	}
	if err := runTasks(ctx, rowBlocks+colBlocks, true, func(task int) {
		if task < rowBlocks {
			r.packA(task)
		} else {
			r.packB(task - rowBlocks)
		}
	}); err != nil {
		return err
	}
	// A task multiplies one row block, which stays in L2 cache, by as many column blocks as leave minTasks tasks.
	span := max(1, rowBlocks*colBlocks/minTasks)
	spanCount := (colBlocks + span - 1) / span
	return runTasks(ctx, rowBlocks*spanCount, true, func(task int) {
		for j := task % spanCount * span; j < min(colBlocks, (task%spanCount+1)*span); j++ {
			r.multiplyBlock(task/spanCount, j)
		}
	})
}

// runTasks calls body for each task in [0, count), in order on the calling goroutine unless allowParallel is set.
func runTasks(ctx context.Context, count int, allowParallel bool, body func(task int)) error {
	if allowParallel {
		return parallel.For(ctx, count, func(task int) error {
			body(task)
			return nil
		})
	}
	for task := range count {
		body(task)
	}
	return ctx.Err()
}

func (r *packedRegion) multiplyBlock(i, j int) {
	accumulate := r.k > 0 || r.beta != 0
	tile, zeros := r.tile, max(r.leadingZerosA[i], r.leadingZerosB[j])
	if accumulate && zeros == r.depth {
		return
	}
	zeros = min(zeros, r.depth-1)
	edgeBuffer := edgeBufferPool.Get().(*tileBuffer)
	defer edgeBufferPool.Put(edgeBuffer)
	// multiply computes one strip of rows times whole panels.
	multiply := func(out []float64, stride int, strip []float64, col, cols int) {
		for done := 0; done < cols; done += tile.Cols {
			panel := r.packedB[(col+done)*r.depth+zeros*tile.Cols:]
			tile.Multiply(out[done:], stride, strip[zeros:], r.stride, tile.Rows, panel, tile.Cols, r.depth-zeros,
				accumulate)
		}
	}
	for row := i * blockRows; row < min(r.rows, (i+1)*blockRows); row += tile.Rows {
		col, end := j*blockCols, min(r.cols, (j+1)*blockCols)
		if r.upperOnly {
			col = max(col, (r.row+row-r.col)/tile.Cols*tile.Cols)
		}
		strip, rows := r.packedA[row*r.stride:], min(tile.Rows, r.rows-row)
		if fullCols := (end - col) / tile.Cols * tile.Cols; fullCols > 0 && rows == tile.Rows {
			multiply(r.c.Data[(r.row+row)*r.c.Stride+r.col+col:], r.c.Stride, strip, col, fullCols)
			col += fullCols
		}
		// A partial tile at the edge of C is computed in a buffer, with identical arithmetic.
		for ; col < end; col += tile.Cols {
			out := View(r.c, r.row+row, r.col+col, rows, min(tile.Cols, end-col))
			edge := blas64.General{Rows: out.Rows, Cols: out.Cols, Stride: tile.Cols, Data: edgeBuffer[:]}
			if accumulate {
				copyMatrix(edge, out)
			}
			multiply(edge.Data, tile.Cols, strip, col, tile.Cols)
			copyMatrix(out, edge)
		}
	}
}
