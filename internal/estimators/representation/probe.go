package representation

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// Probe measures how well a linear model predicts labels or targets from latents.
func Probe() *estimators.Estimator {
	return estimators.Define[probeRequest, probeResult](estimators.Info{
		Name:    "probe",
		Version: 4,
		Summary: "How well a regularised linear model predicts labels or targets from latents, on held-out examples.",
		Example: `{"latents": [-2.1, -1.7, -1.2, -0.9, -0.6, 0.5, 0.8, 1.3, 1.6, 2.2], "labels": [0, 0, 0, 0, 0, 1, ` +
			`1, 1, 1, 1]}`,
	})
}

type probeRequest struct {
	Latents *dataset.Matrix `json:"latents" input:"samples" validate:"required" doc:"The latents, one row per example."`
	Labels  *dataset.Matrix `json:"labels" input:"array" doc:"Each example's class, as a whole number or text. Send this or targets."`
	Targets *dataset.Matrix `json:"targets" input:"array" doc:"Each example's quantity to predict, or a row of several."`
	Folds   int             `json:"folds" default:"5" validate:"min=2,max=100" doc:"The number of cross-validation folds."`
	estimators.Seeded

	// classes holds the distinct labels in ascending order.
	classes []float64
}

type probeResult struct {
	Accuracy    *float64  `json:"accuracy,omitzero" ideal:"higher" doc:"The fraction of held-out examples that logistic regression classifies correctly."`
	Chance      *float64  `json:"chance,omitzero" doc:"The accuracy of always predicting the largest class."`
	R2          *float64  `json:"r2,omitzero" ideal:"higher" doc:"The fraction of the targets' variance that ridge regression explains on held-out examples, averaged over the targets."`
	R2PerTarget []float64 `json:"r2_per_target,omitzero" ideal:"higher" doc:"r2 for each column of targets."`
	Stderr      float64   `json:"stderr" stderr_of:"accuracy,r2" doc:"The standard error of accuracy or r2 over the folds."`
	Penalties   []float64 `json:"penalties" doc:"The strength of regularisation that each fold chose."`
}

func (r *probeRequest) Resolve() error {
	var err error
	switch {
	case r.Labels != nil && r.Targets != nil:
		err = problem.New(problem.Invalid, "labels",
			"cannot be combined with targets; send labels to classify or targets to regress")
	case r.Labels != nil:
		err = cmp.Or(estimators.RequireSingleColumn("labels", r.Labels, "one label for each example"),
			estimators.RequireEqualRowCounts("labels", r.Labels, "latents", r.Latents))
		if err == nil {
			err = r.findClasses()
		}
	case r.Targets != nil:
		err = estimators.RequireEqualRowCounts("targets", r.Targets, "latents", r.Latents)
	default:
		err = problem.New(problem.Invalid, "labels", "is missing; send labels to classify or targets to regress")
	}
	return cmp.Or(err, estimators.RequireRows("latents", r.Latents, max(4, r.Folds), "a probe with these folds"))
}

func (r *probeRequest) findClasses() error {
	labels := r.Labels.Values()
	if i := slices.IndexFunc(labels, func(label float64) bool { return label != math.Trunc(label) }); i >= 0 {
		return problem.New(problem.Invalid, "labels",
			"row %d (counted from 0) is %g, which is not a class number; "+
				"send whole numbers, or send quantities as targets", i, labels[i])
	}
	slices.Sort(labels)
	switch r.classes = slices.Clone(slices.Compact(labels)); {
	case len(r.classes) == 1:
		return problem.New(problem.Undefined, "labels",
			"has only one class, so there is nothing to classify; send examples of two classes or more")
	case 2*len(r.classes) > r.Labels.Rows():
		return problem.New(problem.Undefined, "labels",
			"has %d classes in %d rows, too few per class to train and test; "+
				"send more examples, or send quantities as targets", len(r.classes), r.Labels.Rows())
	}
	// A fold evaluates the softmax of every row about a hundred times, independently of the dimension.
	const operationsPerLogit = 1e4
	operationCount := operationsPerLogit * float64(r.Folds) * float64(r.Labels.Rows()) * float64(len(r.classes))
	cause := fmt.Sprintf("%d folds of %d rows in %d classes", r.Folds, r.Labels.Rows(), len(r.classes))
	return estimators.CheckWork("folds", operationCount, cause, "send fewer folds or fewer classes", r.Latents)
}

