package density

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
)

// boundRefitInfluence decomposes the error of the mean of logDensities, including that of refitting the density to
// fittedRows new rows. A jackknife over those would need a fit for each. Instead the refit is charged the variance of a
// mean over fittedRows scored rows, which bounds the first-order term for a Gaussian with a wrong mean or scale.
func boundRefitInfluence(logDensities []float64, fittedRows int) estimators.FieldInfluences {
	refit := estimators.NewInfluence(logDensities, 1/math.Sqrt(float64(len(logDensities))*float64(fittedRows)), 0)
	refit.IsBound = true
	return estimators.FieldInfluences{Reference: estimators.NewMeanInfluence(logDensities), Generated: refit}
}

// listNeighborQueries requests each scored row's nearest and second-nearest fitted rows.
func (k *kde) listNeighborQueries(scored evaluationSet) [2]neighbors.Query[[]knn.Neighbor] {
	return [2]neighbors.Query[[]knn.Neighbor]{
		neighbors.NearestQuery(scored.matrix, k.fitted, 1), neighbors.NearestQuery(scored.matrix, k.fitted, 2),
	}
}

// computeInfluences is a jackknife over the fitted rows in which a kernel affects only the scored rows that are nearest
// to it. That is accurate in high dimensions and in the tails, where one kernel dominates a density. The rest is
// bounded as in boundRefitInfluence.
func (k *kde) computeInfluences(
	ctx context.Context, q *likelihoodRequest, scored evaluationSet, logDensities []float64,
) (influences estimators.FieldInfluences, err error) {
	var nearest [2][]knn.Neighbor
	for rank, query := range k.listNeighborQueries(scored) {
		if nearest[rank], err = neighbors.ExecuteQuery(ctx, k.planner, query); err != nil {
			return influences, err
		}
	}
	n, m := float64(len(logDensities)), float64(k.fitted.Rows())
	losses := make([]float64, k.fitted.Rows())
	// meanDominance is the mean weight of the nearest kernel in a density.
	var meanDominance float64
	for row, logDensity := range logDensities {
		getLogWeight := func(rank int) float64 {
			return k.normalize(scored, row, -nearest[rank][row].SquaredDistance/2/k.bandwidth/k.bandwidth) - logDensity
		}
		// Near a weight of 1, the remainder is below the accuracy of the sum, and the second kernel stands for it.
		weight, logRemainder := math.Exp(getLogWeight(0)), getLogWeight(1)
		if weight < 0.999 {
			logRemainder = math.Log1p(-weight)
		}
		losses[nearest[0][row].Row] -= logRemainder / n
		meanDominance += min(1, weight) / n
	}
	if q.Bandwidth.rule == "auto" {
		if err := k.addBandwidthLosses(ctx, losses, nearest[0]); err != nil {
			return influences, err
		}
	}
	if q.Scaling != estimators.ScalingNone {
		if err := k.addScalingLosses(ctx, losses, scored, nearest[0]); err != nil {
			return influences, err
		}
	}
	influences.Reference = estimators.NewMeanInfluence(logDensities)
	refitBound := floats.Dot(influences.Reference.Values, influences.Reference.Values) * n / m
	influences.Generated = estimators.NewInfluence(losses, 1, (1-meanDominance)*refitBound)
	// Between closely paired models, the bound applies to the difference of their log densities.
	floats.Scale(math.Sqrt(1+(1-meanDominance)*n/m), influences.Reference.Values)
	return influences, nil
}

// addBandwidthLosses adds each fitted row's effect through the leave-one-out bandwidth. That solves d h² = G + excess,
// where G is the mean squared distance to the nearest other fitted row, so with heavy tails a few rows decide it.
func (k *kde) addBandwidthLosses(ctx context.Context, losses []float64, nearest []knn.Neighbor) error {
	spacings, err := neighbors.ExecuteQuery(ctx, k.planner, neighbors.DistinctNeighborQuery(k.fitted, 1))
	if err != nil {
		return err
	}
	dims, m := float64(k.fitted.Dims()), float64(len(spacings))
	totalVariance := dims * k.bandwidth * k.bandwidth
	computeMean := func(results []knn.Neighbor) (mean float64) {
		for _, neighbor := range results {
			mean += neighbor.SquaredDistance / totalVariance / float64(len(results))
		}
		return mean
	}
	// Both are relative to d h². The scored rows are assumed to have the same excess as the fitted ones.
	meanSpacing := computeMean(spacings)
	scoredDistance := computeMean(nearest) + 1 - meanSpacing
	for row, spacing := range spacings {
		// ratio is h² without this row, relative to h². The row also sets its neighbors' spacings and the excess.
		const amplification = 2
		ratio := math.Exp(-amplification * (spacing.SquaredDistance/totalVariance - meanSpacing) / m)
		losses[row] += dims / 2 * (scoredDistance*(1/ratio-1) + math.Log(ratio))
	}
	return nil
}

// addScalingLosses adds each fitted row's first-order effect through the columns' standard deviations, apart from the
// part that is common to all columns, which the bandwidth absorbs.
func (k *kde) addScalingLosses(
	ctx context.Context, losses []float64, scored evaluationSet, nearest []knn.Neighbor,
) error {
	scoredRows, err := k.planner.UniqueRows(ctx, scored.matrix)
	if err != nil {
		return err
	}
	fitted, dims := k.uniqueRows.Matrix, k.fitted.Dims()
	means, variances, err := linalg.ColumnMoments(ctx, fitted)
	if err != nil {
		return err
	}
	// slopes are the derivatives of the mean log density by each column's log scale.
	slopes, x, y := make([]float64, dims), make([]float64, dims), make([]float64, dims)
	for row, neighbor := range nearest {
		floats.Sub(scoredRows.Matrix.CopyRow(x, row), fitted.CopyRow(y, int(neighbor.Row)))
		floats.Mul(x, x)
		floats.AddScaled(slopes, 1/k.bandwidth/k.bandwidth/float64(len(nearest)), x)
	}
	floats.AddConst(-floats.Sum(slopes)/float64(dims), slopes)
	for row := range losses {
		for j, value := range fitted.CopyRow(y, row) {
			if variances[j] > 0 {
				losses[row] += slopes[j] * (value - means[j]) * (value - means[j]) / variances[j] /
					float64(2*len(losses))
			}
		}
	}
	return nil
}
