package runs

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// Best is the step of a run at which a field is nearest to its ideal.
type Best struct {
	Run string `json:"run"`
	Field
	StepValue
	Point jsontext.Value `json:"point"`
	// TiedSteps cannot be distinguished from the best step. It is nil if the field has no standard error.
	TiedSteps *[]int64 `json:"tied_steps"`
	// SkippedSteps have a value of the field but were diagnosed memorization.
	SkippedSteps []int64 `json:"skipped_steps"`
	// Diagnosis and Verdict are those of the chosen step. Verdict is empty unless it was scored with a baseline.
	Diagnosis []jsontext.Value     `json:"diagnosis"`
	Verdict   string               `json:"verdict,omitempty"`
	Warnings  []estimators.Warning `json:"warnings"`
}

// FindBest returns the best step of a run. It warns if the steps were scored with different setups, or if the chosen
// step was not checked for copies.
func (r Reader) FindBest(ctx context.Context, run string, field Field) (*Best, error) {
	if !field.hasIdeal() {
		return nil, problem.New(problem.Invalid, "ideal",
			"is missing, and %s has no default; send ideal=higher, ideal=lower or a number", field.Name)
	}
	series, err := r.loadSeries(ctx, run, field)
	if err != nil {
		return nil, err
	}
	if series.Best == nil && len(series.SkippedSteps) > 0 {
		return nil, problem.New(problem.NotFound, "",
			"all %d steps of the run %q that have a value of %.200s were diagnosed memorization, so none is the best; "+
				"GET /v1/runs/{run} shows each diagnosis", len(series.SkippedSteps), run, field.Name)
	}
	if series.Best == nil {
		return nil, problem.New(problem.NotFound, "field",
			"no step of the run %q has a value of %.200s; GET /v1/runs/{run} shows what it has", run, field.Name)
	}
	var point store.Point
	if err := json.Unmarshal([]byte(series.bestPoint), &point); err != nil {
		return nil, err
	}
	best := &Best{
		Run: run, Field: field, StepValue: *series.Best, Point: jsontext.Value(series.bestPoint),
		TiedSteps: series.listTiedSteps(field), SkippedSteps: series.SkippedSteps, Verdict: point.Verdict,
	}
	if best.Diagnosis, err = r.getDiagnosis(ctx, point); err != nil {
		return nil, err
	}
	if best.Warnings, err = r.findSetupDifferences(ctx, []string{run}, field); err != nil {
		return nil, err
	}
	if best.Diagnosis != nil || !r.comparesSets(point) {
		return best, nil
	}
	isChecked, err := r.Store.IsCheckedForCopies(ctx, run, point.Step)
	if !isChecked {
		best.Warnings = append(best.Warnings, estimators.Warning{Code: "copies_not_checked", Message: fmt.Sprintf(
			"step %d was not checked for copies of the training set; score it again with enough rows of the training "+
				"set as real, not its statistics, and raise --memory-limit if the inputs are close to it", point.Step)})
	}
	return best, err
}

// comparesSets reports whether any metric of point compares generated samples with real ones.
func (r Reader) comparesSets(point store.Point) bool {
	for name := range point.Metrics {
		if metric, err := r.Registry.Find(name); err == nil && metric.ComparesSets() {
			return true
		}
	}
	return false
}

// getDiagnosis falls back to the newest result that has one, for points that were stored without it. It returns nil if
// there is none.
func (r Reader) getDiagnosis(ctx context.Context, point store.Point) ([]jsontext.Value, error) {
	if point.Diagnosis != nil {
		return point.Diagnosis, nil
	}
	for _, id := range slices.Backward(point.ResultIDs) {
		if diagnosis, err := r.Store.GetDiagnosis(ctx, id); diagnosis != nil || err != nil {
			return diagnosis, err
		}
	}
	return nil, nil
}
