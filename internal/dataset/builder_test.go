package dataset

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lukechampine.com/blake3"
)

// computeReferenceID follows the documented definition.
func computeReferenceID(rows, dims int, values []float64) string {
	le := binary.LittleEndian
	message := le.AppendUint64(le.AppendUint64([]byte("genscore set 1\n"), uint64(rows)), uint64(dims))
	chunkRows := 1
	for 2*chunkRows*dims <= 1<<18 {
		chunkRows *= 2
	}
	for chunk := range slices.Chunk(values, chunkRows*dims) {
		var bytes32, bytes64 []byte
		exact := true
		for _, v := range chunk {
			if v == 0 {
				v = 0
			}
			exact = exact && float64(float32(v)) == v
			bytes32 = le.AppendUint32(bytes32, math.Float32bits(float32(v)))
			bytes64 = le.AppendUint64(bytes64, math.Float64bits(v))
		}
		size, sum := byte(8), blake3.Sum256(bytes64)
		if exact {
			size, sum = 4, blake3.Sum256(bytes32)
		}
		message = append(append(message, size), sum[:]...)
	}
	sum := blake3.Sum256(message)
	return hex.EncodeToString(sum[:])
}

func TestIDNeverChanges(t *testing.T) {
	values := make([]float64, 3*70_000)
	for i := range values {
		values[i] = float64(i)
	}
	values[len(values)-1] = 0.1
	const expected = "ee75e4c6a895e6946a5e582484da8a00281a8e62d4e7ec51477717604171a0f1"
	if actual := New(70_000, 3, values).ID(); actual != expected || computeReferenceID(70_000, 3, values) != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestBuilderMatchesReferenceIDAndExtent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for iteration := range 24 {
		dims := []int{1, 7, 2048, 300_001}[iteration%4]
		rows := 1 + random.IntN(1+[]int{3000, 900_000}[iteration/4%2]/dims)
		values := make([]float64, rows*dims)
		for i := range values {
			values[i] = float64(float32(random.NormFloat64())) * float64(random.IntN(3)) // Some are -0.
		}
		isFloat32 := iteration/8 == 0
		if !isFloat32 {
			values[random.IntN(len(values))] = 0.1
		}
		expected := Extent{FirstInfinite: -1}
		if index := random.IntN(2 * len(values)); index < len(values) && values[index] != 0.1 {
			values[index], expected.FirstInfinite = math.Inf(-1), index
		}
		for _, v := range values {
			if !math.IsInf(v, 0) {
				expected.MaxAbs = max(expected.MaxAbs, math.Abs(v))
			}
		}
		var reserved int64
		b := NewBuilder(rows*random.IntN(2), dims, func(n int64) error { reserved += n; return nil })
		for batch := range slices.Chunk(values, 1+random.IntN(100_000)) {
			if err := b.Append(batch); err != nil {
				t.Fatal(err)
			}
		}
		matrices := []*Matrix{b.Finish(Meta{}), New(rows, dims, slices.Clone(values))}
		if matrices[0].IsFloat32() != isFloat32 || reserved < matrices[0].SizeBytes() {
			t.Fatalf("iteration %d: float32 is %v, with %d bytes reserved for %d",
				iteration, !isFloat32, reserved, matrices[0].SizeBytes())
		}
		if isFloat32 {
			raw := make([]float32, len(values))
			convertToFloat32(raw, values)
			b = NewBuilder(rows, dims, nil)
			if err := b.ReadFloat32(bytes.NewReader(reinterpret[byte](raw)), len(raw)); err != nil {
				t.Fatal(err)
			}
			matrices = append(matrices, b.Finish(Meta{}))
		}
		id := computeReferenceID(rows, dims, values)
		for i, matrix := range matrices {
			if matrix.ID() != id || matrix.Extent() != expected || !slices.Equal(matrix.Values(), values) {
				t.Fatalf("iteration %d, matrix %d: id %s, extent %v; expected %s, %v",
					iteration, i, matrix.ID(), matrix.Extent(), id, expected)
			}
		}
	}
}

func TestBuilderLocatesInvalidCell(t *testing.T) {
	for _, invalid := range []float64{math.NaN(), math.Inf(1)} {
		for _, filler := range []float64{1, 0.1} {
			values := slices.Repeat([]float64{filler}, 5000)
			values[3217] = invalid
			if err := NewBuilder(0, 10, nil).Append(values); err == nil ||
				!strings.Contains(err.Error(), "row 321, column 7") {
				t.Errorf("%v among %v: got %v", invalid, filler, err)
			}
		}
	}
}

func convertToFloat32(dst []float32, src []float64) {
	for i, v := range src {
		dst[i] = float32(v)
	}
}
