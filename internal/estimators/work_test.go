package estimators_test

import (
	"strings"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/problem"
)

func TestSmallRequestWithLargeWorkIsRefusedAtBinding(t *testing.T) {
	narrow, wide := et.NewMatrix(et.DrawGaussian(1, 8000, 1, 0)), et.NewMatrix(et.DrawGaussian(1, 8000, 64, 0))
	labels := make([]float64, narrow.Rows())
	for i := range labels {
		labels[i] = float64(i % 2000)
	}
	mixture := et.Args{"real": narrow, "generated": narrow, "components": 1000, "max_iterations": 10000}
	for _, testCase := range []struct {
		metric, refusedField string
		args                 et.Args
	}{
		{metric: "probe", args: et.Args{"latents": narrow, "labels": labels, "folds": 100}, refusedField: "folds"},
		{metric: "probe", args: et.Args{"latents": wide, "labels": labels}},
		{metric: "kid", args: et.Args{"real": narrow, "generated": narrow, "subsets": 1000, "subset_size": 7000},
			refusedField: "subsets"},
		{metric: "kid", args: et.Args{"real": wide, "generated": wide, "subsets": 1000}},
		{metric: "log_likelihood", args: mixture, refusedField: "max_iterations"},
		{metric: "outliers", args: mixture, refusedField: "max_iterations"},
		{metric: "outliers", args: et.Args{
			"real": narrow, "generated": narrow, "components": 10, "max_iterations": 10000,
		}},
	} {
		_, err := find(t, testCase.metric).Bind(testCase.args.Arguments())
		isRefused := problem.KindOf(err) == problem.Invalid && strings.HasPrefix(err.Error(), testCase.refusedField+":")
		if testCase.refusedField == "" && err != nil || testCase.refusedField != "" && !isRefused {
			t.Errorf("%s: got %v, expected refusal of %q", testCase.metric, err, testCase.refusedField)
		}
	}
}
