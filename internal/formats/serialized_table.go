package formats

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// readSerializedTable reads what Table.WriteTo writes: a stored dataset, or an upload from the Python client. The
// table is validated but not changed, so its id is the hash of the file.
func readSerializedTable(stream *source.Stream) (dataset.Dataset, error) {
	stream.Reading.Format = "table"
	content := stream.Consume(math.MaxInt)
	// A string header takes twice the bytes of the length that it is decoded from.
	if err := stream.Reserve(2 * int64(len(content))); err != nil {
		return nil, err
	}
	table, err := dataset.DecodeTable(content)
	if err != nil {
		return nil, source.NewCorruptionError("genscore table", err)
	}
	if _, _, err := stream.Limits.CheckShape([]int{table.Rows(), table.Dims()}); err != nil {
		return nil, err
	}
	for j, column := range table.Columns {
		if err := validateColumn(j, column); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func validateColumn(j int, column dataset.Column) error {
	isText := column.Type == dataset.Categorical && column.Levels != nil
	isInvalidText := func(text string) bool { return !utf8.ValidString(text) }
	if !isText && (!column.IsContinuous() || column.Levels != nil) || !source.AreDistinct(column.Levels) ||
		isInvalidText(column.Name) || slices.ContainsFunc(column.Levels, isInvalidText) {
		return source.Unreadablef("has an invalid name, type or dictionary in column %d (counted from "+
			"0); send it again", j)
	}
	for i, value := range column.Values {
		if math.IsInf(value, 0) {
			return dataset.NewCellError(dataset.FormatNamedCell(i, j, column.Name),
				"is infinite; remove that row or replace the value")
		}
		if isText && (value < 0 || value >= float64(len(column.Levels)) || value > math.Floor(value)) {
			return source.Unreadablef("%s is not an index into its dictionary; send the table again",
				dataset.FormatNamedCell(i, j, column.Name))
		}
	}
	return nil
}
