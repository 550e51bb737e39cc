package diagnosis

import (
	"fmt"

	"github.com/genscore/genscore/internal/estimators"
)

// minConclusiveRows is the sample size below which a fault in a tenth of the rows can go undetected.
const minConclusiveRows = 200

// Report is what a baseline adds to a result. Its maps are keyed by metric.
type Report struct {
	// Baseline has the scores of held-out real rows.
	Baseline map[string]estimators.Fields `json:"baseline,omitzero"`
	// Matched has the model's scores at the baseline's sizes.
	Matched   map[string]estimators.Fields `json:"matched,omitzero"`
	Sizes     map[string]Sizes             `json:"baseline_sizes,omitzero"`
	Diagnosis []Finding                    `json:"diagnosis,omitzero"`
	// Verdict is set by the caller, with DecideVerdict, because it depends on all warnings of the result.
	Verdict Verdict `json:"verdict,omitzero"`
}

// BuildReport requires the outcomes of the plan's tasks and of the requested ones. The warnings state what the report
// lacks.
func (p *Plan) BuildReport(outcomes Outcomes) (Report, []estimators.Warning) {
	report := Report{
		Baseline: map[string]estimators.Fields{}, Matched: map[string]estimators.Fields{},
		Sizes: map[string]Sizes{}, Diagnosis: []Finding{},
	}
	var warnings []estimators.Warning
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, estimators.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	if len(p.compared) == 0 {
		warn("no_baseline", "there is no baseline, as none of the metrics scores the samples of generated")
	}
	for _, pair := range p.compared {
		if outcomes[pair.requested.Key()].Err != nil {
			continue
		}
		model, baseline, err := outcomes.getPair(pair)
		if err != nil {
			warn("no_baseline", "%s has no baseline: %v", pair.metric, err)
			continue
		}
		// Arrays would index the rows of the split, not the caller's.
		report.Baseline[pair.metric], report.Matched[pair.metric] = baseline.Fields.SelectScalars(),
			model.Fields.SelectScalars()
		report.Sizes[pair.metric] = pair.sizes
	}
	report.Diagnosis = append(report.Diagnosis, p.diagnoseDynamics(outcomes)...)
	evidence, err := p.computeStatistics(outcomes)
	if err != nil {
		warn("no_diagnosis", "diagnosis is empty because nothing could be judged: %v", err)
		return report, warnings
	}
	if sizes := evidence.sizes; min(sizes.Generated, sizes.Real) < minConclusiveRows {
		warn("weak_diagnosis",
			"the diagnosis compares %d rows of generated and as many held-out rows of %s with %d rows "+
				"of real, so it detects only gross faults; a pass requires %d of each",
			sizes.Generated, sizes.Source, sizes.Real, minConclusiveRows)
	}
	if p.dependent != nil && p.dependent.getEffectiveRows() < minEffectiveRows {
		warn("weak_diagnosis",
			"the dependent rows that the diagnosis compares have an effective sample size of %.0f, so it "+
				"detects only gross faults; a pass requires %d, so send longer or more series",
			p.dependent.getEffectiveRows(), minEffectiveRows)
	}
	report.Diagnosis = append(report.Diagnosis, evidence.diagnose()...)
	if p.columns != nil {
		if report.Diagnosis, err = p.columns.mergeFindings(outcomes, report.Diagnosis); err != nil {
			warn("weak_diagnosis", "the columns were not tested: %v", err)
		}
	}
	if p.condition != nil {
		findings, conditionWarnings := p.condition.diagnose(outcomes, report.Diagnosis)
		report.Diagnosis, warnings = append(report.Diagnosis, findings...), append(warnings, conditionWarnings...)
	}
	return report, warnings
}
