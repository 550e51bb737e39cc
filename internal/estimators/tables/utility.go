package tables

import (
	"cmp"
	"context"
	"maps"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/compute/trees"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
	"github.com/genscore/genscore/internal/tabular"
)

// maxClassCount bounds the classes that get a one-against-the-rest model.
const maxClassCount = 20

// Utility compares a model trained on generated with one trained on real.
func Utility() *estimators.Estimator {
	return estimators.Define[utilityRequest, utilityResult](estimators.Info{
		Name: "utility", Version: 1, ScoresColumns: true,
		Summary: "Train on generated, test on real: how well gradient-boosted trees predict a target column.",
		Example: `{"real":[[1,0],[2,0],[3,1],[4,1]],"generated":[[1,0],[2,1],[3,0],[4,1]],"test":[[1,0],[4,1]],` +
			`"target":"1"}`,
	})
}

type utilityRequest struct {
	tablePair
	Test   *dataset.Matrix `json:"test" input:"samples" validate:"required" doc:"Real rows that the model was not trained on."`
	Target string          `json:"target" validate:"required" doc:"The column to predict: its name, or its index if the columns have no names."`
}

type utilityResult struct {
	RealScore      float64 `json:"real_score" doc:"The score on test of trees trained on real."`
	GeneratedScore float64 `json:"generated_score" ideal:"higher" doc:"The score on test of trees trained on generated."`
	Measure        string  `json:"measure" doc:"auc for a categorical or two-valued target, averaged over its 20 most frequent classes; otherwise r2."`
}

func (q *utilityRequest) Resolve() error {
	names := q.Real.FeatureNames()
	j := tabular.FindColumn(names, q.Target)
	switch {
	case j < 0:
		return problem.New(problem.Invalid, "target", "got %.60q, which is an id or no column of real; use one of %s",
			q.Target, dataset.ListNames(names))
	case len(names) == 1:
		return problem.New(problem.Invalid, "target",
			"is the only column besides the ids; send the columns that predict it too")
	}
	q.Target = names[j]
	return nil
}

func (q *utilityRequest) EstimatePeakMemory() int64 {
	rowCount := q.countRows() + q.Test.Rows()
	return int64(rowCount)*(16*int64(q.countColumns())+128) +
		trees.EstimatePeakMemory(rowCount, q.countColumns(), 1, runtime.GOMAXPROCS(0))
}

func (q *utilityRequest) Estimate(ctx context.Context, _ *estimators.Env) (result utilityResult, err error) {
	targetIndex := slices.Index(q.Real.FeatureNames(), q.Target)
	var predictors [3][]dataset.Column
	var rows [3][]int32
	var targets []float64
	var isContinuous bool
	for i, matrix := range []*dataset.Matrix{q.Real, q.Generated, q.Test} {
		columns := matrix.ToTable().Features()
		for _, value := range columns[targetIndex].Values {
			if !math.IsNaN(value) {
				rows[i] = append(rows[i], int32(len(targets)))
			}
			targets = append(targets, value)
		}
		if rows[i] == nil {
			return result,
				problem.New(problem.Undefined, []string{estimators.Real, estimators.Generated, estimators.Test}[i],
					"has no value in the target column %.60q; choose another target", q.Target)
		}
		isContinuous = columns[targetIndex].IsContinuous()
		predictors[i] = slices.Delete(columns, targetIndex, targetIndex+1)
	}
	classes := listByFrequency(targets, rows[2])
	if len(classes) < 2 {
		return result, problem.New(problem.Undefined, estimators.Test,
			"has one value in the target column %.60q, so no prediction can be scored; send more rows", q.Target)
	}
	p := trees.Problem{TestRows: rows[2], Targets: targets, TreeCount: treeCount}
	if p.Features, err = binTables(ctx, predictors[:]...); err != nil {
		return result, err
	}
	evaluate := func(ctx context.Context) (float64, error) { return evaluateRegression(ctx, p) }
	if result.Measure = "r2"; !isContinuous || len(listByFrequency(targets, slices.Concat(rows[0], rows[2]))) == 2 {
		result.Measure = "auc"
		evaluate = func(ctx context.Context) (float64, error) { return evaluateClassification(ctx, p, classes) }
	}
	for i, score := range []*float64{&result.RealScore, &result.GeneratedScore} {
		p.TrainRows = rows[i]
		if *score, err = evaluate(progress.Step(ctx, i, 2)); err != nil {
			return result, err
		}
	}
	return result, nil
}

// listByFrequency returns the distinct values of the given rows, the most frequent first.
func listByFrequency(values []float64, rows []int32) []float64 {
	counts := map[float64]int{}
	for _, row := range rows {
		counts[values[row]]++
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b float64) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// evaluateRegression returns R² on the test rows.
func evaluateRegression(ctx context.Context, p trees.Problem) (float64, error) {
	p.Loss = trees.SquaredError
	prediction, err := trees.FitAndPredict(ctx, p)
	if err != nil {
		return 0, err
	}
	expected := make([]float64, len(p.TestRows))
	for i, row := range p.TestRows {
		expected[i] = p.Targets[row]
	}
	return stat.RSquaredFrom(prediction.Scores, expected, nil), nil
}

// evaluateClassification returns the mean one-against-the-rest AUC on the test rows.
func evaluateClassification(ctx context.Context, p trees.Problem, classes []float64) (float64, error) {
	if classes = classes[:min(len(classes), maxClassCount)]; len(classes) == 2 {
		classes = classes[:1]
	}
	targets, aucs := p.Targets, make([]float64, len(classes))
	p.Loss, p.Targets = trees.LogLoss, make([]float64, len(targets))
	for i, class := range classes {
		for row, target := range targets {
			if p.Targets[row] = 0; target == class {
				p.Targets[row] = 1
			}
		}
		prediction, err := trees.FitAndPredict(progress.Step(ctx, i, len(classes)), p)
		if err != nil {
			return 0, err
		}
		aucs[i], _ = computeAUC(splitScores(prediction.Scores, p.Targets, p.TestRows))
	}
	return stats.Mean(aucs), nil
}
