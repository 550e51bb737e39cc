package diversity

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// InceptionScore is exp(H(mean of the rows) − mean of H(row)) for rows of class probabilities.
func InceptionScore() *estimators.Estimator {
	return estimators.Define[inceptionRequest, inceptionResult](estimators.Info{
		Name: "inception_score", Version: 1,
		Summary: "Inception Score: high when a classifier is confident about each sample and predicts many classes " +
			"overall.",
		Example: `{"probabilities":[[0.9,0.1],[0.2,0.8],[0.95,0.05],[0.1,0.9]],"splits":2}`,
	})
}

type inceptionRequest struct {
	Probabilities *dataset.Matrix `json:"probabilities" input:"array" doc:"A classifier's probabilities, a row for each sample. Send these or logits."`
	Logits        *dataset.Matrix `json:"logits" input:"logs" doc:"A classifier's logits or log-probabilities, a row for each sample."`
	Splits        int             `json:"splits" default:"10" validate:"min=1,max=10000" doc:"The number of splits for split_mean and split_std."`
	estimators.Seeded
}

type inceptionResult struct {
	Score              float64  `json:"score" ideal:"higher" doc:"The score of the whole set, from 1 to the number of classes."`
	MarginalEntropy    float64  `json:"marginal_entropy" ideal:"higher" doc:"The entropy of the mean row: how evenly the classes appear."`
	ConditionalEntropy float64  `json:"conditional_entropy" ideal:"lower" doc:"The mean entropy of a row: the classifier's uncertainty."`
	SplitMean          *float64 `json:"split_mean,omitzero" ideal:"higher" doc:"The mean score of the shuffled splits, if each has two rows or more."`
	SplitStd           *float64 `json:"split_std,omitzero" doc:"The standard deviation of the splits' scores, over splits − 1."`
}

const (
	// sumTolerance accepts probabilities that were rounded to half precision or to a few decimals.
	sumTolerance = 0.011
	// maxChunkRows is the maximum number of rows in a parallel task.
	maxChunkRows = 512
)

func (q *inceptionRequest) Resolve() error {
	if q.Probabilities == nil && q.Logits == nil {
		return problem.New(problem.Invalid, "probabilities",
			"is missing, and so is logits; send one of them, with a row for each sample and a column for each class")
	}
	if q.Probabilities != nil && q.Logits != nil {
		return problem.New(problem.Invalid, "logits", "cannot be combined with probabilities; send only one of them")
	}
	if q.Logits != nil && q.Logits.Dims() > 1 && isRowStochastic(q.Logits) {
		return problem.New(problem.Invalid, "logits",
			"every row is non-negative and sums to 1, and a second softmax would "+
				"pull the score towards 1; "+
				"send the array as probabilities or, if it does hold logits, add 1 to every value")
	}
	return nil
}

func (q *inceptionRequest) getInput() *dataset.Matrix {
	if q.Logits != nil {
		return q.Logits
	}
	return q.Probabilities
}

// getSplitCount returns Splits, or 1 if a split would have fewer than 2 rows.
func (q *inceptionRequest) getSplitCount() int {
	if q.getInput().Rows() < 2*q.Splits {
		return 1
	}
	return q.Splits
}

func (q *inceptionRequest) EstimatePeakMemory() int64 {
	rows := int64(q.getInput().Rows())
	return 8*rows + 8*int64(q.getInput().Dims()+8)*(4*(rows/maxChunkRows+int64(q.getSplitCount()))+2)
}

// entropySums accumulates rows of probabilities and their entropies.
type entropySums struct {
	classes   []float64
	entropies float64
	rows      int
}

func (t *entropySums) add(other entropySums) {
	if t.classes == nil {
		t.classes = make([]float64, len(other.classes))
	}
	floats.Add(t.classes, other.classes)
	t.entropies, t.rows = t.entropies+other.entropies, t.rows+other.rows
}

func (t *entropySums) result() inceptionResult {
	marginal, conditional := entropy(t.classes), t.entropies/float64(t.rows)
	return inceptionResult{
		Score: math.Exp(max(0, marginal-conditional)), MarginalEntropy: marginal, ConditionalEntropy: conditional,
	}
}

