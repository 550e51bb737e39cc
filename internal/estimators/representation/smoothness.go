package representation

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/knn"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/neighbors"
	"github.com/genscore/genscore/internal/estimators/scaling"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Smoothness measures whether decoder outputs along latent interpolations have even steps and stay on the data
// manifold.
func Smoothness() *estimators.Estimator {
	return estimators.Define[smoothnessRequest, smoothnessResult](estimators.Info{
		Name:    "smoothness",
		Version: 2,
		Summary: "Whether outputs along latent lines move in even steps and stay among the real data.",
		Example: `{"paths": [[[0, 0], [1, 1], [2, 2], [3, 3]], [[0, 0], [0.2, 0], [2.8, 0], [3, 0]]]}`,
	})
}

type smoothnessRequest struct {
	Paths *dataset.Matrix `json:"paths" input:"array" validate:"required" doc:"Paths × steps × dims: the outputs at evenly spaced points of each latent line."`
	Real  *dataset.Matrix `json:"real" input:"samples" doc:"Real samples. They add on_manifold, and scaling is fitted to them."`
	K     int             `json:"k,omitzero" default:"5" validate:"min=1" doc:"The radius of a real sample's ball is the distance to its k-th nearest neighbour."`
	estimators.Scaled
	estimators.PerSampleOption
}

type smoothnessResult struct {
	PathLength float64              `json:"path_length" doc:"The mean over paths of their summed step lengths."`
	JumpRatio  float64              `json:"jump_ratio" ideal:"lower" doc:"The mean over paths of the longest step over the mean step. Even steps give 1."`
	OnManifold *float64             `json:"on_manifold,omitzero" ideal:"higher" doc:"The fraction of the paths' points inside some real ball."`
	PerSample  *smoothnessPerSample `json:"per_sample,omitzero" doc:"Values by path."`
}

type smoothnessPerSample struct {
	PathLength []float64 `json:"path_length" doc:"Each path's length."`
	JumpRatio  []float64 `json:"jump_ratio" doc:"Each path's longest step over its mean step."`
	OnManifold []float64 `json:"on_manifold,omitzero" doc:"The fraction of each path's points inside some real ball."`
}

// getStepCount returns the number of points per path.
func (r *smoothnessRequest) getStepCount() int {
	if len(r.Paths.Shape) > 2 {
		return r.Paths.Shape[1]
	}
	return r.Paths.Dims()
}

func (r *smoothnessRequest) Resolve() error {
	switch dims := r.Paths.Dims() / r.getStepCount(); {
	case r.getStepCount() < 2:
		return problem.New(problem.Invalid, "paths",
			"has shape %v, with one point per path; send paths × steps × dims, with two steps or more", r.Paths.Shape)
	case r.Real == nil && r.Scaling != scaling.None:
		return estimators.NewMissingInputError("real", "scaling, which is fitted to it,")
	case r.Real == nil:
		r.K, r.Scaling = 0, ""
		return nil
	case r.Real.Dims() != dims:
		return problem.New(problem.Invalid, "paths",
			"has shape %v, with %d values per point, but real has %d per row; "+
				"send paths × steps × dims, with the same features as real", r.Paths.Shape, dims, r.Real.Dims())
	case r.Paths.Extent().MaxAbs > 1e140:
		return problem.New(problem.Invalid, "paths",
			"holds values over 1e140, whose squares overflow float64; check the decoder for divergence")
	}
	return estimators.RequireRows("real", r.Real, r.K+1, fmt.Sprintf("k = %d (which you can lower)", r.K))
}

func (r *smoothnessRequest) EstimatePeakMemory() int64 {
	points := int64(r.Paths.Rows()) * int64(r.getStepCount())
	bytes := 8*int64(r.Paths.Rows())*int64(r.Paths.Dims()) + 16*points
	if r.Real == nil {
		return bytes
	}
	// The points are copied into rows for the search, and scaled into a second copy.
	return 2*bytes + knn.EstimateIndexMemory(int(points), r.Real.Dims()) +
		neighbors.EstimateMemory(r.Scaling, r.K, r.Real)
}

func (r *smoothnessRequest) Estimate(ctx context.Context, env *estimators.Env) (result smoothnessResult, err error) {
	steps := r.getStepCount()
	// points holds the values of the paths in row-major order, in either shape.
	points, dims := r.Paths, r.Paths.Dims()/steps
	perSample := &smoothnessPerSample{
		PathLength: make([]float64, r.Paths.Rows()), JumpRatio: make([]float64, r.Paths.Rows()),
	}
	if r.Real != nil {
		points = dataset.New(r.Paths.Rows()*steps, dims, r.Paths.Values())
		if perSample.OnManifold, err = r.computeOnManifold(ctx, env, points); err != nil {
			return result, err
		}
		result.OnManifold = new(stats.Mean(perSample.OnManifold))
		scaled, err := scaling.FitAndApply(ctx, env, r.Scaling, r.Real, points)
		if err != nil {
			return result, err
		}
		points = scaled[1]
	}
	err = parallel.ForRanges(ctx, r.Paths.Rows(), 1+blockValues/r.Paths.Dims(), func(from, to int) error {
		lengths, current, next := make([]float64, steps-1), make([]float64, dims), make([]float64, dims)
		for path := from; path < to; path++ {
			points.CopyValues(current, path*steps*dims)
			for i := range lengths {
				lengths[i] = computeStepLength(current, points.CopyValues(next, (path*steps+i+1)*dims))
				current, next = next, current
			}
			perSample.PathLength[path], perSample.JumpRatio[path] = floats.Sum(lengths),
				floats.Max(lengths)/stats.Mean(lengths)
		}
		return nil
	})
	definedRatios := slices.DeleteFunc(slices.Clone(perSample.JumpRatio), math.IsNaN)
	if constantCount := r.Paths.Rows() - len(definedRatios); constantCount > 0 {
		env.Warn("still_paths",
			"%d of the %d paths are constant, so their jump_ratio is null and the mean leaves them out; "+
				"the decoder may ignore its latents", constantCount, r.Paths.Rows())
	}
	result.PathLength, result.JumpRatio = stats.Mean(perSample.PathLength), stats.Mean(definedRatios)
	if r.PerSample {
		result.PerSample = perSample
	}
	return result, err
}

// computeStepLength returns the distance between from and to, and overwrites from.
func computeStepLength(from, to []float64) float64 {
	squaredNorm, maxAbs := simd.Best().Center64(from, from, to)
	if maxAbs < 1e-140 || maxAbs > 1e140 {
		return floats.Norm(from, 2)
	}
	return math.Sqrt(squaredNorm)
}

// computeOnManifold returns each path's precision: the fraction of its points in the closed k-NN ball of some real row.
func (r *smoothnessRequest) computeOnManifold(
	ctx context.Context, env *estimators.Env, points *dataset.Matrix,
) ([]float64, error) {
	balls, err := neighbors.ExecuteQuery(progress.Span(ctx, 0, 0.95),
		neighbors.GetPlanner(env.Workspace, r.Scaling, r.Real), neighbors.RangeCountQuery(r.Real, points, r.K))
	if err != nil {
		return nil, err
	}
	fractions := make([]float64, r.Paths.Rows())
	for point, count := range balls.ByPoint {
		if count.Inside+count.Boundary+count.Coincident > 0 {
			fractions[point/r.getStepCount()]++
		}
	}
	for path := range fractions {
		fractions[path] /= float64(r.getStepCount())
	}
	return fractions, nil
}
