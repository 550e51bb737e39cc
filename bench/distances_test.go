package bench

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// normalizeRows scales each row to unit length, as cmmd expects.
func normalizeRows(matrix *dataset.Matrix) *dataset.Matrix {
	rowIndex := 0
	return buildFloat32Matrix(matrix.Rows(), matrix.Dims(), func(row []float64) {
		floats.Scale(1/math.Max(1e-9, floats.Norm(matrix.CopyRow(row, rowIndex), 2)), row)
		rowIndex++
	})
}

func BenchmarkDistances(b *testing.B) {
	for _, dims := range []int{6, 64, 2048} {
		for _, rows := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%dx%d", rows, dims), func(b *testing.B) {
				x, y, z := generateFeatures(1, rows, dims, 0), generateFeatures(2, rows, dims, 0.1),
					generateFeatures(3, rows, dims, 0)
				pair := estimatortest.Args{"real": x, "generated": y}
				for _, c := range []struct {
					label, metric string
					args          estimatortest.Args
				}{
					{label: "", metric: "frechet", args: pair}, {label: "", metric: "kid", args: pair},
					{label: "", metric: "mmd", args: pair},
					{label: "_permutations", metric: "mmd",
						args: estimatortest.Args{"real": x, "generated": y, "permutations": 999}},
					{label: "", metric: "cmmd",
						args: estimatortest.Args{"real": normalizeRows(x), "generated": normalizeRows(y)}},
					{label: "", metric: "sliced_wasserstein", args: pair},
					{label: "", metric: "kl_divergence", args: pair}, {label: "", metric: "modes", args: pair},
					{label: "", metric: "fld", args: estimatortest.Args{"real": x, "generated": y, "test": z}},
					{label: "", metric: "inception_score", args: estimatortest.Args{"logits": y}},
					{label: "", metric: "vendi",
						args: estimatortest.Args{"generated": normalizeRows(generateNoise(2, rows, dims, 0))}},
				} {
					b.Run(c.metric+c.label, func(b *testing.B) {
						estimator, err := catalog.Registry().Find(c.metric)
						if err != nil {
							b.Fatal(err)
						}
						for b.Loop() {
							estimatortest.Run(b, estimator, c.args)
						}
					})
				}
			})
		}
	}
}
