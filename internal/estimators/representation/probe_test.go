package representation

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/compute/linalg"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// drawLabeled returns unit Gaussian noise, shifted by separation along the axis of its class. Rows are sorted by class.
func drawLabeled(rows, dims, classes int, separation float64) (latents [][]float64, labels []float64) {
	latents = et.DrawGaussian(4, rows, dims, 0)
	for i, row := range latents {
		labels = append(labels, float64(i*classes/rows))
		row[i*classes/rows] += separation
	}
	return latents, labels
}

func TestProbeReachesTheBayesAccuracy(t *testing.T) {
	latents, labels := drawLabeled(6000, 6, 2, 1.5)
	for _, row := range latents {
		// A linear map puts the signal in a low-variance direction, and the columns at extreme scales.
		row[0], row[1] = 1e-6*(row[0]+30*row[2]), 1e6*(row[1]+30*row[2])+1e9
	}
	reply := et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels})
	et.AssertClose(t, "accuracy", reply.Number("accuracy"), distuv.UnitNormal.CDF(1.5/math.Sqrt2), 0.015)
	et.AssertClose(t, "chance", reply.Number("chance"), 0.5, 0)
}

func TestNoiseScoresChance(t *testing.T) {
	for _, dims := range []int{20, 400} {
		latents, labels := drawLabeled(120, dims, 4, 0)
		et.AssertClose(t, "accuracy", et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels}).
			Number("accuracy"), 0.25, 0.12)
		et.AssertClose(t, "r2", et.Run(t, Probe(), et.Args{"latents": latents, "targets": labels}).Number("r2"), 0,
			0.08)
	}
}

// Many weights separate so few rows, but only the minimum-norm ones also separate the held-out rows.
func TestWideLatentsGeneralize(t *testing.T) {
	for _, dims := range []int{100, 300} {
		latents, labels := drawLabeled(120, dims, 4, 0)
		centers := et.DrawGaussian(5, 4, dims, 0)
		for i, row := range latents {
			floats.AddScaled(row, 5.5/math.Sqrt(float64(dims)), centers[int(labels[i])])
		}
		et.AssertClose(t, "accuracy", et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels}).
			Number("accuracy"), 1, 0.03)
	}
}

func TestRareClassIsLearned(t *testing.T) {
	latents, labels := drawLabeled(3000, 5, 1, 0)
	for i := range 10 {
		latents[i][0], labels[i] = latents[i][0]+12, 1
	}
	et.AssertClose(t, "accuracy", et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels}).Number("accuracy"),
		1, 0)
}

// An outlier in the held-out fold must not affect the scaling of the training rows.
func TestFoldIsScaledOnlyByItsTrainingRows(t *testing.T) {
	latents, labels := drawLabeled(200, 4, 2, 1)
	targets, order := linalg.NewMatrix(200, 1), make([]int, 200)
	for i := range order {
		order[i], targets.Data[i] = i, labels[i]
		latents[i][1], latents[i][3] = 1e7*latents[i][1]+1e9, 5
	}
	latents[0][0], latents[5][3] = 1e9, 8
	task := probeTask{latents: et.NewMatrix(latents), targets: targets, order: order, folds: 5}
	standardized, err := task.runFold(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	if task.shared, err = task.packShared(t.Context()); err != nil {
		t.Fatal(err)
	}
	shared, err := task.runFold(t.Context(), 0)
	if err != nil || shared.penalty != standardized.penalty {
		t.Fatalf("got %+v, %v; expected %+v", shared, err, standardized)
	}
	et.AssertClose(t, "the ratio of the errors", shared.errors[0]/standardized.errors[0], 1, 1e-9)
}

func TestWideLatentsAreClassified(t *testing.T) {
	latents, labels := drawLabeled(60, 300, 2, 0)
	for i, row := range latents {
		floats.AddConst(labels[i], row)
	}
	et.AssertClose(t, "accuracy", et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels}).Number("accuracy"),
		1, 0)
}

