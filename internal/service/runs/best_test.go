package runs_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/runs"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
)

func mapValues(source rows, transform func(row, column int, value float64) float64) rows {
	mapped := make(rows, len(source))
	for i, row := range source {
		for j, value := range row {
			mapped[i] = append(mapped[i], transform(i, j, value))
		}
	}
	return mapped
}

func TestBestSkipsCopiesOfTheTrainingSet(t *testing.T) {
	for _, dims := range []int{2, 16} {
		for _, baseline := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d dims, baseline %t", dims, baseline), func(t *testing.T) {
				f := openFixture(t, t.TempDir(), "")
				trainingSet, noise := et.DrawGaussian(1, 700, dims, 0), et.DrawGaussian(2, 700, dims, 0)
				addNoise := func(i, j int, value float64) float64 { return value + 0.003*noise[i][j] }
				noisyCopies := mapValues(trainingSet, addNoise)
				for step, generated := range []rows{et.DrawGaussian(3, 700, dims, 1), noise, noisyCopies, trainingSet} {
					f.logStep(step, members{"real": trainingSet, "generated": generated, "baseline": baseline})
				}
				best, err := f.getBest()
				requireNoError(t, err)
				if best.Step != 1 || !slices.Equal(best.SkippedSteps, []int64{2, 3}) || len(best.Diagnosis) > 0 {
					t.Errorf("best is step %d with %s and skips %v", best.Step, best.Diagnosis, best.SkippedSteps)
				}
				if (best.Verdict == "pass") != baseline {
					t.Errorf("verdict is %q", best.Verdict)
				}
				comparison, err := f.Compare(t.Context(), f.newReservation(), []store.Run{f.getRun()}, best.Field, "")
				requireNoError(t, err)
				compared := comparison.Runs[0]
				if compared.Best.Step != 1 || comparison.Groups[0].Best.Mean != best.Value {
					t.Errorf("the comparison's best is %+v", compared.Best)
				}
				f.expectJSON(runs.View{}, "[points.3.verdict,points.3.diagnosis.#.code]", `["fail",["memorization"]]`)
			})
		}
	}
}

func TestNaturalRepeatsAreNotSkipped(t *testing.T) {
	const stepCount = 10
	for name, dims := range map[string]int{"nearly all rows repeat": 2, "some rows repeat": 5} {
		t.Run(name, func(t *testing.T) {
			f := openFixture(t, t.TempDir(), "")
			drawCounts := func(seed int) rows {
				round := func(_, _ int, value float64) float64 { return math.Round(value) }
				return mapValues(et.DrawGaussian(uint64(seed), 600, dims, 0), round)
			}
			for step := range stepCount {
				f.logStep(step, members{"real": drawCounts(100), "generated": drawCounts(step)})
			}
			if best, err := f.getBest(); err != nil || len(best.SkippedSteps) > 0 {
				t.Errorf("best is %+v (%v), expected no skipped step", best, err)
			}
		})
	}
}

func TestSlidingWindowsAreSkippedOnlyIfCopied(t *testing.T) {
	const windowCount, windowLength = 1500, 16
	drawWindows := func(seed int) (windows rows) {
		series := slices.Concat(et.DrawGaussian(uint64(seed), windowCount+windowLength, 1, 0)...)
		for i := 1; i < len(series); i++ {
			series[i] += 0.8 * series[i-1]
		}
		for i := range windowCount {
			windows = append(windows, series[i:i+windowLength])
		}
		return windows
	}
	f := openFixture(t, t.TempDir(), "")
	for step := range 6 {
		f.logStep(step, members{"real": drawWindows(0), "generated": drawWindows(step)})
	}
	if best, err := f.getBest(); err != nil || !slices.Equal(best.SkippedSteps, []int64{0}) {
		t.Errorf("best is %+v (%v), expected only step 0 to be skipped", best, err)
	}
}

func TestCopiesStayOnRecordUntilTheSamplesChange(t *testing.T) {
	f, trainingSet := openFixture(t, t.TempDir(), ""), drawRows(1, 300)
	f.logStep(0, members{"real": trainingSet, "generated": trainingSet})
	f.logStep(0, members{"real": drawRows(2, 300), "generated": trainingSet, "baseline": true})
	if _, err := f.getBest(); err == nil || !strings.Contains(err.Error(), "memorization") {
		t.Errorf("got %v, expected an error that names memorization", err)
	}
	f.logStep(0, members{"real": trainingSet, "generated": drawRows(3, 300)})
	if best, err := f.getBest(); err != nil || len(best.SkippedSteps) > 0 {
		t.Errorf("best is %+v (%v), expected step 0", best, err)
	}
}

func TestBestWarnsIfTheCopyCheckExceedsTheMemoryLimit(t *testing.T) {
	f := openFixture(t, t.TempDir(), "")
	request := members{"real": drawRows(1, 300), "generated": drawRows(2, 300)}
	f.logStep(0, request)
	if best, err := f.getBest(); err != nil || len(best.Warnings) > 0 {
		t.Fatalf("best is %+v (%v), expected no warning", best, err)
	}

	// The remaining memory suffices for the metric, whose outcome is cached, but not for the check.
	request["generated"] = drawRows(3, 300)
	f.scoreAlone(request)
	config := f.Config
	config.MemoryLimit, config.Telemetry = memory.MinLimit, telemetry.New("test", f.Registry)
	f.Service = scoring.New(config)
	reservation := f.MemoryBudget().NewReservation(false)
	defer reservation.Close()
	requireNoError(t, reservation.Reserve(t.Context(), f.MemoryBudget().MaxRequestBytes()-96<<10))
	pending := f.mustAccept(0, request)
	_, err := f.Score(t.Context(), reservation, pending.request, pending.uploads)
	requireNoError(t, err)
	best, err := f.getBest()
	if err != nil || len(best.Warnings) != 1 || best.Warnings[0].Code != "copies_not_checked" {
		t.Errorf("best is %+v (%v), expected the warning copies_not_checked", best, err)
	}
}
