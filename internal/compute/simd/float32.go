package simd

// Float32PanelWidth is the number of columns in a row-major float32 panel.
const Float32PanelWidth = 48

// float32Kernels holds the float32 kernels of one instruction set, which have twice the float64 tile's throughput.
type float32Kernels struct {
	// rows × cols sums are in registers. Both divide Float32PanelWidth.
	rows, cols            int
	addOuterProducts      func(out *float64, stride int, a, b *float32, depth int)
	packFloat32           func(panels *float32, stride int, x []float64, sums, squares *float64)
	roundLanes            func(dst []float32, src *float64, stride int)
	sortNetwork8          func(x *float32, span, groups, ordering int)
	sumSquaredDifferences func(sums *float64, x, y []float32, pairs *byte, count int)
}

var float32KernelsGo = float32Kernels{
	rows: 1, cols: Float32PanelWidth, addOuterProducts: addOuterProductsGo, packFloat32: packFloat32Go,
	roundLanes: roundLanesGo, sortNetwork8: sortNetwork8Go[float32], sumSquaredDifferences: sumSquaredDifferencesGo,
}

// AddOuterProducts adds Σ a[k×w + i] × b[k×w + j] over the panels' rows k to out[i×stride + j], where w is
// Float32PanelWidth. The sum is accumulated in float32. It may skip the rows of out from rowCount on.
func (s *Implementation) AddOuterProducts(out []float64, stride, rowCount int, a, b []float32) {
	depth := len(a) / Float32PanelWidth
	_, _ = out[(Float32PanelWidth-1)*stride:][Float32PanelWidth-1], b[depth*Float32PanelWidth-1]
	for j := 0; j < Float32PanelWidth; j += s.algebra.float32Kernels.cols {
		for i := 0; i < min(rowCount, Float32PanelWidth); i += s.algebra.float32Kernels.rows {
			s.algebra.float32Kernels.addOuterProducts(&out[i*stride+j], stride, &a[i], &b[j], depth)
		}
	}
}

func addOuterProductsGo(out *float64, _ int, a, b *float32, depth int) {
	var sums [Float32PanelWidth]float32
	for k := range depth {
		cell := sliceAt(a, k*Float32PanelWidth, 1)[0]
		for j, v := range (*[Float32PanelWidth]float32)(sliceAt(b, k*Float32PanelWidth, Float32PanelWidth)) {
			sums[j] += cell * v
		}
	}
	for j, sum := range sums {
		sliceAt(out, 0, Float32PanelWidth)[j] += float64(sum)
	}
}

// PackFloat32 converts x to one float32 row of the panels, which are stride apart, and adds x to sums and its squares
// to squares. len(x) must be a positive multiple of Float32PanelWidth.
func (s *Implementation) PackFloat32(panels []float32, stride int, x, sums, squares []float64) {
	if len(x) == 0 || len(x)%Float32PanelWidth != 0 {
		panic("simd: len(x) is not a positive multiple of Float32PanelWidth")
	}
	_ = panels[(len(x)/Float32PanelWidth-1)*stride:][Float32PanelWidth-1]
	s.algebra.float32Kernels.packFloat32(&panels[0], stride, x, checkedPointer(sums, len(x)),
		checkedPointer(squares, len(x)))
}

func packFloat32Go(panels *float32, stride int, x []float64, sums, squares *float64) {
	allSums, allSquares := sliceAt(sums, 0, len(x)), sliceAt(squares, 0, len(x))
	for j, v := range x {
		sliceAt(panels, j/Float32PanelWidth*stride, Float32PanelWidth)[j%Float32PanelWidth] = float32(v)
		allSums[j] += v
		allSquares[j] += v * v
	}
}
