package estimators

import (
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
)

// The inputs that the metrics of a generator have in common.
const (
	Real      = "real"
	Generated = "generated"
	Test      = "test"
)

const (
	// minReliableRowCount is the sample size below which a proportion is uncertain by about 0.1.
	minReliableRowCount = 100
	// maxSizeRatio is the ratio of sample sizes above which scores are noticeably biased.
	maxSizeRatio = 1.1
	// maxDuplicateFraction is the fraction of duplicate rows above which they are.
	maxDuplicateFraction = 0.01
)

// InspectInputs returns warnings about the data of the tasks that use generated. They are not part of any outcome, so
// they can name columns and appear once per request.
func InspectInputs(w *Workspace, sent map[string]*dataset.Matrix, hasBaseline bool, tasks ...*Task) []Warning {
	env := &Env{Workspace: w}
	referenceName := Real
	if sent[Real] == nil {
		referenceName = Test
	}
	for _, task := range tasks {
		used := task.Inputs()
		if used[Generated] == nil {
			continue
		}
		for _, in := range task.Estimator.Inputs {
			if matrix := used[in.Name]; matrix != nil && in.holdsRows() && !matrix.Statistics {
				env.inspectMatrix(in, sent[in.Name])
				// Only the tasks that use real can tell sorted classes from dependent rows.
				if (used[Real] != nil || sent[Real] == nil) && (hasBaseline || task.Estimator.assumesIndependence()) {
					env.warnIfDependent(used, in.Name)
				}
			}
		}
		if task.Estimator.SizeSensitive {
			env.inspectSizes(used[Real], used[Generated], hasBaseline)
		}
		env.inspectRanges(sent, Generated, referenceName)
		env.inspectRanges(sent, Test, referenceName)
		if task.Estimator.HasOption("scaling") && !task.Rescales() {
			name := Real
			if used[Real] == nil {
				name = Generated
			}
			env.inspectColumns(name, sent[name])
		}
		if sent[Test] != nil {
			env.inspectTest(sent[Test], sent[Real])
		}
	}
	return env.warnings
}

// assumesIndependence is false for the descriptive scores of columns, which have no standard error.
func (e *Estimator) assumesIndependence() bool {
	return !e.ScoresColumns || slices.ContainsFunc(e.Fields, func(field Field) bool { return field.Stderr != "" })
}

func (e *Env) inspectMatrix(in Input, matrix *dataset.Matrix) {
	rows := matrix.Rows()
	if rows < minReliableRowCount {
		e.Warn("few_samples", "%s has only %d rows, so chance moves the scores a lot; send thousands if you can",
			in.Name, rows)
	}
	if in.Role == Moments && rows <= matrix.Dims() {
		e.Warn("fewer_rows_than_dims", "%s has %d rows of %d values, so its covariance is singular and the Fréchet "+
			"distance comes out far too high; "+
			"send several rows for each column, or go by kid", in.Name, rows, matrix.Dims())
	}
	if repeated := rows - FindDuplicates(e.Workspace, matrix).
		DistinctCount; float64(repeated) >= maxDuplicateFraction*float64(rows) {
		e.Warn("duplicate_rows", "%d of the %d rows of %s repeat an earlier row, which shrinks the distances to "+
			"neighbours and makes error bars too small; "+
			"remove them unless the data is discrete or the model made them", repeated, rows, in.Name)
	}
}

func (e *Env) inspectSizes(reference, generated *dataset.Matrix, hasBaseline bool) {
	if reference == nil || reference.Statistics || generated.Statistics {
		return
	}
	remedy := "compare only with scores at the same sizes, or send baseline: true"
	if hasBaseline {
		remedy = "go by matched, whose scores have the same sizes as the held-out rows' scores"
	}
	if n, m := reference.Rows(), generated.Rows(); float64(max(n, m)) > maxSizeRatio*float64(min(n, m)) {
		e.Warn("sizes_differ",
			"real has %d rows and generated %d, and scores such as coverage, c2st and frechet move with the sizes; "+
				"%s", n, m, remedy)
	}
}

func (e *Env) inspectTest(test, reference *dataset.Matrix) {
	if reference == nil || reference.Statistics || reference.Rows() == 0 || reference.Dims() != test.Dims() {
		return
	}
	if overlap := IntersectRows(e.Workspace, test, reference); overlap.IsLeak {
		e.Warn("test_in_real", "%d of the %d rows of test are also in real, so they are not held out and a model "+
			"that copies looks good; remove them from test",
			overlap.CommonCount, test.Rows())
	}
}

func (e *Env) inspectColumns(name string, matrix *dataset.Matrix) {
	if matrix.Statistics || matrix.IsEncoded() {
		return
	}
	widest := getOrComputeInfallible(e.Workspace, "widest column", []*dataset.Matrix{matrix}, func() dominantColumn {
		return findDominantColumn(matrix)
	})
	if !widest.dominates {
		return
	}
	column := fmt.Sprintf("%d (counted from 0)", widest.index)
	if !dataset.IsPositional(matrix.Columns) {
		column = fmt.Sprintf("%.60q", matrix.Columns[widest.index])
	}
	e.Warn("dominant_column",
		"column %s has about %.0f%% of the variance of %s, so distances all but ignore the others; "+
			"send scaling: standardize if the columns have different units", column, 100*widest.varianceFraction, name)
}

type dominantColumn struct {
	index            int
	varianceFraction float64
	dominates        bool
}

func (dominantColumn) SizeBytes() int64 { return 0 }

// findDominantColumn reads a sample of the rows. A column dominates if its variance
// exceeds that of all the others together, and ten times their mean.
func findDominantColumn(matrix *dataset.Matrix) dominantColumn {
	const valuesRead, leastRead, times = 1 << 14, 64, 10
	dims := matrix.Dims()
	count := min(matrix.Rows(), max(leastRead, valuesRead/dims))
	origin, row := matrix.CopyRow(make([]float64, dims), 0), make([]float64, dims)
	sums, sumSquares := make([]float64, dims), make([]float64, dims)
	for i := range count {
		for j, v := range matrix.CopyRow(row, i*matrix.Rows()/count) {
			v -= origin[j]
			sums[j] += v
			sumSquares[j] += v * v
		}
	}
	var total, varying float64
	for j, sum := range sums {
		if sumSquares[j] -= sum * (sum / float64(count)); sumSquares[j] > 0 {
			total, varying = total+sumSquares[j], varying+1
		}
	}
	top := slices.Max(sumSquares)
	rest := total - top
	return dominantColumn{index: slices.Index(sumSquares, top), varianceFraction: top / total, dominates: varying > 1 &&
		top > rest && top > times*rest/(varying-1)}
}
