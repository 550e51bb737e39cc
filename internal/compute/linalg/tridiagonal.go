package linalg

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/simd"
)

// tridiagonalize reduces the band to tridiagonal form by bulge chasing (Murata and Horikoshi). offDiagonal[i] is the
// entry (i, i+1), and the last is 0.
//
// The reflector that annihilates a row creates a bulge just outside the band. The next reflector annihilates the
// bulge's first row, which is all that the following sweep needs, and so on down the diagonal. Step s of a sweep
// depends only on the steps up to s + 1 of the previous sweep, so the sweeps run as a pipeline, with the same
// arithmetic on any number of cores.
func (b SymmetricBand) tridiagonalize(ctx context.Context) (diagonal, offDiagonal []float64, err error) {
	// The stride is one less than the stored row length, so that the band is indexed like a full matrix.
	const stride = 3*bandWidth + 8
	n := b.rows.Rows
	a := blas64.General{Rows: n, Cols: n, Stride: stride, Data: make([]float64, n*(stride+1))}
	for i := range n {
		for j, v := range Row(b.rows, i)[:min(bandWidth+1, n-i)] {
			a.Data[i*stride+i+j], a.Data[(i+j)*stride+i] = v, v
		}
	}
	diagonal, offDiagonal = make([]float64, n), make([]float64, n)
	// finishedSteps[task+1] counts the finished steps of the task's last sweep.
	finishedSteps := make([]stepCounter, 1+(n+sweepsPerTask-1)/sweepsPerTask)
	finishedSteps[0].Store(math.MaxInt64)
	// The tasks start in ascending order, so the one that a task waits for is always running.
	err = runTasks(ctx, len(finishedSteps)-1, n >= minParallelOrder, func(task int) {
		defer finishedSteps[task+1].Store(math.MaxInt64)
		var chasers [sweepsPerTask]bulgeChaser
		first := task * sweepsPerTask
		for step := range (n-first)/bandWidth + sweepsPerTask {
			for finishedSteps[task].Load() < int64(step+2) {
				runtime.Gosched()
			}
			for lag := range min(sweepsPerTask, step+1, n-first) {
				if i := first + lag; step == lag {
					diagonal[i], offDiagonal[i] = chasers[lag].startSweep(a, i)
				}
				chasers[lag].runStep(a, first+lag+1+(step-lag)*bandWidth)
			}
			finishedSteps[task+1].Store(int64(step + 2 - sweepsPerTask))
		}
	})
	return diagonal, offDiagonal, err
}

// sweepsPerTask consecutive sweeps advance together, which keeps their blocks in one core's cache.
const sweepsPerTask = 4

// stepCounter is padded to a cache line, to avoid false sharing.
type stepCounter struct {
	atomic.Int64
	_ [56]byte
}

// bulgeChaser holds the current reflector I − vvᵀ, and buffers for the vectors of a rank-2 update.
type bulgeChaser struct{ v, w, q, r [bandWidth]float64 }

// startSweep computes the reflector that annihilates row i, and returns the row's two remaining entries.
func (c *bulgeChaser) startSweep(a blas64.General, i int) (diagonal, offDiagonal float64) {
	if size := min(bandWidth, a.Rows-i-1); size > 0 {
		copy(c.v[:size], a.Data[i*a.Stride+i+1:])
		offDiagonal = generateReflector(c.v[:size])
	}
	return a.Data[i*a.Stride+i], offDiagonal
}

// runStep applies the reflector to the block row that starts at from, if there is one.
func (c *bulgeChaser) runStep(a blas64.General, from int) {
	size := min(bandWidth, a.Rows-from)
	if size > 0 {
		c.updateDiagonalBlock(View(a, from, from, size, size))
	}
	if next := min(bandWidth, a.Rows-from-size); next > 0 {
		c.chaseBulge(View(a, from, from+size, size, next))
	}
}

// updateDiagonalBlock applies the reflector to both sides of a diagonal block.
func (c *bulgeChaser) updateDiagonalBlock(d blas64.General) {
	// The block is one row lower than in the previous sweep, and only the transpose of its new last row is up to date.
	last := d.Rows - 1
	for j := range last {
		d.Data[last*d.Stride+j] = d.Data[j*d.Stride+last]
	}
	// With p = Dv, the update is vwᵀ + wvᵀ for w = (p·v/2) v − p.
	v, w := c.v[:d.Rows], c.w[:d.Rows]
	clear(w)
	addWeightedRows(w, d, 0, v)
	half := dot(w, v) / 2
	for j := range w {
		w[j] = half*v[j] - w[j]
	}
	simd.Best().AddRank2(d.Data, d.Stride, v, w, w, v)
}

// chaseBulge applies the reflector to the rows of the off-diagonal block b, and replaces it by the column reflector
// that annihilates the first row of b.
func (c *bulgeChaser) chaseBulge(b blas64.General) {
	v, next, q, r := c.v[:b.Rows], c.w[:b.Cols], c.q[:b.Cols], c.r[:b.Rows]
	clear(q)
	addWeightedRows(q, b, 0, v)
	first := Row(b, 0)
	for j := range q {
		q[j] = -q[j]
		next[j] = first[j] + v[0]*q[j]
	}
	beta := generateReflector(next)
	simd.Best().Gemv(r, b.Data, b.Stride, next)
	innerProduct := dot(q, next)
	for i := range r {
		r[i] = -r[i] - v[i]*innerProduct
	}
	simd.Best().AddRank2(b.Data, b.Stride, v, q, r, next)
	clear(first)
	first[0] = beta
	copy(c.v[:], next)
}
