package mixture

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// blockRows is the number of rows that are scored at a time. It is aligned as linalg.NewLeftOperand requires.
const blockRows = 192

// blockScorer holds the scratch buffers for one block of rows.
type blockScorer struct {
	components     []component
	rows, whitened blas64.General
	// terms has a row for each component, and sums holds its column sums.
	terms blas64.General
	sums  []float64
}

// score writes each row's log density to dst. Afterwards, terms/sums are the responsibilities.
func (s *blockScorer) score(ctx context.Context, dst []float64, rows blas64.General) error {
	dst = dst[:rows.Rows]
	for i := range dst {
		dst[i] = -math.MaxFloat64
	}
	clear(s.terms.Data)
	for c := range s.components {
		if err := ctx.Err(); err != nil {
			return err
		}
		logs := linalg.Row(s.terms, c)[:len(dst)]
		s.components[c].computeLogDensities(logs, rows, s.whitened)
		for i, v := range logs {
			if math.IsNaN(v) { // Whitening an extreme outlier overflowed.
				logs[i] = math.Inf(-1)
			}
			dst[i] = max(dst[i], logs[i])
		}
	}
	clear(s.sums)
	for c := range s.components {
		terms := linalg.Row(s.terms, c)
		floats.Sub(terms[:len(dst)], dst)
		// Exponentiating whole rows keeps a partial block on the same SIMD path, so equal rows get equal scores.
		simd.Best().Exp(terms, terms)
		floats.Add(s.sums, terms)
	}
	for i := range dst {
		dst[i] += math.Log(s.sums[i])
	}
	return nil
}

// forEachBlock calls visit in parallel with the first row index of each block of n rows.
func forEachBlock(
	ctx context.Context, components []component, n int, visit func(s *blockScorer, from int) error,
) error {
	newScorer := func() *blockScorer {
		rows, dims := min(n, blockRows), len(components[0].mean)
		return &blockScorer{
			components: components, rows: linalg.NewLeftOperand(rows, dims),
			whitened: linalg.NewProductBuffer(rows, dims),
			terms:    linalg.NewMatrix(len(components), blockRows), sums: make([]float64, blockRows),
		}
	}
	return parallel.ForWithScratch(ctx, (n+blockRows-1)/blockRows, newScorer, func(s *blockScorer, b int) error {
		return visit(s, b*blockRows)
	})
}

// runEStep writes the responsibilities, one row per component, and returns the sum of the log densities. rows
// must come from linalg.NewLeftOperand.
func runEStep(ctx context.Context, components []component, rows, responsibilities blas64.General) (float64, error) {
	logs := make([]float64, rows.Rows)
	err := forEachBlock(ctx, components, rows.Rows, func(s *blockScorer, from int) error {
		n := min(blockRows, rows.Rows-from)
		err := s.score(ctx, logs[from:], linalg.View(rows, from, 0, n, rows.Cols))
		for c := range components {
			floats.DivTo(linalg.Row(responsibilities, c)[from:from+n], linalg.Row(s.terms, c)[:n], s.sums[:n])
		}
		return err
	})
	return floats.SumCompensated(logs), err
}

// LogDensities returns the log density of each row of matrix, which must have the fitted number of columns.
func (m *Model) LogDensities(ctx context.Context, matrix *dataset.Matrix) ([]float64, error) {
	logs := make([]float64, matrix.Rows())
	err := forEachBlock(ctx, m.components, matrix.Rows(), func(s *blockScorer, from int) error {
		progress.Report(ctx, float64(from)/float64(len(logs)))
		return s.score(ctx, logs[from:], m.normalizeRows(s.rows, matrix, from))
	})
	floats.AddConst(m.logJacobian(), logs)
	return logs, err
}
