package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// CholeskyFactor is a pivoted Cholesky factorization: A[Permutation[i], Permutation[j]] = (RᵀR)[i, j].
type CholeskyFactor struct {
	// R is upper triangular, with rank(A) rows.
	R           blas64.General
	Permutation []int
	// SchurDiagonal holds, in pivot order, each diagonal entry of the Schur complement of the preceding pivots. Beyond
	// the rank, it is the diagonal of the residual A − RᵀR.
	SchurDiagonal []float64
}

// choleskyPanel is the number of rows between updates of the trailing matrix.
const choleskyPanel = 64

// Cholesky factors a with diagonal pivoting, largest pivot first (LAPACK dpstrf). A column cannot be a pivot once its
// Schur complement is at most tolerance × its diagonal entry, so the rank does not depend on the scale of the columns.
// a must be positive semidefinite; its upper triangle is read, and it is overwritten.
func Cholesky(ctx context.Context, a blas64.General, tolerance float64) (CholeskyFactor, error) {
	return factorCholesky(ctx, a, tolerance, true)
}

// CholeskyInOrder is Cholesky that permutes only the columns that cannot be pivots. It is meant for well-conditioned
// matrices. Two such factors usually have the same permutation, so that they multiply as triangular matrices.
func CholeskyInOrder(ctx context.Context, a blas64.General, tolerance float64) (CholeskyFactor, error) {
	return factorCholesky(ctx, a, tolerance, false)
}

func firstIndexAbove(values, thresholds []float64) int {
	for j, value := range values {
		if value > thresholds[j] {
			return j
		}
	}
	return -1
}

// choleskyState is a factorization of which len(swaps) rows are finished.
type choleskyState struct {
	a                 blas64.General
	permutation       []int
	schur, thresholds []float64
	// swaps[k] is the column that was swapped with column k, and panelEnds[k] is the end of the panel of row k.
	swaps, panelEnds []int
}

func factorCholesky(ctx context.Context, a blas64.General, tolerance float64, isPivoted bool) (CholeskyFactor, error) {
	const colsPerTask, rowsPerTask = 64, 128
	n := a.Rows
	s := choleskyState{a: a, permutation: make([]int, n), schur: Diagonal(a), thresholds: make([]float64, n)}
	for i := range n {
		s.permutation[i], s.thresholds[i] = i, max(0, tolerance*s.schur[i])
	}
	for first := 0; s.findCandidatesEnd(first, 1) > first; first = len(s.swaps) {
		// Without pivoting, a panel depends only on its first candidates, and the other columns follow in parallel.
		limit, choosePivot := n, argmaxAbove
		if !isPivoted {
			limit, choosePivot = s.findCandidatesEnd(first, choleskyPanel), firstIndexAbove
		}
		s.factorPanel(limit, choosePivot)
		end := len(s.swaps)
		if err := runTasks(ctx, (n-limit+colsPerTask-1)/colsPerTask, true, func(task int) {
			weights := make([]float64, choleskyPanel)
			for k := first; k < end; k++ {
				s.eliminateRow(first, k, limit+task*colsPerTask, min(n, limit+(task+1)*colsPerTask), weights)
			}
		}); err != nil {
			return CholeskyFactor{}, err
		}
		if s.findCandidatesEnd(end, 1) > end {
			panel := View(a, first, end, end-first, n-end)
			if err := addUpperProduct(ctx, -1, panel, panel, View(a, end, end, n-end, n-end), true); err != nil {
				return CholeskyFactor{}, err
			}
		}
	}
	// Later swaps are applied to finished panels row by row, for cache locality.
	rank := len(s.swaps)
	err := runTasks(ctx, (rank+rowsPerTask-1)/rowsPerTask, true, func(task int) {
		for i := task * rowsPerTask; i < min(rank, (task+1)*rowsPerTask); i++ {
			row := Row(a, i)
			clear(row[:i])
			for k := s.panelEnds[i]; k < rank; k++ {
				row[k], row[s.swaps[k]] = row[s.swaps[k]], row[k]
			}
		}
	})
	return CholeskyFactor{R: View(a, 0, 0, rank, n), Permutation: s.permutation, SchurDiagonal: s.schur}, err
}

// findCandidatesEnd returns the end of the first count columns from first on that can be pivots, or first if none can.
func (s *choleskyState) findCandidatesEnd(first, count int) (end int) {
	end = first
	for j := first; j < len(s.schur) && count > 0; j++ {
		if s.schur[j] > s.thresholds[j] {
			end, count = j+1, count-1
		}
	}
	return end
}

// factorPanel computes up to choleskyPanel more rows of R in the columns before limit, which supply their pivots.
func (s *choleskyState) factorPanel(limit int, choosePivot func(schur, thresholds []float64) int) {
	first, weights := len(s.swaps), make([]float64, choleskyPanel)
	for k := first; k < first+choleskyPanel; k++ {
		pivot := k + choosePivot(s.schur[k:limit], s.thresholds[k:limit])
		if pivot < k {
			break
		}
		if pivot > k {
			swapSymmetric(s.a, first, k, pivot)
			s.permutation[k], s.permutation[pivot] = s.permutation[pivot], s.permutation[k]
			s.schur[k], s.schur[pivot] = s.schur[pivot], s.schur[k]
			s.thresholds[k], s.thresholds[pivot] = s.thresholds[pivot], s.thresholds[k]
		}
		s.swaps = append(s.swaps, pivot)
		Row(s.a, k)[k] = math.Sqrt(s.schur[k])
		s.eliminateRow(first, k, k+1, limit, weights)
	}
	for len(s.panelEnds) < len(s.swaps) {
		s.panelEnds = append(s.panelEnds, len(s.swaps))
	}
}

