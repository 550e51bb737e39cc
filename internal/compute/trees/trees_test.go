package trees

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// makeProblem draws rows of three features, of which the last is categorical, and trains on the first two thirds.
func makeProblem(
	tb testing.TB, rowCount int, loss Loss, drawTarget func(row []float64, random *rand.Rand) float64,
) Problem {
	tb.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	columns := []Column{{}, {}, {Categorical: true}}
	p := Problem{Loss: loss, TreeCount: 60}
	for i := range int32(rowCount) {
		row := []float64{random.NormFloat64(), random.NormFloat64(), float64(random.IntN(12))}
		if random.IntN(10) == 0 {
			row[1] = math.NaN()
		}
		for j, value := range row {
			columns[j].Values = append(columns[j].Values, value)
		}
		p.Targets = append(p.Targets, drawTarget(row, random))
		if int(i) < 2*rowCount/3 {
			p.TrainRows = append(p.TrainRows, i)
		} else {
			p.TestRows = append(p.TestRows, i)
		}
	}
	var err error
	if p.Features, err = BinFeatures(tb.Context(), columns); err != nil {
		tb.Fatal(err)
	}
	return p
}

func mustFit(t *testing.T, p Problem) Prediction {
	t.Helper()
	prediction, err := FitAndPredict(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	return prediction
}

func TestRegressionLearnsEachKindOfFeature(t *testing.T) {
	cases := []struct {
		name    string
		feature int
		target  func(row []float64) float64
	}{
		{name: "numeric", feature: 0, target: func(row []float64) float64 { return math.Sin(2 * row[0]) }},
		{name: "missing", feature: 1, target: func(row []float64) float64 {
			return float64(toBit(math.IsNaN(row[1])))
		}},
		{name: "categorical", feature: 2, target: func(row []float64) float64 { return math.Mod(row[2], 3) }},
	}
	for _, c := range cases {
		for _, unit := range []float64{1e-30, 1e30} {
			p := makeProblem(t, 3000, SquaredError, func(row []float64, _ *rand.Rand) float64 {
				return unit * c.target(row)
			})
			prediction, squaredError := mustFit(t, p), 0.0
			for i, row := range p.TestRows {
				residual := (prediction.Scores[i] - p.Targets[row]) / unit
				squaredError += residual * residual / float64(len(p.TestRows))
			}
			if !(squaredError < 0.005) || slices.Max(prediction.Gains) != prediction.Gains[c.feature] {
				t.Errorf("%s in unit %g: mean squared error %g, gains %v", c.name, unit, squaredError, prediction.Gains)
			}
		}
	}
}

func drawLogisticLabel(row []float64, random *rand.Rand) float64 {
	return float64(toBit(random.Float64() < 1/(1+math.Exp(-2*row[0]))))
}

func TestClassifierApproachesBayesLoss(t *testing.T) {
	var logOdds []float64
	p := makeProblem(t, 30000, LogLoss, func(row []float64, random *rand.Rand) float64 {
		logOdds = append(logOdds, 2*row[0])
		return drawLogisticLabel(row, random)
	})
	scores, excessLoss := mustFit(t, p).Scores, 0.0
	for i, row := range p.TestRows {
		sign := 1 - 2*p.Targets[row]
		excessLoss += math.Log1p(math.Exp(sign*scores[i])) - math.Log1p(math.Exp(sign*logOdds[row]))
	}
	if excessLoss /= float64(len(scores)); !(math.Abs(excessLoss) < 0.01) {
		t.Errorf("the log loss exceeds the Bayes loss by %g", excessLoss)
	}
}

func TestFitIsIndependentOfWorkerCount(t *testing.T) {
	p := makeProblem(t, 60000, LogLoss, drawLogisticLabel)
	p.TreeCount = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	expected := mustFit(t, p)
	runtime.GOMAXPROCS(16)
	if actual := mustFit(t, p); !slices.Equal(actual.Scores, expected.Scores) ||
		!slices.Equal(actual.Gains, expected.Gains) {
		t.Error("16 workers give other predictions than 1")
	}
}

func TestConstantTargetIsPredicted(t *testing.T) {
	for _, rowCount := range []int{3, 300} {
		p := makeProblem(t, rowCount, SquaredError, func([]float64, *rand.Rand) float64 { return 7 })
		if scores := mustFit(t, p).Scores; slices.Min(scores) != 7 || slices.Max(scores) != 7 {
			t.Errorf("%d rows: got %v, expected 7", rowCount, scores)
		}
	}
}

func TestFitStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FitAndPredict(ctx, makeProblem(t, 300, LogLoss, drawLogisticLabel)); !errors.Is(err,
		context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}

func TestSigmoidMatchesExp(t *testing.T) {
	for x := -50.0; x < 50; x += 0.01 {
		if expected := 1 / (1 + math.Exp(-x)); math.Abs(computeSigmoid(x)-expected) > 1e-9 {
			t.Fatalf("at %g: got %g, expected %g", x, computeSigmoid(x), expected)
		}
	}
}
