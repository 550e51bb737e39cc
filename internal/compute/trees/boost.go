package trees

import (
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

const (
	learningRate = 0.1
	// fixedPointRange bounds the magnitude of any sum of gradients or of hessians, so that it fits half a gradientPair.
	fixedPointRange = 1 << 30
)

// Loss is the objective of a fit.
type Loss int

const (
	// SquaredError is least-squares regression.
	SquaredError Loss = iota
	// LogLoss is binary classification with targets 0 and 1. Predictions are log-odds.
	LogLoss
)

// Problem is one training task and the rows to predict.
type Problem struct {
	Features *Features
	// Targets is indexed by row of Features. Only the training rows' targets are read.
	Targets []float64
	// TrainRows and TestRows are disjoint. TrainRows must not be empty.
	TrainRows, TestRows []int32
	Loss                Loss
	TreeCount           int
}

// Prediction is the result of FitAndPredict.
type Prediction struct {
	// Scores has one prediction for each of Problem.TestRows, in order.
	Scores []float64
	// Gains is the total reduction of the training loss by the splits on each feature.
	Gains []float64
}

// EstimatePeakMemory bounds the memory of BinFeatures and of fitCount concurrent fits, in bytes.
func EstimatePeakMemory(rowCount, featureCount, fitCount, workerCount int) int64 {
	const bytesPerRow, histogramBytes = 48, 8 * int64(len(featureHistogram{}))
	fit := bytesPerRow*int64(rowCount) + int64(maxLeafCount+workerCount)*histogramBytes*int64(featureCount)
	return 2*int64(rowCount)*int64(featureCount) + int64(workerCount)*24*quantileSampleSize + int64(fitCount)*fit
}

// FitAndPredict trains an ensemble on the training rows and predicts the test rows. Each tree has up to 31 leaves of
// about 20 rows or more, and the learning rate is 0.1.
func FitAndPredict(ctx context.Context, p Problem) (Prediction, error) {
	g := newGrower(p.Features, p.TrainRows, p.TestRows)
	predictions := slices.Repeat([]float64{p.computeIntercept()}, p.Features.rowCount)
	gains := make([]float64, len(p.Features.binCounts))
	for tree := range p.TreeCount {
		gradientUnit, hessianUnit := p.chooseFixedPointSteps(predictions)
		leaves, err := g.growTree(ctx, func(rows []int32) {
			p.computeGradients(g.pairs, rows, predictions, 1/gradientUnit, 1/hessianUnit)
		}, func(s split) {
			gains[s.feature] += s.gain * gradientUnit * gradientUnit / hessianUnit
		})
		if err != nil {
			return Prediction{}, err
		}
		if err := parallel.For(ctx, len(g.rows), func(i int) error {
			for _, l := range leaves {
				step := learningRate * l.sum.gradient() * gradientUnit / (l.sum.hessian() * hessianUnit)
				for _, rows := range [][]int32{l.shards[i].trainRows, l.shards[i].testRows} {
					for _, row := range rows {
						predictions[row] -= step
					}
				}
			}
			return nil
		}); err != nil {
			return Prediction{}, err
		}
		progress.Report(ctx, float64(tree+1)/float64(p.TreeCount))
	}
	scores := make([]float64, len(p.TestRows))
	for i, row := range p.TestRows {
		scores[i] = predictions[row]
	}
	return Prediction{Scores: scores, Gains: gains}, nil
}

// computeIntercept returns the best constant prediction.
func (p Problem) computeIntercept() float64 {
	var sum float64
	for _, row := range p.TrainRows {
		sum += p.Targets[row]
	}
	count := float64(len(p.TrainRows))
	if p.Loss == SquaredError {
		return sum / count
	}
	// The pseudocounts keep the log-odds finite when the training rows have one class.
	return math.Log((sum + 0.5) / (count - sum + 0.5))
}

// chooseFixedPointSteps returns the values of one fixed-point step.
func (p Problem) chooseFixedPointSteps(predictions []float64) (gradientUnit, hessianUnit float64) {
	gradientSum, hessianSum := float64(len(p.TrainRows)), float64(len(p.TrainRows))
	if p.Loss == SquaredError {
		gradientSum = 0
		for _, row := range p.TrainRows {
			gradientSum += math.Abs(predictions[row] - p.Targets[row])
		}
	}
	return max(gradientSum, 1e-290) / fixedPointRange, hessianSum / fixedPointRange
}

// computeGradients sets the pairs of the given rows.
func (p Problem) computeGradients(
	pairs []gradientPair, rows []int32, predictions []float64, gradientScale, hessianScale float64,
) {
	for _, row := range rows {
		estimate, hessian := predictions[row], 1.0
		if p.Loss == LogLoss {
			estimate = computeSigmoid(estimate)
			hessian = estimate * (1 - estimate)
		}
		gradient := gradientPair(math.RoundToEven((estimate - p.Targets[row]) * gradientScale))
		pairs[row] = gradient<<32 + max(1, gradientPair(hessian*hessianScale))
	}
}

// computeSigmoid approximates e^−x by (1 − t + t²/2 − t³/6)^1024 with t = x/1024. Unlike math.Exp, that is bitwise
// identical on every processor. The absolute error is under 1e-9.
func computeSigmoid(x float64) float64 {
	t := max(-30, min(30, x)) / 1024
	power := 1 - float64(t*(1-float64(t*(0.5-float64(t*(1.0/6))))))
	for range 10 {
		power = float64(power * power)
	}
	return 1 / (1 + power)
}
