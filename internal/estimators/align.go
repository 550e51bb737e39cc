package estimators

import (
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// baselineInputs are the inputs of a baseline, whichever of them the metrics use.
var baselineInputs = []Input{{Name: Real, Role: Moments}, {Name: Generated, Role: Moments}, {Name: Test, Role: Samples}}

// AlignInputs returns the inputs with corresponding columns wherever a metric, or the baseline, compares their rows.
// Bind requires aligned inputs. reserve is called before a matrix is copied, and may be nil.
func AlignInputs(
	inputs map[string]*dataset.Matrix, metrics []*Estimator, hasBaseline bool, reserve func(bytes int64) error,
) (map[string]*dataset.Matrix, error) {
	// The inputs that metrics share are aligned first, as one group, so that no later group reorders them again.
	groups := [][]string{nil}
	for _, in := range baselineInputs {
		if inputs[in.Name] == nil {
			continue
		}
		if hasBaseline {
			if err := in.check(inputs[in.Name]); err != nil {
				return nil, err
			}
		}
		if hasBaseline || slices.ContainsFunc(metrics, func(e *Estimator) bool { return e.takesRows(in.Name) }) {
			groups[0] = append(groups[0], in.Name)
		}
	}
	for _, metric := range metrics {
		var names []string
		for _, in := range metric.Inputs {
			if inputs[in.Name] != nil && in.holdsRows() {
				names = append(names, in.Name)
			}
		}
		groups = append(groups, names)
	}
	aligned := maps.Clone(inputs)
	for _, names := range groups {
		if err := alignGroup(aligned, names, reserve); err != nil {
			return nil, err
		}
	}
	return aligned, nil
}

// alignGroup gives the named inputs the column order of the first that has column names.
func alignGroup(inputs map[string]*dataset.Matrix, names []string, reserve func(bytes int64) error) (err error) {
	// Bind reports an empty input.
	names = slices.DeleteFunc(names, func(name string) bool {
		return inputs[name].Rows() == 0 || inputs[name].Dims() == 0
	})
	if len(names) < 2 {
		return nil
	}
	hasNames := func(name string) bool { return !dataset.IsPositional(inputs[name].Columns) }
	reference := names[max(0, slices.IndexFunc(names, hasNames))]
	for i, name := range names {
		for _, other := range names[:i] {
			if err := checkAxisOrder(name, inputs[name], other, inputs[other]); err != nil {
				return err
			}
		}
		if inputs[name], err = alignColumns(name, inputs[name], reference, inputs[reference], reserve); err != nil {
			return err
		}
	}
	return nil
}

// alignColumns matches columns by name if both matrices have names, and otherwise by position.
func alignColumns(
	name string, matrix *dataset.Matrix, referenceName string, reference *dataset.Matrix,
	reserve func(bytes int64) error,
) (*dataset.Matrix, error) {
	order, err := dataset.MatchColumns(name, matrix.Columns, referenceName, reference.Columns)
	if err != nil {
		return nil, problem.In(name, err)
	}
	if order != nil {
		return matrix.SelectColumns(order, reserve)
	}
	if matrix.Dims() != reference.Dims() {
		return nil, problem.New(problem.Invalid, name,
			"has %d values a row but %s has %d; send the same features for both, one sample to a row",
			matrix.Dims(), referenceName, reference.Dims())
	}
	return matrix, nil
}

// SelectRows copies rows of an aligned matrix. The copy is cacheable if the matrix is.
func SelectRows(matrix *dataset.Matrix, rows []int) *dataset.Matrix {
	selected := matrix.SelectRows(rows)
	selected.Stored = matrix.Stored
	return selected
}
