package estimators

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Role determines which values an input accepts. It is the value of the input tag.
type Role string

const (
	// Samples are finite rows, as wide as the request's other Samples.
	Samples Role = "samples"
	// Moments are Samples, or their mean and covariance.
	Moments Role = "moments"
	// Array is finite and of any shape, which the estimator checks.
	Array Role = "array"
	// Logs is an Array that may hold -Infinity.
	Logs Role = "logs"
	// Draws is an Array whose column names and parts affect the result. Named columns may hold non-finite values.
	Draws Role = "draws"
	// Labels are the classes of another input's rows. No request struct
	// holds them: every metric that compares sets takes them.
	Labels Role = "labels"
)

// Input is an array that a metric takes.
type Input struct {
	Name        string `json:"name"`
	Role        Role   `json:"role"`
	Required    bool   `json:"required"`
	Description string `json:"description"`

	index []int
}

// Option is a setting that a metric takes.
type Option struct {
	Name string `json:"name"`
	// Type is a JSON Schema type. A "number" with Choices takes either.
	Type        string         `json:"type"`
	Default     jsontext.Value `json:"default,omitzero"`
	Choices     []string       `json:"choices,omitempty"`
	Minimum     *float64       `json:"minimum,omitempty"`
	Maximum     *float64       `json:"maximum,omitempty"`
	Description string         `json:"description"`

	index []int
	// implied defers the default to the request's Resolve.
	implied bool
}

// Field is a member of a metric's result.
type Field struct {
	Name string `json:"name"`
	// Type is a JSON Schema type.
	Type string `json:"type"`
	// Ideal is "higher", "lower", "none" or a float64.
	Ideal       any    `json:"ideal"`
	Description string `json:"description"`
	// Fields are the members of an object, or of each object in an array.
	Fields []Field `json:"fields,omitempty"`
	// Keyed marks an object whose every member is an object with those fields.
	Keyed bool `json:"keyed,omitzero"`
	// Stderr names the member that holds this one's standard error, if there is one.
	Stderr string `json:"stderr,omitempty"`
}

// NumberOrChoice is an option type that takes a number or one of some names.
type NumberOrChoice interface {
	json.Unmarshaler
	Choices() []string
}

// jsonFieldsByType caches listJSONFields, which each request calls several times.
var jsonFieldsByType sync.Map

// listJSONFields returns the encoded fields of a struct, with embedded structs flattened. They must not be modified.
func listJSONFields(t reflect.Type) []reflect.StructField {
	if fields, isCached := jsonFieldsByType.Load(t); isCached {
		return fields.([]reflect.StructField)
	}
	fields := slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Anonymous || !f.IsExported() || getJSONName(f) == "-"
	})
	jsonFieldsByType.Store(t, fields)
	return fields
}

func getJSONName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func describeRequest(t reflect.Type) (inputs []Input, options []Option) {
	options = []Option{}
	for _, f := range listJSONFields(t) {
		role := Role(f.Tag.Get("input"))
		switch role {
		case "":
			options = append(options, describeOption(f))
		case Samples, Moments, Array, Logs, Draws:
			inputs = append(inputs, Input{
				Name: getJSONName(f), Role: role, Required: f.Tag.Get("validate") == "required",
				Description: f.Tag.Get("doc"), index: f.Index,
			})
		default:
			panic(fmt.Sprintf("%s.%s: unknown role %q", t, f.Name, role))
		}
	}
	return inputs, options
}

func describeOption(f reflect.StructField) Option {
	option := Option{Name: getJSONName(f), Type: getSchemaType(f.Type), Description: f.Tag.Get("doc"), index: f.Index}
	if either, ok := reflect.New(f.Type).Interface().(NumberOrChoice); ok {
		option.Type, option.Choices = "number", either.Choices()
	}
	for rule := range strings.SplitSeq(f.Tag.Get("validate"), ",") {
		name, value, _ := strings.Cut(rule, "=")
		number, _ := strconv.ParseFloat(value, 64)
		switch name {
		case "oneof":
			option.Choices = strings.Fields(value)
		case "min", "gte":
			option.Minimum = &number
		case "max", "lte":
			option.Maximum = &number
		}
	}
	if maximum, isLimited := DefaultLimits[option.Name]; isLimited {
		option.Maximum = new(float64(maximum))
	}
	if text, ok := f.Tag.Lookup("default"); ok {
		option.Default = option.encodeFormValue(text)
	}
	if text, ok := f.Tag.Lookup("implied"); ok {
		option.Default, option.implied = option.encodeFormValue(text), true
	}
	return option
}

func describeFields(t reflect.Type) []Field {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []Field
	structFields := listJSONFields(t)
	for _, f := range structFields {
		var ideal any = "none"
		switch text := f.Tag.Get("ideal"); text {
		case "":
		case "higher", "lower":
			ideal = text
		default:
			number, err := strconv.ParseFloat(text, 64)
			if err != nil {
				panic(fmt.Sprintf("%s.%s: unknown ideal %q", t, f.Name, text))
			}
			ideal = number
		}
		fields = append(fields, Field{
			Name: getJSONName(f), Type: getSchemaType(f.Type), Ideal: ideal, Description: f.Tag.Get("doc"),
			Fields: describeFields(f.Type), Keyed: f.Type.Kind() == reflect.Map &&
				f.Type.Elem().Kind() == reflect.Struct,
		})
	}
	for index, f := range structFields {
		name, described := fields[index].Name, strings.Split(f.Tag.Get("stderr_of"), ",")
		prefix, hasSuffix := strings.CutSuffix(name, "_stderr")
		for i, field := range fields {
			if hasSuffix && prefix == field.Name || slices.Contains(described, field.Name) {
				fields[i].Stderr = name
			}
		}
	}
	return fields
}

func getSchemaType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return getSchemaType(t.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.String:
		return "string"
	case reflect.Slice:
		return "array"
	default:
		return "object"
	}
}
