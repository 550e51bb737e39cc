package runs

import (
	"context"
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/store"
)

// column is the path of a value within a point.
type column struct {
	// section is metrics, baseline, matched or logged. Logged numbers have no metric.
	section, metric, name string
}

// WriteCSV streams a run with one row per step. Each row repeats the run's name and tags, so that the tables of several
// runs can be concatenated.
func (r Reader) WriteCSV(ctx context.Context, w io.Writer, run store.Run, view View) error {
	columns, err := r.listColumns(ctx, run.Name, view)
	if err != nil {
		return err
	}
	header, template := []string{"step", "time"}, []string{"", ""}
	index := map[column]int{}
	for _, c := range columns {
		index[c] = len(header)
		header, template = append(header, c.formatHeader()), append(template, "")
	}
	header, template = append(header, "run"), append(template, escapeFormula(run.Name))
	for _, name := range slices.Sorted(maps.Keys(run.Tags)) {
		header, template = append(header, "tags."+name), append(template, formatCell(gjson.ParseBytes(run.Tags[name])))
	}

	out, row := csv.NewWriter(w), make([]string, len(template))
	if err := out.Write(header); err != nil {
		return err
	}
	if err := r.forEachPoint(ctx, run.Name, view, func(point string) error {
		copy(row, template)
		row[0], row[1] = gjson.Get(point, "step").Raw, gjson.Get(point, "time").Str
		forEachValue(point, func(c column, value gjson.Result) {
			if position, ok := index[c]; ok {
				row[position] = formatCell(value)
			}
		})
		return out.Write(row)
	}); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// listColumns returns the union of the columns of all points, with the section metrics first.
func (r Reader) listColumns(ctx context.Context, run string, view View) (columns []column, err error) {
	seen := map[column]bool{}
	err = r.forEachPoint(ctx, run, view, func(point string) error {
		forEachValue(point, func(c column, _ gjson.Result) {
			if !seen[c] {
				seen[c], columns = true, append(columns, c)
			}
		})
		return nil
	})
	slices.SortStableFunc(columns, func(a, b column) int {
		if a.section != b.section {
			return strings.Compare(b.section, a.section)
		}
		return strings.Compare(a.metric, b.metric)
	})
	return columns, err
}

func (c column) formatHeader() string {
	switch c.section {
	case "metrics":
		return c.metric + "." + c.name
	case loggedSection:
		return loggedSection + "." + c.name
	}
	return c.section + "." + c.metric + "." + c.name
}

func forEachValue(point string, visit func(column, gjson.Result)) {
	for section, members := range gjson.Parse(point).ForEach {
		if !members.IsObject() {
			continue
		}
		for name, member := range members.ForEach {
			if section.Str == loggedSection {
				visit(column{section: loggedSection, name: name.Str}, member)
				continue
			}
			for field, value := range member.ForEach {
				visitField := func(field string, value gjson.Result) {
					visit(column{section: section.Str, metric: name.Str, name: field}, value)
				}
				if field.Str == estimators.PerClass {
					forEachClassValue(value, visitField)
				} else {
					visitField(field.Str, value)
				}
			}
		}
	}
}

func formatCell(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null:
		return ""
	case value.Type != gjson.String:
		return value.Raw
	case value.Str == "-Infinity":
		return value.Str
	}
	return escapeFormula(value.Str)
}

// escapeFormula prevents a spreadsheet from evaluating text as a formula.
func escapeFormula(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
