package fld

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

// The fit stops before convergence, so its schedule is part of the metric. These are the published settings.
const (
	maxEpochs, batchRows, learningRate = 50, 10_000, 0.5
	// From minEpochs on, the fit stops once the loss is within lossTolerance of the last convergenceWindow losses.
	minEpochs, convergenceWindow, lossTolerance = 7, 4, 5e-4
	// initialDistanceOffset is added to the squared distances that initialize the variances.
	initialDistanceOffset = 1e-3
	// backgroundDistanceScale multiplies the distances to the background Gaussian.
	backgroundDistanceScale = 0.9
	// Log variances are clamped to ±logVarianceLimit.
	logVarianceLimit = 40
)

// fit maximizes the likelihood of rows over the variances. It leaves the distances of rows to centers in t.
func fit(ctx context.Context, centers, rows gram.Rows, t *distanceMatrix) (*mixture, error) {
	// An epoch costs about as much as 32 dimensions of the distance matrix.
	distanceCost := float64(rows.Dims) / float64(rows.Dims+32*maxEpochs)
	var backgroundDistances []float64
	waitForBackground := parallel.Start(func() error {
		backgroundDistances = computeBackgroundDistances(rows)
		return nil
	})
	minDistances, err := t.compute(progress.Span(ctx, 0, distanceCost), rows, centers)
	if err = cmp.Or(waitForBackground(), err); err != nil {
		return nil, err
	}
	m := &mixture{centers: centers, logVariances: make([]float64, centers.Len+1)}
	for j, squared := range minDistances {
		if m.logVariances[j] = math.Log((squared + initialDistanceOffset) / float64(rows.Dims)); squared == 0 {
			m.duplicateCount++
		}
	}
	t.setBackground(backgroundDistances)
	gradient, optimizer := make([]float64, centers.Len+1), newAdam(centers.Len+1)
	var history []float64
	for epoch := 1; epoch <= maxEpochs; epoch++ {
		var losses []float64
		for from := 0; from < rows.Len; from += batchRows {
			loss, err := m.evaluate(ctx,
				batch{distanceMatrix: t, from: from, to: min(rows.Len, from+batchRows), hasBackground: true}, gradient)
			if err != nil {
				return nil, err
			}
			losses = append(losses, loss)
			optimizer.step(m.logVariances, gradient)
			for j, v := range m.logVariances[:centers.Len] {
				m.logVariances[j] = min(logVarianceLimit, max(-logVarianceLimit, v))
			}
		}
		progress.Report(ctx, distanceCost+(1-distanceCost)*float64(epoch)/maxEpochs)
		loss := floats.Sum(losses) / float64(len(losses))
		hasChanged := func(previous float64) bool { return math.Abs(loss-previous) >= lossTolerance }
		if epoch >= minEpochs && !slices.ContainsFunc(history[len(history)-convergenceWindow:], hasChanged) {
			break
		}
		history = append(history, loss)
	}
	return m, nil
}

// computeBackgroundDistances returns the squared distance of each row to their mean, after backgroundDistanceScale.
func computeBackgroundDistances(rows gram.Rows) []float64 {
	x, mean, squaredDistances := make([]float64, rows.Dims), make([]float64, rows.Dims), make([]float64, rows.Len)
	for i := range rows.Len {
		floats.AddScaled(mean, 1/float64(rows.Len), rows.CopyRow(x, i))
	}
	for i := range squaredDistances {
		floats.Sub(rows.CopyRow(x, i), mean)
		squaredDistances[i] = backgroundDistanceScale * backgroundDistanceScale * floats.Dot(x, x)
	}
	return squaredDistances
}

// adam is the optimizer of Kingma and Ba, with its default parameters.
type adam struct {
	steps                       float64
	firstMoments, secondMoments []float64
}

func newAdam(count int) *adam {
	return &adam{firstMoments: make([]float64, count), secondMoments: make([]float64, count)}
}

func (a *adam) step(values, gradient []float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	biasCorrection1, biasCorrection2 := 1-math.Pow(beta1, a.steps), 1-math.Pow(beta2, a.steps)
	for j, g := range gradient {
		a.firstMoments[j] += (1 - beta1) * (g - a.firstMoments[j])
		a.secondMoments[j] += (1 - beta2) * (g*g - a.secondMoments[j])
		values[j] -= learningRate * a.firstMoments[j] / biasCorrection1 /
			(math.Sqrt(a.secondMoments[j]/biasCorrection2) + epsilon)
	}
}
