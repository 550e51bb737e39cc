package estimators

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Fields are the members of a metric's response, in order: its result, then its resolved options.
// They encode as a JSON object.
type Fields []Member

// Member is one of Fields. Its Value is a jsontext.Value if it was decoded from JSON.
type Member struct {
	Name  string
	Value any
}

// IsScalar reports whether the member is neither an array nor an object.
func (m Member) IsScalar() bool {
	if value, ok := m.Value.(jsontext.Value); ok {
		return value.Kind() != '[' && value.Kind() != '{'
	}
	if _, ok := reflect.New(reflect.TypeOf(m.Value)).Interface().(NumberOrChoice); ok {
		return true
	}
	kind := getSchemaType(reflect.TypeOf(m.Value))
	return kind != "array" && kind != "object"
}

// Get returns the value of the named member, or nil.
func (f Fields) Get(name string) any {
	if i := slices.IndexFunc(f, func(m Member) bool { return m.Name == name }); i >= 0 {
		return f[i].Value
	}
	return nil
}

// SelectScalars returns the scalar members and those that alsoKeep names, in order.
func (f Fields) SelectScalars(alsoKeep ...string) Fields {
	return slices.DeleteFunc(slices.Clone(f), func(m Member) bool {
		return !m.IsScalar() && !slices.Contains(alsoKeep, m.Name)
	})
}

// listFields returns the members of a result struct.
func listFields(result any) (fields Fields) {
	value := reflect.Indirect(reflect.ValueOf(result))
	for _, field := range listJSONFields(value.Type()) {
		// The fields of a nil embedded pointer are omitted.
		if fieldValue, err := value.FieldByIndexErr(field.Index); err == nil {
			fields = fields.appendField(field, fieldValue)
		}
	}
	return fields
}

// appendField appends a struct's field, unless its tag omits it or its name is already present.
func (f Fields) appendField(field reflect.StructField, value reflect.Value) Fields {
	name := getJSONName(field)
	if value.IsZero() && strings.HasSuffix(field.Tag.Get("json"), ",omitzero") || f.Get(name) != nil {
		return f
	}
	return append(f, Member{Name: name, Value: value.Interface()})
}

// String returns the JSON of the fields.
func (f Fields) String() string {
	encoded, err := Marshal(f)
	if err != nil {
		return err.Error()
	}
	return string(encoded)
}

// MarshalJSONTo encodes numbers as the API states, whatever the encoder's options are.
func (f Fields) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range f {
		if err := out.WriteToken(jsontext.String(m.Name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, m.Value, valueOptions); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom keeps each value encoded, so that a result of any metric version is returned unchanged.
func (f *Fields) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != '{' {
		return fmt.Errorf("fields: got %v, expected a JSON object", token)
	}
	for *f = (Fields{}); in.PeekKind() != '}'; {
		if token, err = in.ReadToken(); err != nil {
			return err
		}
		name := token.String()
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		*f = append(*f, Member{Name: name, Value: value.Clone()})
	}
	_, err = in.ReadToken()
	return err
}
