package distance_test

import (
	"fmt"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func benchmarkShapes(b *testing.B, metric *estimators.Estimator, shapes ...[2]int) {
	for _, shape := range shapes {
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			args := et.Args{
				"real":      et.NewMatrix(et.DrawGaussian(1, shape[0], shape[1], 0)),
				"generated": et.NewMatrix(et.DrawGaussian(2, shape[0], shape[1], 0.1)),
			}
			et.Run(b, metric, args) // The sets' ids are no part of the metric.
			for b.Loop() {
				et.Run(b, metric, args)
			}
		})
	}
}

func BenchmarkFrechet(b *testing.B) {
	benchmarkShapes(b, distance.Frechet(), [2]int{200, 8}, [2]int{100_000, 64}, [2]int{1000, 2048},
		[2]int{10_000, 2048})
}

func BenchmarkSlicedWasserstein(b *testing.B) {
	benchmarkShapes(b, distance.SlicedWasserstein(), [2]int{10_000, 8}, [2]int{10_000, 2048})
}
