// Package sliced computes sliced optimal transport: it projects two matrices on random directions, and compares the
// sorted projections.
package sliced

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// float32Error bounds the root mean square error of float32 projections, relative to their root mean square.
	float32Error = 3e-7
	// That error may be up to maxFloat32Share of the distance. It then changes the distance by at most that share, and
	// in practice by far less, because its signs are independent between samples and between directions.
	maxFloat32Share = 1e-4
)

// planBatches returns how many of the requested directions are needed, and how many are projected at a time.
func planBatches(a, b *dataset.Matrix, requested int) (count, batchSize int) {
	const maxProjectedValues = 1 << 25
	if count = requested; a.Dims() == 1 {
		count = 1 // Both unit directions give the same distance.
	}
	memoryLimit := 1 + maxProjectedValues/(a.Rows()+b.Rows())
	if a.Dims() >= minHadamardDims {
		return count, min(count, getPaddedDims(a.Dims()), simd.RoundUp(memoryLimit, simd.SortLanes))
	}
	// Normal directions do not depend on the batch size, so it can follow the number of cores.
	return count, min(count, linalg.PanelWidth*runtime.GOMAXPROCS(0), simd.RoundUp(memoryLimit, simd.Float32SortLanes))
}

// EstimateMemory returns an upper bound in bytes for MeanSquaredWasserstein.
func EstimateMemory(a, b *dataset.Matrix, directionCount int) int64 {
	count, batchSize := planBatches(a, b, directionCount)
	return 8*int64(count) + estimateTableMemory(a.Rows(), b.Rows(), batchSize) +
		estimateProjectionMemory(a.Rows()+b.Rows(), a.Dims(), batchSize)
}

// MeanSquaredWasserstein returns the mean of W₂²(θ·a, θ·b) over directionCount random unit directions θ. a and b must
// have the same width and at least one row. Each call of newRandom must return the same sequence.
func MeanSquaredWasserstein(
	ctx context.Context, a, b *dataset.Matrix, directionCount int, newRandom func() *rand.Rand,
) (float64, error) {
	origin := linalg.RobustCenter(a.Rows(), a.Dims(), func(dst []float64, i int) { a.CopyRow(dst, i) })
	sides := [2]centeredRows{{Matrix: a, origin: origin}, {Matrix: b, origin: origin}}
	// One dimension has a single direction, whose result is exact.
	if a.Dims() > 1 {
		meanSquare, isAccurate, err := averageInFloat32(ctx, sides, directionCount, newRandom())
		if err != nil || isAccurate {
			return meanSquare, err
		}
	}
	return averageOverDirections(ctx, float64Lanes, sides, directionCount, newRandom())
}

func averageInFloat32(
	ctx context.Context, sides [2]centeredRows, directionCount int, random *rand.Rand,
) (meanSquare float64, isAccurate bool, err error) {
	var errorBound float64
	for i := range sides {
		magnitude, err := sides[i].prepareFloat32(ctx)
		if err != nil || magnitude > 1e25 {
			return 0, false, err
		}
		// The constant covers underflow.
		errorBound += float32Error*magnitude + 1e-37
	}
	meanSquare, err = averageOverDirections(ctx, float32Lanes, sides, directionCount, random)
	return meanSquare, errorBound <= maxFloat32Share*math.Sqrt(meanSquare), err
}

func averageOverDirections[T float32 | float64](
	ctx context.Context, kernels laneKernels[T], sides [2]centeredRows, directionCount int, random *rand.Rand,
) (float64, error) {
	count, batchSize := planBatches(sides[0].Matrix, sides[1].Matrix, directionCount)
	table, terms := newQuantileTable(kernels, sides[0].Rows(), sides[1].Rows(), batchSize), make([]float64, count)
	for from := 0; from < count; from += batchSize {
		batch := terms[from:min(count, from+batchSize)]
		directions, err := drawDirections(ctx, random, len(batch), sides[0].Dims())
		if err != nil {
			return 0, err
		}
		if err := parallel.For(ctx, len(sides), func(side int) error {
			return directions.project(ctx, sides[side], func(firstRow, firstDirection int, block blas64.General) {
				table.storeBlock(side, firstRow, firstDirection, block)
			})
		}); err != nil {
			return 0, err
		}
		if err := table.computeSquaredWasserstein(ctx, batch); err != nil {
			return 0, err
		}
		for i := range batch {
			batch[i] /= directions.getSquaredNorm(i) * float64(count)
		}
		progress.Report(ctx, float64(from+len(batch))/float64(count))
	}
	return floats.Sum(terms), nil
}

// centeredRows is a matrix minus origin, which keeps a large offset out of the projections.
type centeredRows struct {
	*dataset.Matrix
	origin []float64
	// panels, unless nil, holds the rows for float32 products with normal directions.
	panels *linalg.Float32Panels
}

// prepareFloat32 sets panels if they are needed, and returns the root mean square of the centered values.
func (r *centeredRows) prepareFloat32(ctx context.Context) (magnitude float64, err error) {
	squaredNorms := make([]float64, r.Rows())
	readRow := func(dst []float64, i int) { squaredNorms[i], _ = r.Subtract(dst, i, r.origin) }
	if r.Dims() < minHadamardDims {
		r.panels = new(linalg.NewFloat32Panels(r.Rows(), r.Dims()))
		err = r.panels.Pack(ctx, readRow)
	} else {
		err = parallel.ForRanges(ctx, r.Rows(), projectionBlockRows, func(from, to int) error {
			for i, row := from, make([]float64, r.Dims()); i < to; i++ {
				readRow(row, i)
			}
			return nil
		})
	}
	return math.Sqrt(floats.Sum(squaredNorms) / float64(r.Rows()) / float64(r.Dims())), err
}
