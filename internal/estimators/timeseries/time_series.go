// Package timeseries implements the time_series metric.
package timeseries

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

const (
	// defaultLags is the default of lags for long series.
	defaultLags = 32
	// maxCrossLag limits the lags of cross-correlations, whose number grows with the square of the channels.
	maxCrossLag = 5
	// maxChannels bounds the memory of those cross-correlations.
	maxChannels = 256
)

// Dynamics is the time_series metric. It compares the second-order temporal structure of two sets of series.
func Dynamics() *estimators.Estimator {
	return estimators.Define[request, Result](estimators.Info{
		Name: "time_series", Version: 1, SizeSensitive: true,
		Summary: "Whether generated series have the autocorrelation, spectrum and cross-correlation of real ones.",
		Example: `{"real":[[0,1,2,3,2,1],[3,2,1,0,1,2]],"generated":[[0,3,1,2,1,2],[2,1,3,0,2,1]]}`,
	})
}

type request struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The reference series, as rows × steps × channels, or rows × steps for one channel."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The model's series, with the same steps and channels."`
	Lags      int             `json:"lags" validate:"omitempty,min=1,max=1000" doc:"The largest lag of the correlations. The default is half the steps, and at most 32."`
	Channels  int             `json:"channels" validate:"omitempty,min=1" doc:"The number of values per step in flattened rows. The default comes from the shape of the arrays."`
}

// Result is the result of Dynamics.
type Result struct {
	AutocorrelationDistance  float64    `json:"autocorrelation_distance" ideal:"lower" doc:"The mean absolute difference of the autocorrelations, over channels and lags."`
	SpectrumDistance         float64    `json:"spectrum_distance" ideal:"lower" doc:"The total variation distance between the normalized mean periodograms, from 0 to 1, averaged over channels."`
	CrossCorrelationDistance float64    `json:"cross_correlation_distance" ideal:"lower" doc:"The mean absolute difference of the correlations between channels, at lags from −5 to 5. It is 0 for one channel."`
	VolatilityDistance       float64    `json:"volatility_distance" ideal:"lower" doc:"autocorrelation_distance for the absolute deviations from the mean, which measures volatility clustering."`
	Mismatches               []Mismatch `json:"mismatches" doc:"For each kind of correlation, the largest difference that is statistically significant, if there is one."`
}

func (q *request) Resolve() error {
	if err := q.resolveChannels(); err != nil {
		return err
	}
	steps := q.Real.Dims() / q.Channels
	if steps < 2 {
		return problem.New(problem.Undefined, "real", "has shape %v, so its series have 1 step, too short for any "+
			"lag; send rows × steps × channels, and cut one long series into windows", q.Real.Shape)
	}
	if q.Lags = cmp.Or(q.Lags, min(defaultLags, steps/2)); q.Lags >= steps {
		return problem.New(problem.Undefined, "lags", "got %d, but the series have %d steps, too short for that lag; "+
			"send at most %d, or longer series", q.Lags, steps, steps-1)
	}
	return nil
}

// resolveChannels sets Channels, which also puts the shape into the cache key.
func (q *request) resolveChannels() error {
	source := "channels"
	for _, input := range []struct {
		name   string
		matrix *dataset.Matrix
	}{{name: "real", matrix: q.Real}, {name: "generated", matrix: q.Generated}} {
		shape := input.matrix.Shape
		if len(shape) < 3 {
			continue
		}
		channels := input.matrix.Dims() / shape[1]
		if q.Channels == 0 {
			q.Channels, source = channels, input.name
		} else if channels != q.Channels {
			return problem.New(problem.Invalid, input.name, "has shape %v, with %d channels, but %s has %d; "+
				"send both sets as rows × steps × channels", shape, channels, source, q.Channels)
		}
	}
	if q.Channels = cmp.Or(q.Channels, 1); q.Real.Dims()%q.Channels != 0 {
		return problem.New(problem.Invalid, "channels", "got %d, which does not divide the %d values of a row; "+
			"send the number of values per step", q.Channels, q.Real.Dims())
	}
	if q.Channels > maxChannels {
		return problem.New(problem.Invalid, source, "has %d channels, over the limit of %d; "+
			"check that the axes are rows × steps × channels, or send fewer channels", q.Channels, maxChannels)
	}
	return nil
}

func (q *request) getLayout() layout {
	return layout{steps: q.Real.Dims() / q.Channels, channels: q.Channels, lags: q.Lags}
}

func (q *request) EstimatePeakMemory() int64 {
	return q.getLayout().estimateMemory() + estimators.EstimateRowBlockMemory(q.Real, q.Generated)
}

func (q *request) Estimate(ctx context.Context, env *estimators.Env) (Result, error) {
	shape, inputs := q.getLayout(),
		map[string]*dataset.Matrix{estimators.Real: q.Real, estimators.Generated: q.Generated}
	var profiles [2]*profile
	for i, name := range []string{estimators.Real, estimators.Generated} {
		batchCount := countBatches(inputs[name].Rows(), env.FindDependence(inputs, name))
		key := fmt.Sprint("time series ", shape, batchCount)
		var err error
		profiles[i], err = estimators.GetOrCompute(env.Workspace, key, []*dataset.Matrix{inputs[name]},
			func() (*profile, error) {
				return computeProfile(progress.Step(ctx, i, 2), inputs[name], shape, batchCount)
			})
		if err != nil {
			return Result{}, err
		}
	}
	reference, generated, correlations := profiles[0], profiles[1], shape.listCorrelations()
	result := Result{Mismatches: findMismatches(correlations, reference, generated)}
	var sums, counts [kindCount]float64
	for i, c := range correlations {
		sums[c.kind] += math.Abs(reference.correlations[i] - generated.correlations[i])
		counts[c.kind]++
	}
	result.AutocorrelationDistance = sums[autocorrelation] / counts[autocorrelation]
	result.VolatilityDistance = sums[volatility] / counts[volatility]
	result.CrossCorrelationDistance = sums[crossCorrelation] / max(1, counts[crossCorrelation])
	result.SpectrumDistance = floats.Distance(reference.spectra, generated.spectra, 1) / 2 / float64(q.Channels)
	if min(reference.batchCount, generated.batchCount) < minConclusiveBatches {
		env.Warn("few_series", "time_series has fewer than %d independent batches of rows in a set, so mismatches "+
			"lists only gross differences; send more series, or windows from a longer one", minConclusiveBatches)
	}
	return result, nil
}
