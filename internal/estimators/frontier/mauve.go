package frontier

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// The settings of Pillutla et al. (2021).
const (
	explainedVariance  = 0.9
	rowsPerBucket      = 10
	divergenceScale    = 5
	mixtureWeightCount = 25
	minMixtureWeight   = 1e-6
	// smoothingCount is the Krichevsky–Trofimov pseudo-count.
	smoothingCount = 0.5
)

// With more than maxRestartedBuckets, all k-means starts reach nearly the same inertia, so one replaces startCount.
const startCount, maxRestartedBuckets = 5, 100

// MAUVE is the area under the divergence curve of the two sets' quantized distributions.
func MAUVE() *estimators.Estimator {
	return estimators.Define[mauveRequest, mauveResult](estimators.Info{
		Name: "mauve", Version: 1, SizeSensitive: true, PublishedUnscaled: true,
		Summary: "MAUVE: the similarity of two sets of embeddings from 0 to 1, lowered by poor and by missing samples.",
		Example: `{"real":[[1,0],[1,0.1],[0,1],[0.1,1]],"generated":[[1,0.05],[0.9,0],[1,0.2],[0,0.9]]}`,
	})
}

type mauveRequest struct {
	twoSampleInputs
	Buckets int `json:"buckets" validate:"omitempty,min=2,max=100000" doc:"The number of k-means clusters. The default is a tenth of the smaller set's rows, and at least 2."`
	estimators.Scaled
	estimators.Seeded
}

type mauveResult struct {
	Score            float64 `json:"score" ideal:"higher" doc:"The area under the divergence curve: 1 for equal histograms, and 0.004 for disjoint ones."`
	FrontierIntegral float64 `json:"frontier_integral" ideal:"lower" doc:"The integral of the divergence frontier, from 0 for equal histograms to 1 for disjoint ones."`
	SmoothedScore    float64 `json:"smoothed_score" ideal:"higher" doc:"score after adding 1/2 to each count (MAUVE*), which is less biased for small sets."`
}

func (q *mauveRequest) Resolve() error {
	if q.Buckets == 0 {
		q.Buckets = max(2, int(math.RoundToEven(float64(min(q.Real.Rows(), q.Generated.Rows()))/rowsPerBucket)))
	}
	if q.Buckets > q.countRows() {
		return problem.New(problem.Undefined, "buckets", "got %d, but real and generated have %d rows together; "+
			"lower buckets or send more samples", q.Buckets, q.countRows())
	}
	return nil
}

func (q *mauveRequest) EstimatePeakMemory() int64 {
	rows, dims := q.countRows(), q.Real.Dims()
	return scaling.EstimateMemory(q.Scaling, q.Real, q.Generated) +
		linalg.EstimatePrincipalComponentMemory(rows, dims) +
		kmeans.EstimateMemory(rows, min(rows, dims), q.Buckets)
}

func (q *mauveRequest) Estimate(ctx context.Context, env *estimators.Env) (mauveResult, error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return mauveResult{}, err
	}
	random := q.NewRandom("mauve")
	components, err := reduceDimension(progress.Span(ctx, 0, 0.4), matrices[0], matrices[1], random)
	if err != nil {
		return mauveResult{}, err
	}
	starts := startCount
	if q.Buckets > maxRestartedBuckets {
		starts = 1
	}
	clusters, err := kmeans.FitFromRandomRows(progress.Span(ctx, 0.4, 1), components, q.Buckets, starts, random)
	if err != nil {
		return mauveResult{}, err
	}
	reference, generated := computeHistograms(clusters.Labels, q.Real.Rows(), q.Buckets, 0)
	return mauveResult{
		Score:            computeCurveArea(reference, generated),
		FrontierIntegral: computeFrontierIntegral(reference, generated),
		SmoothedScore: computeCurveArea(
			computeHistograms(clusters.Labels, q.Real.Rows(), q.Buckets, smoothingCount)),
	}, nil
}

// reduceDimension returns the leading principal components of the L2-normalized rows of a, followed by those of b.
func reduceDimension(ctx context.Context, a, b *dataset.Matrix, random *rand.Rand) (*dataset.Matrix, error) {
	rows, dims := a.Rows()+b.Rows(), a.Dims()
	copyUnitRow := func(dst []float64, i int) {
		if i < a.Rows() {
			linalg.CopyUnitRow(dst, a, i)
		} else {
			linalg.CopyUnitRow(dst, b, i-a.Rows())
		}
	}
	mean, row := make([]float64, dims), make([]float64, dims)
	for i := 0; i < rows && ctx.Err() == nil; i++ {
		copyUnitRow(row, i)
		floats.Add(mean, row)
	}
	floats.Scale(1/float64(rows), mean)
	components, err := linalg.ComputePrincipalComponents(ctx, rows, dims, func(dst []float64, i int) {
		copyUnitRow(dst, i)
		floats.Sub(dst[:dims], mean)
	}, explainedVariance, random)
	if err != nil {
		return nil, err
	}
	return dataset.New(rows, components.Cols, components.Data), nil
}

// computeCurveArea returns the area under (exp(−c KL(q‖r)), exp(−c KL(p‖r))) over the mixtures r = wp + (1 − w)q, by
// the trapezoidal rule. The curve runs from (1, 0) to (0, 1).
func computeCurveArea(p, q []float64) float64 {
	area, previousX, previousY := 0.0, 1.0, 0.0
	mixture := make([]float64, len(p))
	for _, weight := range floats.Span(make([]float64, mixtureWeightCount), minMixtureWeight, 1-minMixtureWeight) {
		floats.AddScaled(floats.ScaleTo(mixture, weight, p), 1-weight, q)
		x := math.Exp(-divergenceScale * max(0, stat.KullbackLeibler(q, mixture)))
		y := math.Exp(-divergenceScale * max(0, stat.KullbackLeibler(p, mixture)))
		area += (previousX - x) * (previousY + y) / 2
		previousX, previousY = x, y
	}
	return min(1, area+previousX*(previousY+1)/2)
}

// computeFrontierIntegral returns 2∫ w KL(p‖r) + (1 − w) KL(q‖r) dw, in the closed form of Liu et al. (2021).
func computeFrontierIntegral(p, q []float64) (integral float64) {
	for bin, a := range p {
		switch b := q[bin]; {
		case a == 0 || b == 0:
			integral += (a + b) / 2
		case a != b:
			integral += (a+b)/2 - a*b*math.Log1p((a-b)/b)/(a-b)
		}
	}
	return min(1, max(0, integral))
}