func (r *probeRequest) EstimatePeakMemory() int64 {
	outputs := len(r.classes)
	if r.Targets != nil {
		outputs = r.Targets.Dims()
	}
	n, d, c := int64(r.Latents.Rows()), int64(r.Latents.Dims()), int64(outputs+linalg.MaxPadding)
	paddedDims, shards, cores := min(n, d)+linalg.MaxPadding, int64(countShards(int(n), r.Folds)),
		int64(min(r.Folds, runtime.GOMAXPROCS(0)))
	packed := (n+shards*blockRows)*(paddedDims+c) + shards*paddedDims*(paddedDims+c)
	perFold := 2*blockRows*(paddedDims+c) + (maxInnerFolds+5)*paddedDims*paddedDims +
		(3*historySize+(maxInnerFolds+1)*(shards+4)+12)*c*paddedDims
	if d > n {
		packed, perFold = 0, perFold+packed+3*n*d
	}
	return 8 * (n*(c+2) + packed + perFold*cores)
}

func (r *probeRequest) Estimate(ctx context.Context, env *estimators.Env) (result probeResult, err error) {
	task := probeTask{
		latents: r.Latents, isClassification: r.Labels != nil, order: r.NewRandom("probe folds").Perm(r.Latents.Rows()),
		folds: r.Folds,
	}
	if task.isClassification {
		result.Chance = new(r.encodeLabels(env, &task))
	} else if err := r.encodeTargets(ctx, &task); err != nil {
		return result, err
	}
	if r.Latents.Dims() <= r.Latents.Rows() {
		if task.shared, err = task.packShared(ctx); err != nil {
			return result, err
		}
	}
	folds := make([]foldResult, r.Folds)
	if err := parallel.For(ctx, r.Folds, func(f int) (err error) {
		folds[f], err = task.runFold(progress.Step(ctx, f, r.Folds), f)
		return err
	}); err != nil {
		return result, err
	}
	// A standardized target's sum of squares is n − 1.
	n := float64(r.Latents.Rows())
	total := n - 1
	if task.isClassification {
		total = n
	}
	errorSums, scores := make([]float64, len(folds[0].errors)), make([]float64, r.Folds)
	for f, fold := range folds {
		floats.Add(errorSums, fold.errors)
		scores[f] = 1 - stats.Mean(fold.errors)/(total*float64(fold.rows)/n)
		result.Penalties = append(result.Penalties, fold.penalty)
	}
	_, result.Stderr = stats.MeanStderr(scores)
	for j, sum := range errorSums {
		errorSums[j] = (total - sum) / total
	}
	if task.isClassification {
		result.Accuracy = &errorSums[0]
	} else {
		result.R2, result.R2PerTarget = new(stats.Mean(errorSums)), errorSums
	}
	return result, nil
}

// encodeLabels sets one-hot targets, and groups order by class so that round-robin assignment is stratified. It returns
// the fraction of the largest class.
func (r *probeRequest) encodeLabels(env *estimators.Env, task *probeTask) float64 {
	labels, sizes := r.Labels.Values(), make([]float64, len(r.classes))
	task.targets = linalg.NewMatrix(len(labels), len(r.classes))
	members := make([][]int, len(r.classes))
	for _, i := range task.order {
		class, _ := slices.BinarySearch(r.classes, labels[i])
		linalg.Row(task.targets, i)[class] = 1
		members[class] = append(members[class], i)
		sizes[class]++
	}
	task.order = slices.Concat(members...)
	if rarestClass := floats.MinIdx(sizes); sizes[rarestClass] < float64(r.Folds) {
		env.Warn("rare_class", "%s has %g examples, fewer than the %d folds, so the probe can hardly learn it",
			estimators.DescribeClasses([]string{r.Labels.FormatLabel(r.classes[rarestClass])}), sizes[rarestClass],
			r.Folds)
	}
	return floats.Max(sizes) / float64(len(labels))
}

func (r *probeRequest) encodeTargets(ctx context.Context, task *probeTask) error {
	targets, deviations, err := standardize(ctx, r.Targets)
	if j := slices.Index(deviations, 0); j >= 0 {
		return problem.New(problem.Undefined, "targets",
			"column %d (counted from 0) is constant, so it has no variance to explain; remove it", j)
	}
	task.targets = targets
	return err
}
