package bench

import (
	"fmt"
	"testing"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// BenchmarkReport times the standard report as one call, and each member as a call of its own.
func BenchmarkReport(b *testing.B) {
	for _, size := range [][2]int{{1000, 64}, {1000, 2048}, {10_000, 64}, {10_000, 2048}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			args := estimatortest.Args{
				"real":      generateFeatures(1, size[0], size[1], 0),
				"generated": generateFeatures(2, size[0], size[1], 0.1),
			}
			run := func(label string, names ...string) {
				b.Run(label, func(b *testing.B) {
					var metrics []*estimators.Estimator
					for _, name := range names {
						metric, err := catalog.Registry().Find(name)
						if err != nil {
							b.Fatal(err)
						}
						metrics = append(metrics, metric)
					}
					for b.Loop() {
						estimatortest.RunTogether(b, args, metrics...)
					}
				})
			}
			run("together", engine.StandardReport()...)
			for _, name := range engine.StandardReport() {
				run(name, name)
			}
			args["test"] = generateFeatures(3, size[0], size[1], 0)
			run("memorization with test", "memorization")
		})
	}
}
