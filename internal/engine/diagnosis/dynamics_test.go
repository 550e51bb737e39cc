package diagnosis_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/engine/diagnosis"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestWrongDynamicsAreNamed(t *testing.T) {
	random, process := rand.New(rand.NewPCG(1, 2)), et.Autoregressive(0.6, 0.5)
	reference := process.Draw(random, 600, 16)
	fresh := buildReport(t, et.Args{"real": reference, "generated": process.Draw(random, 300, 16)}, "time_series")
	if len(fresh.Diagnosis) > 0 || fresh.Baseline["time_series"] == nil {
		t.Errorf("fresh series: got %v and the baseline %v", fresh.Diagnosis, fresh.Baseline)
	}
	// Every step has the distribution of real, but steps are independent.
	report := buildReport(t, et.Args{"real": reference, "generated": et.Autoregressive(0, 0.5).Draw(random, 300, 16)},
		"time_series")
	if !slices.Contains(report.codes(), diagnosis.DynamicsMismatch) ||
		!strings.Contains(report.Diagnosis[0].Message, "at lag 1 ") {
		t.Errorf("independent steps: got %v", report.Diagnosis)
	}
}

func TestPairedMetricNeedsNoBaseline(t *testing.T) {
	args := et.Args{
		"real": et.DrawGaussian(1, 500, 4, 0), "generated": et.DrawGaussian(2, 250, 4, 0),
		"conditions": et.DrawGaussian(3, 250, 4, 0),
	}
	report := buildReport(t, args, "precision_recall", "paired_cosine")
	if verdict := diagnosis.DecideVerdict(report.Diagnosis, report.warnings); verdict != diagnosis.Pass {
		t.Errorf("got %s with the warnings %v", verdict, report.warnings)
	}
}
