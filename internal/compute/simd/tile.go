package simd

import "unsafe"

// Every tile's Rows divides RowStep, and its Cols divides ColStep.
const (
	RowStep = 12
	ColStep = 32
)

// Tile multiplies rows that lie at a stride by vectors packed into panels, with
// Rows × Cols sums in registers.
//
// A panel holds Cols vectors, interleaved: for float64, element k of vector j is
// at k×Cols + j. For int16 the same holds of pairs of elements, so depth is even.
type Tile[In int16 | float64, Out int32 | float64] struct {
	Rows, Cols int

	step      int
	run       func(a *In, strideA, rows int, panel *In, depth int, out *Out, strideOut int, add bool)
	transpose func(panel *[2]In, cols int, rows *[2]In, stride, depth int)
}

// Pack stores x as vector j of the panels, whose depth is len(x).
func (t *Tile[In, Out]) Pack(panels []In, j int, x []In) {
	lane := j % t.Cols
	panel := panels[(j-lane)*len(x):][:t.Cols*len(x)]
	if t.step == 1 {
		scatter(panel[lane:], t.Cols, x)
		return
	}
	scatter(pairsOf(panel)[lane:], t.Cols, pairsOf(x))
}

// PackRows packs count strided vectors, starting at vector 0, faster than Pack. For int16, stride must be even.
func (t *Tile[In, Out]) PackRows(panels, rows []In, stride, count, depth int) {
	if t.step == 1 {
		interleave(panels, t.Cols, rows, stride, 0, count, 0, depth)
		return
	}
	to, from, stride, depth := pairsOf(panels), pairsOf(rows), stride/2, depth/2
	alignedRows, alignedDepth := count/transposeRows*transposeRows, depth/transposeStep*transposeStep
	for j := 0; j < alignedRows && alignedDepth > 0; j += transposeRows {
		lane := j % t.Cols
		t.transpose(checkedPointer(to[(j-lane)*depth+lane:], (depth-1)*t.Cols+transposeRows), t.Cols,
			checkedPointer(from[j*stride:], (transposeRows-1)*stride+depth), stride, alignedDepth)
	}
	interleave(to, t.Cols, from, stride, 0, alignedRows, alignedDepth, depth)
	interleave(to, t.Cols, from, stride, alignedRows, count, 0, depth)
}

// The packing kernel transposes transposeStep pairs of transposeRows rows per iteration.
const transposeRows, transposeStep = 8, 4

func transposePairsGo(panel *[2]int16, cols int, rows *[2]int16, stride, depth int) {
	for j := range transposeRows {
		scatter(sliceAt(panel, j, (depth-1)*cols+1), cols, sliceAt(rows, j*stride, depth))
	}
}

func pairsOf[T any](s []T) [][2]T { return unsafe.Slice((*[2]T)(unsafe.Pointer(&s[0])), len(s)/2) }

// interleave packs the elements from start on of the vectors in [from, to), a few cache lines at a time.
func interleave[T any](panels []T, cols int, rows []T, stride, from, to, start, depth int) {
	const run = 64
	for top := from - from%cols; top < to; top += cols {
		for k := start; k < depth; k += run {
			for j := max(from, top); j < min(to, top+cols); j++ {
				scatter(panels[top*depth+k*cols+j-top:], cols, rows[j*stride+k:][:min(run, depth-k)])
			}
		}
	}
}

func scatter[T any](dst []T, stride int, x []T) {
	for k, v := range x {
		dst[k*stride] = v
	}
}

// Multiply sets out[i×strideOut + j] to the dot product of a[i×strideA:][:depth]
// and vector j of the panels, or adds it, for i < rows and j < cols.
// rows is a positive multiple of Rows, cols of Cols, and depth is positive.
func (t *Tile[In, Out]) Multiply(
	out []Out, strideOut int, a []In, strideA, rows int, panels []In, cols, depth int, add bool,
) {
	if rows%t.Rows != 0 || cols%t.Cols != 0 || depth%t.step != 0 || min(rows, cols, depth, strideA, strideOut) < 1 {
		panic("simd: the shape does not fit the tile")
	}
	_, _, _ = a[(rows-1)*strideA+depth-1], panels[cols*depth-1], out[(rows-1)*strideOut+cols-1]
	// A band of rows stays in the L1 cache while it is multiplied by every panel.
	const cacheBytes = 16 << 10
	band := t.Rows * max(1, cacheBytes/(t.Rows*depth*int(unsafe.Sizeof(a[0]))))
	for i := 0; i < rows; i += band {
		for j := 0; j < cols; j += t.Cols {
			t.run(&a[i*strideA], strideA, min(band, rows-i), &panels[j*depth], depth, &out[i*strideOut+j], strideOut,
				add)
		}
	}
}

const portableRows, portableCols = 1, 8

func float64TileGo(a *float64, strideA, rows int, panel *float64, depth int, out *float64, strideOut int, add bool) {
	columns := unsafe.Slice((*[portableCols]float64)(unsafe.Pointer(panel)), depth)
	for i := range rows {
		var s0, s1, s2, s3, s4, s5, s6, s7 float64
		for k, v := range sliceAt(a, i*strideA, depth) {
			c := &columns[k]
			s0, s1, s2, s3 = s0+v*c[0], s1+v*c[1], s2+v*c[2], s3+v*c[3]
			s4, s5, s6, s7 = s4+v*c[4], s5+v*c[5], s6+v*c[6], s7+v*c[7]
		}
		storeSums(sliceAt(out, i*strideOut, portableCols), [portableCols]float64{s0, s1, s2, s3, s4, s5, s6, s7}, add)
	}
}

func int16TileGo(a *int16, strideA, rows int, panel *int16, depth int, out *int32, strideOut int, add bool) {
	columns := unsafe.Slice((*[portableCols][2]int16)(unsafe.Pointer(panel)), depth/2)
	for i := range rows {
		var sums [portableCols]int32
		row := sliceAt(a, i*strideA, depth)
		for k := range columns {
			even, odd := int32(row[2*k]), int32(row[2*k+1])
			for j, c := range &columns[k] {
				sums[j] += even*int32(c[0]) + odd*int32(c[1])
			}
		}
		storeSums(sliceAt(out, i*strideOut, portableCols), sums, add)
	}
}

func storeSums[T int32 | float64](out []T, sums [portableCols]T, add bool) {
	for j, sum := range sums {
		if add {
			sum += out[j]
		}
		out[j] = sum
	}
}

// sliceAt returns the n elements at p + offset. The reference implementations share the assembly's pointer signatures.
func sliceAt[T any](p *T, offset, n int) []T { return unsafe.Slice(p, offset+n)[offset:] }
