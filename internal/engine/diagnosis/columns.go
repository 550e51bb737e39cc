package diagnosis

import (
	"slices"
	"strconv"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/tables"
)

// columnTests is the diagnosis of a table, which needs no split: its tests allow for sampling error themselves.
type columnTests struct {
	task *estimators.Task
	// err is why the task could not be bound.
	err error
}

// bindColumnTests takes generated as the diagnosis sees it: stratified by class, if there are labels.
func (p *Plan) bindColumnTests(s *splitter, generated *dataset.Matrix, copiesOnly bool) (*columnTests, error) {
	test, err := s.removeLeakedRows()
	if err != nil {
		return nil, err
	}
	inputs := map[string]*dataset.Matrix{
		estimators.Real: s.Inputs[estimators.Real], estimators.Generated: generated, estimators.Test: test,
	}
	for name, matrix := range inputs {
		// The tests assume independent rows.
		if dependence := s.findDependence(name); dependence.Found() {
			if inputs[name], err = s.thinPart(matrix, &dependence, 1); err != nil {
				return nil, err
			}
		}
	}
	tests := &columnTests{}
	options := map[string]estimators.Value{"copies_only": {Text: strconv.FormatBool(copiesOnly)}}
	if seed, found := s.Options("")["seed"]; found {
		options["seed"] = seed
	}
	if tests.task,
		tests.err = tables.Diagnosis().Bind(estimators.Arguments{Inputs: inputs, Options: options}); tests.err == nil {
		p.addTasks(tests.task)
	}
	return tests, nil
}

// mergeFindings puts the findings about columns first, if the columns have names. Of two with one code it keeps the
// one about columns: distances miss the copies in which a cell has changed.
func (t *columnTests) mergeFindings(outcomes Outcomes, byDistance []Finding) ([]Finding, error) {
	if t.err != nil {
		return byDistance, t.err
	}
	outcome := outcomes[t.task.Key()]
	if outcome.Err != nil {
		return byDistance, outcome.Err
	}
	result, err := estimators.GetResult[tables.DiagnosisResult](outcome.Outcome)
	merged := []Finding{}
	for _, finding := range result.Findings {
		merged = append(merged, Finding{Code: finding.Code, Message: finding.Message, Columns: finding.Columns})
		byDistance = slices.DeleteFunc(byDistance, func(other Finding) bool { return other.Code == finding.Code })
	}
	if reference := t.task.Inputs()[estimators.Real]; reference.Source == nil &&
		dataset.IsPositional(reference.Columns) {
		return append(byDistance, merged...), err
	}
	return append(merged, byDistance...), err
}
