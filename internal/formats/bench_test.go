package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func drawNormalRows(rows, dims int, round func(float64) float64) [][]float64 {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, rows*dims)
	for i := range values {
		values[i] = round(random.NormFloat64())
	}
	return slices.Collect(slices.Chunk(values, dims))
}

func benchmarkRead(b *testing.B, name, file string) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		b.ReportAllocs()
		for b.Loop() {
			matrix, _, err := readString(b, file, "")
			must(matrix, err).ID()
		}
	})
}

func BenchmarkNPY(b *testing.B) {
	for _, shape := range [][2]int{{200, 8}, {10_000, 2048}} {
		values := make([]float32, shape[0]*shape[1])
		for i := range values {
			values[i] = rand.Float32()
		}
		name := fmt.Sprintf("%d,%d", shape[0], shape[1])
		benchmarkRead(b, name, buildNPY("<f4", "False", name, packBytes(values)))
	}
}

// benchmarkJSON compares Read with encoding/json, which decodes the file into a T.
func benchmarkJSON[T any](b *testing.B, name string, file []byte) {
	benchmarkRead(b, name+"/json", string(file))
	b.Run(name+"/encoding-json", func(b *testing.B) {
		b.SetBytes(int64(len(file)))
		for b.Loop() {
			must(0, json.Unmarshal(file, new(T)))
		}
	})
}

func BenchmarkMixedCSV(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var file strings.Builder
	file.WriteString("a,b,c,d,e,f,g,h,i,j,k,l,m,n,o\n")
	for range 200_000 {
		for range 7 {
			fmt.Fprintf(&file, "category %d,%d,", random.IntN(12), random.IntN(1000))
		}
		fmt.Fprintf(&file, "%.2f\n", random.NormFloat64())
	}
	b.SetBytes(int64(file.Len()))
	for b.Loop() {
		result, _, err := readDataset(b, file.String(), "")
		must(result, err)
	}
}

func BenchmarkText(b *testing.B) {
	identity := func(v float64) float64 { return v }
	benchmarkJSON[[]float64](b, "flat", must(json.Marshal(drawNormalRows(1, 200_000, identity)[0])))
	benchmarkJSON[[][]float64](b, "indented", must(json.MarshalIndent(drawNormalRows(2000, 256, identity), "", "  ")))
	for name, rows := range map[string][][]float64{
		"small":  drawNormalRows(200, 8, math.Abs),
		"long":   drawNormalRows(2000, 256, identity),
		"narrow": drawNormalRows(100_000, 2, identity),
		"short":  drawNormalRows(2000, 256, func(v float64) float64 { return math.Round(v*1000) / 1000 }),
		"pixels": drawNormalRows(2000, 256, func(v float64) float64 { return math.Round(math.Abs(v) * 80) }),
	} {
		file := bytes.ReplaceAll(must(json.Marshal(rows)), []byte(","), []byte(", "))
		benchmarkJSON[[][]float64](b, name, file)
		benchmarkRead(b, name+"/csv", strings.ReplaceAll(strings.Trim(string(file), "[]"), "], [", "\n"))
	}
}
