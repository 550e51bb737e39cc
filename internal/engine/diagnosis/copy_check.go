package diagnosis

import (
	"fmt"
	"maps"

	"github.com/genscore/genscore/internal/compute/serial"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
)

// copyCheckRows bounds the rows of generated that a CopyCheck reads, which makes its cost linear in the size of real.
// They suffice to detect about 2% of copies.
const copyCheckRows = 500

// CopyCheck is the test for memorization alone, for a request without a baseline.
type CopyCheck struct {
	// Tasks are those to run before Diagnose.
	Tasks []*estimators.Task

	copies taskPair
	// linkage is nil unless the request diagnoses columns.
	linkage *columnTests
	// These are the effective sample sizes of the generated and the held-out rows.
	modelSize, heldOutSize float64
}

// NewCopyCheck requires rows in the sets real and generated.
func NewCopyCheck(request Request) (*CopyCheck, error) {
	options := request.getDiagnosisOptions()
	request.Inputs = maps.Clone(request.Inputs)
	rowSplitter := newSplitter(request)
	allGenerated := request.Inputs[estimators.Generated]
	generated, err := rowSplitter.subsample(allGenerated, copyCheckRows, estimators.Generated)
	if err != nil {
		return nil, err
	}
	modelDependence := rowSplitter.findDependence(estimators.Generated).Subsample(generated.Rows(), allGenerated.Rows())
	rowSplitter.Inputs[estimators.Generated] = generated
	split, err := rowSplitter.buildSplit(true, false)
	split.model = generated
	plan := &Plan{keys: map[string]bool{}, limits: request.Limits}
	copies := plan.bind(copying.Memorization(), options, split, nil, err)
	if copies.err != nil {
		return nil, copies.err
	}
	var linkage *columnTests
	if request.DiagnosesColumns {
		if linkage, err = plan.bindColumnTests(rowSplitter, generated, true); err != nil {
			return nil, err
		}
	}
	getEffectiveSize := func(rows *dataset.Matrix, dependence serial.Dependence) float64 {
		distinctCount := float64(estimators.FindDuplicates(request.Workspace, rows).DistinctCount)
		return min(distinctCount, float64(rows.Rows())/dependence.VarianceInflation())
	}
	return &CopyCheck{
		Tasks: plan.Tasks, copies: copies, linkage: linkage,
		modelSize:   getEffectiveSize(generated, modelDependence),
		heldOutSize: getEffectiveSize(split.heldOut, split.dependence.heldOut),
	}, nil
}

// GetBaselineTask returns the one of Tasks that tests the held-out rows.
func (c *CopyCheck) GetBaselineTask() *estimators.Task { return c.copies.baseline }

// Diagnose returns the finding Memorization, or none. Held-out rows set the expected rate of near copies, so data
// that repeats by nature gets no finding.
func (c *CopyCheck) Diagnose(outcomes Outcomes) ([]Finding, error) {
	results, err := getResults[copying.MemorizationResult](outcomes, c.copies)
	if err != nil {
		return nil, err
	}
	rate := testProportions(results.model.NearCopyRate, c.modelSize, results.baseline.NearCopyRate, c.heldOutSize)
	if !rate.isHigher() && c.linkage != nil && c.linkage.err == nil {
		return c.linkage.mergeFindings(outcomes, nil)
	}
	if !rate.isHigher() {
		return nil, nil
	}
	return []Finding{{Code: Memorization, Message: fmt.Sprintf(
		"Generated samples copy training rows: on a subsample, %s. "+
			"Score the metric memorization for the exact rate and the suspected pairs.",
		rate.describe("near_copy_rate"))}}, nil
}
