package runs_test

import (
	"slices"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestBestListsTheStepsThatAreNotSignificantlyWorse(t *testing.T) {
	f, trainingSet := openFixture(t, t.TempDir(), ""), et.DrawGaussian(1, 400, 4, 0)
	for step, shift := range []float64{2, 0.3, 0.3, 0.3, 1} {
		f.logStep(step, members{"real": trainingSet, "generated": et.DrawGaussian(uint64(2+step), 400, 4, shift)})
	}
	f.logStep(5, members{"real": trainingSet, "generated": trainingSet})
	best, err := f.getBest()
	requireNoError(t, err)
	if steps := slices.Sorted(slices.Values(append(*best.TiedSteps, best.Step))); !slices.Equal(steps,
		[]int64{1, 2, 3}) {
		t.Errorf("step %d is tied with %v, expected the steps 1 to 3", best.Step, *best.TiedSteps)
	}

	field, err := f.ParseField("frechet.mean_term", "")
	requireNoError(t, err)
	if best, err = f.FindBest(t.Context(), f.getRun().Name, field); err != nil || best.TiedSteps != nil {
		t.Errorf("a field without a standard error got %+v, %v", best, err)
	}
}
