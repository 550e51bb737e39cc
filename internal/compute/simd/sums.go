package simd

import (
	"math"
	"slices"
	"unsafe"
)

// sumsStep is the number of values that these kernels take at a time.
const sumsStep = 8

// sums holds the elementwise kernels that map a row of dot products to a reduction.
type sums struct {
	dequantize           func(dst []float64, dots *int32, scales, terms *float64, scale, term float64)
	cube                 func(x []float64)
	expSum               func(x []float64, from, rate, floor float64, table *float64) (sum float64)
	accumulateMoments    func(totals []float64, x *float64) (sum, squares float64)
	addSigned            func(totals []float64, dots *int32, signs *int8, scale float64)
	affine               func(dst []float64, x, slopes, terms *float64) (minimum float64)
	addWeightedResiduals func(totals []float64, weights, x, terms *float64, weight float64)
	extendRanges         func(x []float64, low, high *float64)
}

var sumsGo = sums{dequantize: dequantizeGo, cube: cubeGo, expSum: expSumGo, accumulateMoments: accumulateMomentsGo,
	addSigned: addSignedGo, affine: affineGo, addWeightedResiduals: addWeightedResidualsGo,
	extendRanges: extendRangesGo}

// vectorLength returns how many of n values the assembly processes; the reference implementation takes the remainder.
func vectorLength(n int) int { return n / sumsStep * sumsStep }

// Dequantize sets dst[j] to dots[j] × scales[j] × scale + terms[j] + term.
func (s *Implementation) Dequantize(dst []float64, dots []int32, scales, terms []float64, scale, term float64) {
	dots, scales, terms = dots[:len(dst)], scales[:len(dst)], terms[:len(dst)]
	n := vectorLength(len(dst))
	if n > 0 {
		s.algebra.sums.dequantize(dst[:n], &dots[0], &scales[0], &terms[0], scale, term)
	}
	if n < len(dst) {
		dequantizeGo(dst[n:], &dots[n], &scales[n], &terms[n], scale, term)
	}
}

func dequantizeGo(dst []float64, dots *int32, scales, terms *float64, scale, term float64) {
	scaleSlice, termSlice := unsafe.Slice(scales, len(dst)), unsafe.Slice(terms, len(dst))
	for j, dot := range unsafe.Slice(dots, len(dst)) {
		dst[j] = float64(dot)*scaleSlice[j]*scale + (termSlice[j] + term)
	}
}

// Cube raises each value to the third power.
func (s *Implementation) Cube(x []float64) {
	n := vectorLength(len(x))
	if n > 0 {
		s.algebra.sums.cube(x[:n])
	}
	cubeGo(x[n:])
}

func cubeGo(x []float64) {
	for j, v := range x {
		x[j] = v * v * v
	}
}

// expSumTable holds the coefficients of a polynomial through (0, 1) fitted to 2^x on [−½, ½], and a rounding constant.
var expSumTable = func() (table []float64) {
	for _, constant := range []float64{
		1, 0.693147180704611, 0.24022651066657005, 0.055504103657670445,
		0.009618038121030462, 0.0013333935219664245, 0.00015466759269892194, 1.5196121428788923e-05,
		0x1.8p52 + 1023,
	} {
		table = append(table, slices.Repeat([]float64{constant}, 8)...)
	}
	return table
}()

// ExpSumInPlace sets x[j] to exp((from − x[j]) × rate) and returns their sum. The exponents
// must be under 709. The relative error is under 1e-10, but results under 1e-307 may be 0.
func (s *Implementation) ExpSumInPlace(x []float64, from, rate float64) (sum float64) {
	n, rateLog2 := vectorLength(len(x)), rate*math.Log2E
	if n > 0 {
		sum = s.algebra.sums.expSum(x[:n], from, rateLog2, -1023/rateLog2, &expSumTable[0])
	}
	return sum + expSumGo(x[n:], from, rateLog2, 0, nil)
}

func expSumGo(x []float64, from, rate, _ float64, _ *float64) (sum float64) {
	for j, v := range x {
		x[j] = math.Exp2((from - v) * rate)
		sum += x[j]
	}
	return sum
}

