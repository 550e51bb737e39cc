package density

import (
	"math"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestDequantizedMetricsAgreeTogetherAndAlone(t *testing.T) {
	drawIntegers := func(seed uint64) [][]float64 {
		rows := estimatortest.DrawGaussian(seed, 300, 40, 0)
		for _, row := range rows {
			for j := range row {
				row[j] = math.Round(row[j]) + 10
			}
		}
		return rows
	}
	// The small bandwidth selects the sparse sum, whose scan is shared.
	args := estimatortest.Args{
		"real": drawIntegers(1), "generated": drawIntegers(2), "dequantize": true, "bandwidth": 0.1, "scaling": "none",
	}
	together := estimatortest.RunTogether(t, args, LogLikelihood(), Outliers())
	for field, metric := range map[string]*estimators.Estimator{"mean": LogLikelihood(), "threshold": Outliers()} {
		got, expected := together[metric.Name].Fields[field], estimatortest.Run(t, metric, args).Fields[field]
		if expected == nil || got != expected {
			t.Errorf("%s.%s is %v with the other metric, and %v alone", metric.Name, field, got, expected)
		}
	}
}
