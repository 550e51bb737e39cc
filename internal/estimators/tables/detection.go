package tables

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/trees"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

const (
	foldCount = 3
	treeCount = 60
	// minTreeRowCount gives each training fold enough rows for a split.
	minTreeRowCount = 30
)

// Detection trains a classifier to distinguish generated rows from real ones.
func Detection() *estimators.Estimator {
	return estimators.Define[detectionRequest, detectionResult](estimators.Info{
		Name: "detection", Version: 1, ScoresColumns: true,
		Summary: "How well gradient-boosted trees distinguish generated rows from real ones, and by which columns.",
		Example: `{"real":` + exampleRows + `,"generated":` + shiftedExampleRows + `}`,
	})
}

const (
	exampleRows        = `[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29]`
	shiftedExampleRows = `[20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49]`
)

type detectionRequest struct {
	tablePair
	estimators.Seeded
}

type detectionResult struct {
	AUC        float64            `json:"auc" ideal:"0.5" doc:"The cross-validated area under the ROC curve. Copies of real rows push it under 0.5."`
	Stderr     float64            `json:"stderr" stderr_of:"auc" doc:"The standard error of auc."`
	Importance map[string]float64 `json:"importance" doc:"By column name: its fraction of the trees' loss reduction."`
}

func (q *detectionRequest) Resolve() error {
	return cmp.Or(estimators.RequireRows(estimators.Real, q.Real, minTreeRowCount, "detection"),
		estimators.RequireRows(estimators.Generated, q.Generated, minTreeRowCount, "detection"))
}

func (q *detectionRequest) EstimatePeakMemory() int64 {
	return q.estimateMemory(8, 96) +
		trees.EstimatePeakMemory(q.countRows(), q.countColumns(), foldCount, runtime.GOMAXPROCS(0))
}

// binTables discretizes the rows of all tables, one after another.
func binTables(ctx context.Context, tables ...[]dataset.Column) (*trees.Features, error) {
	columns := make([]trees.Column, len(tables[0]))
	for j := range columns {
		parts := make([][]float64, len(tables))
		for i, table := range tables {
			parts[i] = table[j].Values
		}
		columns[j] = trees.Column{Values: slices.Concat(parts...), Categorical: !tables[0][j].IsContinuous()}
	}
	return trees.BinFeatures(ctx, columns)
}

func (q *detectionRequest) Estimate(ctx context.Context, _ *estimators.Env) (result detectionResult, err error) {
	realColumns, generatedColumns := q.getColumns()
	features, err := binTables(ctx, realColumns, generatedColumns)
	if err != nil {
		return result, err
	}
	// The folds are stratified by class.
	labels, folds, random := make([]float64, q.countRows()), make([]int, 0, q.countRows()),
		q.NewRandom("detection folds")
	for _, rank := range append(random.Perm(q.Real.Rows()), random.Perm(q.Generated.Rows())...) {
		if len(folds) >= q.Real.Rows() {
			labels[len(folds)] = 1
		}
		folds = append(folds, rank%foldCount)
	}
	var aucs, stderrs [foldCount]float64
	var gains [foldCount][]float64
	if err := parallel.For(ctx, foldCount, func(fold int) error {
		p := trees.Problem{Features: features, Targets: labels, Loss: trees.LogLoss, TreeCount: treeCount}
		for row, rowFold := range folds {
			if rowFold == fold {
				p.TestRows = append(p.TestRows, int32(row))
			} else {
				p.TrainRows = append(p.TrainRows, int32(row))
			}
		}
		prediction, err := trees.FitAndPredict(ctx, p)
		if err == nil {
			aucs[fold], stderrs[fold] = computeAUC(splitScores(prediction.Scores, labels, p.TestRows))
			gains[fold] = prediction.Gains
		}
		return err
	}); err != nil {
		return result, err
	}
	result.AUC = floats.Sum(aucs[:]) / foldCount
	// Every row is also a training row of the other folds, which correlates the folds' errors. Under equal
	// distributions that adds up to the same variance again.
	result.Stderr = math.Sqrt(1.5) * floats.Norm(stderrs[:], 2) / foldCount
	for _, foldGains := range gains[1:] {
		floats.Add(gains[0], foldGains)
	}
	result.Importance = map[string]float64{}
	totalGain := cmp.Or(floats.Sum(gains[0]), 1)
	for j, column := range realColumns {
		result.Importance[column.Name] = gains[0][j] / totalGain
	}
	return result, nil
}
