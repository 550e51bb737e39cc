package estimators

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"strconv"
)

// valueOptions encode infinities as strings and NaN as null, and sort the keys of maps.
var valueOptions = json.JoinOptions(
	json.WithMarshalers(json.MarshalToFunc(encodeFloat)), json.WithUnmarshalers(json.UnmarshalFromFunc(decodeFloat)),
	json.Deterministic(true), json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false),
)

// JSONOptions are those of every response. Invalid UTF-8 is replaced, since messages quote users' bytes.
var JSONOptions = json.JoinOptions(valueOptions, jsontext.AllowInvalidUTF8(true))

// Marshal encodes value with JSONOptions.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, JSONOptions) }

func encodeFloat(out *jsontext.Encoder, value float64) error {
	switch {
	case math.IsNaN(value):
		return out.WriteToken(jsontext.Null)
	case math.IsInf(value, 1):
		return out.WriteToken(jsontext.String("Infinity"))
	case math.IsInf(value, -1):
		return out.WriteToken(jsontext.String("-Infinity"))
	case value == 0:
		return out.WriteToken(jsontext.Int(0))
	default:
		return out.WriteToken(jsontext.Float(value))
	}
}

func decodeFloat(in *jsontext.Decoder, value *float64) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	if *value = math.NaN(); token.Kind() != 'n' {
		*value, err = strconv.ParseFloat(token.String(), 64)
	}
	return err
}
