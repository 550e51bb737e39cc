package kmeans

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/progress"
)

// convergenceTolerance is the relative decrease in inertia below which Lloyd's algorithm stops.
const convergenceTolerance = 5e-5

// clustering holds each row's nearest centroid, and its squared distance.
type clustering struct {
	centroids        *centroidSet
	labels           []int
	squaredDistances []float64
}

func newClustering(rowCount int, centroids *centroidSet) clustering {
	return clustering{centroids: centroids, labels: make([]int, rowCount), squaredDistances: make([]float64, rowCount)}
}

func (c clustering) inertia() float64 { return floats.Sum(c.squaredDistances) }

func (c clustering) clusterSizes() []int {
	sizes := make([]int, c.centroids.values.Rows)
	for _, label := range c.labels {
		sizes[label]++
	}
	return sizes
}

// runLloyd runs at most iterationLimit Lloyd iterations, which modify centroids.
func runLloyd(ctx context.Context, rows *centeredRows, centroids *centroidSet, iterationLimit int) (clustering, error) {
	result := newClustering(rows.len(), centroids)
	var sums clusterSums
	for iteration, isLast := 0, false; ; iteration++ {
		if err := centroids.repack(ctx); err != nil {
			return result, err
		}
		if err := result.assignRows(ctx, rows); err != nil || isLast {
			return result, err
		}
		relocated := result.relocateEmptyClusters()
		if err := sums.update(ctx, rows, result.labels, centroids.len()); err != nil {
			return result, err
		}
		decrease := sums.moveCentroids(centroids)
		isLast = iteration+1 == iterationLimit || !relocated && decrease <= convergenceTolerance*result.inertia()
		progress.Report(ctx, float64(iteration+1)/float64(iterationLimit+1))
	}
}

// assignRows finds the nearest centroid of each row.
func (c clustering) assignRows(ctx context.Context, rows *centeredRows) error {
	const taskOperations = 1 << 21
	rowOperations := (c.centroids.len() + 8) * (rows.panels.Depth + 24)
	taskRows := simd.RoundUp(1+taskOperations/rowOperations, linalg.PanelWidth)
	newPanel := func() *distancePanel { return newDistancePanel(rows, c.centroids) }
	return parallel.ForWithScratch(ctx, (rows.len()+taskRows-1)/taskRows, newPanel,
		func(panel *distancePanel, task int) error {
			for from := task * taskRows; from < min(rows.len(), (task+1)*taskRows); from += linalg.PanelWidth {
				rowCount := panel.load(from)
				panel.assign(c.labels[rows.firstRow+from:][:rowCount], c.squaredDistances[rows.firstRow+from:])
			}
			return nil
		})
}

// relocateEmptyClusters assigns to each empty cluster the row that is farthest from its centroid, and reports whether
// any label changed.
func (c clustering) relocateEmptyClusters() (moved bool) {
	for label, size := range c.clusterSizes() {
		if size > 0 {
			continue
		}
		if farthest := floats.MaxIdx(c.squaredDistances); c.squaredDistances[farthest] > 0 {
			c.labels[farthest], c.squaredDistances[farthest], moved = label, 0, true
		}
	}
	return moved
}

func (c clustering) dropEmptyClusters(ctx context.Context) error {
	newLabels, count := make([]int, c.centroids.len()), 0
	for label, size := range c.clusterSizes() {
		if size > 0 {
			copy(c.centroids.row(count), c.centroids.row(label))
			newLabels[label] = count
			count++
		}
	}
	for i, label := range c.labels {
		c.labels[i] = newLabels[label]
	}
	c.centroids.values.Rows = count
	return c.centroids.repack(ctx)
}
