package sliced

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// From minHadamardDims dimensions, rotating a row costs less than multiplying it by the directions.
	minHadamardDims = 600
	// projectionBlockRows is the number of rows projected per task.
	projectionBlockRows = 5 * linalg.PanelWidth
	lanes               = simd.HadamardLanes
)

// blockVisitor receives block[i, j], the dot product of row firstRow + i and direction firstDirection + j. The rows of
// block are padded to a multiple of simd.Float32SortLanes values.
type blockVisitor func(firstRow, firstDirection int, block blas64.General)

// directions is a batch of random vectors, not normalized.
type directions interface {
	// project passes all dot products to visit, concurrently.
	project(ctx context.Context, rows centeredRows, visit blockVisitor) error
	getSquaredNorm(i int) float64
}

func newProjectionBlock(rows, directionCount int) blas64.General {
	block := linalg.NewMatrix(rows, simd.RoundUp(directionCount, simd.Float32SortLanes)+simd.SortLanes)
	block.Cols = directionCount
	return block
}

func getPaddedDims(dims int) int { return 1 << bits.Len(uint(dims-1)) }

// estimateProjectionMemory bounds the directions, the float32 rows and the scratch space of project.
func estimateProjectionMemory(rows, dims, batchSize int) int64 {
	// Both sides are projected at the same time.
	workers, width := 2*int64(runtime.GOMAXPROCS(0)), int64(dims+batchSize+2*simd.Float32SortLanes)
	if dims >= minHadamardDims {
		return 8*int64(rows) + workers*8*3*lanes*width
	}
	return 8*int64(rows+batchSize*dims) + linalg.EstimateFloat32PanelsMemory(rows+batchSize+2*linalg.PanelWidth, dims) +
		workers*(8*int64(min(rows, projectionBlockRows)+linalg.PanelWidth)*width+
			linalg.EstimateGemmMemory(max(batchSize, projectionBlockRows)))
}

func drawDirections(ctx context.Context, random *rand.Rand, count, dims int) (directions, error) {
	if dims >= minHadamardDims {
		return drawHadamardRotation(ctx, random, count, dims)
	}
	drawn := linalg.NewMatrix(count, dims)
	for i := range count {
		row := linalg.Row(drawn, i)
		for j := range row {
			row[j] = random.NormFloat64()
		}
	}
	panels := linalg.NewFloat32Panels(count, dims)
	err := panels.Pack(ctx, func(dst []float64, i int) { copy(dst, linalg.Row(drawn, i)) })
	return normalDirections{General: drawn, panels: panels}, err
}

// normalDirections are standard normal vectors, one per row.
type normalDirections struct {
	blas64.General
	panels linalg.Float32Panels
}

func (d normalDirections) getSquaredNorm(i int) float64 {
	return floats.Dot(linalg.Row(d.General, i), linalg.Row(d.General, i))
}

func (d normalDirections) project(ctx context.Context, rows centeredRows, visit blockVisitor) error {
	taskCount := (rows.Rows() + projectionBlockRows - 1) / projectionBlockRows
	if rows.panels != nil {
		const width = linalg.PanelWidth
		newTile := func() blas64.General { return linalg.NewMatrix(width, width) }
		return parallel.ForWithScratch(ctx, taskCount, newTile, func(tile blas64.General, task int) error {
			for i := task * projectionBlockRows; i < min(rows.Rows(), (task+1)*projectionBlockRows); i += width {
				for j := 0; j < d.Rows; j += width {
					tile.Rows, tile.Cols = min(width, rows.Rows()-i), min(width, d.Rows-j)
					clear(tile.Data)
					rows.panels.Slice(i, i+tile.Rows).AddProducts(tile.Data, width, d.panels.Slice(j, j+tile.Cols))
					visit(i, j, tile)
				}
			}
			return nil
		})
	}
	newBuffers := func() [2]blas64.General {
		height := min(projectionBlockRows, rows.Rows())
		return [2]blas64.General{linalg.NewMatrix(height, rows.Dims()), newProjectionBlock(height, d.Rows)}
	}
	return parallel.ForWithScratch(ctx, taskCount, newBuffers, func(buffers [2]blas64.General, task int) error {
		centered, block := linalg.CenterRows(buffers[0], rows.Matrix, task*projectionBlockRows, rows.origin), buffers[1]
		block.Rows = centered.Rows
		linalg.SerialGemm(blas.NoTrans, blas.Trans, 1, centered, d.General, 0, block)
		visit(task*projectionBlockRows, 0, block)
		return nil
	})
}

// hadamardRotation is the first rows of a random rotation H D₃ H D₂ H D₁, where H is the Hadamard matrix and each D is
// diagonal with random signs. Applying it takes O(d log d) instead of O(d²). Rows are zero-padded to a power of two,
// which truncates the directions, so their norms are below 1.
type hadamardRotation struct {
	// signs are the diagonals of the Ds, scaled so that each HD is orthogonal.
	signs        [3][]float64
	count        int
	squaredNorms []float64
}

func drawHadamardRotation(ctx context.Context, random *rand.Rand, count, dims int) (*hadamardRotation, error) {
	s := &hadamardRotation{count: count, squaredNorms: make([]float64, simd.RoundUp(count, lanes))}
	size := getPaddedDims(dims)
	for round := range s.signs {
		s.signs[round] = make([]float64, size)
		for k := range size {
			s.signs[round][k] = float64(1-2*random.IntN(2)) / math.Sqrt(float64(size))
		}
	}
	// The transposed rotation maps unit vectors to the directions.
	return s, parallel.ForWithScratch(ctx, len(s.squaredNorms)/lanes, s.newBuffer, func(x []float64, group int) error {
		clear(x)
		for lane := range lanes {
			x[(group*lanes+lane)*lanes+lane] = 1
		}
		// Its last diagonal changes only signs and the scale, so it can come first.
		for _, round := range []int{0, 2, 1} {
			simd.Best().Hadamard(x, s.signs[round])
		}
		// The directions have norm 1 before their truncation.
		squaredNorms := [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}
		for k, v := range x[dims*lanes:] {
			squaredNorms[k%lanes] -= v * v
		}
		copy(s.squaredNorms[group*lanes:], squaredNorms[:])
		return nil
	})
}

func (s *hadamardRotation) newBuffer() []float64 { return make([]float64, len(s.signs[0])*lanes) }

func (s *hadamardRotation) getSquaredNorm(i int) float64 { return s.squaredNorms[i] }

func (s *hadamardRotation) project(ctx context.Context, rows centeredRows, visit blockVisitor) error {
	type scratch struct {
		rows, block blas64.General
		x           []float64
	}
	dims := rows.Dims()
	newScratch := func() scratch {
		return scratch{rows: linalg.NewMatrix(lanes, dims), block: newProjectionBlock(lanes, s.count), x: s.newBuffer()}
	}
	return parallel.ForWithScratch(ctx, (rows.Rows()+lanes-1)/lanes, newScratch, func(own scratch, task int) error {
		centered := linalg.CenterRows(own.rows, rows.Matrix, task*lanes, rows.origin)
		simd.Best().Transpose(own.x, lanes, centered.Data, dims, lanes, dims)
		clear(own.x[dims*lanes:])
		for _, signs := range s.signs {
			simd.Best().Hadamard(own.x, signs)
		}
		simd.Best().Transpose(own.block.Data, own.block.Stride, own.x, lanes, s.count, lanes)
		own.block.Rows = centered.Rows
		visit(task*lanes, 0, own.block)
		return nil
	})
}
