package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"io"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/preview"
)

// Result is the response to every scoring request.
type Result struct {
	// ID is a hash of the content, so a repeated request gets the same one.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Cached means that no metric had to be computed for this request.
	Cached bool `json:"cached"`
	// ElapsedMS is the time from the end of the upload to the last metric.
	ElapsedMS float64                     `json:"elapsed_ms"`
	Inputs    map[string]InputDescription `json:"inputs"`
	// FeatureSpace is that of all the samples, if it is known. Citation states it with the version and the sizes.
	FeatureSpace string `json:"feature_space,omitzero"`
	Citation     string `json:"citation,omitzero"`
	// ColumnTypes has the type of each column of a table. A column of the type id is not scored.
	ColumnTypes map[string]dataset.ColumnType `json:"column_types,omitzero"`
	Metrics     map[string]estimators.Fields  `json:"metrics,omitempty"`
	Warnings    []estimators.Warning          `json:"warnings"`
	diagnosis.Report
	// EvidenceExamples and Evidence are nil unless the request asked for evidence.
	EvidenceExamples *preview.Examples `json:"examples,omitzero"`
	Evidence         Evidence          `json:"evidence,omitzero"`

	// MetricTasks are the tasks behind Metrics, and AuxiliaryTasks the successful ones of the baseline and the preview.
	// A result that was decoded from JSON has neither, and no PreviewTaskResults.
	MetricTasks, AuxiliaryTasks []TaskResult       `json:"-"`
	PreviewTaskResults          PreviewTaskResults `json:"-"`
}

// InputDescription identifies a dataset that was scored.
type InputDescription struct {
	ID string `json:"id"`
	// Name is that of a stored dataset, if the request used one.
	Name string           `json:"name,omitempty"`
	Rows int              `json:"rows"`
	Dims int              `json:"dims"`
	Read *formats.Reading `json:"read,omitempty"`
}

func describeInputs(inputs map[string]Input) map[string]InputDescription {
	descriptions := make(map[string]InputDescription, len(inputs))
	for name, input := range inputs {
		descriptions[name] = InputDescription{
			ID: input.Data.ID(), Name: input.Name, Rows: input.Data.Rows(), Dims: input.Data.Dims(), Read: input.Read,
		}
	}
	return descriptions
}

func (r *Result) addWarnings(warnings ...estimators.Warning) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// computeID hashes everything that a repetition of the request would return again. The tasks' keys stand for Metrics.
func (r *Result) computeID() (string, error) {
	hash := sha256.New()
	for _, taskResult := range r.MetricTasks {
		_, _ = io.WriteString(hash, taskResult.Task.Key()) // A hash never fails.
	}
	repeatable := Result{Inputs: r.Inputs, ColumnTypes: r.ColumnTypes, Warnings: r.Warnings, Report: r.Report}
	repeatable.Citation = r.Citation
	repeatable.EvidenceExamples, repeatable.Evidence = r.EvidenceExamples, r.Evidence
	err := json.MarshalWrite(hash, repeatable, estimators.JSONOptions)
	return hex.EncodeToString(hash.Sum(nil)[:16]), err
}
