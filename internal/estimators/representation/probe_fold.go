package representation

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// The range of the number of inner folds of a fold's training rows.
	minInnerFolds, maxInnerFolds = 4, 5
	// No more inner folds are run once sufficientValidationRows rows are held out.
	sufficientValidationRows = 1000
	// The search stops when the held-out cross-entropy falls below separatedLossRatio times that of the strongest
	// penalty. The test is relative because a rare class has a small loss even before training.
	separatedLossRatio = 0.01
	// The search stops when the held-out loss exceeds overfitLossRatio times its minimum.
	overfitLossRatio = 1.2
	// A loss below significantLossRatio times the minimum so far needs no temperature scaling.
	significantLossRatio = 0.95
	// The factors of the temperature search, and their maximum numbers of steps.
	downscaleFactor, maxDownscales = 0.85, 4
	upscaleFactor, maxUpscales     = 1.4, 16
)

// probeTask holds the state that all folds share.
type probeTask struct {
	latents *dataset.Matrix
	// targets holds one-hot classes or standardized targets, one row per example.
	targets          blas64.General
	isClassification bool
	// order is assigned to the folds round-robin.
	order []int
	folds int
	// shared is used by every fold. It is nil if the latents have more columns than rows.
	shared shardList
}

type foldResult struct {
	rows    int
	penalty float64
	// errors is the number of misclassified rows, or each target's sum of squared errors.
	errors []float64
}

// getPenaltyGrid returns the penalties in descending order. Each fit is warm-started from the previous one.
func (t probeTask) getPenaltyGrid() []float64 {
	if t.isClassification {
		return []float64{10, 1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6}
	}
	return []float64{1e3, 100, 10, 3, 1, 0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10}
}

// countShards returns the number of shards for n examples. Shard p belongs to fold p mod folds.
func countShards(n, folds int) int { return min(n, folds*((minInnerFolds+folds-2)/(folds-1))) }

// runFold fits the scaling, the penalty and the weights without fold f, and evaluates them on it.
func (t probeTask) runFold(ctx context.Context, f int) (result foldResult, err error) {
	all := t.shared
	if all == nil {
		if all, err = t.packWide(ctx, f); err != nil {
			return result, err
		}
	}
	train, test := all.split(f, t.folds)
	model := newLinearModel(train, t.isClassification, nil)
	if t.shared != nil {
		model.variances = model.computeFeatureVariances()
	}
	if result.penalty, err = t.choosePenalty(progress.Span(ctx, 0.1, 0.8), model); err != nil {
		return result, err
	}
	if err := model.fit(ctx, result.penalty, finalTolerance); err != nil {
		return result, err
	}
	for _, p := range test {
		result.rows += p.rows
		if errors := p.computeErrors(model.weights, t.isClassification); result.errors == nil {
			result.errors = errors
		} else {
			floats.Add(result.errors, errors)
		}
	}
	return result, nil
}

// choosePenalty returns the penalty with the minimum loss on inner folds of outer's rows. It sets outer's weights to a
// warm start for that penalty.
func (t probeTask) choosePenalty(ctx context.Context, outer *linearModel) (float64, error) {
	var models []*linearModel
	var heldOut []shardList
	heldOutRows, innerFolds := 0, min(maxInnerFolds, len(outer.train))
	for f := 0; f < innerFolds && heldOutRows < sufficientValidationRows; f++ {
		train, test := outer.train.split(f, innerFolds)
		models, heldOut = append(models, newLinearModel(train, t.isClassification, outer.variances)),
			append(heldOut, test)
		for _, p := range test {
			heldOutRows += p.rows
		}
	}
	heldOutLoss := func(scale float64) (sum float64) {
		for f, model := range models {
			sum += model.computeLoss(heldOut[f], scale)
		}
		return sum
	}
	var losses []float64
	penalties, bestIndex, initialLoss := t.getPenaltyGrid(), 0, 0.0
	for i, penalty := range penalties {
		for _, model := range models {
			if err := model.fit(ctx, penalty, searchTolerance); err != nil {
				return 0, err
			}
		}
		losses = append(losses, heldOutLoss(1))
		if i == 0 {
			initialLoss = losses[0]
		}
		// Cross-entropy also penalizes miscalibration, which does not affect accuracy. So a penalty is evaluated at its
		// best temperature: always with few rows, and otherwise unless it is a significant improvement.
		if t.isClassification && len(models) > 1 {
			losses[i] = min(minimizeOverScales(heldOutLoss, losses[i], upscaleFactor, maxUpscales),
				minimizeOverScales(heldOutLoss, losses[i], 1/upscaleFactor, maxUpscales))
		} else if t.isClassification && i > 0 && losses[i] > significantLossRatio*losses[bestIndex] {
			losses[i] = minimizeOverScales(heldOutLoss, losses[i], downscaleFactor, maxDownscales)
		}
		if bestIndex = floats.MinIdx(losses); bestIndex == i {
			copy(outer.weights.Data, models[0].weights.Data)
		}
		if t.isClassification &&
			(losses[i] < separatedLossRatio*initialLoss || losses[i] > overfitLossRatio*losses[bestIndex]) {
			break
		}
		progress.Report(ctx, float64(i+1)/float64(len(penalties)))
	}
	// The same prior corresponds to a weaker penalty on the mean loss of more rows.
	best := penalties[bestIndex] * models[0].rows / outer.rows
	if t.isClassification && bestIndex > 0 && bestIndex < len(losses)-1 {
		// The grid has a ratio of 10, so interpolate with a parabola through the best point and its neighbors.
		stronger, weaker := losses[bestIndex-1]-losses[bestIndex], losses[bestIndex+1]-losses[bestIndex]
		best *= math.Pow(10, (weaker-stronger)/(weaker+stronger)/2)
	}
	return best, nil
}

// minimizeOverScales multiplies the scale by factor, starting at 1, while the loss decreases, and returns the minimum.
func minimizeOverScales(loss func(scale float64) float64, minimum, factor float64, steps int) float64 {
	for scale := factor; steps > 0; scale, steps = scale*factor, steps-1 {
		scaled := loss(scale)
		if scaled >= minimum {
			break
		}
		minimum = scaled
	}
	return minimum
}
