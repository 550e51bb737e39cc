package representation

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
)

// The relative tolerances of the fits in the penalty search, and of the final fit.
const (
	searchTolerance = 5e-3
	finalTolerance  = 3e-4
	// lossFloor is added to the objective, so that the relative tolerance stays attainable at a loss near 0.
	lossFloor = 0.1
	// Below minRowsPerFeature there is no floor: many weights then have a loss near 0, and only the small penalty term
	// selects those that generalize.
	minRowsPerFeature = 10
)

// shardList is a subset of the examples.
type shardList []*shard

// split returns every folds-th shard, starting at f, as test, and the others as train.
func (b shardList) split(f, folds int) (train, test shardList) {
	for i, p := range b {
		if i%folds == f {
			test = append(test, p)
		} else {
			train = append(train, p)
		}
	}
	return train, test
}

// linearModel minimizes its mean loss + penalty/2 × ‖W‖², with an unpenalized intercept. The loss is the cross-entropy,
// or half the squared error for regression.
type linearModel struct {
	train            shardList
	isClassification bool
	rows             float64
	// variances weight each feature's penalty, which is equivalent to standardizing the features.
	variances []float64
	// gram and moment are means over the training rows.
	gram, moment, weights blas64.General
	// The last evaluated weights, with their mean loss and each shard's PX. The next penalty starts there, which saves
	// a pass.
	lastWeights []float64
	meanLoss    float64
	gradients   []blas64.General
}

// newLinearModel accepts nil variances for features that are already standardized.
func newLinearModel(train shardList, isClassification bool, variances []float64) *linearModel {
	first := train[0]
	if variances == nil {
		variances = slices.Repeat([]float64{1}, first.dims-1)
	}
	m := &linearModel{
		train: train, isClassification: isClassification, variances: variances, gram: linalg.NewMatrix(first.dims,
			first.dims), moment: first.newWeights(), weights: first.newWeights(), meanLoss: 1,
	}
	for _, p := range train {
		m.rows += float64(p.rows)
		m.gradients = append(m.gradients, first.newWeights())
	}
	for _, p := range train {
		floats.AddScaled(m.gram.Data, 1/m.rows, p.gram.Data)
		floats.AddScaled(m.moment.Data, 1/m.rows, p.moment.Data)
	}
	return m
}

// computeFeatureVariances returns the variances over the training rows. A constant feature gets a penalty that keeps
// its weight at 0.
func (m *linearModel) computeFeatureVariances() []float64 {
	variances, means := make([]float64, m.gram.Rows-1), linalg.Row(m.gram, m.gram.Rows-1)
	for j := range variances {
		square := linalg.Row(m.gram, j)[j]
		if variances[j] = (square - means[j]*means[j]) * m.rows / (m.rows - 1); variances[j] <= rankTolerance*square {
			variances[j] = 1e6 * max(1, square)
		}
	}
	return variances
}

// computeLoss returns the sum of the losses of heldOut, with the weights multiplied by scale.
func (m *linearModel) computeLoss(heldOut shardList, scale float64) (sum float64) {
	weights := m.asWeightMatrix(slices.Clone(m.weights.Data))
	floats.Scale(scale, weights.Data)
	for _, p := range heldOut {
		if m.isClassification {
			sum += p.computeLogLoss(weights, nil)
		} else {
			sum += floats.Sum(p.sumSquaredErrors(weights))
		}
	}
	return sum
}

// fit solves ridge regression in closed form, or optimizes a classifier from its current weights.
func (m *linearModel) fit(ctx context.Context, penalty, tolerance float64) error {
	// The curvature of the softmax is p(1 − p), which decreases with the loss.
	curvature := 1.0
	if m.isClassification {
		curvature = max(1e-4, min(1, m.meanLoss)/float64(m.train[0].outputs))
	}
	solve, err := m.newSolver(ctx, curvature, penalty)
	if err != nil {
		return err
	}
	if !m.isClassification {
		copy(m.weights.Data, m.moment.Data)
		solve(m.weights.Data)
		return nil
	}
	return minimizeLBFGS(m.weights.Data, tolerance, solve, func(weights, gradient []float64) (float64, error) {
		return m.objective(ctx, penalty, weights, gradient)
	})
}

func (m *linearModel) asWeightMatrix(values []float64) blas64.General {
	matrix := m.weights
	matrix.Data = values
	return matrix
}

// newSolver returns a function that multiplies weights in place by the inverse of curvature × gram + penalty. That is
// the Hessian of ridge regression, and approximates that of the classifier.
func (m *linearModel) newSolver(ctx context.Context, curvature, penalty float64) (func(weights []float64), error) {
	hessian, dims := linalg.Clone(m.gram), m.gram.Rows
	floats.Scale(curvature, hessian.Data)
	for j, variance := range m.variances {
		linalg.Row(hessian, j)[j] += penalty * variance
	}
	factor, err := linalg.CholeskyInOrder(ctx, hessian, 0)
	if err != nil {
		return nil, err
	}
	if factor.R.Rows < dims {
		return nil, errors.New("probe: a penalised Gram matrix is singular")
	}
	return func(values []float64) { factor.Solve(m.asWeightMatrix(values)) }, nil
}

func (m *linearModel) objective(ctx context.Context, penalty float64, weights, gradient []float64) (float64, error) {
	if !slices.Equal(weights, m.lastWeights) {
		losses := make([]float64, len(m.train))
		if err := parallel.For(ctx, len(m.train), func(p int) error {
			losses[p] = m.train[p].computeLogLoss(m.asWeightMatrix(weights), &m.gradients[p])
			return nil
		}); err != nil {
			return 0, err
		}
		m.lastWeights, m.meanLoss = append(m.lastWeights[:0], weights...), floats.Sum(losses)/m.rows
	}
	floats.ScaleTo(gradient, -1, m.moment.Data)
	for _, shardGradient := range m.gradients {
		floats.AddScaled(gradient, 1/m.rows, shardGradient.Data)
	}
	outputs := m.train[0].outputs
	value := m.meanLoss
	if m.rows >= minRowsPerFeature*float64(len(m.variances)) {
		value += lossFloor
	}
	for output := range outputs {
		row, slopes := linalg.Row(m.asWeightMatrix(weights), output), linalg.Row(m.asWeightMatrix(gradient), output)
		for j, variance := range m.variances {
			slope := penalty * variance * row[j]
			value += slope * row[j] / 2
			slopes[j] += slope
		}
	}
	return value, nil
}