// eliminateRow computes the columns [from, to) of row k of R, whose panel starts at row first. weights is scratch.
func (s *choleskyState) eliminateRow(first, k, from, to int, weights []float64) {
	panel, weights := View(s.a, first, 0, 1+k-first, s.a.Cols), weights[:k-first]
	for i := range weights {
		weights[i] = -panel.Data[i*panel.Stride+k]
	}
	row, inverse, schur := Row(s.a, k)[from:to], 1/Row(s.a, k)[k], s.schur[from:to]
	addWeightedRows(row, panel, from, weights)
	for j, value := range row {
		row[j] = value * inverse
		schur[j] -= row[j] * row[j]
	}
}

// swapSymmetric swaps indices k ≤ p in the upper triangle, starting at row first.
func swapSymmetric(a blas64.General, first, k, p int) {
	rowK, rowP := Row(a, k), Row(a, p)
	for i := first; i < k; i++ {
		row := Row(a, i)
		row[k], row[p] = row[p], row[k]
	}
	rowK[k], rowP[p] = rowP[p], rowK[k]
	for i := k + 1; i < p; i++ {
		rowK[i], a.Data[i*a.Stride+p] = a.Data[i*a.Stride+p], rowK[i]
	}
	for j := p + 1; j < a.Cols; j++ {
		rowK[j], rowP[j] = rowP[j], rowK[j]
	}
}

// Unpivoted returns F, which is R with its columns in the order of A, so that A = FᵀF.
func (f CholeskyFactor) Unpivoted() blas64.General {
	unpivoted := NewMatrix(f.R.Rows, f.R.Cols)
	for i := range unpivoted.Rows {
		dst := Row(unpivoted, i)
		for j, v := range Row(f.R, i) {
			dst[f.Permutation[j]] = v
		}
	}
	return unpivoted
}

// LeadingFactor returns the full-rank factor of the pivot columns of the triangular factor r, in pivot order.
func LeadingFactor(r blas64.General) CholeskyFactor {
	f := CholeskyFactor{R: View(r, 0, 0, r.Rows, r.Rows), Permutation: make([]int, r.Rows)}
	for j := range f.Permutation {
		f.Permutation[j] = j
	}
	return f
}

// Solve overwrites each row of x with its product with A⁻¹. The rank must be full.
func (f CholeskyFactor) Solve(x blas64.General) {
	// blockSize rows of R stay in L1 cache for all rows of x.
	const blockSize = 4
	n, z := f.R.Rows, NewMatrix(x.Rows, x.Cols)
	for row := range x.Rows {
		to, from := Row(z, row), Row(x, row)
		for j, original := range f.Permutation {
			to[j] = from[original]
		}
	}
	weights := make([]float64, blockSize)
	for from := 0; from < n; from += blockSize {
		to := min(n, from+blockSize)
		block := View(f.R, from, 0, to-from, n)
		for row := range z.Rows {
			values := Row(z, row)
			for i := from; i < to; i++ {
				r := Row(f.R, i)
				values[i] /= r[i]
				for j := i + 1; j < to; j++ {
					values[j] -= values[i] * r[j]
				}
				weights[i-from] = -values[i]
			}
			addWeightedRows(values[to:], block, to, weights[:to-from])
		}
	}
	for i := n - 1; i >= 0; i-- {
		r := Row(f.R, i)
		for row := range z.Rows {
			values := Row(z, row)
			values[i] = (values[i] - dot(values[i+1:], r[i+1:])) / r[i]
			Row(x, row)[f.Permutation[i]] = values[i]
		}
	}
}

// InverseUnpivoted returns the inverse of Unpivoted. The rank must be full.
func (f CholeskyFactor) InverseUnpivoted(ctx context.Context) (blas64.General, error) {
	n := f.R.Rows
	inverse := NewMatrix(n, n)
	// Blocked back substitution: one product applies all rows below a panel.
	for to := n; to > 0; to -= choleskyPanel {
		from := max(0, to-choleskyPanel)
		if err := Gemm(ctx, blas.NoTrans, blas.NoTrans, -1, View(f.R, from, to, to-from, n-to),
			View(inverse, to, to, n-to, n-to), 0, View(inverse, from, to, to-from, n-to)); err != nil {
			return inverse, err
		}
		for i := to - 1; i >= from; i-- {
			row, r := Row(inverse, i), Row(f.R, i)
			row[i] = 1
			for j := i + 1; j < to; j++ {
				floats.AddScaled(row[j:], -r[j], Row(inverse, j)[j:])
			}
			floats.Scale(1/r[i], row[i:])
		}
	}
	unpermuted := NewMatrix(n, n)
	for i, original := range f.Permutation {
		copy(Row(unpermuted, original), Row(inverse, i))
	}
	return unpermuted, nil
}
