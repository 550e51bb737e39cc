package kmeans

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// initCount initializations are compared, each after at most initIterations Lloyd iterations.
	initCount      = 4
	initIterations = 5
	// A random projection to sketchDims dimensions preserves distances to about 10%, which is enough to compare
	// initializations.
	sketchDims = 64
	// projectionBlockRows rows are projected at a time.
	projectionBlockRows = 192
)

// initSampleSize returns the number of rows on which initializations are compared.
func initSampleSize(rows, k int) int { return min(rows, max(20*k, min(100*k, 10_000), 2000)) }

// localTrialCount returns the number of candidates that greedy k-means++ draws per centroid.
func localTrialCount(k int) int { return 4 + int(2*math.Log(float64(max(1, k)))) }

// chooseInitialLabels labels the sampled rows by the run with the lowest inertia, of several short runs on their
// projection.
func chooseInitialLabels(
	ctx context.Context, rows *centeredRows, sample []int, k int, random *rand.Rand,
) ([]int, error) {
	projected, err := projectSample(ctx, rows, sample, random)
	if err != nil {
		return nil, err
	}
	results, seed := make([]clustering, initCount), random.Uint64()
	err = parallel.For(ctx, initCount, func(run int) error {
		centroids, err := seedKMeansPlusPlus(ctx, projected, k, rand.New(rand.NewPCG(seed, uint64(run))))
		if err == nil {
			results[run], err = runLloyd(progress.Step(ctx, run, initCount), projected, centroids, initIterations)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	best := slices.MinFunc(results, func(a, b clustering) int { return cmp.Compare(a.inertia(), b.inertia()) })
	return best.labels, nil
}

// projectSample returns the sampled rows, randomly projected if they have more than sketchDims dimensions.
func projectSample(ctx context.Context, rows *centeredRows, sample []int, random *rand.Rand) (*centeredRows, error) {
	dims := rows.matrix.Dims()
	if dims <= sketchDims {
		return packRows(ctx, rows.matrix.SelectRows(sample), rows.origin)
	}
	projected, directions := linalg.NewMatrix(len(sample), sketchDims), linalg.NewMatrix(sketchDims, dims)
	for i := range directions.Data {
		directions.Data[i] = random.NormFloat64()
	}
	newBuffer := func() blas64.General { return linalg.NewMatrix(min(projectionBlockRows, len(sample)), dims) }
	blockCount := (len(sample) + projectionBlockRows - 1) / projectionBlockRows
	if err := parallel.ForWithScratch(ctx, blockCount, newBuffer, func(buffer blas64.General, block int) error {
		from := block * projectionBlockRows
		buffer.Rows = min(projectionBlockRows, len(sample)-from)
		for i := range buffer.Rows {
			rows.readRow(linalg.Row(buffer, i), sample[from+i])
		}
		linalg.SerialGemm(blas.NoTrans, blas.Trans, 1, buffer, directions, 0,
			linalg.View(projected, from, 0, buffer.Rows, sketchDims))
		return nil
	}); err != nil {
		return nil, err
	}
	return packRows(ctx, dataset.New(len(sample), sketchDims, projected.Data), make([]float64, sketchDims))
}

// seedKMeansPlusPlus runs greedy k-means++: each centroid is the best of several rows, drawn with probability
// proportional to their squared distance from the nearest centroid so far.
func seedKMeansPlusPlus(ctx context.Context, rows *centeredRows, k int, random *rand.Rand) (*centroidSet, error) {
	n, trialCount := rows.len(), localTrialCount(k)
	centroids, candidates := newCentroidSet(k, rows.panels.Depth), newCentroidSet(trialCount, rows.panels.Depth)
	nearest, updated := slices.Repeat([]float64{math.Inf(1)}, n), linalg.NewMatrix(trialCount, n)
	inertias := make([]float64, trialCount)
	for c := range k {
		if candidates.values.Rows = trialCount; c == 0 {
			candidates.values.Rows = 1
			rows.readRow(candidates.row(0), random.IntN(n))
		} else {
			distribution := stats.NewCategorical(nearest)
			for trial := range trialCount {
				rows.readRow(candidates.row(trial), distribution.Draw(random))
			}
		}
		if err := candidates.repack(ctx); err != nil {
			return nil, err
		}
		panel := newDistancePanel(rows, candidates)
		for from := 0; from < n; from += linalg.PanelWidth {
			rowCount := panel.load(from)
			for trial := range candidates.len() {
				panel.writeMinima(linalg.Row(updated, trial)[from:], nearest[from:][:rowCount], trial)
			}
		}
		for trial := range candidates.len() {
			inertias[trial] = floats.Sum(linalg.Row(updated, trial))
		}
		best := floats.MinIdx(inertias[:candidates.len()])
		copy(centroids.row(c), candidates.row(best))
		copy(nearest, linalg.Row(updated, best))
	}
	return centroids, nil
}
