// Package kmeans clusters rows by greedy k-means++ initialization and Lloyd's algorithm.
package kmeans

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// maxIterations limits the Lloyd iterations on the full matrix.
const maxIterations = 30

// Model is a fitted clustering.
type Model struct {
	// K is the number of clusters.
	K int
	// Labels holds the cluster of each training row, as Assign returns it. No cluster is empty.
	Labels []int

	// origin is subtracted from every row, to limit cancellation in the distance expansion.
	origin    []float64
	centroids *centroidSet
}

// Fit finds k clusters, or as many as matrix has unique rows if that is fewer. It requires k ≥ 1 and at least one row.
// The result depends on random, but not on the number of cores.
func Fit(ctx context.Context, matrix *dataset.Matrix, k int, random *rand.Rand) (*Model, error) {
	k = CountUniqueRows(matrix, k)
	sample := random.Perm(matrix.Rows())[:initSampleSize(matrix.Rows(), k)]
	rows, err := packTrainingRows(ctx, matrix)
	if err != nil {
		return nil, err
	}
	sampleLabels, err := chooseInitialLabels(progress.Span(ctx, 0, 0.4), rows, sample, k, random)
	if err != nil {
		return nil, err
	}
	labels := slices.Repeat([]int{unassigned}, matrix.Rows())
	for i, row := range sample {
		labels[row] = sampleLabels[i]
	}
	var sums clusterSums
	if err := sums.recompute(ctx, rows, labels, k); err != nil {
		return nil, err
	}
	centroids := newCentroidSet(k, matrix.Dims())
	sums.moveCentroids(centroids)
	result, err := runLloyd(progress.Span(ctx, 0.4, 1), rows, centroids, maxIterations)
	if err != nil {
		return nil, err
	}
	return newModel(ctx, result, rows.origin)
}

func packTrainingRows(ctx context.Context, matrix *dataset.Matrix) (*centeredRows, error) {
	return packRows(ctx, matrix,
		linalg.RobustCenter(matrix.Rows(), matrix.Dims(), func(dst []float64, i int) { matrix.CopyRow(dst, i) }))
}

func newModel(ctx context.Context, result clustering, origin []float64) (*Model, error) {
	err := result.dropEmptyClusters(ctx)
	return &Model{K: result.centroids.len(), Labels: result.labels, origin: origin, centroids: result.centroids}, err
}

// Assign returns the index of each row's nearest centroid, the lowest on a tie. matrix must have the dimension of the
// training data.
func (m *Model) Assign(ctx context.Context, matrix *dataset.Matrix) ([]int, error) {
	// Each row is read once, so one buffer holds a batch of them at a time.
	batchRows := min(matrix.Rows(), max(32*linalg.PanelWidth, (1<<20)/matrix.Dims()))
	rows := &centeredRows{packedVectors: newPackedVectors(batchRows, matrix.Dims()), matrix: matrix, origin: m.origin}
	result := newClustering(matrix.Rows(), m.centroids)
	for ; rows.firstRow < matrix.Rows(); rows.firstRow += batchRows {
		rows.panels.Count = min(batchRows, matrix.Rows()-rows.firstRow)
		if err := rows.pack(ctx, rows.readRow); err != nil {
			return nil, err
		}
		if err := result.assignRows(ctx, rows); err != nil {
			return nil, err
		}
		progress.Report(ctx, float64(rows.firstRow+rows.len())/float64(matrix.Rows()))
	}
	return result.labels, nil
}

// Centroid returns a copy of the centroid of cluster c.
func (m *Model) Centroid(c int) []float64 {
	centroid := slices.Clone(m.centroids.row(c))
	for j, v := range m.origin {
		centroid[j] += v
	}
	return centroid
}

// EstimateMemory returns an upper bound in bytes for Fit and Assign.
func EstimateMemory(rows, dims, k int) int64 {
	k = min(k, rows)
	sampleSize, sampleDims := initSampleSize(rows, k), min(dims, sketchDims)
	perCore := projectionBlockRows*dims + linalg.PanelWidth*(k+linalg.PanelWidth)
	perInit := sampleSize*(localTrialCount(k)+8) + (countShards(sampleSize, k)+2)*(k+linalg.PanelWidth)*sampleDims
	shared := 10*rows + ((countShards(rows, k)+3)*k+2*linalg.PanelWidth+sketchDims)*dims + 2*sampleSize*(sampleDims+1)
	return 8*(int64(runtime.GOMAXPROCS(0))*int64(perCore)+initCount*int64(perInit)+int64(shared)) +
		linalg.EstimateFloat32PanelsMemory(rows, dims)
}
