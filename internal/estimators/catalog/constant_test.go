package catalog_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawWithTotal appends to Gaussian rows a column that is 1, with an error of up to roundingError.
func drawWithTotal(seed uint64, roundingError float64) [][]float64 {
	rows, random := et.DrawGaussian(seed, 120, 3, 0), rand.New(rand.NewPCG(seed, 1))
	for i, row := range rows {
		rows[i] = append(row, 1+roundingError*float64(random.IntN(3)-1))
	}
	return rows
}

func TestColumnConstantUpToRoundingScoresAsConstant(t *testing.T) {
	makeArgs := func(roundingError float64) et.Args {
		latents := drawWithTotal(1, roundingError)
		var targets []float64
		for _, row := range latents {
			targets = append(targets, row[0]+math.Sin(9*row[1]))
		}
		return et.Args{
			"real": drawWithTotal(1, roundingError), "generated": drawWithTotal(2, roundingError),
			"test": drawWithTotal(3, roundingError), "latents": latents, "targets": targets, "factors": targets,
		}
	}
	for _, testCase := range []struct {
		metric, field string
		options       et.Args
	}{
		{metric: "frechet", field: "distance", options: et.Args{"scaling": "standardize"}},
		{metric: "precision_recall", field: "density"},
		{metric: "log_likelihood", field: "mean", options: et.Args{"scaling": "standardize", "dequantize": true}},
		{metric: "log_likelihood", field: "mean", options: et.Args{"components": 2}},
		{metric: "fld", field: "divergence"},
		{metric: "probe", field: "r2"},
		{metric: "disentanglement", field: "mig"},
	} {
		metric, err := catalog.Registry().Find(testCase.metric)
		if err != nil {
			t.Fatal(err)
		}
		var scores []float64
		for _, roundingError := range []float64{0, 0x1p-52} {
			args := et.Args{}
			for name, value := range makeArgs(roundingError) {
				if metric.HasInput(name) {
					args[name] = value
				}
			}
			maps.Copy(args, testCase.options)
			scores = append(scores, et.Run(t, metric, args).Number(testCase.field))
		}
		et.AssertClose(t, testCase.metric+"."+testCase.field, scores[1], scores[0], 1e-9)
	}
	frechet, _ := catalog.Registry().Find("frechet")
	rows := drawWithTotal(1, 0x1p-52)
	et.AssertRejected(t, frechet, et.Args{"real": rows, "generated": rows, "scaling": "whiten"}, "column 3", "constant")
}
