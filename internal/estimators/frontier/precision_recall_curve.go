package frontier

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// The curve is evaluated at angleCount slopes, as published, and every curveStride-th point is returned.
	angleCount, curveStride = 1001, 10
	// minAngle keeps the first and last slope finite and positive.
	minAngle = 1e-10
	// fBeta weights recall in recall_f, and its reciprocal weights precision in precision_f.
	fBeta = 8
	// Each clustering is fitted to at most trainingRowsPerCluster × clusters rows of each set.
	trainingRowsPerCluster = 50
)

// PrecisionRecallCurve is the precision and recall for distributions (PRD) of Sajjadi et al. (2018).
func PrecisionRecallCurve() *estimators.Estimator {
	return estimators.Define[curveRequest, curveResult](estimators.Info{
		Name: "precision_recall_curve", Version: 1, SizeSensitive: true,
		Summary: "The trade-off between precision and recall over joint k-means clusters (PRD), with its two F scores.",
		Example: `{"real":[0,0.1,0.2,5,5.1,5.2],"generated":[0.1,0.2,0,0.3,0.1,0.2],"clusters":2}`,
	})
}

type curveRequest struct {
	twoSampleInputs
	Clusters    int `json:"clusters" default:"20" validate:"min=1,max=1000" doc:"The number of k-means clusters of both sets together."`
	Clusterings int `json:"clusterings" default:"10" validate:"min=1,max=100" doc:"The number of clusterings whose curves are averaged."`
	estimators.Scaled
	estimators.Seeded
}

type curveResult struct {
	PrecisionF float64   `json:"precision_f" ideal:"higher" doc:"The maximum F score on the curve with β = 1/8, which summarizes precision."`
	RecallF    float64   `json:"recall_f" ideal:"higher" doc:"The maximum F score on the curve with β = 8, which summarizes recall."`
	Precision  []float64 `json:"precision" doc:"The precision at 101 points of the curve, ascending from 0."`
	Recall     []float64 `json:"recall" doc:"The recall at the same points, descending to 0."`
}

// countTrainingRows is equal for both sets, so that neither dominates the clustering.
func (q *curveRequest) countTrainingRows() int {
	return min(q.Real.Rows(), q.Generated.Rows(), trainingRowsPerCluster*q.Clusters)
}

func (q *curveRequest) EstimatePeakMemory() int64 {
	rows, dims := 2*q.countTrainingRows(), q.Real.Dims()
	return scaling.EstimateMemory(q.Scaling, q.Real, q.Generated) + 8*int64(rows)*int64(dims) +
		kmeans.EstimateMemory(q.countRows(), dims, q.Clusters) + linalg.EstimateGemmMemory(dims)
}

func (q *curveRequest) Estimate(ctx context.Context, env *estimators.Env) (curveResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return curveResult{}, err
	}
	random := q.NewRandom("precision_recall_curve")
	slopes := floats.Span(make([]float64, angleCount), minAngle, math.Pi/2-minAngle)
	for i, angle := range slopes {
		slopes[i] = math.Tan(angle)
	}
	precision := make([]float64, angleCount)
	for run := range q.Clusterings {
		reference, generated, err := q.quantize(progress.Step(ctx, run, q.Clusterings), matrices, random)
		if err != nil {
			return curveResult{}, err
		}
		for i, slope := range slopes {
			for bin, frequency := range reference {
				precision[i] += min(slope*frequency, generated[bin]) / float64(q.Clusterings)
			}
		}
	}
	var result curveResult
	for i, slope := range slopes {
		p, r := min(1, precision[i]), min(1, precision[i]/slope)
		result.PrecisionF = max(result.PrecisionF, computeFScore(p, r, 1.0/fBeta))
		result.RecallF = max(result.RecallF, computeFScore(p, r, fBeta))
		if i%curveStride == 0 {
			result.Precision, result.Recall = append(result.Precision, p), append(result.Recall, r)
		}
	}
	return result, nil
}

// quantize clusters a subsample of both matrices, and returns the histograms of all their rows.
func (q *curveRequest) quantize(
	ctx context.Context, matrices []*dataset.Matrix, random *rand.Rand,
) (reference, generated []float64, err error) {
	count, dims := q.countTrainingRows(), q.Real.Dims()
	pooled := linalg.NewMatrix(2*count, dims)
	for side, matrix := range matrices {
		for i, row := range random.Perm(matrix.Rows())[:count] {
			matrix.CopyRow(linalg.Row(pooled, side*count+i), row)
		}
	}
	clusters, err := kmeans.Fit(progress.Span(ctx, 0, 0.5), dataset.New(pooled.Rows, dims, pooled.Data), q.Clusters,
		random)
	if err != nil {
		return nil, nil, err
	}
	var labels []int
	for side, matrix := range matrices {
		assigned, err := clusters.Assign(progress.Step(ctx, 2+side, 4), matrix)
		if err != nil {
			return nil, nil, err
		}
		labels = append(labels, assigned...)
	}
	reference, generated = computeHistograms(labels, q.Real.Rows(), clusters.K, 0)
	return reference, generated, nil
}

func computeFScore(precision, recall, beta float64) float64 {
	if precision == 0 {
		return 0
	}
	return (1 + beta*beta) * precision * recall / (beta*beta*precision + recall)
}
