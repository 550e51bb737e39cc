package linalg

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
)

// pcaIterations raises the covariance to the power 6. Only axes of nearly equal variance then remain mixed.
const pcaIterations = 3

// ComputePrincipalComponents projects centered rows onto the fewest leading principal axes that explain
// varianceFraction of their variance. readRow writes row i to dst, and is called concurrently. The rows' squared norms
// must be within the range of float32. The span of the axes is approximated by subspace iteration.
func ComputePrincipalComponents(
	ctx context.Context, rows, cols int, readRow func(dst []float64, i int), varianceFraction float64,
	random *rand.Rand,
) (blas64.General, error) {
	operand, gram, err := prepareSubspaceOperand(ctx, rows, cols, readRow)
	if err != nil {
		return blas64.General{}, err
	}
	eigenvalues, err := Eigenvalues(ctx, gram)
	if err != nil {
		return blas64.General{}, err
	}
	floats.CumSum(eigenvalues, eigenvalues)
	total := eigenvalues[len(eigenvalues)-1]
	count := 1 + slices.IndexFunc(eigenvalues, func(sum float64) bool { return sum >= varianceFraction*total })
	initial, iterations := NewMatrix(max(1, count), cols), pcaIterations
	for i := range initial.Data {
		initial.Data[i] = random.NormFloat64()
	}
	if rows < cols {
		iterations *= 2 // The singular values of the rows are the square roots of the eigenvalues.
	}
	axes, err := IterateSubspace(ctx, operand, initial, iterations, false)
	if err != nil {
		return blas64.General{}, err
	}
	return projectRows(ctx, rows, readRow, axes)
}

// prepareSubspaceOperand returns the smaller of the rows and their scatter matrix, which have the same right singular
// vectors, and the upper triangle of the smaller Gram matrix.
func prepareSubspaceOperand(
	ctx context.Context, rows, cols int, readRow func(dst []float64, i int),
) (operand, gram blas64.General, err error) {
	if rows >= cols {
		if gram, _, err = ScatterMatrixFloat32(ctx, rows, cols, readRow); err != nil {
			return operand, gram, err
		}
		operand = Clone(gram)
		copyUpperToLower(operand)
		return operand, gram, nil
	}
	operand = NewMatrix(rows, cols)
	for i := range rows {
		readRow(Row(operand, i), i)
	}
	gram, err = Gram(ctx, blas.NoTrans, operand)
	return operand, gram, err
}

func projectRows(
	ctx context.Context, rows int, readRow func(dst []float64, i int), axes blas64.General,
) (blas64.General, error) {
	packed, projected := NewPackedMatrix(axes.Rows, axes.Cols), NewMatrix(rows, axes.Rows)
	for i := range axes.Rows {
		packed.SetRow(i, Row(axes, i))
	}
	type scratch struct{ block, product blas64.General }
	newScratch := func() scratch {
		return scratch{block: NewLeftOperand(blockRows, axes.Cols), product: NewProductBuffer(blockRows, axes.Rows)}
	}
	return projected,
		parallel.ForWithScratch(ctx, (rows+blockRows-1)/blockRows, newScratch, func(s scratch, b int) error {
			block := View(s.block, 0, 0, min(blockRows, rows-b*blockRows), axes.Cols)
			for i := range block.Rows {
				readRow(Row(block, i), b*blockRows+i)
			}
			copyMatrix(View(projected, b*blockRows, 0, block.Rows, axes.Rows),
				packed.MultiplyTransposed(s.product, block))
			return nil
		})
}

// EstimatePrincipalComponentMemory returns an upper bound in bytes for ComputePrincipalComponents and its result.
func EstimatePrincipalComponentMemory(rows, cols int) int64 {
	rank := min(rows, cols)
	bytes := EstimateBandMemory(rank, 0) + EstimateGemmMemory(max(rows, cols))
	if rows >= cols {
		bytes += estimateScatterFloat32Memory(rows, cols)
	}
	// The operand, the bases and Gram matrices of one iteration, the result, and the scratch blocks.
	values := int64(rank+MaxPadding)*int64(5*cols+5*rank+rows) +
		int64(2*runtime.GOMAXPROCS(0)*blockRows*(cols+MaxPadding))
	return bytes + 8*values
}
