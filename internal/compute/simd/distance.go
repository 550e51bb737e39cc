package simd

import (
	"math/bits"
	"unsafe"
)

// The kernels in this file compute the reference squared distance: float64, summed in column order, without fused
// multiply-add. All implementations are bitwise identical.

// Lanes is the number of points in a panel of SquaredDistances and BoxWithinRadius. Coordinate k of point j is at
// k×Lanes + j.
const Lanes = 32

// SquaredDistances sets out[i×Lanes + j] to the squared distance between row i and the panel's point j, and bit j of
// masks[i] to whether it is at most radius[i], for each bit i of selected. The rows are contiguous, and selected
// must not be zero.
func (s *Implementation) SquaredDistances(
	out *[Lanes * Lanes]float64, masks *[Lanes]uint32, selected uint32, rows, panel []float64, radius *[Lanes]float64,
) {
	depth := len(panel) / Lanes
	s.squaredDistances(&out[0], masks, selected, checkedPointer(rows, bits.Len32(selected)*depth), &panel[0], depth,
		radius)
}

func squaredDistancesGo(
	out *float64, masks *[Lanes]uint32, selected uint32, rows, panel *float64, depth int, radius *[Lanes]float64,
) {
	for ; selected != 0; selected &= selected - 1 {
		i := bits.TrailingZeros32(selected)
		sums := (*[Lanes]float64)(sliceAt(out, i*Lanes, Lanes))
		clear(sums[:])
		for k, v := range sliceAt(rows, i*depth, depth) {
			for j, point := range (*[Lanes]float64)(sliceAt(panel, k*Lanes, Lanes)) {
				sums[j] += square(v - point)
			}
		}
		masks[i] = maskWithinRadius(sums, func(int) float64 { return radius[i] })
	}
}

// square converts its product so that the compiler cannot fuse it into a sum.
func square(v float64) float64 { return float64(v * v) }

func maskWithinRadius(sums *[Lanes]float64, radius func(j int) float64) (mask uint32) {
	for j, sum := range sums {
		if sum <= radius(j) {
			mask |= 1 << j
		}
	}
	return mask
}

// BoxWithinRadius sets bit j if the squared distance from the panel's point j to the box is at most radius[j]. The box
// interleaves the lower and upper bound of each column. Rounding is monotonic, so the distance is a lower bound on
// SquaredDistances for every point in the box.
func (s *Implementation) BoxWithinRadius(box, panel []float64, radius *[Lanes]float64) uint32 {
	depth := len(panel) / Lanes
	return s.boxWithinRadius(checkedPointer(box, 2*depth), &panel[0], depth, radius)
}

func boxWithinRadiusGo(box, panel *float64, depth int, radius *[Lanes]float64) uint32 {
	var sums [Lanes]float64
	for k := range depth {
		side := sliceAt(box, 2*k, 2)
		for j, point := range (*[Lanes]float64)(sliceAt(panel, k*Lanes, Lanes)) {
			sums[j] += square(min(max(point, side[0]), side[1]) - point)
		}
	}
	return maskWithinRadius(&sums, func(j int) float64 { return radius[j] })
}

// pairStep is the number of columns that the pair kernels take at a time.
const pairStep = 8

// RowPairs holds four pairs of rows of equal length, and their squared distances.
type RowPairs[T float32 | float64] struct {
	// Rows 2i and 2i+1 are pair i.
	Rows [8][]T
	// Sums receives the squared distances.
	Sums [4]float64

	starts [8]*T
}

// PairDistances32 fills p.Sums.
func (s *Implementation) PairDistances32(p *RowPairs[float32]) { p.computeDistances(s.pairDistances32) }

// PairDistances64 fills p.Sums.
func (s *Implementation) PairDistances64(p *RowPairs[float64]) { p.computeDistances(s.pairDistances64) }

func (p *RowPairs[T]) computeDistances(loop func(*[4]float64, *[8]*T, int)) {
	depth := len(p.Rows[0])
	for i, row := range &p.Rows {
		p.starts[i] = checkedPointer(row, depth)
	}
	p.Sums = [4]float64{}
	n := depth / pairStep * pairStep
	if n > 0 {
		loop(&p.Sums, &p.starts, n)
	}
	for pair := range p.Sums {
		p.Sums[pair] = addSquares(p.Sums[pair], p.Rows[2*pair][n:], p.Rows[2*pair+1][n:])
	}
}

func pairDistancesGo[T float32 | float64](sums *[4]float64, rows *[8]*T, depth int) {
	for pair := range sums {
		sums[pair] = addSquares(0, unsafe.Slice(rows[2*pair], depth), unsafe.Slice(rows[2*pair+1], depth))
	}
}

func addSquares[T float32 | float64](sum float64, x, y []T) float64 {
	for k, v := range x {
		sum += square(float64(v) - float64(y[k]))
	}
	return sum
}
