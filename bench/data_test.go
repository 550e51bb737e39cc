package bench

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
)

// generator returns a float32 matrix; shift offsets it from the reference distribution.
type generator func(seed uint64, rows, dims int, shift float64) *dataset.Matrix

func buildFloat32Matrix(rows, dims int, fill func(row []float64)) *dataset.Matrix {
	builder, row := dataset.NewBuilder(rows, dims, nil), make([]float64, dims)
	for range rows {
		fill(row)
		for k, v := range row {
			row[k] = float64(float32(v))
		}
		if err := builder.Append(row); err != nil {
			panic(err)
		}
	}
	return builder.Finish(dataset.Meta{})
}

// generateNoise returns isotropic rows, the worst case for pruning.
func generateNoise(seed uint64, rows, dims int, shift float64) *dataset.Matrix {
	random := rand.New(rand.NewPCG(seed, 0))
	return buildFloat32Matrix(rows, dims, func(row []float64) {
		for k := range row {
			row[k] = random.NormFloat64() + shift/5
		}
	})
}

// generateFeatures matches the dataset features of race.py: clustered and non-negative, with a decaying spectrum.
func generateFeatures(seed uint64, rows, dims int, shift float64) *dataset.Matrix {
	const latentCount, clusterCount = 256, 50
	fixed, random := rand.New(rand.NewPCG(0, 1)), rand.New(rand.NewPCG(seed, 0))
	mix, centers, codes := linalg.NewMatrix(latentCount, dims), linalg.NewMatrix(clusterCount, latentCount),
		linalg.NewMatrix(rows, latentCount)
	for i := range centers.Data {
		centers.Data[i] = fixed.NormFloat64()
	}
	for i := range mix.Data {
		mix.Data[i] = fixed.NormFloat64() / math.Sqrt(float64(1+i/dims))
	}
	for i := range rows {
		for k, center := range linalg.Row(centers, random.IntN(clusterCount)) {
			codes.Data[i*latentCount+k] = center + random.NormFloat64() + shift
		}
	}
	mixed, rowIndex := linalg.NewMatrix(rows, dims), 0
	linalg.SerialGemm(blas.NoTrans, blas.NoTrans, 0.15, codes, mix, 0, mixed)
	return buildFloat32Matrix(rows, dims, func(row []float64) {
		for k, v := range linalg.Row(mixed, rowIndex) {
			row[k] = max(0, v+0.2+0.05*random.NormFloat64())
		}
		rowIndex++
	})
}
