package tables

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/progress"
)

// maxQuotedFaultCount bounds the faults that one message describes.
const maxQuotedFaultCount = 5

// Diagnosis tests a table's columns, pairs of columns, rules and rows against real. The registry does not list it.
func Diagnosis() *estimators.Estimator {
	return estimators.Define[diagnosisRequest,
		DiagnosisResult](estimators.Info{Name: "table_diagnosis", Version: 3, ScoresColumns: true})
}

type diagnosisRequest struct {
	tablePair
	Test *dataset.Matrix `json:"test" input:"samples"`
	// CopiesOnly skips every test but the one for memorization.
	CopiesOnly bool `json:"copies_only,omitzero"`
	estimators.Seeded
}

// DiagnosisResult lists the faults that are significant after allowing for the number of tests.
type DiagnosisResult struct {
	Findings []Finding `json:"findings"`
}

// Finding is all the faults of one code.
type Finding struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Columns are the affected columns, the worst first.
	Columns []string `json:"columns,omitzero"`
}

// fault is the outcome of one test.
type fault struct {
	columns     []string
	description string
	// pValue allows for the tests within these columns, but not for the other columns.
	pValue float64
	// severity orders the faults of one code.
	severity float64
}

func (q *diagnosisRequest) Resolve() error { return q.checkPairCount() }

func (q *diagnosisRequest) EstimatePeakMemory() int64 {
	bytes := q.estimatePairMemory() + q.estimateMemory(16, 128)
	if q.Test != nil {
		bytes += int64(q.Test.Rows()) * (16*int64(q.countColumns()) + 128)
	}
	return bytes
}

func (q *diagnosisRequest) Estimate(ctx context.Context, _ *estimators.Env) (result DiagnosisResult, err error) {
	realColumns, generatedColumns := q.getColumns()
	var testColumns []dataset.Column
	if q.Test != nil {
		testColumns = q.Test.ToTable().Features()
	}
	findCopies := func(ctx context.Context, reference, generated []dataset.Column) ([]fault, error) {
		return testLinkage(ctx, reference, generated, testColumns, q.NewRandom("linkage"))
	}
	checks := []struct {
		code, format string
		run          func(ctx context.Context, reference, generated []dataset.Column) ([]fault, error)
	}{
		{code: "column_mismatch", run: testMarginals,
			format: "Columns are distributed differently from real: %s. The metric column_shapes scores each column."},
		{code: "dependence_lost", run: testDependence,
			format: "Columns that are related in real are less related in generated: %s. The metric column_pairs " +
				"scores each pair."},
		{code: "rule_violation", run: testRules,
			format: "Generated rows break rules that real rows satisfy: %s. The metric validity lists the rules."},
		{code: "memorization", run: findCopies,
			format: "Generated rows repeat the cells of single training rows: %s. The metric dcr with per_sample " +
				"gives each row's closest record."},
	}
	if q.CopiesOnly {
		checks = checks[len(checks)-1:]
	}
	for i, check := range checks {
		faults, err := check.run(progress.Step(ctx, i, len(checks)), realColumns, generatedColumns)
		if err != nil {
			return result, err
		}
		threshold := familyErrorRate / float64(len(faults))
		if faults = slices.DeleteFunc(faults, func(f fault) bool { return !(f.pValue < threshold) }); len(faults) > 0 {
			result.Findings = append(result.Findings, summarizeFaults(check.code, check.format, faults))
		}
	}
	return result, nil
}

func summarizeFaults(code, format string, faults []fault) Finding {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(b.severity, a.severity) })
	finding := Finding{Code: code}
	var descriptions []string
	for i, f := range faults {
		for _, name := range f.columns {
			if !slices.Contains(finding.Columns, name) {
				finding.Columns = append(finding.Columns, name)
			}
		}
		if i < maxQuotedFaultCount {
			descriptions = append(descriptions, f.description)
		} else if i == maxQuotedFaultCount {
			descriptions = append(descriptions, fmt.Sprintf("and %d more", len(faults)-i))
		}
	}
	finding.Message = fmt.Sprintf(format, strings.Join(descriptions, "; "))
	return finding
}

// formatPercent keeps two significant digits, and never rounds to 0% or 100%.
func formatPercent(rate float64) string {
	for decimals := 0; ; decimals++ {
		text := strconv.FormatFloat(100*rate, 'f', decimals, 64)
		rounded, _ := strconv.ParseFloat(text, 64) // It was just formatted.
		if rate == 0 || rate == 1 || rounded < 100 &&
			len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "0")) >= 2 {
			return strings.TrimSuffix(text, ".0") + "%"
		}
	}
}

func testRules(ctx context.Context, reference, generated []dataset.Column) ([]fault, error) {
	// Data-entry errors in real must not hide an order, nor exceptions such as flights that land after midnight.
	const maxExceptionPercent = 5
	rules, err := learnRules(ctx, reference, generated, len(reference[0].Values)*maxExceptionPercent/100)
	if err != nil {
		return nil, err
	}
	realCount, generatedCount := len(reference[0].Values), len(generated[0].Values)
	counts, _, err := countViolations(ctx, rules, generatedCount)
	faults := make([]fault, len(counts))
	for i, count := range counts {
		observed := proportion{count: count, total: generatedCount}
		expected := proportion{count: rules[i].heldOutViolationCount, total: realCount}
		faults[i] = fault{columns: rules[i].columns, pValue: 1, severity: observed.rate()}
		if !isMaterial(observed, expected) || observed.rate() < 2*expected.rate() {
			continue
		}
		faults[i].pValue = computeExcessPValue(observed, expected)
		faults[i].description = fmt.Sprintf("%q is broken by %s of generated rows", rules[i].description,
			formatPercent(observed.rate()))
		if len(rules[i].columns) > 1 && expected.count > 0 {
			faults[i].description += fmt.Sprintf(" and %s of real ones", formatPercent(expected.rate()))
		}
	}
	return faults, err
}
