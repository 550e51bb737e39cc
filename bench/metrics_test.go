// Package bench times the metrics without HTTP. race.py times them over HTTP, beside their peers.
package bench

import (
	"fmt"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func BenchmarkMetrics(b *testing.B) {
	sources := map[string]generator{"features": generateFeatures, "noise": generateNoise}
	for _, c := range []struct {
		metric, source string
		rows, dims     int
		bandwidth      any
	}{
		{metric: "precision_recall", source: "features", rows: 10_000, dims: 2048, bandwidth: nil},
		{metric: "precision_recall", source: "noise", rows: 10_000, dims: 1000, bandwidth: nil},
		{metric: "precision_recall", source: "features", rows: 10_000, dims: 64, bandwidth: nil},
		{metric: "precision_recall", source: "features", rows: 10_000, dims: 6, bandwidth: nil},
		{metric: "precision_recall", source: "noise", rows: 1_000_000, dims: 2, bandwidth: nil},
		{metric: "precision_recall", source: "noise", rows: 200_000, dims: 8, bandwidth: nil},
		{metric: "precision_recall", source: "noise", rows: 200, dims: 8, bandwidth: nil},
		{metric: "log_likelihood", source: "features", rows: 10_000, dims: 6, bandwidth: 0.2},
		{metric: "log_likelihood", source: "features", rows: 10_000, dims: 64, bandwidth: 0.2},
		{metric: "log_likelihood", source: "features", rows: 10_000, dims: 2, bandwidth: "auto"},
		{metric: "log_likelihood", source: "features", rows: 10_000, dims: 2048, bandwidth: "auto"},
		{metric: "log_likelihood", source: "noise", rows: 200, dims: 8, bandwidth: "auto"},
		{metric: "outliers", source: "features", rows: 10_000, dims: 64, bandwidth: "auto"},
		{metric: "outliers", source: "features", rows: 10_000, dims: 2048, bandwidth: "auto"},
	} {
		b.Run(fmt.Sprintf("%s/%s/%dx%d", c.metric, c.source, c.rows, c.dims), func(b *testing.B) {
			estimator, err := catalog.Registry().Find(c.metric)
			if err != nil {
				b.Fatal(err)
			}
			args := estimatortest.Args{
				"real": sources[c.source](1, c.rows, c.dims, 0), "generated": sources[c.source](2, c.rows, c.dims, 0.1),
			}
			if c.bandwidth != nil {
				args["bandwidth"] = c.bandwidth
			}
			for b.Loop() {
				estimatortest.Run(b, estimator, args)
			}
		})
	}
}
