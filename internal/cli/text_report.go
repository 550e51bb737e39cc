package cli

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
)

// The columns of the score table.
const (
	nameColumn = iota
	scoreColumn
	stderrColumn
	matchedColumn
	baselineColumn
	idealColumn
	columnCount
)

type tableRow [columnCount]string

// formatTextReport returns the verdict and the diagnosis, the score table, and the warnings. With showAllFields, the
// table also has the fields that have neither an ideal nor a standard error.
func formatTextReport(result *engine.Result, showAllFields bool) string {
	var verdict []string
	if result.Verdict != "" {
		verdict = append(verdict, "Verdict: "+string(result.Verdict))
	}
	for _, finding := range result.Diagnosis {
		verdict = append(verdict, formatNote(finding.Code, finding.Message))
	}
	table, footnotes := formatScoreTable(result, showAllFields)
	return joinParagraphs(verdict, table, footnotes, formatWarnings(result.Warnings))
}

func formatWarnings(warnings []estimators.Warning) (lines []string) {
	if len(warnings) > 0 {
		lines = append(lines, "Warnings:")
	}
	for _, warning := range warnings {
		lines = append(lines, formatNote(warning.Code, warning.Message))
	}
	return lines
}

// joinParagraphs separates the nonempty groups of lines by blank lines.
func joinParagraphs(groups ...[]string) string {
	var paragraphs []string
	for _, lines := range groups {
		if len(lines) > 0 {
			paragraphs = append(paragraphs, strings.Join(lines, "\n")+"\n")
		}
	}
	return strings.Join(paragraphs, "\n")
}

func formatNote(code, message string) string { return "  [" + code + "] " + escapeText(message) }

func formatScoreTable(result *engine.Result, showAllFields bool) (table, footnotes []string) {
	var rows []tableRow
	var omitted []string
	for _, task := range result.MetricTasks {
		metric := task.Task.Estimator
		rows = append(rows, buildMetricRows(result, metric, showAllFields)...)
		for _, member := range result.Metrics[metric.Name] {
			if !member.IsScalar() {
				omitted = append(omitted, metric.Name+"."+member.Name)
			}
		}
	}
	header := tableRow{"field", "score", "stderr", "matched", "baseline", "ideal"}
	var columns []int
	for column := range columnCount {
		if slices.ContainsFunc(rows, func(row tableRow) bool {
			return row[column] != "" && (column != matchedColumn || row[column] != row[scoreColumn])
		}) {
			columns = append(columns, column)
		}
	}

	footnotes = []string{"Inputs: " + formatInputSizes(result) + "."}
	var identifiers []string
	for _, name := range slices.Sorted(maps.Keys(result.ColumnTypes)) {
		if result.ColumnTypes[name] == dataset.Identifier {
			identifiers = append(identifiers, name)
		}
	}
	if identifiers != nil {
		footnotes = append(footnotes, "Not scored, as keys or free text: "+dataset.ListNames(identifiers)+
			". The option column_types overrides that.")
	}
	if slices.Contains(columns, matchedColumn) {
		footnotes = append(footnotes, "Compare matched with baseline: they score the model and held-out real rows "+
			"at equal sample sizes.")
	} else if slices.Contains(columns, baselineColumn) {
		footnotes = append(footnotes, "The baseline is the score of held-out real rows at the same sample sizes.")
	}
	if result.Citation != "" {
		footnotes = append(footnotes, escapeText(result.Citation))
	}
	if omitted != nil {
		footnotes = append(footnotes, "Only in --format json: "+strings.Join(omitted, ", ")+".")
	}
	return alignColumns(append([]tableRow{header}, rows...), columns), footnotes
}

func buildMetricRows(result *engine.Result, metric *estimators.Estimator, showAllFields bool) (rows []tableRow) {
	isScore := func(field estimators.Field) bool { return field.Ideal != "none" || field.Stderr != "" }
	showAllFields = showAllFields || !slices.ContainsFunc(metric.Fields, isScore)
	scores := result.Metrics[metric.Name].SelectScalars()
	for _, field := range metric.Fields {
		isStderr := slices.ContainsFunc(metric.Fields, func(f estimators.Field) bool { return f.Stderr == field.Name })
		if scores.Get(field.Name) == nil || isStderr || !showAllFields && !isScore(field) {
			continue
		}
		row := tableRow{
			nameColumn:     metric.Name + "." + field.Name,
			scoreColumn:    formatValue(scores.Get(field.Name), 5),
			stderrColumn:   formatValue(scores.Get(field.Stderr), 2),
			matchedColumn:  formatValue(result.Matched[metric.Name].Get(field.Name), 5),
			baselineColumn: formatValue(result.Baseline[metric.Name].Get(field.Name), 5),
		}
		if field.Ideal != "none" {
			row[idealColumn] = fmt.Sprint(field.Ideal)
		}
		rows = append(rows, row)
	}
	return rows
}

// formatValue returns a scalar with that many significant digits, or "" for nil.
func formatValue(value any, digitCount int) string {
	if value == nil {
		return ""
	}
	switch scalar := reflect.Indirect(reflect.ValueOf(value)); {
	case !scalar.IsValid() || scalar.CanFloat() && math.IsNaN(scalar.Float()):
		return "null"
	case scalar.CanFloat():
		number := scalar.Float()
		if number == 0 { // Also -0.
			return "0"
		}
		if magnitude := math.Abs(number); magnitude >= math.Pow10(digitCount)-0.5 && magnitude < 1e9 {
			return strconv.FormatFloat(number, 'f', 0, 64)
		}
		return strconv.FormatFloat(number, 'g', digitCount, 64)
	default:
		return escapeText(fmt.Sprint(scalar))
	}
}

func formatInputSizes(result *engine.Result) string {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(result.Inputs)) {
		sizes = append(sizes, fmt.Sprintf("%s %d × %d", name, result.Inputs[name].Rows, result.Inputs[name].Dims))
	}
	return strings.Join(sizes, ", ")
}

func alignColumns(rows []tableRow, columns []int) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		for _, column := range columns {
			lines[i] += row[column] + "\t"
		}
	}
	return alignTabs(lines)
}

// alignTabs pads the tab-separated cells of rows to columns.
func alignTabs(rows []string) (lines []string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, row)
	}
	_ = table.Flush() // A strings.Builder never fails.
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
