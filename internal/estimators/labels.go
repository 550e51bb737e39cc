package estimators

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// PerClass is the field that holds a metric's scores by class.
const PerClass = "per_class"

const labelsSuffix = "_labels"

// IsLabelInput reports whether the named input holds class labels, which may be text.
func IsLabelInput(name string) bool { return name == "labels" || strings.HasSuffix(name, labelsSuffix) }

// Labels returns the task's labels by the name of the set that they label, or nil if it has none.
func (t *Task) Labels() map[string]*dataset.Matrix {
	if t.classes == nil {
		return nil
	}
	return t.classes.labels
}

// GroupRowsByClass returns the row indices of each class, by class name.
func GroupRowsByClass(labels *dataset.Matrix) map[string][]int {
	byValue := map[float64][]int{}
	for row, value := range labels.Values() {
		byValue[value] = append(byValue[value], row)
	}
	byName := make(map[string][]int, len(byValue))
	for value, rows := range byValue {
		byName[labels.FormatLabel(value)] = rows
	}
	return byName
}

// CompareClasses orders class names: integers first, by value, then other text.
func CompareClasses(a, b string) int {
	toNumber := func(name string) int64 {
		if number, err := strconv.ParseInt(name, 10, 64); err == nil {
			return number
		}
		return math.MaxInt64
	}
	return cmp.Or(cmp.Compare(toNumber(a), toNumber(b)), cmp.Compare(a, b))
}

// DescribeClasses lists the first class names for a message, quoting those that are not integers.
func DescribeClasses(classes []string) string {
	const maxListed = 10
	names := slices.Clone(classes[:min(maxListed, len(classes))])
	for i, name := range names {
		if _, err := strconv.ParseInt(name, 10, 64); err != nil {
			names[i] = fmt.Sprintf("%.60q", name)
		}
	}
	switch list := strings.Join(names, ", "); {
	case len(classes) == 1:
		return "class " + list
	case len(classes) <= maxListed:
		return "classes " + list
	default:
		return fmt.Sprintf("classes %s and %d more", list, len(classes)-maxListed)
	}
}

// ComparesSets reports whether the metric compares generated rows with real ones. Such a metric accepts labels and has
// a baseline.
func (e *Estimator) ComparesSets() bool { return e.takesRows(Real) && e.takesRows(Generated) }

func (e *Estimator) takesRows(name string) bool {
	return slices.ContainsFunc(e.Inputs, func(in Input) bool { return in.Name == name && in.holdsRows() })
}

func (e *Estimator) hasField(name string) bool {
	return slices.ContainsFunc(e.Fields, func(f Field) bool { return f.Name == name })
}

// describeClasses adds the inputs and the field that all two-set metrics have.
func (e *Estimator) describeClasses() {
	each := []Field{}
	for _, name := range []string{Real, Generated, Test} {
		if e.takesRows(name) {
			e.Inputs = append(e.Inputs, Input{
				Name: name + labelsSuffix, Role: Labels,
				Description: "For per_class: the class of each row of " + name + ", as a whole number or text.",
			})
		}
		if e.takesRows(name) && !e.hasField(name+"_rows") {
			each = append(each, Field{
				Name: name + "_rows", Type: "integer", Ideal: "none",
				Description: "The rows of " + name + " in the class.",
			})
		}
	}
	for _, field := range e.Fields {
		if field.Type != "array" && field.Type != "object" {
			each = append(each, field)
		}
	}
	e.Fields = append(e.Fields, Field{
		Name: PerClass, Type: "object", Ideal: "none", Fields: each, Keyed: true,
		Description: "With real_labels and generated_labels: the scores of each class's rows alone, by class.",
	})
}

// checkLabels returns the labels by the name of the labelled input, or nil if none were sent.
func (e *Estimator) checkLabels(matrices map[string]*dataset.Matrix) (map[string]*dataset.Matrix, error) {
	var labels map[string]*dataset.Matrix
	for _, in := range e.Inputs {
		if in.Role != Labels || matrices[in.Name] == nil {
			continue
		}
		name := in.Name[:len(in.Name)-len(labelsSuffix)]
		if err := in.checkLabelsOf(name, matrices[name], matrices[in.Name]); err != nil {
			return nil, err
		}
		if labels == nil {
			labels = map[string]*dataset.Matrix{}
		}
		labels[name] = matrices[in.Name]
	}
	for _, name := range []string{Real, Generated} {
		if labels != nil && labels[name] == nil {
			return nil, NewMissingInputError(name+labelsSuffix, "per_class")
		}
	}
	return labels, nil
}

func (in Input) checkLabelsOf(name string, matrix, labels *dataset.Matrix) error {
	switch {
	case matrix == nil:
		return NewMissingInputError(name, in.Name)
	case matrix.Statistics || labels.Statistics:
		return problem.New(problem.Invalid, in.Name,
			"a mean and a covariance have no rows to label; send the samples of %s and a label for each", name)
	}
	if err := RequireSingleColumn(in.Name, labels, "labels (of one-hot rows, the argmax)"); err != nil {
		return err
	}
	if labels.Rows() != matrix.Rows() {
		return problem.New(problem.Invalid, in.Name,
			"has %d labels but %s has %d rows; send one for each row, in the same "+
				"order, and set the parameter header if the first line of a text file was misread", labels.Rows(), name,
			matrix.Rows())
	}
	classes := map[float64]bool{}
	for row, label := range labels.Values() {
		if label != math.Trunc(label) || math.Abs(label) > 1<<53 {
			return problem.New(problem.Invalid, in.Name,
				"row %d (counted from 0) is %g, which is no class number; send whole numbers or text", row, label)
		}
		if classes[label] = true; len(classes) > dataset.MaxClassCount {
			return problem.New(problem.Invalid, in.Name,
				"has more than %d classes; send the class of each row, not its id", dataset.MaxClassCount)
		}
	}
	return nil
}
