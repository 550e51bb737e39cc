package diagnosis

import (
	"maps"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
)

// bindAllCopies schedules memorization of all generated rows against all of real. Its key equals that of the call's
// own task or of p.copies where they compute the same, so it often adds no work. It returns nil if p.copies failed.
func (p *Plan) bindAllCopies(request Request, options map[string]estimators.Value) *estimators.Task {
	if p.copies.err != nil {
		return nil
	}
	options = maps.Clone(options)
	delete(options, "per_sample")
	task, err := copying.Memorization().Bind(estimators.Arguments{Options: options, Inputs: map[string]*dataset.Matrix{
		estimators.Real: request.Inputs[estimators.Real], estimators.Generated: request.Inputs[estimators.Generated],
	}})
	if err != nil {
		return nil
	}
	p.addTasks(task)
	return task
}

// computeCopyStatistics fills in the gaps of e that detect copies of real rows.
func (p *Plan) computeCopyStatistics(outcomes Outcomes, e *testStatistics, s supportComparison) error {
	s.inflation = s.copyInflation
	copies, err := getResults[copying.MemorizationResult](outcomes, p.copies)
	if err != nil {
		return err
	}
	model, baseline, all := copies.model, copies.baseline, copies.model
	if p.allCopies != nil {
		outcome := outcomes[p.allCopies.Key()]
		if outcome.Err != nil {
			return outcome.Err
		}
		if all, err = estimators.GetResult[copying.MemorizationResult](outcome.Outcome); err != nil {
			return err
		}
	}
	heldOutRows := float64(p.copies.sizes.Generated)
	generatedRows := float64(p.copies.model.Inputs()[estimators.Generated].Rows())
	getInexactRate := func(f copying.MemorizationResult, rowCount float64) float64 {
		return max(0, f.NearCopyRate*rowCount-float64(f.ExactCopies)) / max(1, rowCount-float64(f.ExactCopies))
	}
	e.nearCopyRate = all.NearCopyRate
	e.nearCopies = s.compareFractions(model.NearCopyRate, generatedRows, baseline.NearCopyRate, heldOutRows)
	e.inexactCopies = s.compareFractions(getInexactRate(model, generatedRows), generatedRows-float64(model.ExactCopies),
		getInexactRate(baseline, heldOutRows), heldOutRows-float64(baseline.ExactCopies))
	e.closeCopies = s.compareFractions(s.model.CloseCopies, heldOutRows, s.baseline.CloseCopies, heldOutRows)

	// A block split can hide a whole copied stretch. The rate by chance grows at most in proportion to real's size.
	if p.dependent != nil && p.allCopies != nil {
		growth := float64(p.allCopies.Inputs()[estimators.Real].Rows()) / float64(p.copies.sizes.Real)
		chance := min(1, baseline.NearCopyRate*growth)
		unsplit := s.compareFractions(all.NearCopyRate, generatedRows, chance, heldOutRows/growth)
		e.nearCopies.z = max(e.nearCopies.z, unsplit.z)
	}
	return nil
}
