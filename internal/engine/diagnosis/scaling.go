package diagnosis

import (
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

// Parts of real could resolve scaling: auto differently from the whole, so every task of a plan gets a resolved value.

// getTaskOptions returns the options of one of the call's tasks, with the scaling that the task resolved.
func (r Request) getTaskOptions(task *estimators.Task) map[string]estimators.Value {
	options := r.Options(task.Estimator.Name)
	if method := task.GetScaling(); method != "" {
		options["scaling"] = estimators.Value{Text: method}
	}
	return options
}

// getDiagnosisOptions returns the options of the tasks behind the diagnosis.
func (r Request) getDiagnosisOptions() map[string]estimators.Value {
	name := manifold.PrecisionRecall().Name
	options := r.Options(name)
	options["scaling"] = estimators.Value{Text: r.chooseDiagnosisScaling(name)}
	return options
}

// chooseDiagnosisScaling follows the call's task for metric, then a request-wide scaling, then any task that
// rescales. Otherwise it resolves auto itself, because a named frechet keeps none on columns in different units.
func (r Request) chooseDiagnosisScaling(metric string) string {
	for _, task := range r.Tasks {
		if task.Estimator.Name == metric {
			return task.GetScaling()
		}
	}
	var sent estimators.Scaled
	if estimators.ReadOptions(&sent, r.Options(metric)) == nil && sent.Scaling != estimators.ScalingAuto {
		return sent.Scaling
	}
	for _, task := range r.Tasks {
		if task.Rescales() && task.Inputs()[estimators.Generated] != nil {
			return task.GetScaling()
		}
	}
	return estimators.ChooseScaling(r.Inputs)
}
