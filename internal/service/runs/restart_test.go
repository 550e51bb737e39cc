package runs_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/runs"
	"github.com/genscore/genscore/internal/store"
)

func describeSamples(seed int) members {
	return members{"real": reference, "generated": drawRows(100+seed, 20), "logged": members{"seed": seed}}
}

// The reference model is a list that each training truncates at its first step.
func TestCompletionOrderDoesNotChangeTheCurve(t *testing.T) {
	forEachEngine(t, func(t *testing.T, f fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 8 {
			var pending []pendingRequest
			expectedSeeds := []int{}
			for range 3 {
				expectedSeeds = expectedSeeds[:random.IntN(max(1, len(expectedSeeds)))]
				for range 1 + random.IntN(4) {
					seed := len(pending)
					pending = append(pending, f.mustAccept(len(expectedSeeds), describeSamples(seed)))
					expectedSeeds = append(expectedSeeds, seed)
				}
			}
			for _, i := range random.Perm(len(pending)) {
				f.finish(pending[i])
			}
			for step, seed := range expectedSeeds {
				f.expectDistance(step, reference, describeSamples(seed)["generated"].(rows))
				f.expectJSON(runs.View{}, fmt.Sprintf("points.%d.logged.seed", step), fmt.Sprint(seed))
			}
			stepCount := len(expectedSeeds)
			expectedCounts := fmt.Sprintf("[%d,%[1]d,%d]", stepCount, stepCount-1)
			f.expectJSON(runs.View{}, "[steps,points.#,last_step]", expectedCounts)
			f.expectJSON(runs.View{Superseded: true}, "points.#", fmt.Sprint(len(pending)-stepCount))
			requireNoError(t, f.Store.DeleteRun(t.Context(), runName))
		}
	})
}

func TestSupersededStepsKeepTheirResults(t *testing.T) {
	forEachEngine(t, func(t *testing.T, f fixture) {
		f.logStep(0, describeSamples(0))
		f.logStep(1, describeSamples(1), members{"metrics": "frechet,kid", "baseline": true})
		oldBest := f.logStep(2, members{"real": reference, "generated": drawRows(2, 400)})
		version := f.getRun().Version
		f.logStep(1, describeSamples(3))

		f.expectJSON(runs.View{}, "[points.#.step,points.1.metrics.@keys,points.#.verdict]", `[[0,1],["frechet"],[]]`)
		if best, err := f.getBest(); err != nil || best.Step == 2 {
			t.Errorf("best is %+v (%v), expected a step of the new training", best, err)
		}
		if revision, err := f.Store.FindRevision(t.Context(), f.getRun(), version); revision != 0 || err != nil {
			t.Errorf("a poller would keep the removed step: revision %d (%v)", revision, err)
		}
		requireNoError(t, f.Store.EvictResults(t.Context(), 0))
		f.expectJSON(runs.View{Superseded: true}, "points.1.result_ids.0", `"`+oldBest.ID+`"`)
		if err := f.Store.DeleteResult(t.Context(), oldBest.ID); problem.KindOf(err) != problem.Conflict {
			t.Errorf("deleting a superseded step's result returned %v, expected a conflict", err)
		}
	})
}

func TestSameSamplesAreNoRestart(t *testing.T) {
	f := openFixture(t, t.TempDir(), "")
	f.logStep(0, describeSamples(0), members{"baseline": true})
	f.logStep(1, describeSamples(1))
	f.logStep(0, describeSamples(0), members{"metrics": "kid", "real": drawRows(2, 40)})
	f.expectJSON(runs.View{}, "[points.#.step,points.0.metrics.@keys,points.0.verdict]",
		`[[0,1],["frechet","kid"],"inconclusive"]`)
}

func TestEarlierRequestDoesNotRecreateDeletedRun(t *testing.T) {
	forEachEngine(t, func(t *testing.T, f fixture) {
		f.logStep(0, describeSamples(0))
		slow, slower := f.mustAccept(1, describeSamples(1)), f.mustAccept(2, describeSamples(2))
		requireNoError(t, f.Store.DeleteRun(t.Context(), runName))
		f.finish(slow)
		if _, err := f.Store.GetRun(t.Context(), runName); problem.KindOf(err) != problem.NotFound {
			t.Errorf("reading the deleted run returned %v, expected not found", err)
		}
		f.logStep(7, describeSamples(7))
		f.finish(slower)
		f.expectJSON(runs.View{}, "points.#.step", "[7]")
	})
}

func TestRestoreReusesNoVersion(t *testing.T) {
	original, backupDirectory := openFixture(t, t.TempDir(), ""), filepath.Join(t.TempDir(), "backup")
	original.logStep(0, describeSamples(0))
	backedUpVersion := original.getRun().Version
	requireNoError(t, store.Backup(t.Context(), original.directory, backupDirectory, store.VerifyDatasetBlob))
	original.logStep(1, describeSamples(1))
	lostVersion := original.getRun().Version

	restored := openFixture(t, backupDirectory, "")
	for step := 2; step < 4; step++ {
		restored.logStep(step, describeSamples(step))
		run := restored.getRun()
		if run.Version == lostVersion {
			t.Errorf("version %s is reused", lostVersion)
		}
		for version, expected := range map[string]int64{backedUpVersion: 1, lostVersion: 0} {
			actual, err := restored.Store.FindRevision(t.Context(), run, version)
			if actual != expected || err != nil {
				t.Errorf("revision of %s is %d (%v), expected %d", version, actual, err, expected)
			}
		}
	}
}
