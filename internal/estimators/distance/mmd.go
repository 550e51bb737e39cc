package distance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// medianRows is the subsample size for the median heuristic.
	medianRows = 2000
	// Outside this range the squared bandwidth overflows or underflows float64.
	minBandwidth, maxBandwidth = 1e-150, 1e150
)

// MMD is the squared maximum mean discrepancy under the kernel exp(−‖x − y‖²/2h²).
func MMD() *estimators.Estimator {
	return estimators.Define[mmdRequest, mmdResult](estimators.Info{
		Name: "mmd", Version: 4,
		Summary: "Maximum mean discrepancy with a Gaussian kernel, and a test of whether the sets differ.",
		Example: `{"real":[[0,1],[1,3],[2,2],[4,5],[3,1]],"generated":[[1,1],[2,2],[2,3],[3,3]],"permutations":99}`,
	})
}

// bandwidthOption is a bandwidth, or 0 for the median heuristic.
type bandwidthOption struct{ value float64 }

// Choices returns the names of the rules.
func (bandwidthOption) Choices() []string { return []string{"median"} }

// UnmarshalJSON takes a positive number or the rule's name.
func (w *bandwidthOption) UnmarshalJSON(data []byte) error {
	var rule string
	if json.Unmarshal(data, &rule) == nil && rule == "median" ||
		json.Unmarshal(data, &w.value) == nil && w.value >= minBandwidth && w.value <= maxBandwidth {
		return nil
	}
	return errors.New("invalid bandwidth")
}

// MarshalJSON returns the number or the rule's name.
func (w bandwidthOption) MarshalJSON() ([]byte, error) {
	if w.value == 0 {
		return json.Marshal("median")
	}
	return json.Marshal(w.value)
}

type mmdRequest struct {
	twoSampleInputs
	Bandwidth    bandwidthOption `json:"bandwidth" default:"median" doc:"The kernel bandwidth h, or the median distance between rows of real."`
	Biased       bool            `json:"biased" default:"false" doc:"Uses the V-statistic, which includes each row's pair with itself and is never negative."`
	Permutations int             `json:"permutations" default:"0" validate:"min=0" doc:"Adds p_value, from this many random permutations of the labels."`
	estimators.Scaled
	estimators.Seeded
}

type mmdResult struct {
	Distance      float64  `json:"distance" ideal:"lower" doc:"The squared discrepancy. Unless biased, it is 0 on average for equal distributions, so it can be negative."`
	Bandwidth     float64  `json:"bandwidth" doc:"The bandwidth used, in the units of the scaled rows."`
	BandwidthRows int      `json:"bandwidth_rows,omitzero" doc:"With the median rule: the number of rows of real that it used."`
	PValue        *float64 `json:"p_value,omitzero" doc:"With permutations: the probability of a distance at least this large if both sets came from one distribution."`
}

func (q *mmdRequest) Resolve() error {
	if q.Permutations == 0 && (q.Bandwidth.value > 0 || q.Real.Rows() <= medianRows) {
		q.Seed = 0
	}
	if !q.Biased {
		return q.requireRows(2, "an unbiased estimate")
	}
	if q.Bandwidth.value == 0 {
		return estimators.RequireRows("real", q.Real, 2, "the median bandwidth")
	}
	return nil
}

func (q *mmdRequest) EstimatePeakMemory() int64 {
	n, m, dims := q.Real.Rows(), q.Generated.Rows(), q.Real.Dims()
	bytes := scaling.EstimateMemory(q.Scaling, q.listMatrices()...) + estimateGaussianMMDMemory(n, m, dims)
	if q.Bandwidth.value == 0 {
		bytes += gram.EstimateMedianMemory(min(n, medianRows), dims)
	}
	if q.Permutations > 0 {
		bytes += estimatePermutationMemory(n+m, dims, q.Permutations)
	}
	return bytes
}

func (q *mmdRequest) Estimate(ctx context.Context, env *estimators.Env) (r mmdResult, err error) {
	matrices, err := scaling.FitAndApply(progress.Span(ctx, 0, 0), env, q.Scaling, q.Real, q.Generated)
	if err != nil {
		return r, err
	}
	if r.Bandwidth = q.Bandwidth.value; r.Bandwidth == 0 {
		r.BandwidthRows = min(q.Real.Rows(), medianRows)
		if r.Bandwidth, err = q.getMedianBandwidth(progress.Span(ctx, 0, 0), env, matrices[0]); err != nil {
			return r, err
		}
	}
	// A permutation costs about as much as one more column of the samples.
	first := 1.0
	if dims := q.Real.Dims() + 32; q.Permutations > 0 {
		first = float64(dims) / float64(2*dims+q.Permutations)
	}
	d := newGaussianMMDEstimator(r.Bandwidth, matrices, q.Biased, 1)
	// The permutation test needs every row, and this pass decides whether it may quantize them.
	if q.Permutations == 0 {
		d = d.withDeduplication(env)
	}
	results, usedPrecision, err := d.estimate(progress.Span(ctx, 0, first), env)
	if err != nil {
		return r, err
	}
	if r.Distance = computeMeanDistance(results); q.Permutations > 0 {
		p, err := d.runPermutationTest(progress.Span(ctx, first, 1), q.Permutations, usedPrecision == int16Precision,
			q.NewRandom("mmd permutations"))
		r.PValue = &p
		return r, err
	}
	return r, nil
}

type cachedMedian float64

func (cachedMedian) SizeBytes() int64 { return 8 }

func (q *mmdRequest) getMedianBandwidth(
	ctx context.Context, env *estimators.Env, matrix *dataset.Matrix,
) (float64, error) {
	median, err := estimators.GetOrCompute(env.Workspace, fmt.Sprint("median distance ", q.Seed),
		[]*dataset.Matrix{matrix}, func() (cachedMedian, error) {
			rows := gram.AllRows(matrix).
				Select(drawRows(q.NewRandom("mmd bandwidth"), matrix.Rows(), min(matrix.Rows(), medianRows)))
			median, err := gram.MedianDistance(ctx, rows)
			return cachedMedian(median), err
		})
	if err == nil && median < minBandwidth {
		err = problem.New(problem.Undefined, "bandwidth",
			"the median distance between rows of real is 0, because over half of its pairs are duplicates; "+
				"send a number as the bandwidth")
	}
	return float64(median), err
}
