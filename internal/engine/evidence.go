package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

const (
	maxEvidenceColumns = 200
	maxCellBytes       = 256
	// maxUnnamedColumns separates a table without a header from features, whose values mean nothing to a reader.
	maxUnnamedColumns = 32
)

// Evidence describes, by input name, the rows that the examples of a result refer to.
type Evidence map[string]*InputEvidence

// InputEvidence describes some rows of one input.
type InputEvidence struct {
	// Columns name the Cells of each row.
	Columns []string `json:"columns,omitzero"`
	// Shards lets each process of a run find its own rows.
	Shards []ShardRange `json:"shards,omitzero"`
	// Rows is keyed by row index.
	Rows map[int]*EvidenceRow `json:"rows"`
}

// ShardRange is a run of consecutive rows that came from one shard.
type ShardRange struct {
	Shard int64 `json:"shard"`
	Rows  int   `json:"rows"`
}

// EvidenceRow is what is known about one row.
type EvidenceRow struct {
	// Cells has nil for a missing cell.
	Cells []*string `json:"cells,omitzero"`
	RowDescription
}

// addEvidence requires the results of the preview tasks.
func (c *Call) addEvidence(result *Result) {
	examples := result.PreviewTaskResults.Examples
	if examples == nil {
		result.addWarnings(estimators.Warning{
			Code: "no_evidence", Message: "evidence needs samples as generated, and two distinct samples as real",
		})
		return
	}
	var realRows, generatedRows []int
	for _, pair := range slices.Concat(examples.Copies, examples.Outliers, examples.Uncovered) {
		realRows, generatedRows = append(realRows, pair.Real), append(generatedRows, pair.Generated)
	}
	result.EvidenceExamples, result.Evidence = examples, Evidence{
		estimators.Real:      c.describeRows(estimators.Real, realRows),
		estimators.Generated: c.describeRows(estimators.Generated, generatedRows),
	}
}

func (c *Call) describeRows(input string, rows []int) *InputEvidence {
	evidence := &InputEvidence{Shards: c.Inputs[input].Shards, Rows: map[int]*EvidenceRow{}}
	columns := selectCells(c.aligned[input], rows)
	for _, column := range columns {
		evidence.Columns = append(evidence.Columns, truncateText(column.Name, maxCellBytes))
	}
	for i, row := range rows {
		described := &EvidenceRow{}
		for _, column := range columns {
			var cell *string
			if value := column.Values[i]; !math.IsNaN(value) {
				cell = new(truncateText(column.FormatValue(value), maxCellBytes))
			}
			described.Cells = append(described.Cells, cell)
		}
		evidence.Rows[row] = described
	}
	return evidence
}

// selectCells returns the leading columns of these rows, or nil if matrix is not a table.
func selectCells(matrix *dataset.Matrix, rows []int) []dataset.Column {
	if source := matrix.Source; source != nil {
		return (&dataset.Table{Columns: source.Columns[:min(source.Dims(), maxEvidenceColumns)]}).SelectRows(rows).
			Columns
	}
	if matrix.FeatureSpace != "" || dataset.IsPositional(matrix.Columns) && matrix.Dims() > maxUnnamedColumns {
		return nil
	}
	columns := make([]dataset.Column, min(matrix.Dims(), maxEvidenceColumns))
	for j, name := range matrix.FeatureNames()[:len(columns)] {
		columns[j] = dataset.Column{Name: name, Type: dataset.Numeric}
		for _, row := range rows {
			value := matrix.At(row, j)
			if matrix.IsFloat32() && value != math.Trunc(value) {
				// The shortest decimal of the float32 reads 0.1, where its float64 reads 0.10000000149011612.
				value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64)
			}
			columns[j].Values = append(columns[j].Values, value)
		}
	}
	return columns
}

func truncateText(text string, maxBytes int) string {
	const ellipsis = "…"
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes-len(ellipsis)], "") + ellipsis
}
