package simd

import (
	"math/bits"
	"unsafe"
)

// SparseDepthStep divides the length of a SparseTile's vectors.
const SparseDepthStep = 32

// SparseTileRows is the number of rows that a SparseTile multiplies per call.
const SparseTileRows = 4

// sparseColumnStep is the maximum number of columns that the kernel processes per iteration.
const sparseColumnStep = 4

// minRowsPerColumn is the mean number of rows that must select a column for the tile kernel to beat the row kernel.
const minRowsPerColumn = 2

// SparseTile computes selected columns of an int16 product, without packing its operands.
type SparseTile struct {
	implementation *Implementation
	depth          int
	columns        []*int16
	indices        []int32
	union          []uint64
	// starts points at the current rows, and prefetch at the halves of the next ones.
	starts   [SparseTileRows]*int16
	prefetch [2 * SparseTileRows]*int16
}

// NewSparseTile returns a tile of up to cols columns. depth must be a multiple of SparseDepthStep.
func (s *Implementation) NewSparseTile(depth, cols int) *SparseTile {
	if depth%SparseDepthStep != 0 {
		panic("simd: depth is not a multiple of SparseDepthStep")
	}
	return &SparseTile{
		implementation: s, depth: depth, columns: make([]*int16, 0, cols),
		indices: make([]int32, cols+sparseColumnStep), union: make([]uint64, (cols+63)/64),
	}
}

// SetColumns uses the given rows of matrix as the tile's columns.
func (p *SparseTile) SetColumns(matrix []int16, stride int, rows []int32) {
	p.columns = p.columns[:len(rows)]
	for j, row := range rows {
		p.columns[j] = checkedPointer(matrix[int(row)*stride:], p.depth)
	}
}

// Multiply sets out[i×strideOut + j] to the dot product of matrix row rows[i] and column j, for each bit j of masks[i],
// and prefetches the rows after len(masks). It may set the other elements of SparseTileRows rows too. There are at
// most SparseTileRows masks, and none is zero.
func (p *SparseTile) Multiply(out []int32, strideOut int, matrix []int16, stride int, rows []int32, masks [][]uint64) {
	row := func(i int) []int16 { return matrix[int(rows[min(i, len(rows)-1)])*stride:][:p.depth] }
	pairCount, unionCount := 0, 0
	for word := range masks[0] {
		p.union[word] = 0
		for _, mask := range masks {
			p.union[word] |= mask[word]
			pairCount += bits.OnesCount64(mask[word])
		}
		unionCount += bits.OnesCount64(p.union[word])
	}
	// Loading a column costs more than one product with it, so rows that share columns are multiplied together.
	if multiplyRow := p.implementation.sparseInt16Row; multiplyRow != nil && pairCount < minRowsPerColumn*unionCount {
		for i, mask := range masks {
			multiplyRow(&out[i*strideOut], &row(i)[0], &row(i + 1)[0], &p.columns[0], p.depth,
				p.listColumns(mask, out[i*strideOut:]))
		}
		return
	}
	for i := range p.starts {
		next := row(SparseTileRows + i)
		p.starts[i], p.prefetch[2*i], p.prefetch[2*i+1] = &row(i)[0], &next[0], &next[p.depth/2]
	}
	p.implementation.sparseInt16Tile(&out[0], strideOut, &p.starts, &p.prefetch, &p.columns[0], p.depth,
		p.listColumns(p.union[:len(masks[0])], out[(SparseTileRows-1)*strideOut:]))
}

// listColumns returns the indices of the set bits, followed by padding. It panics unless they index columns and out.
func (p *SparseTile) listColumns(selected []uint64, out []int32) []int32 {
	indices, count := p.indices, 0
	for word, mask := range selected {
		for ; mask != 0; mask &= mask - 1 {
			indices[count] = int32(64*word + bits.TrailingZeros64(mask))
			count++
		}
	}
	last := indices[count-1]
	_, _ = p.columns[last], out[last]
	for i := range sparseColumnStep {
		indices[count+i] = last
	}
	return indices[:count]
}

// The assembly may read the padding that follows indices.
func sparseInt16TileGo(
	out *int32, strideOut int, rows *[SparseTileRows]*int16, _ *[2 * SparseTileRows]*int16, columns **int16, depth int,
	indices []int32,
) {
	for i, row := range rows {
		sparseInt16RowGo(&sliceAt(out, i*strideOut, 1)[0], row, nil, columns, depth, indices)
	}
}

func sparseInt16RowGo(out *int32, row, _ *int16, columns **int16, depth int, indices []int32) {
	for _, index := range indices {
		column := unsafe.Slice(sliceAt(columns, int(index), 1)[0], depth)
		var sum int32
		for k, v := range unsafe.Slice(row, depth) {
			sum += int32(v) * int32(column[k])
		}
		sliceAt(out, int(index), 1)[0] = sum
	}
}
