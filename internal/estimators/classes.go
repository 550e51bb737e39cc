package estimators

import (
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// classScorer scores each class separately.
type classScorer struct {
	// unresolved is the task before Resolve, whose choices may differ for a class.
	unresolved *Task
	// labels is keyed by the name of the labelled input.
	labels map[string]*dataset.Matrix
}

// matricesByClass holds the rows of each class.
type matricesByClass map[string]*dataset.Matrix

func (c matricesByClass) SizeBytes() (bytes int64) {
	for _, matrix := range c {
		bytes += matrix.SizeBytes()
	}
	return bytes
}

func splitByClass(w *Workspace, matrix, labels *dataset.Matrix) matricesByClass {
	// The key has the labels' id, so the result is cacheable even if the labels are not stored.
	return getOrComputeInfallible(w, "classes "+labels.ID(), []*dataset.Matrix{matrix}, func() matricesByClass {
		parts := matricesByClass{}
		for class, rows := range GroupRowsByClass(labels) {
			parts[class] = SelectRows(matrix, rows)
		}
		return parts
	})
}

func (b *classScorer) writeKey(hash io.Writer) {
	fmt.Fprint(hash, "\nper_class ", b.unresolved.Key())
	for _, name := range slices.Sorted(maps.Keys(b.labels)) {
		fmt.Fprintf(hash, " %s %s", name, b.labels[name].ID())
	}
}

// estimateCopyMemory returns the size of the per-class copies.
func (b *classScorer) estimateCopyMemory() (bytes int64) {
	for name := range b.labels {
		bytes += b.unresolved.Inputs()[name].SizeBytes()
	}
	return bytes
}

// score returns the per_class object. It omits classes that cannot be scored, with a warning.
func (b *classScorer) score(ctx context.Context, env *Env) (Fields, error) {
	parts, metric := map[string]matricesByClass{}, b.unresolved.Estimator.Name
	for name, labels := range b.labels {
		parts[name] = splitByClass(env.Workspace, b.unresolved.Inputs()[name], labels)
	}
	classes := listCommonClasses(env, parts)
	scores, smallest := Fields{}, minReliableRowCount
	var notes classWarnings
	for i, class := range classes {
		matrices := map[string]*dataset.Matrix{}
		for name := range parts {
			matrices[name] = parts[name][class]
		}
		// A workspace per class frees its indexes before the next class begins.
		classEnv := &Env{Workspace: NewWorkspace(nil)}
		fields, err := b.scoreClass(progress.Step(ctx, i, len(classes)), classEnv, matrices)
		if kind := problem.KindOf(err); kind == problem.Undefined || kind == problem.Invalid {
			notes.add(class, Warning{Code: "class_left_out", Message: "left out: " + err.Error()})
			continue
		} else if err != nil {
			return nil, err
		}
		for _, warning := range classEnv.warnings {
			// A warning about the whole input is not repeated for its classes.
			if !slices.ContainsFunc(env.warnings, func(existing Warning) bool {
				return existing.Code == warning.Code
			}) {
				notes.add(class, warning)
			}
		}
		smallest = min(smallest, matrices[Real].Rows(), matrices[Generated].Rows())
		scores = append(scores, Member{Name: class, Value: fields})
	}
	for _, note := range notes {
		env.Warn(note.Code, "per_class of %s, %s; for %s, %s",
			metric, DescribeClasses(note.classes), DescribeClasses(note.classes[:1]), note.Message)
	}
	if smallest < minReliableRowCount {
		env.Warn("few_samples",
			"the smallest class in per_class has only %d rows in a set, so chance moves its scores a lot", smallest)
	}
	return scores, nil
}

// listCommonClasses lists the classes of both real and generated, and warns of the others.
func listCommonClasses(env *Env, parts map[string]matricesByClass) (common []string) {
	for _, pair := range [][2]string{{Real, Generated}, {Generated, Real}} {
		var alone []string
		common = nil
		for _, class := range slices.SortedFunc(maps.Keys(parts[pair[0]]), CompareClasses) {
			if parts[pair[1]][class] == nil {
				alone = append(alone, class)
			} else {
				common = append(common, class)
			}
		}
		if alone != nil {
			env.Warn("class_missing", "%s has no row of %s, which %s has, so per_class has no score there; check "+
				"that both name their classes alike",
				pair[1], DescribeClasses(alone), pair[0])
		}
	}
	return common
}

// scoreClass returns the row counts and the scalar fields. Arrays would index the class's rows, not the caller's.
func (b *classScorer) scoreClass(ctx context.Context, env *Env, matrices map[string]*dataset.Matrix) (Fields, error) {
	task := b.unresolved.clone()
	for _, in := range task.Estimator.Inputs {
		if !in.holdsRows() {
			continue
		}
		if in.Required && matrices[in.Name] == nil {
			return nil, problem.New(problem.Undefined, in.Name+labelsSuffix,
				"names no row of the class, and the metric needs some; label the rows of %s", in.Name)
		}
		task.request.Elem().FieldByIndex(in.index).Set(reflect.ValueOf(matrices[in.Name]))
	}
	if err := task.resolve(); err != nil {
		return nil, err
	}
	task.Plan(env.Workspace)
	result, err := task.Estimator.estimate(ctx, env, task.request.Interface())
	if err != nil {
		return nil, err
	}
	var fields Fields
	for _, name := range []string{Real, Generated, Test} {
		if matrices[name] != nil && !task.Estimator.hasField(name+"_rows") {
			fields = append(fields, Member{Name: name + "_rows", Value: matrices[name].Rows()})
		}
	}
	return append(fields, listFields(result).SelectScalars()...), nil
}

// classWarnings merges the warnings of many classes into one per code.
type classWarnings []classWarning

type classWarning struct {
	// Warning is that of the first class.
	Warning
	classes []string
}

func (n *classWarnings) add(class string, warning Warning) {
	index := slices.IndexFunc(*n, func(note classWarning) bool { return note.Code == warning.Code })
	if index < 0 {
		index, *n = len(*n), append(*n, classWarning{Warning: warning})
	}
	(*n)[index].classes = slices.Compact(append((*n)[index].classes, class))
}