func (q *inceptionRequest) Estimate(ctx context.Context, _ *estimators.Env) (inceptionResult, error) {
	rows, splits := q.getInput().Rows(), q.getSplitCount()
	order := q.NewRandom("inception_score").Perm(rows)
	// Every split has the same number of chunks.
	chunksPerSplit := (rows/splits + maxChunkRows - 1) / maxChunkRows
	chunks := make([]entropySums, splits*chunksPerSplit)
	err := parallel.For(ctx, len(chunks), func(i int) (err error) {
		chunks[i], err = q.sumRows(order[i*rows/len(chunks) : (i+1)*rows/len(chunks)])
		progress.Report(ctx, float64(i)/float64(len(chunks)))
		return err
	})
	if problem.KindOf(err) == problem.Invalid {
		// The error must name the first invalid row, independently of the shuffle and the core count.
		slices.Sort(order)
		_, err = q.sumRows(order)
	}
	if err != nil {
		return inceptionResult{}, err
	}
	var total entropySums
	scores := make([]float64, splits)
	for i := range scores {
		var split entropySums
		for _, chunk := range chunks[i*chunksPerSplit:][:chunksPerSplit] {
			split.add(chunk)
		}
		scores[i] = split.result().Score
		total.add(split)
	}
	result := total.result()
	if mean, deviation := stats.MeanStdDev(scores); splits > 1 {
		result.SplitMean, result.SplitStd = &mean, &deviation
	} else if q.Splits == 1 {
		result.SplitMean = &mean
	}
	return result, nil
}

func (q *inceptionRequest) sumRows(rows []int) (entropySums, error) {
	matrix := q.getInput()
	t := entropySums{classes: make([]float64, matrix.Dims()), rows: len(rows)}
	weights, logs := make([]float64, matrix.Dims()), make([]float64, matrix.Dims())
	for _, i := range rows {
		var total, weightedLogs float64
		if q.Logits == nil {
			var err error
			if total, err = validateProbabilities(matrix.CopyRow(weights, i), i); err != nil {
				return t, err
			}
			weightedLogs = simd.Best().SumXLogX(weights)
		} else {
			if !subtractMaxLogit(matrix.CopyRow(logs, i)) {
				return t, problem.New(problem.Invalid, "logits",
					"row %d (counted from 0) is -Infinity throughout, so no class is possible; remove it", i)
			}
			simd.Best().Exp(weights, logs)
			total, weightedLogs = floats.Sum(weights), simd.Best().Dot(weights, logs)
		}
		t.entropies += max(0, math.Log(total)-weightedLogs/total)
		floats.AddScaled(t.classes, 1/total, weights)
	}
	return t, nil
}

// subtractMaxLogit shifts logs to a maximum of 0 and clamps them to finite values. It returns false if all are −∞.
func subtractMaxLogit(logs []float64) bool {
	const minLogit = -1000
	maxLogit := stats.Max(logs)
	if floats.AddConst(-maxLogit, logs); math.IsInf(floats.Sum(logs), -1) {
		for j, v := range logs {
			logs[j] = max(v, minLogit)
		}
	}
	return !math.IsInf(maxLogit, -1)
}

// validateProbabilities returns the sum of row i, or an error if it is not a probability distribution.
func validateProbabilities(row []float64, i int) (float64, error) {
	var signs uint64
	for _, p := range row {
		signs |= math.Float64bits(p)
	}
	if signs>>63 != 0 {
		j := slices.IndexFunc(row, math.Signbit)
		return 0, problem.New(problem.Invalid, "probabilities",
			"row %d, column %d (counted from 0) is %g, which is not a probability; "+
				"if these are logits or log-probabilities, send them as logits", i, j, row[j])
	}
	total := floats.Sum(row)
	if math.Abs(total-1) > sumTolerance {
		return 0, problem.New(problem.Invalid, "probabilities",
			"row %d (counted from 0) sums to %g, not 1; "+
				"send a row for each sample and a column for each class, or, if these are logits, send them as "+
				"logits", i, total)
	}
	return total, nil
}

func isRowStochastic(matrix *dataset.Matrix) bool {
	row := make([]float64, matrix.Dims())
	for i := range matrix.Rows() {
		if _, err := validateProbabilities(matrix.CopyRow(row, i), i); err != nil {
			return false
		}
	}
	return true
}
