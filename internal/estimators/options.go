package estimators

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"

	"github.com/genscore/genscore/internal/problem"
)

// Value is an option as it was sent: JSON, or the text of a form field, which
// takes its type from the option.
type Value struct {
	Text   string `json:"text"`
	IsJSON bool   `json:"is_json"`
}

func (o Option) encodeFormValue(text string) jsontext.Value {
	trimmed := strings.TrimSpace(text)
	if truth, err := strconv.ParseBool(trimmed); err == nil && o.Type == "boolean" {
		return strconv.AppendBool(nil, truth)
	}
	if o.Type != "string" && jsontext.Value(trimmed).IsValid() {
		return jsontext.Value(trimmed)
	}
	// A form may spell a number as JSON does not, such as .5.
	if number, err := strconv.ParseFloat(trimmed, 64); err == nil && o.Type != "string" {
		if encoded, err := json.Marshal(number); err == nil {
			return encoded
		}
	}
	quoted, _ := Marshal(trimmed) // A string always encodes.
	return quoted
}

// set writes the value that was sent, or else the default, to the request.
func (o Option) set(request reflect.Value, sent map[string]Value) error {
	var raw jsontext.Value
	if !o.implied {
		raw = o.Default
	}
	if value, ok := sent[o.Name]; ok && !value.IsJSON {
		raw = o.encodeFormValue(value.Text)
	} else if ok && value.Text != "null" {
		raw = jsontext.Value(value.Text)
	}
	if raw == nil {
		return nil
	}
	// Python writes whole numbers as 5.0 or 1e3 once they have been floats.
	number, err := strconv.ParseFloat(string(raw), 64)
	if err == nil && o.Type == "integer" && number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		raw = strconv.AppendInt(nil, int64(number), 10)
	}
	if json.Unmarshal(raw, request.FieldByIndex(o.index).Addr().Interface()) != nil {
		return problem.New(problem.Invalid, o.Name, "got %.60s; send %s", raw, o.describeExpectedValue())
	}
	return nil
}

// ReadOptions fills the struct that target points to, which is tagged as a request is.
func ReadOptions(target any, sent map[string]Value) error {
	request := reflect.ValueOf(target).Elem()
	_, options := describeRequest(request.Type())
	for _, option := range options {
		if err := option.set(request, sent); err != nil {
			return err
		}
	}
	return nil
}

func (o Option) describeExpectedValue() string {
	choices := "one of " + strings.Join(o.Choices, ", ")
	switch {
	case o.Type == "number" && o.Choices != nil:
		return "a positive number or " + choices
	case o.Choices != nil:
		return choices
	case o.Type == "integer":
		return "a whole number"
	case o.Type == "boolean":
		return "true or false"
	default:
		return "a JSON " + o.Type
	}
}

// validate is shared because it caches struct metadata.
var validate = func() *validator.Validate {
	v := validator.New(validator.WithRequiredStructEnabled())
	v.RegisterTagNameFunc(getJSONName)
	return v
}()

// Validate checks a struct's validate tags and describes the first failure.
func Validate(request any) error {
	err := validate.Struct(request)
	failures, ok := errors.AsType[validator.ValidationErrors](err)
	if !ok {
		return err
	}
	failure := failures[0]
	if failure.Tag() == "required" {
		return problem.New(problem.Invalid, failure.Field(), "is missing; add it to the request")
	}
	var remedy string
	switch limit := failure.Param(); failure.Tag() {
	case "oneof":
		remedy = "one of " + strings.Join(strings.Fields(limit), ", ")
	case "min", "gte":
		remedy = "at least " + limit
	case "max", "lte":
		remedy = "at most " + limit
	case "gt":
		remedy = "more than " + limit
	case "lt":
		remedy = "less than " + limit
	default:
		remedy = "a value that passes the rule " + failure.Tag()
	}
	return problem.New(problem.Invalid, failure.Field(), "got %.60s; send %s", fmt.Sprint(failure.Value()), remedy)
}
