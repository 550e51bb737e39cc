package knn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// Algorithm selects how a scan prunes pairs.
type Algorithm int

const (
	// KDTree skips blocks by their bounding boxes in a k-d tree. It is efficient in low dimensions.
	KDTree Algorithm = iota + 1
	// ScalarQuantized bounds every distance by an int16 dot product.
	ScalarQuantized
	// PCAFiltered first bounds distances by low-dimensional sketches of the rows. It is efficient in high dimensions
	// with a decaying spectrum, and is replaced by a faster algorithm otherwise.
	PCAFiltered
	// Int7Filtered first bounds distances by a dot product of 7-bit codes. It is efficient in high dimensions, unless
	// the distances are so concentrated that the bounds rarely separate them.
	Int7Filtered
)

// minFilteredDims is the dimension up to which a first filter saves no time.
const minFilteredDims = 100

// ChooseAlgorithm selects the algorithm from the shape of the largest matrix and the number of pairs to scan per
// indexed row.
func ChooseAlgorithm(rows, dims int, pairsPerRow float64) Algorithm {
	switch {
	// A tree prunes once it is deep enough to split each column about once; a small matrix does not amortize
	// quantization.
	case float64(dims) <= (math.Log2(float64(rows))-5.5)/1.1, dims <= 16 && rows <= 500:
		return KDTree
	// A sketch must save more over a row's pairs than it costs to compute and order. With few pairs, most of them pass
	// the filter while the radii are still large.
	case pairsPerRow >= 600 && pairsPerRow*float64(dims-minFilteredDims) >= sketchCost:
		return PCAFiltered
	default:
		return ScalarQuantized
	}
}

// Config holds the parameters of a Quantizer. They affect speed only.
type Config struct {
	Algorithm Algorithm
	// Kernels defaults to the fastest implementation that the processor supports.
	Kernels *simd.Implementation
	// BlockSize is the number of points per block, a multiple of simd.RowStep. KDTree ignores it. The default fits a
	// block of 2,048 dimensions in a 1 MiB L2 cache.
	BlockSize int
	// SketchDims fixes the sketch dimension of PCAFiltered. If 0, it is autotuned.
	SketchDims int
}

// Quantizer holds what two indexes must share to be scanned together: the algorithm, center, scale and projection.
// Results are correct for any data, but a scan is fast only if CanSeparateRows.
type Quantizer struct {
	Config
	center []float64
	// inverseScale maps the median distance from the center to 1, which keeps the filter within float32 range.
	inverseScale    float64
	projection      *projection
	int7FilterShape filterShape
}

// TrainQuantizer estimates the center, scale and projection from a sample of unique.
func TrainQuantizer(ctx context.Context, unique *UniqueRows, config Config) (*Quantizer, error) {
	q := &Quantizer{Config: config, int7FilterShape: filterShape{alpha: 0.5, eta: 0.02}}
	q.Kernels = cmp.Or(q.Kernels, simd.Best())
	q.BlockSize = cmp.Or(q.BlockSize, 192)
	if q.Algorithm == KDTree {
		q.BlockSize = simd.Lanes
		return q, nil
	}
	sample := unique.sampleRows(trainingSampleSize)
	q.center = findCenter(unique)
	q.inverseScale = 1 / math.Sqrt(cmp.Or(median(squaredDistancesTo(q.center, unique.Matrix, sample)), 1))
	if q.Algorithm == PCAFiltered {
		return q, q.tuneFilter(ctx, unique)
	}
	return q, nil
}

// SizeBytes returns the memory in use.
func (q *Quantizer) SizeBytes() int64 {
	bytes := 8 * int64(len(q.center))
	if q.projection != nil {
		bytes += 2 * int64(len(q.projection.panels))
	}
	return bytes
}

// trainingSampleSize is the number of rows from which the scale is estimated.
const trainingSampleSize = 96

// findCenter returns a center that outliers do not move. With the mean, one outlier would make every distance bound
// uninformative.
func findCenter(unique *UniqueRows) []float64 {
	return linalg.RobustCenter(unique.Len(), unique.Matrix.Dims(), func(dst []float64, point int) {
		unique.Matrix.CopyRow(dst, int(unique.FirstRow[point]))
	})
}

// CanSeparateRows reports whether the dispersion of the rows is large enough, relative to their distance from the
// center, for int16 codes to separate them. The rows of a collapsed generator are not, and need their own quantizer.
func (q *Quantizer) CanSeparateRows(unique *UniqueRows) bool {
	if q.Algorithm == KDTree || unique.Len() < trainingSampleSize {
		return true
	}
	sample := unique.sampleRows(15)
	row, pairDistances := make([]float64, unique.Matrix.Dims()), make([]float64, len(sample))
	for i := range sample {
		other := sample[(i+len(sample)/2)%len(sample)]
		pairDistances[i], _ = unique.Matrix.Subtract(row, int(sample[i]), unique.Matrix.CopyRow(row, int(other)))
	}
	return median(squaredDistancesTo(q.center, unique.Matrix, sample)) <= 50*median(pairDistances)
}

// squaredDistancesTo returns the squared distances from point to the given rows, in unspecified summation order.
func squaredDistancesTo(point []float64, matrix *dataset.Matrix, rows []int32) []float64 {
	distances, scratch := make([]float64, len(rows)), make([]float64, matrix.Dims())
	for i, row := range rows {
		distances[i], _ = matrix.Subtract(scratch, int(row), point)
	}
	return distances
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