func TestProbeExplainsTheKnownVariance(t *testing.T) {
	latents, targets := et.DrawGaussian(1, 4000, 5, 3), et.DrawGaussian(2, 4000, 2, 0)
	for i, row := range latents {
		targets[i][0] += row[0] - math.Sqrt2*row[1]
		targets[i][1] = 1e200 * row[2]
		row[3], row[4] = 7, row[0]
	}
	reply := et.Run(t, Probe(), et.Args{"latents": latents, "targets": targets})
	et.AssertClose(t, "a noisy target", reply.Numbers("r2_per_target")[0], 0.75, 0.02)
	et.AssertClose(t, "an exact target", reply.Numbers("r2_per_target")[1], 1, 1e-3)
}

func TestClassifierConvergesToZeroGradient(t *testing.T) {
	const n, dims, classes, penalty = 300, 4, 3, 0.01
	latents, labels := drawLabeled(n, dims, classes, 2)
	targets, rows := linalg.NewMatrix(n, classes), make([]int, n)
	for i := range rows {
		rows[i], linalg.Row(targets, i)[int(labels[i])] = i, 1
	}
	train, err := newShard(t.Context(), featureReader{dims: dims, read: func(dst []float64, i int) {
		copy(dst, latents[i])
	}}, targets, rows)
	if err != nil {
		t.Fatal(err)
	}
	model := newLinearModel(shardList{train}, true, nil)
	if err := model.fit(t.Context(), penalty, 1e-13); err != nil {
		t.Fatal(err)
	}
	for class := range classes {
		gradient := make([]float64, dims+1)
		floats.AddScaled(gradient[:dims], penalty, linalg.Row(model.weights, class)[:dims])
		for i, row := range latents {
			x, scores := append(slices.Clone(row), 1), make([]float64, classes)
			for c := range scores {
				scores[c] = floats.Dot(x, linalg.Row(model.weights, c)[:dims+1])
			}
			floats.AddScaled(gradient,
				(math.Exp(scores[class]-floats.LogSumExp(scores))-linalg.Row(targets, i)[class])/n, x)
		}
		et.AssertClose(t, "gradient", floats.Norm(gradient, 2), 0, 1e-6)
	}
}

func TestProbeDependsOnSeedNotCoreCount(t *testing.T) {
	latents, labels := drawLabeled(500, 8, 3, 1)
	stderr := func(seed int) float64 {
		return et.Run(t, Probe(), et.Args{"latents": latents, "labels": labels, "seed": seed}).Number("stderr")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := stderr(1)
	if runtime.GOMAXPROCS(4); stderr(1) != one || stderr(2) == one {
		t.Error("the score must change with the seed and not with the cores")
	}
}

func TestProbeEdgeCases(t *testing.T) {
	latents := []float64{1, 2, 3, 4, 5, 6, 7, 8}
	if reply := et.Run(t, Probe(),
		et.Args{"latents": latents, "labels": []float64{-1, -1, -1, -1, 9, 9, 9, 4}}); !reply.HasWarning("rare_class") {
		t.Errorf("got %+v", reply)
	}
	collapsed := et.Run(t, Probe(),
		et.Args{"latents": make([]float64, 8), "labels": []float64{0, 0, 0, 0, 0, 0, 1, 1}, "folds": 2})
	et.AssertClose(t, "a collapsed code", collapsed.Number("accuracy"), collapsed.Number("chance"), 0)
	et.AssertRejected(t, Probe(), et.Args{"latents": latents}, "labels", "targets")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "labels": latents, "targets": latents}, "labels",
		"targets")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "labels": make([]float64, 8)}, "one class")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "labels": latents}, "8 classes")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents[:1], "labels": []float64{0.5}}, "whole")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "targets": make([]float64, 8)}, "constant")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "targets": latents[1:]}, "rows")
	et.AssertRejected(t, Probe(), et.Args{"latents": latents, "targets": latents, "folds": 9}, "folds")
}

func BenchmarkProbe(b *testing.B) {
	latents, labels := drawLabeled(10_000, 128, 10, 3)
	args := et.Args{"latents": et.NewMatrix(latents), "labels": labels}
	for b.Loop() {
		et.Run(b, Probe(), args)
	}
}
