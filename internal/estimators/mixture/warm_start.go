package mixture

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
)

// The warm start uses 1/thinning of the rows.
const minThinning, maxThinning = 3, 8

// warmStart fits a random subsample and initializes all responsibilities from that fit, which saves most iterations on
// the full data. It does nothing unless every cluster keeps enough rows to estimate its covariance.
func (m *Model) warmStart(
	ctx context.Context, rows, responsibilities blas64.General, labels []int, config Config, maxVariance float64,
	random *rand.Rand,
) error {
	sizes := make([]int, len(m.components))
	for _, c := range labels {
		sizes[c]++
	}
	minClusterSize := 200 + 10*rows.Cols
	thinning := min(maxThinning, slices.Min(sizes)/minClusterSize)
	if thinning < minThinning {
		return nil
	}
	indices := random.Perm(rows.Rows)[:rows.Rows/thinning]
	subsample := selectRows(rows, indices)
	for i, row := range indices {
		indices[i] = labels[row]
	}
	initial := &Model{normalization: m.normalization, components: make([]component, len(m.components))}
	// Immediate convergence means that the k-means clusters are already a good initialization.
	if err := initial.iterate(ctx, subsample, initial.initializeFromLabels(subsample, indices), config,
		maxVariance); err != nil || len(initial.Trace) <= 2 {
		return err
	}
	m.components = initial.components
	_, err := runEStep(ctx, m.components, rows, responsibilities)
	return err
}
