package kmeans

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
)

// maxFloat32SquaredNorm keeps the products of two vectors within the range of float32.
const maxFloat32SquaredNorm = 1e37

// packedVectors are vectors in float32 panels, with their float64 squared norms.
type packedVectors struct {
	panels       linalg.Float32Panels
	squaredNorms []float64
	canOverflow  bool
}

func newPackedVectors(count, dims int) packedVectors {
	return packedVectors{panels: linalg.NewFloat32Panels(count, dims), squaredNorms: make([]float64, count)}
}

func (p *packedVectors) len() int { return p.panels.Count }

// pack sets every vector. read writes vector i to dst, and returns its squared norm.
func (p *packedVectors) pack(ctx context.Context, read func(dst []float64, i int) float64) error {
	err := p.panels.Pack(ctx, func(dst []float64, i int) { p.squaredNorms[i] = read(dst, i) })
	p.canOverflow = slices.ContainsFunc(p.squaredNorms[:p.len()],
		func(squaredNorm float64) bool { return squaredNorm > maxFloat32SquaredNorm })
	return err
}

// centeredRows are the rows of a matrix from firstRow on, minus origin.
type centeredRows struct {
	packedVectors
	matrix   *dataset.Matrix
	origin   []float64
	firstRow int
}

func packRows(ctx context.Context, matrix *dataset.Matrix, origin []float64) (*centeredRows, error) {
	rows := &centeredRows{packedVectors: newPackedVectors(matrix.Rows(), matrix.Dims()), matrix: matrix, origin: origin}
	return rows, rows.pack(ctx, rows.readRow)
}

func (r *centeredRows) readRow(dst []float64, i int) (squaredNorm float64) {
	squaredNorm, _ = r.matrix.Subtract(dst, r.firstRow+i, r.origin)
	return squaredNorm
}

// centroidSet holds centroids in float64, and times −2 in float32.
type centroidSet struct {
	packedVectors
	values blas64.General
}

func newCentroidSet(k, dims int) *centroidSet {
	return &centroidSet{packedVectors: newPackedVectors(k, dims), values: linalg.NewMatrix(k, dims)}
}

func (c *centroidSet) row(i int) []float64 { return linalg.Row(c.values, i) }

// repack must follow every change of values.
func (c *centroidSet) repack(ctx context.Context) error {
	c.panels.Count = c.values.Rows
	return c.pack(ctx, func(dst []float64, i int) float64 {
		for j, value := range c.row(i) {
			dst[j] = -2 * value
		}
		return simd.Best().Dot(c.row(i), c.row(i))
	})
}

// distancePanel estimates the squared distances from one panel of rows to the centroids in float32, and computes those
// in float64 whose estimate is too coarse.
type distancePanel struct {
	rows      *centeredRows
	centroids *centroidSet
	// products[c×PanelWidth + lane] is −2 x·c for row firstRow + lane.
	products []float64
	firstRow int
	// relativeError bounds the error of a product over ‖x‖² + ‖c‖².
	relativeError float64
	difference    []float64
}

func newDistancePanel(rows *centeredRows, centroids *centroidSet) *distancePanel {
	p := &distancePanel{
		rows: rows, centroids: centroids, difference: make([]float64, rows.matrix.Dims()),
		products:      make([]float64, simd.RoundUp(centroids.len(), linalg.PanelWidth)*linalg.PanelWidth),
		relativeError: 1.1 * rows.panels.GetErrorBound(),
	}
	if rows.canOverflow || centroids.canOverflow {
		p.relativeError = math.NaN()
	}
	return p
}

// load returns the number of rows in the panel that starts at firstRow.
func (p *distancePanel) load(firstRow int) (rowCount int) {
	p.firstRow, rowCount = firstRow, min(linalg.PanelWidth, p.rows.len()-firstRow)
	clear(p.products[:p.centroids.len()*linalg.PanelWidth])
	p.centroids.panels.AddProducts(p.products, linalg.PanelWidth, p.rows.panels.Slice(firstRow, firstRow+rowCount))
	return rowCount
}

// boundError bounds the error of estimates up to that size for a row x, since ‖c‖² ≤ 2‖x‖² + 2‖x − c‖². It is NaN
// after an overflow.
func (p *distancePanel) boundError(squaredNorm, estimate float64) float64 {
	const underflowError = 1e-30
	return p.relativeError*(3*squaredNorm+2*estimate) + underflowError
}

// isAccurate reports whether an estimate is good enough as a term of the inertia. Its usual error is far smaller.
func isAccurate(estimate, errorBound float64) bool { return estimate > 16*errorBound }

func (p *distancePanel) computeExact(lane, centroid int) float64 {
	p.rows.readRow(p.difference, p.firstRow+lane)
	squaredDistance, _ := simd.Best().Center64(p.difference, p.difference, p.centroids.row(centroid))
	return squaredDistance
}

// writeMinima sets dst[lane] to the smaller of limits[lane] and that row's squared distance to centroid.
func (p *distancePanel) writeMinima(dst, limits []float64, centroid int) {
	dst, products := dst[:len(limits)], p.products[centroid*linalg.PanelWidth:][:len(limits)]
	squaredNorms, offset := p.rows.squaredNorms[p.firstRow:][:len(limits)], p.centroids.squaredNorms[centroid]
	for lane, limit := range limits {
		squaredDistance := products[lane] + offset + squaredNorms[lane]
		if !isAccurate(squaredDistance, p.boundError(squaredNorms[lane], squaredDistance)) {
			squaredDistance = p.computeExact(lane, centroid)
		}
		// Non-negative floats order like their bits, whose minimum needs no branch.
		dst[lane] = math.Float64frombits(min(math.Float64bits(squaredDistance), math.Float64bits(limit)))
	}
}

// assign writes the panel's labels, which are those of float64 arithmetic, and the squared distances.
func (p *distancePanel) assign(labels []int, squaredDistances []float64) {
	var found simd.NearestTwo
	simd.Best().FindNearestTwo(&found, p.products, p.centroids.squaredNorms[:p.centroids.len()])
	for lane, squaredNorm := range p.rows.squaredNorms[p.firstRow:][:len(labels)] {
		nearest := found[simd.NearestValues][lane] + squaredNorm
		errorBound := p.boundError(squaredNorm, math.Abs(nearest))
		limit := found[simd.NearestValues][lane] + 2*errorBound
		if found[simd.SecondValues][lane] > limit && isAccurate(nearest, errorBound) {
			labels[lane], squaredDistances[lane] = int(found[simd.NearestIndices][lane]), nearest
		} else {
			labels[lane], squaredDistances[lane] = p.findNearestExactly(lane, limit)
		}
	}
}

// findNearestExactly skips the centroids whose ‖c‖² − 2x·c exceeds limit, which may be NaN.
func (p *distancePanel) findNearestExactly(lane int, limit float64) (label int, squaredDistance float64) {
	squaredDistance = math.Inf(1)
	for c := range p.centroids.len() {
		if p.products[c*linalg.PanelWidth+lane]+p.centroids.squaredNorms[c] > limit {
			continue
		}
		if exact := p.computeExact(lane, c); exact < squaredDistance {
			label, squaredDistance = c, exact
		}
	}
	return label, squaredDistance
}
