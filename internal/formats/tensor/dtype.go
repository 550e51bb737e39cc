package tensor

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/x448/float16"

	"github.com/genscore/genscore/internal/formats/number"
)

// Dtype is the binary representation of a number.
type Dtype struct {
	Name        string
	size        int
	IsBigEndian bool
	// convert fills dst from little-endian src, and returns the number of converted values. If that is less than
	// len(dst), errorReason describes the next value.
	convert     func(dst []float64, src []byte) int
	errorReason string
}

// LookUpDtype returns the type for a NumPy kind and size, such as "f4".
func LookUpDtype(code string) (Dtype, bool) {
	order := binary.LittleEndian
	switch code {
	case "b1":
		return newExactDtype("bool", 1, func(b []byte) float64 { return float64(min(b[0], 1)) }), true
	case "u1":
		return Dtype{Name: "uint8", size: 1, convert: convertUint8}, true
	case "i1":
		return newExactDtype("int8", 1, func(b []byte) float64 { return float64(int8(b[0])) }), true
	case "u2":
		return newExactDtype("uint16", 2, func(b []byte) float64 { return float64(order.Uint16(b)) }), true
	case "i2":
		return newExactDtype("int16", 2, func(b []byte) float64 { return float64(int16(order.Uint16(b))) }), true
	case "u4":
		return newExactDtype("uint32", 4, func(b []byte) float64 { return float64(order.Uint32(b)) }), true
	case "i4":
		return newExactDtype("int32", 4, func(b []byte) float64 { return float64(int32(order.Uint32(b))) }), true
	case "u8":
		return Dtype{Name: "uint64", size: 8, convert: convertInt64[uint64], errorReason: number.InexactInteger}, true
	case "i8":
		return Dtype{Name: "int64", size: 8, convert: convertInt64[int64], errorReason: number.InexactInteger}, true
	case "f2":
		return Dtype{Name: "float16", size: 2, convert: convertFloat16}, true
	case "bf2":
		return Dtype{Name: "bfloat16", size: 2, convert: convertBfloat16}, true
	case "f4":
		return Dtype{Name: "float32", size: 4, convert: convertFloat32}, true
	case "f8":
		return Dtype{Name: "float64", size: 8, convert: convertFloat64}, true
	case "f16":
		return Dtype{Name: "longdouble", size: 16, convert: convertExtended,
			errorReason: `is not an x86 long double within the range of float64; save x.astype("float64")`}, true
	}
	return Dtype{}, false
}

// newExactDtype returns a type that converts to float64 without loss. It costs a call per value, so the common types
// have their own loops.
func newExactDtype(typeName string, size int, value func([]byte) float64) Dtype {
	return Dtype{Name: typeName, size: size, convert: func(dst []float64, src []byte) int {
		for i := range dst {
			dst[i] = value(src[i*size:])
		}
		return len(dst)
	}}
}

func convertUint8(dst []float64, src []byte) int {
	for i, b := range src[:len(dst)] {
		dst[i] = float64(b)
	}
	return len(dst)
}

var getFloat16Table = sync.OnceValue(func() *[1 << 16]float32 {
	var values [1 << 16]float32
	for bits := range values {
		values[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return &values
})

func convertFloat16(dst []float64, src []byte) int {
	values := getFloat16Table()
	for i := range dst {
		dst[i] = float64(values[binary.LittleEndian.Uint16(src[2*i:2*i+2])])
	}
	return len(dst)
}

func convertBfloat16(dst []float64, src []byte) int {
	for i := range dst {
		dst[i] = float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:2*i+2])) << 16))
	}
	return len(dst)
}

func convertFloat32(dst []float64, src []byte) int {
	for i := range dst {
		dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i : 4*i+4])))
	}
	return len(dst)
}

func convertFloat64(dst []float64, src []byte) int {
	for i := range dst {
		dst[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i : 8*i+8]))
	}
	return len(dst)
}

func convertInt64[T int64 | uint64](dst []float64, src []byte) int {
	for i := range dst {
		n := T(binary.LittleEndian.Uint64(src[8*i : 8*i+8]))
		if uint64(n) >= 1<<53 && !number.IsExactInFloat64(n) {
			return i
		}
		dst[i] = float64(n)
	}
	return len(dst)
}

const extendedBias, extendedSpecial = 16383, 0x7fff

// convertExtended rounds x86's 80-bit floats, which have 6 bytes of arbitrary padding.
func convertExtended(dst []float64, src []byte) int {
	if isBinary128(src[:16*len(dst)]) {
		return 0
	}
	for i := range dst {
		mantissa, signAndExponent := binary.LittleEndian.Uint64(src[16*i:]), binary.LittleEndian.Uint16(src[16*i+8:])
		exponent := int(signAndExponent & extendedSpecial)
		v := math.Ldexp(float64(mantissa), exponent-extendedBias-63)
		switch {
		case exponent != 0 && mantissa>>63 == 0, exponent != extendedSpecial && math.IsInf(v, 0):
			return i
		case exponent == extendedSpecial && mantissa<<1 != 0:
			v = math.NaN()
		}
		dst[i] = math.Copysign(v, float64(int16(signAndExponent)))
	}
	return len(dst)
}

// isBinary128 detects the IEEE binary128 values that other architectures save under the same dtype: a plausible
// exponent in the last two bytes of each nonzero value, and none at the x86 position.
func isBinary128(src []byte) (found bool) {
	isPlausibleExponent := func(b []byte) bool {
		return binary.LittleEndian.Uint16(b)&extendedSpecial-(extendedBias-1024) < 2048
	}
	for value := range slices.Chunk(src, 16) {
		if isPlausibleExponent(value[14:]) {
			found = true
		} else if isPlausibleExponent(value[8:]) || value[15]&0x7f != 0 {
			return false
		}
	}
	return found && !isPlausibleExponent(src[8:])
}

// decode is convert for either byte order. It may modify src.
func (t Dtype) decode(dst []float64, src []byte) int {
	if t.IsBigEndian {
		for value := range slices.Chunk(src, t.size) {
			slices.Reverse(value)
		}
	}
	return t.convert(dst, src)
}
