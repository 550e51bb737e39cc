package estimators

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Outcome is what a task returns, and what the result cache keeps under the task's key.
type Outcome struct {
	Fields   Fields
	Warnings []Warning
	// Histogram is for the result's preview, and may be empty.
	Histogram jsontext.Value

	// result is the metric's result struct. An outcome from the cache has encodedFields instead.
	result        any
	encodedFields []byte
}

// DecodeOutcome restores an outcome from the JSON of its members.
func DecodeOutcome(fields, warnings, histogram []byte) (Outcome, error) {
	outcome := Outcome{Histogram: histogram, encodedFields: fields}
	if err := json.Unmarshal(fields, &outcome.Fields); err != nil {
		return Outcome{}, err
	}
	return outcome, json.Unmarshal(warnings, &outcome.Warnings)
}

// GetResult returns the result struct of an outcome. R must be the result type of the task's metric.
func GetResult[R any](outcome Outcome) (result R, err error) {
	if outcome.result != nil {
		return outcome.result.(R), nil
	}
	err = json.Unmarshal(outcome.encodedFields, &result, JSONOptions)
	return result, err
}
