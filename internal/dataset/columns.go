package dataset

import (
	"fmt"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// ColumnKey normalizes the letter case, Unicode form and outer whitespace of a column name.
func ColumnKey(name string) string {
	return cases.Fold().String(norm.NFC.String(strings.TrimSpace(name)))
}

// ListNames quotes the first 20 names, for an error message.
func ListNames(names []string) string {
	const maxCount = 20
	quoted := make([]string, min(maxCount, len(names)))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%.80q", names[i])
	}
	if len(names) > maxCount {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxCount)
	}
	return strings.Join(quoted, ", ")
}

// SelectColumns returns a copy of the given columns, at least one, in that order. For statistics it selects the
// matching rows of the covariance too. reserve is as for NewBuilder.
func (s *Matrix) SelectColumns(columns []int, reserve func(bytes int64) error) (*Matrix, error) {
	meta, rows := Meta{Statistics: s.Statistics, FeatureSpace: s.FeatureSpace}, s.rows
	if s.Statistics {
		rows = 1 + len(columns)
	}
	if s.Columns != nil {
		for _, j := range columns {
			meta.Columns = append(meta.Columns, s.Columns[j])
		}
	}
	builder := NewBuilder(rows, len(columns), reserve)
	builder.content.classes = s.classes
	row, selected := make([]float64, s.dims), make([]float64, len(columns))
	for i := range rows {
		if s.Statistics && i > 0 {
			i = 1 + columns[i-1]
		}
		s.CopyRow(row, i)
		for targetIndex, sourceIndex := range columns {
			selected[targetIndex] = row[sourceIndex]
		}
		if err := builder.Append(selected); err != nil {
			return nil, err
		}
	}
	// The copy is not Stored: cached results would keep it in memory without accounting for it.
	return builder.Finish(meta), nil
}
