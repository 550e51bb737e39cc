package linalg_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/blas"

	"github.com/genscore/genscore/internal/compute/linalg"
)

func reportRate(b *testing.B, operations int) {
	b.ReportMetric(float64(operations)*float64(b.N)/b.Elapsed().Seconds()/1e9, "Gflop/s")
}

func BenchmarkGemm(b *testing.B) {
	for _, shape := range [][3]int{{256, 32, 32}, {256, 8, 8}, {2048, 2048, 2048}} {
		m, n, k := shape[0], shape[1], shape[2]
		left, right, product := randomNormal(1, m, k), randomNormal(2, k, n), linalg.NewMatrix(m, n)
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				requireNoError(b, linalg.Gemm(b.Context(), blas.NoTrans, blas.NoTrans, 1, left, right, 0, product))
			}
			reportRate(b, 2*m*n*k)
		})
	}
}

func BenchmarkCovariance(b *testing.B) {
	for _, shape := range [][2]int{{1_000_000, 8}, {100_000, 64}, {10_000, 2048}} {
		matrix := toDataset(randomNormal(1, shape[0], shape[1]))
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			for b.Loop() {
				_, _, err := linalg.UpperCovariance(b.Context(), matrix, nil)
				requireNoError(b, err)
			}
			reportRate(b, shape[0]*shape[1]*shape[1])
		})
	}
}

func BenchmarkSolvers(b *testing.B) {
	a, err := linalg.Gram(b.Context(), blas.Trans, randomNormal(1, 3000, 2048))
	requireNoError(b, err)
	work := a
	work.Data = make([]float64, len(a.Data))
	b.Run("Cholesky", func(b *testing.B) {
		for b.Loop() {
			copy(work.Data, a.Data)
			_, err := linalg.Cholesky(b.Context(), work, 1e-14)
			requireNoError(b, err)
		}
	})
	b.Run("Eigenvalues", func(b *testing.B) {
		for b.Loop() {
			copy(work.Data, a.Data)
			_, err := linalg.Eigenvalues(b.Context(), work)
			requireNoError(b, err)
		}
	})
}

func BenchmarkCovarianceFloat32(b *testing.B) {
	const rows, dims = 10_000, 2048
	matrix, squares := toDataset(randomNormal(1, rows, dims)), make([]float64, rows)
	for b.Loop() {
		_, _, _, err := linalg.CovarianceFloat32(b.Context(), matrix, squares)
		requireNoError(b, err)
	}
	reportRate(b, rows*dims*dims)
}
