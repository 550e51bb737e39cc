package runs

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// loggedSection replaces the metric name in the path of a value that the caller logged.
const loggedSection = "logged"

// Selection names the fields to keep, by metric or logged. An empty name keeps them all.
type Selection map[string][]string

// ParseSelection parses a comma-separated list of METRIC, METRIC.FIELD, METRIC.per_class.CLASS.FIELD, logged and
// logged.NAME.
func (r Reader) ParseSelection(text string) (Selection, error) {
	selection := Selection{}
	for item := range strings.SplitSeq(text, ",") {
		group, name, _ := strings.Cut(strings.TrimSpace(item), ".")
		selection[group] = append(selection[group], name)
		if group == loggedSection {
			continue
		}
		metric, err := r.findMetric("fields", group)
		if err != nil {
			return nil, err
		}
		if _, _, isClassField := parseClassField(metric, name); isClassField {
			continue
		}
		if name != "" && !metric.HasOption(name) && !slices.ContainsFunc(metric.Fields, func(f estimators.Field) bool {
			return f.Name == name
		}) {
			return nil, newUnknownFieldError("fields", metric, name)
		}
	}
	return selection, nil
}

// findMetric reports an unknown metric as an invalid parameter, since 404 would mean that the run is missing.
func (r Reader) findMetric(parameter, name string) (*estimators.Estimator, error) {
	metric, err := r.Registry.Find(name)
	if err != nil {
		return nil, problem.New(problem.Invalid, parameter, "%v, or logged", err)
	}
	return metric, nil
}

func newUnknownFieldError(parameter string, metric *estimators.Estimator, name string) error {
	var names []string
	for _, field := range metric.Fields {
		if isNumeric(field) {
			names = append(names, metric.Name+"."+field.Name)
		}
	}
	if names == nil {
		return problem.New(problem.Invalid, parameter,
			"%s returns only arrays, which a run does not store; read its results", metric.Name)
	}
	if metric.ComparesSets() {
		names = append(names, metric.Name+"."+formatClassField("CLASS", "FIELD"))
	}
	return problem.New(problem.Invalid, parameter, "%s has no number named %.60q; use one of %s", metric.Name, name,
		strings.Join(names, ", "))
}

// filterPoint removes the unselected fields. It scans the stored JSON, which preserves the member order and is much
// faster than decoding it.
func (s Selection) filterPoint(point string) string {
	if s == nil {
		return point
	}
	return mapMembers(gjson.Parse(point), func(name string, member gjson.Result) string {
		switch name {
		case "metrics", "baseline", "matched":
			return mapMembers(member, func(metric string, fields gjson.Result) string {
				if s[metric] == nil {
					return ""
				}
				return s.filterFields(metric, fields)
			})
		case loggedSection:
			return s.filterFields(loggedSection, member)
		}
		return member.Raw
	})
}

func (s Selection) filterFields(group string, fields gjson.Result) string {
	if slices.Contains(s[group], "") {
		return fields.Raw
	}
	return mapMembers(fields, func(name string, value gjson.Result) string {
		if slices.Contains(s[group], name) {
			return value.Raw
		}
		if value.IsObject() {
			return selectClassFields(value, s[group])
		}
		return ""
	})
}

// mapMembers replaces the value of each member of object, and drops the member if the new value is empty.
func mapMembers(object gjson.Result, replace func(name string, value gjson.Result) string) string {
	out := append(make([]byte, 0, 256), '{')
	object.ForEach(func(name, value gjson.Result) bool {
		if replaced := replace(name.Str, value); replaced != "" {
			if len(out) > 1 {
				out = append(out, ',')
			}
			out = append(append(append(out, name.Raw...), ':'), replaced...)
		}
		return true
	})
	return string(append(out, '}'))
}
