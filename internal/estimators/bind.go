package estimators

import (
	"reflect"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// Arguments are the inputs and options of a request, by name.
type Arguments struct {
	Inputs  map[string]*dataset.Matrix
	Options map[string]Value
	// ReportScaling is the result of ChooseScaling for the standard report, and empty if the call names its metrics.
	ReportScaling string
	// Limits override the default maxima of options. It may be nil.
	Limits OptionLimits
}

// globalOptions are accepted by every metric, and ignored by those that do not use them.
var globalOptions = []string{"seed", "per_sample", "scaling", "dequantize"}

// CheckNames refuses the first of the given input and option names that none of the metrics accepts.
func CheckNames(given []string, metrics ...*Estimator) error {
	known := slices.Clone(globalOptions)
	var names []string
	for _, e := range metrics {
		names = append(names, e.Name)
		for _, in := range e.Inputs {
			known = append(known, in.Name)
		}
		for _, option := range e.Options {
			known = append(known, option.Name)
		}
	}
	slices.Sort(known)
	for _, name := range given {
		if !slices.Contains(known, name) {
			return problem.New(problem.Invalid, name, "is not a field of %s; remove it or use one of %s",
				strings.Join(names, ", "), strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

// Bind checks the arguments that the metric takes and applies its defaults.
// It ignores the others, which may be meant for another metric of the call.
// The inputs must come from AlignInputs.
func (e *Estimator) Bind(args Arguments) (*Task, error) {
	request := reflect.New(e.request)
	for _, option := range e.Options {
		if err := option.set(request.Elem(), args.Options); err != nil {
			return nil, err
		}
		if err := args.Limits.check(option, request.Elem()); err != nil {
			return nil, err
		}
	}
	if err := e.setInputs(request.Elem(), args.Inputs); err != nil {
		return nil, err
	}
	if err := Validate(request.Interface()); err != nil {
		return nil, err
	}
	e.resolveScaling(request.Interface(), args)
	labels, err := e.checkLabels(args.Inputs)
	if err != nil {
		return nil, err
	}
	task := &Task{Estimator: e, request: request}
	whole := task.clone()
	if err := task.resolve(); err != nil {
		return nil, err
	}
	if labels != nil && task.Inputs()[Generated] != nil {
		task.classes = &classScorer{unresolved: whole, labels: labels}
	}
	return task, nil
}

func (t *Task) clone() *Task {
	request := reflect.New(t.Estimator.request)
	request.Elem().Set(t.request.Elem())
	return &Task{Estimator: t.Estimator, request: request}
}

func (t *Task) resolve() error {
	if resolver, ok := t.request.Interface().(Resolver); ok {
		return resolver.Resolve()
	}
	return nil
}

func (e *Estimator) setInputs(request reflect.Value, matrices map[string]*dataset.Matrix) error {
	for _, in := range e.Inputs {
		matrix := matrices[in.Name]
		if matrix == nil || in.Role == Labels {
			if in.Required {
				return NewMissingInputError(in.Name, e.Name)
			}
			continue
		}
		if err := in.check(matrix); err != nil {
			return err
		}
		request.FieldByIndex(in.index).Set(reflect.ValueOf(matrix))
	}
	return nil
}

// NewMissingInputError reports a required input that was not sent.
func NewMissingInputError(name, purpose string) error {
	return problem.New(problem.Invalid, name,
		"is missing, and %s needs it; send an array, a file or the name of a dataset", purpose)
}
