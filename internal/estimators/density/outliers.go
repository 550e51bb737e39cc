package density

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/preview"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Outliers is the outliers metric.
func Outliers() *estimators.Estimator {
	return estimators.Define[outliersRequest, OutliersResult](estimators.Info{
		Name: "outliers", Version: 6,
		Summary: "How many generated samples fall where real data is rare.",
		Example: `{"real": [4.6, 4.9, 5.0, 5.2, 5.5, 9.1, 9.4, 9.6], "generated": [5.1, 7.3, 21], "bandwidth": 0.6, ` +
			`"per_sample": true}`,
	})
}

type outliersRequest struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required" doc:"The samples that the density is fitted to."`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required" doc:"The samples to flag."`
	Test      *dataset.Matrix `json:"test" input:"samples" doc:"Held-out real samples, to set the threshold by."`

	Percentile  float64   `json:"percentile" default:"5" validate:"min=0,max=100" doc:"The percentage of real samples that lies under the threshold."`
	Calibration string    `json:"calibration" implied:"leave_one_out" validate:"omitempty,oneof=leave_one_out test in_sample" doc:"Which log densities set the threshold. With a test set the default is test."`
	Model       string    `json:"model" implied:"kde" validate:"omitempty,oneof=kde gaussian_mixture" doc:"The density. With components the default is gaussian_mixture."`
	Bandwidth   Bandwidth `json:"bandwidth,omitzero" default:"auto" doc:"For kde: the kernel's standard deviation, after scaling, or a rule for it."`
	mixtureOptions
	dequantizeOptions
	estimators.Seeded
	estimators.Scaled
	estimators.PerSampleOption
}

// OutliersResult is the result of Outliers.
type OutliersResult struct {
	Threshold         float64  `json:"threshold" doc:"The log density under which a sample is an outlier."`
	Bandwidth         float64  `json:"bandwidth,omitzero" doc:"For kde: the bandwidth used."`
	OutlierRate       float64  `json:"outlier_rate" ideal:"lower" doc:"The fraction of generated samples below the threshold. A perfect model has about percentile/100."`
	OutlierRateStderr *float64 `json:"outlier_rate_stderr,omitzero" doc:"The standard error of outlier_rate, over resampling of all inputs. The calibration in_sample has none."`
	RealOutlierRate   float64  `json:"real_outlier_rate" doc:"The same fraction among the samples that set the threshold."`
	mixtureFields
	dequantizeFields
	PerSample *outliersPerSample `json:"per_sample,omitzero" doc:"With per_sample: values in input order."`
}

type outliersPerSample struct {
	LogDensity []float64 `json:"log_density" doc:"The log density of each generated sample."`
	Outlier    []bool    `json:"outlier" doc:"Whether it is under the threshold."`
}

func (q *outliersRequest) Resolve() error {
	if q.Model = cmp.Or(q.Model, inferModel(nil, q.mixtureOptions)); q.Model == "kde" {
		if q.mixtureOptions = (mixtureOptions{}); !q.Dequantize {
			q.Seed = 0
		}
	} else {
		q.mixtureOptions, q.Bandwidth = q.withDefaults(q.Real), Bandwidth{}
	}
	switch {
	case q.Calibration == "" && q.Test != nil:
		q.Calibration = "test"
	case q.Calibration == "":
		q.Calibration = "leave_one_out"
	case q.Calibration != "test":
		q.Test = nil
	case q.Test == nil:
		return estimators.NewMissingInputError("test", "the calibration test")
	}
	return q.checkWork(q.Real)
}

func (q *outliersRequest) EstimatePeakMemory() int64 {
	noise := q.estimateNoiseMemory(q.Real, q.Generated, q.Test)
	if q.Model == "kde" {
		return noise + estimateKDEMemory(q.Scaling, q.Real, q.Generated, q.Test)
	}
	// Cross-validation copies real.
	return noise + q.estimateMixtureMemory(q.Scaling, q.Real, q.Generated, q.Test) +
		8*int64(q.Real.Rows())*int64(q.Real.Dims()+8)
}

// getEvaluationSets returns the calibration rows and the rows to flag.
func (q *outliersRequest) getEvaluationSets(workspace *estimators.Workspace) (*kde, []evaluationSet) {
	calibration := evaluationSet{matrix: q.Test}
	if q.Test == nil {
		calibration = evaluationSet{matrix: q.Real, isFitted: true, leaveOut: q.Calibration == "leave_one_out"}
	}
	return newKDE(workspace, "real", q.Real, q.Scaling, q.Bandwidth),
		[]evaluationSet{calibration, {matrix: q.Generated}}
}

func (q *outliersRequest) Plan(workspace *estimators.Workspace) {
	if q.Model == "kde" && q.Dequantize {
		deferRegistration(workspace, func(ctx context.Context, env *estimators.Env) {
			if dequantized, _, err := q.applyDequantization(ctx, env); err == nil {
				dequantized.registerQueries(env.Workspace)
			}
		})
	} else if q.Model == "kde" {
		q.registerQueries(workspace)
	}
}

func (q *outliersRequest) registerQueries(workspace *estimators.Workspace) {
	k, evaluationSets := q.getEvaluationSets(workspace)
	k.registerQueries(evaluationSets)
}

// applyDequantization returns a copy of the request with dequantized inputs, if that was requested.
func (q outliersRequest) applyDequantization(
	ctx context.Context, env *estimators.Env,
) (*outliersRequest, dequantizeFields, error) {
	if !q.Dequantize {
		if q.Model == "kde" {
			warnIfDiscrete(env, "real", q.Real)
		}
		return &q, dequantizeFields{}, nil
	}
	fields, err := dequantize(ctx, env, q.Seeded, q.Real,
		map[string]**dataset.Matrix{"real": &q.Real, "generated": &q.Generated, "test": &q.Test})
	return &q, fields, err
}

func (q *outliersRequest) Estimate(ctx context.Context, env *estimators.Env) (OutliersResult, error) {
	q, noise, err := q.applyDequantization(ctx, env)
	if err != nil {
		return OutliersResult{}, err
	}
	r := OutliersResult{dequantizeFields: noise}
	logDensities := q.mixtureLogDensities
	if q.Model == "kde" {
		logDensities = q.kdeLogDensities
	}
	calibration, generated, err := logDensities(ctx, env, &r)
	if err != nil {
		return r, err
	}
	r.Threshold = stats.Percentile(calibration, q.Percentile)
	_, r.RealOutlierRate = flagBelowThreshold(calibration, r.Threshold)
	calibrationSeries := preview.Series{Name: "real", Values: stats.Slice(calibration)}
	if q.Test != nil {
		calibrationSeries.Name = "test"
	}
	env.Histogram = preview.Histogram(r.Threshold, calibrationSeries,
		preview.Series{Name: "generated", Values: stats.Slice(generated)})
	var flags []bool
	if flags, r.OutlierRate = flagBelowThreshold(generated, r.Threshold); q.PerSample {
		r.PerSample = &outliersPerSample{LogDensity: generated, Outlier: flags}
	}
	if q.Calibration != "in_sample" {
		stderr, referenceInfluence := computeRateStderr(calibration, generated, q.Real.Rows(), q.Percentile,
			r.OutlierRate)
		r.OutlierRateStderr = new(stderr * env.StderrFactor(q.Real, q.Generated, q.Test))
		if recorder := env.GetRecorder(); recorder != nil {
			recorder.Fields["outlier_rate"] = estimators.FieldInfluences{
				Reference: referenceInfluence,
				Generated: estimators.NewProportionInfluence(flags), Resolution: 1 / float64(len(flags)),
			}
		}
	}
	return r, nil
}

// kdeLogDensities is exact for the rows that determine the threshold or lie near it, so that no flag depends on
// summation error.
func (q *outliersRequest) kdeLogDensities(
	ctx context.Context, env *estimators.Env, r *OutliersResult,
) (calibration, generated []float64, err error) {
	k, evaluationSets := q.getEvaluationSets(q.prepareKDEWorkspace(ctx, env))
	logs, err := k.evaluate(progress.Span(ctx, 0, 0.98), evaluationSets)
	if err != nil {
		return nil, nil, err
	}
	if evaluationSets[0].leaveOut && k.uniqueRows.Len() == 1 {
		return nil, nil, problem.New(problem.Undefined, "real",
			"all its rows are the same, so leaving one out with its copies leaves nothing to fit; "+
				"send samples that differ, or use another calibration")
	}
	r.Bandwidth, calibration, generated = k.bandwidth, logs[0], logs[1]
	ctx = progress.Span(ctx, 0.98, 1)
	sorted, position := slices.Sorted(slices.Values(calibration)), q.Percentile/100*float64(len(calibration)-1)
	if err := k.refine(ctx, evaluationSets[0], calibration, sorted[int(position)],
		sorted[int(math.Ceil(position))]); err != nil {
		return nil, nil, err
	}
	threshold := stats.Percentile(calibration, q.Percentile)
	return calibration, generated, k.refine(ctx, evaluationSets[1], generated, threshold, threshold)
}

func flagBelowThreshold(logs []float64, threshold float64) (flags []bool, fraction float64) {
	flags = make([]bool, len(logs))
	for i, value := range logs {
		if flags[i] = value < threshold; flags[i] {
			fraction++
		}
	}
	return flags, fraction / float64(len(logs))
}
