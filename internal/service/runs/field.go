package runs

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// Field is one numeric value of each point, with its ideal.
type Field struct {
	// Name is METRIC.FIELD, METRIC.per_class.CLASS.FIELD or logged.NAME.
	Name string `json:"field"`
	// Ideal is "higher", "lower", "none" or a float64.
	Ideal any `json:"ideal"`

	// stderrPath is empty if the field has no standard error.
	metric, path, stderrPath string
}

// ParseField takes the ideal from the registry if ideal is empty.
func (r Reader) ParseField(name, ideal string) (Field, error) {
	group, member, _ := strings.Cut(name, ".")
	field := Field{Name: name, Ideal: "none", metric: group, path: loggedSection + "." + gjson.Escape(member)}
	if group == "" || group == loggedSection && member == "" {
		return Field{}, problem.New(problem.Invalid, "field",
			"got %.60q; send METRIC.FIELD, as frechet.distance, or logged.NAME", name)
	}
	if group != loggedSection {
		metric, err := r.findMetric("field", group)
		if err != nil {
			return Field{}, err
		}
		if spec, ok := findNumericField(metric, member); ok {
			field.setSpec(spec, "metrics."+group+".")
		} else if class, spec, ok := parseClassField(metric, member); ok {
			field.setSpec(spec, "metrics."+group+"."+formatClassField(gjson.Escape(class), ""))
		} else {
			return Field{}, newUnknownFieldError("field", metric, member)
		}
	}
	switch target, err := strconv.ParseFloat(ideal, 64); {
	case ideal == "":
	case ideal == "higher" || ideal == "lower":
		field.Ideal = ideal
	case err == nil && !math.IsNaN(target) && !math.IsInf(target, 0):
		field.Ideal = target
	default:
		return Field{}, problem.New(problem.Invalid, "ideal", "got %.60q; send higher, lower or a number", ideal)
	}
	return field, nil
}

func (f *Field) setSpec(spec estimators.Field, pathPrefix string) {
	if f.Ideal, f.path = spec.Ideal, pathPrefix+spec.Name; spec.Stderr != "" {
		f.stderrPath = pathPrefix + spec.Stderr
	}
}

func (f Field) hasIdeal() bool { return f.Ideal != "none" }

// computeLoss is lower for a better value.
func (f Field) computeLoss(value float64) float64 {
	if target, ok := f.Ideal.(float64); ok {
		return math.Abs(value - target)
	}
	if f.Ideal == "higher" {
		return -value
	}
	return value
}

// parseNumber accepts a number, "Infinity" or "-Infinity".
func parseNumber(value gjson.Result) (float64, bool) {
	switch {
	case value.Type == gjson.Number:
		return value.Num, true
	case value.Str == "Infinity":
		return math.Inf(1), true
	case value.Str == "-Infinity":
		return math.Inf(-1), true
	}
	return math.NaN(), false
}

// StepValue is a field at one step.
type StepValue struct {
	Step  int64   `json:"step"`
	Value float64 `json:"value"`
	// stderr is NaN if there is none.
	stderr float64
}

// Series is a field over the steps of a run, except those at which it is missing or undefined.
type Series struct {
	Points []StepValue `json:"points"`
	// Best is the earliest of the points nearest to the ideal, other than SkippedSteps.
	Best *StepValue `json:"best,omitempty"`
	Last *StepValue `json:"last,omitempty"`
	// SkippedSteps are those of Points that were diagnosed memorization.
	SkippedSteps []int64 `json:"skipped_steps"`

	bestPoint string
}

func (r Reader) loadSeries(ctx context.Context, run string, field Field) (Series, error) {
	series := Series{Points: []StepValue{}, SkippedSteps: []int64{}}
	memorizedSteps, err := r.Store.ListMemorizedSteps(ctx, run)
	if err != nil {
		return series, err
	}
	err = r.Store.ForEachPoint(ctx, run, store.PointFilter{}, func(step int64, point string) error {
		value, ok := parseNumber(gjson.Get(point, field.path))
		if !ok {
			return nil
		}
		current := StepValue{Step: step, Value: value, stderr: math.NaN()}
		if field.stderrPath != "" {
			current.stderr, _ = parseNumber(gjson.Get(point, field.stderrPath))
		}
		series.Points, series.Last = append(series.Points, current), &current
		// The point may be newer than memorizedSteps, which also covers points stored without their diagnosis.
		_, isListed := slices.BinarySearch(memorizedSteps, step)
		if isListed || gjson.Get(point, `diagnosis.#(code=="memorization")`).Exists() {
			series.SkippedSteps = append(series.SkippedSteps, step)
		} else if field.hasIdeal() &&
			(series.Best == nil || field.computeLoss(current.Value) < field.computeLoss(series.Best.Value)) {
			series.Best, series.bestPoint = &current, point
		}
		return nil
	})
	return series, err
}
