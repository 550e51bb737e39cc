package runs

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators"
)

const classPrefix = estimators.PerClass + "."

func formatClassField(class, field string) string { return classPrefix + class + "." + field }

// parseClassField resolves per_class.CLASS.FIELD to a numeric field of metric. CLASS may contain dots.
func parseClassField(metric *estimators.Estimator, name string) (class string, field estimators.Field, found bool) {
	rest, hasPrefix := strings.CutPrefix(name, classPrefix)
	dot := strings.LastIndex(rest, ".")
	index := slices.IndexFunc(metric.Fields, func(f estimators.Field) bool { return f.Name == estimators.PerClass })
	if !hasPrefix || dot <= 0 || index < 0 {
		return "", field, false
	}
	for _, field := range metric.Fields[index].Fields {
		if field.Name == rest[dot+1:] && isNumeric(field) {
			return rest[:dot], field, true
		}
	}
	return "", field, false
}

// selectClassFields returns the part of a per_class object that names select, or "" if that is empty.
func selectClassFields(classes gjson.Result, names []string) string {
	dropEmpty := func(object string) string {
		if object == "{}" {
			return ""
		}
		return object
	}
	return dropEmpty(mapMembers(classes, func(class string, fields gjson.Result) string {
		return dropEmpty(mapMembers(fields, func(field string, value gjson.Result) string {
			if slices.Contains(names, formatClassField(class, field)) {
				return value.Raw
			}
			return ""
		}))
	}))
}

// forEachClassValue visits the values of a per_class object, by their names relative to the metric.
func forEachClassValue(classes gjson.Result, visit func(name string, value gjson.Result)) {
	for class, fields := range classes.ForEach {
		for field, value := range fields.ForEach {
			visit(formatClassField(class.Str, field.Str), value)
		}
	}
}
