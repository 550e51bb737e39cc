package estimators

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"sync"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/progress"
)

// Task is a metric bound to valid arguments.
type Task struct {
	Estimator *Estimator
	request   reflect.Value
	// classes is nil without labels.
	classes *classScorer

	keyOnce sync.Once
	key     string
}

// Inputs returns the matrices that the task uses, by name, excluding labels.
func (t *Task) Inputs() map[string]*dataset.Matrix {
	matrices := map[string]*dataset.Matrix{}
	for _, in := range t.Estimator.Inputs {
		if in.Role == Labels {
			continue
		}
		if matrix := t.request.Elem().FieldByIndex(in.index).Interface().(*dataset.Matrix); matrix != nil {
			matrices[in.Name] = matrix
		}
	}
	return matrices
}

// Key is the cache key: tasks with equal keys have equal outcomes.
func (t *Task) Key() string {
	t.keyOnce.Do(func() { t.key = t.computeKey() })
	return t.key
}

// GetInputID identifies what the task reads of an input: its table or its values.
func (t *Task) GetInputID(matrix *dataset.Matrix) string {
	if t.Estimator.ScoresColumns && matrix.Source != nil {
		return matrix.Source.ID()
	}
	return matrix.ID()
}

func (t *Task) computeKey() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %d %s", t.Estimator.Name, t.Estimator.Version, t.Options())
	matrices := t.Inputs()
	for _, in := range t.Estimator.Inputs {
		matrix := matrices[in.Name]
		if matrix == nil {
			continue
		}
		fmt.Fprintf(hash, "\n%s %s %t", in.Name, t.GetInputID(matrix), matrix.Statistics)
		if !in.holdsRows() && len(matrix.Shape) > 2 {
			fmt.Fprint(hash, matrix.Shape)
		}
		if t.Estimator.ScoresColumns {
			fmt.Fprintf(hash, " %q", matrix.Columns)
		}
		if in.Role == Draws {
			fmt.Fprintf(hash, " %q %v", matrix.Columns, matrix.GetParts())
		}
	}
	if t.classes != nil {
		t.classes.writeKey(hash)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Options is a JSON object of the options as resolved.
func (t *Task) Options() jsontext.Value {
	encoded, err := Marshal(t.appendOptions(nil))
	if err != nil {
		panic(err) // Options are numbers, strings and booleans.
	}
	return encoded
}

// appendOptions appends the resolved options that are not among the given members yet.
func (t *Task) appendOptions(members Fields) Fields {
	for _, option := range t.Estimator.Options {
		field := t.Estimator.request.FieldByIndex(option.index)
		members = members.appendField(field, t.request.Elem().FieldByIndex(option.index))
	}
	return members
}

// EstimatePeakMemory bounds the memory that the task needs beyond its inputs.
func (t *Task) EstimatePeakMemory() int64 {
	bytes := t.request.Interface().(interface{ EstimatePeakMemory() int64 }).EstimatePeakMemory()
	if t.classes != nil {
		// One class is scored at a time, while the workspace of the whole is still held.
		return 2*bytes + t.classes.estimateCopyMemory()
	}
	return bytes
}

// HasPlan reports whether the task may share work through Plan.
func (t *Task) HasPlan() bool {
	_, ok := t.request.Interface().(Planner)
	return ok
}

// Plan registers work that the task can share. Plan every task of a batch before running the first.
func (t *Task) Plan(workspace *Workspace) {
	if planner, ok := t.request.Interface().(Planner); ok {
		planner.Plan(workspace)
	}
}

// CanPrecompute reports whether Precompute has an effect.
func (t *Task) CanPrecompute() bool {
	_, ok := t.request.Interface().(Precomputer)
	return ok
}

// Precompute memoizes what the task derives from real alone.
func (t *Task) Precompute(ctx context.Context, workspace *Workspace) error {
	if precomputer, ok := t.request.Interface().(Precomputer); ok {
		return precomputer.Precompute(ctx, &Env{Workspace: workspace})
	}
	return nil
}

// Run computes the metric. It returns a panic as an error.
func (t *Task) Run(ctx context.Context, workspace *Workspace) (Outcome, error) {
	env := &Env{Workspace: workspace}
	var outcome Outcome
	if err := parallel.RecoverPanic(func() (err error) {
		outcome.result, outcome.Fields, err = t.estimate(ctx, env)
		return err
	}); err != nil {
		return Outcome{}, err
	}
	progress.Report(ctx, 1)
	outcome.Fields, outcome.Warnings, outcome.Histogram = t.appendOptions(outcome.Fields), env.warnings, env.Histogram
	return outcome, nil
}

func (t *Task) estimate(ctx context.Context, env *Env) (result any, fields Fields, err error) {
	fraction := 1.0
	if t.classes != nil {
		fraction = 0.7
	}
	result, err = t.Estimator.estimate(progress.Span(ctx, 0, fraction), env, t.request.Interface())
	if err != nil {
		return nil, nil, err
	}
	fields = listFields(result)
	if t.classes == nil {
		return result, fields, nil
	}
	if t.Inputs()[Test] != nil && t.classes.labels[Test] == nil {
		env.Warn("no_test_labels",
			"test has no labels, so per_class is scored as if there were no test; send test_labels")
	}
	scores, err := t.classes.score(progress.Span(ctx, fraction, 1), env)
	return result, append(fields, Member{Name: PerClass, Value: scores}), err
}