// AccumulateMoments adds x to totals, and returns the sums of x and of its squares.
func (s *Implementation) AccumulateMoments(totals, x []float64) (sum, squares float64) {
	totals = totals[:len(x)]
	n := vectorLength(len(x))
	if n > 0 {
		sum, squares = s.algebra.sums.accumulateMoments(totals[:n], &x[0])
	}
	if n < len(x) {
		more, tailSquares := accumulateMomentsGo(totals[n:], &x[n])
		return sum + more, squares + tailSquares
	}
	return sum, squares
}

func accumulateMomentsGo(totals []float64, x *float64) (sum, squares float64) {
	for j, v := range unsafe.Slice(x, len(totals)) {
		totals[j] += v
		sum += v
		squares += v * v
	}
	return sum, squares
}

// AddSigned adds dots[j] × signs[j] × scale to totals[j]. The signs are −1, 0 or 1.
func (s *Implementation) AddSigned(totals []float64, dots []int32, signs []int8, scale float64) {
	dots, signs = dots[:len(totals)], signs[:len(totals)]
	n := vectorLength(len(totals))
	if n > 0 {
		s.algebra.sums.addSigned(totals[:n], &dots[0], &signs[0], scale)
	}
	if n < len(totals) {
		addSignedGo(totals[n:], &dots[n], &signs[n], scale)
	}
}

func addSignedGo(totals []float64, dots *int32, signs *int8, scale float64) {
	signSlice := unsafe.Slice(signs, len(totals))
	for j, dot := range unsafe.Slice(dots, len(totals)) {
		totals[j] += float64(dot*int32(signSlice[j])) * scale
	}
}

// Affine sets dst[j] to x[j] × slopes[j] + terms[j], and returns the minimum.
func (s *Implementation) Affine(dst, x, slopes, terms []float64) (minimum float64) {
	x, slopes, terms = x[:len(dst)], slopes[:len(dst)], terms[:len(dst)]
	n := vectorLength(len(dst))
	if minimum = math.Inf(1); n > 0 {
		minimum = s.algebra.sums.affine(dst[:n], &x[0], &slopes[0], &terms[0])
	}
	if n < len(dst) {
		minimum = min(minimum, affineGo(dst[n:], &x[n], &slopes[n], &terms[n]))
	}
	return minimum
}

func affineGo(dst []float64, x, slopes, terms *float64) (minimum float64) {
	slopeSlice, termSlice := unsafe.Slice(slopes, len(dst)), unsafe.Slice(terms, len(dst))
	minimum = math.Inf(1)
	for j, v := range unsafe.Slice(x, len(dst)) {
		if dst[j] = v*slopeSlice[j] + termSlice[j]; dst[j] < minimum {
			minimum = dst[j]
		}
	}
	return minimum
}

// ExtendRanges extends each interval [low[j], high[j]] to include x[j].
func (s *Implementation) ExtendRanges(low, high, x []float64) {
	low, high = low[:len(x)], high[:len(x)]
	n := vectorLength(len(x))
	if n > 0 {
		s.algebra.sums.extendRanges(x[:n], &low[0], &high[0])
	}
	if n < len(x) {
		extendRangesGo(x[n:], &low[n], &high[n])
	}
}

func extendRangesGo(x []float64, low, high *float64) {
	lows, highs := unsafe.Slice(low, len(x)), unsafe.Slice(high, len(x))
	for j, value := range x {
		if value < lows[j] {
			lows[j] = value
		}
		if value > highs[j] {
			highs[j] = value
		}
	}
}

// AddWeightedResiduals adds weight × weights[j] × (x[j] − terms[j]) to totals[j].
func (s *Implementation) AddWeightedResiduals(totals, weights, x, terms []float64, weight float64) {
	weights, x, terms = weights[:len(totals)], x[:len(totals)], terms[:len(totals)]
	n := vectorLength(len(totals))
	if n > 0 {
		s.algebra.sums.addWeightedResiduals(totals[:n], &weights[0], &x[0], &terms[0], weight)
	}
	if n < len(totals) {
		addWeightedResidualsGo(totals[n:], &weights[n], &x[n], &terms[n], weight)
	}
}

func addWeightedResidualsGo(totals []float64, weights, x, terms *float64, weight float64) {
	weightSlice, termSlice := unsafe.Slice(weights, len(totals)), unsafe.Slice(terms, len(totals))
	for j, v := range unsafe.Slice(x, len(totals)) {
		totals[j] += weight * weightSlice[j] * (v - termSlice[j])
	}
}
