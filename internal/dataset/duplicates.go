package dataset

import (
	"context"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
)

// probeLength is the length of each of the two ranges of values that distinguish most wide rows.
const probeLength = 16

// FindDuplicateRows returns, for each row of the concatenated matrices, the index of the first equal row, which
// may be its own. It hashes a wide row in full only if its probe equals that of another row.
func FindDuplicateRows(matrices ...*Matrix) []int32 {
	if len(matrices) == 1 && matrices[0].IsDeferred() {
		return matrices[0].Source.FindDuplicateRows()
	}
	all := concatenation{matrices: matrices, dims: matrices[0].dims, seed: maphash.MakeSeed()}
	for _, matrix := range matrices {
		all.hashes = append(all.hashes, make([]uint64, matrix.rows)...)
	}
	needsFullHash := func(int) bool { return true }
	if all.dims > 4*probeLength {
		all.hash(needsFullHash, 2*probeLength, func(dst []float64, matrix *Matrix, i int) {
			matrix.copyRange(dst[:probeLength], i, all.dims*3/8)
			matrix.copyRange(dst[probeLength:], i, all.dims*5/8)
		})
		hasCollision := make([]bool, len(all.hashes))
		for row, first := range findFirstEqual(all.hashes, func(int, int) bool { return true }) {
			if int(first) != row {
				hasCollision[row], hasCollision[first] = true, true
			}
		}
		needsFullHash = func(row int) bool { return hasCollision[row] }
	}
	// Bytes can stand for values because a matrix has no NaN and no −0.
	all.hash(needsFullHash, all.dims, func(dst []float64, matrix *Matrix, i int) { matrix.CopyRow(dst, i) })
	x, y := make([]float64, all.dims), make([]float64, all.dims)
	return findFirstEqual(all.hashes, func(a, b int) bool {
		matrixA, i := all.locateRow(a)
		matrixB, j := all.locateRow(b)
		return slices.Equal(matrixA.CopyRow(x, i), matrixB.CopyRow(y, j))
	})
}

// FindDuplicateRows returns, for each row, the index of the first row with equal features, which may be its own.
func (t *Table) FindDuplicateRows() []int32 {
	features, hashes, seed := t.Features(), make([]uint64, t.Rows()), rand.Uint64()
	getBits := func(value float64) uint64 {
		if math.IsNaN(value) {
			return missingBits
		}
		return math.Float64bits(value + 0)
	}
	for _, column := range features {
		for i, value := range column.Values {
			high, low := bits.Mul64(hashes[i]^getBits(value)^seed, 0x9e3779b97f4a7c15)
			hashes[i] = high ^ low
		}
	}
	return findFirstEqual(hashes, func(a, b int) bool {
		return !slices.ContainsFunc(features, func(c Column) bool {
			return getBits(c.Values[a]) != getBits(c.Values[b])
		})
	})
}

// concatenation is the rows of matrices of one width.
type concatenation struct {
	matrices []*Matrix
	dims     int
	seed     maphash.Seed
	hashes   []uint64
}

func (j *concatenation) locateRow(row int) (*Matrix, int) {
	matrices := j.matrices
	for row >= matrices[0].rows {
		row, matrices = row-matrices[0].rows, matrices[1:]
	}
	return matrices[0], row
}

// hash computes the hashes of the selected rows from the length values that fill writes.
func (j *concatenation) hash(
	isSelected func(row int) bool, length int, fill func(dst []float64, matrix *Matrix, i int),
) {
	err := parallel.ForRanges(context.Background(), len(j.hashes), 1+(1<<17)/(length+16), func(start, end int) error {
		values := make([]float64, length)
		for row := start; row < end; row++ {
			if isSelected(row) {
				matrix, i := j.locateRow(row)
				fill(values, matrix, i)
				j.hashes[row] = maphash.Bytes(j.seed, reinterpret[byte](values))
			}
		}
		return nil
	})
	if err != nil {
		panic(err) // The loop fails only by a panic.
	}
}

// copyRange fills dst with the values of row i from the given column on.
func (s *Matrix) copyRange(dst []float64, i, column int) {
	switch {
	case s.IsFloat32():
		simd.Best().ToFloat64(dst, s.Row32(i)[column:column+len(dst)])
	case s.IsDeferred():
		for j := range dst {
			dst[j] = s.At(i, column+j)
		}
	default:
		copy(dst, s.Row64(i)[column:])
	}
}

// findFirstEqual returns, for each index, the first index with the same hash for which equal holds.
func findFirstEqual(hashes []uint64, equal func(a, b int) bool) []int32 {
	first := make([]int32, len(hashes))
	// An open-addressing table of indices plus one. A map is ten times slower.
	slots := make([]int32, 2<<bits.Len(uint(len(hashes))))
	for i, hash := range hashes {
		slot := int(hash>>1) & (len(slots) - 1)
		for slots[slot] != 0 && (hashes[slots[slot]-1] != hash || !equal(int(slots[slot]-1), i)) {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			slots[slot] = int32(i + 1)
		}
		first[i] = slots[slot] - 1
	}
	return first
}
