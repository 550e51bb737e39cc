package diagnosis

import (
	"cmp"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// conditionTasks classify all generated rows, and held-out rows, by the same labelled real rows.
type conditionTasks struct {
	tasks taskPair
	// modelInflation and heldOutInflation are the variance inflation factors of serially dependent rows.
	modelInflation, heldOutInflation float64
}

// bindCondition returns nil if the call has no labels.
func (p *Plan) bindCondition(rowSplitter *splitter, options map[string]estimators.Value) (*conditionTasks, error) {
	labels := rowSplitter.getLabels()
	if len(labels) == 0 {
		return nil, nil
	}
	if rowSplitter.test != nil && labels[estimators.Test] == nil {
		// Held-out rows need labels, so they come from real.
		withoutTest := *rowSplitter
		withoutTest.test = nil
		rowSplitter = &withoutTest
	}
	split, err := rowSplitter.buildSplit(true, false)
	if IsSkippableError(err) {
		return &conditionTasks{tasks: taskPair{err: err}}, nil
	} else if err != nil {
		return nil, err
	}
	metric, generated := defineAgreementMetric(), rowSplitter.Inputs[estimators.Generated]
	referenceLabels := rowSplitter.selectLabels(split.real, labels[estimators.Real])
	bind := func(queries, queryLabels *dataset.Matrix) (*estimators.Task, error) {
		return metric.Bind(estimators.Arguments{Options: options, Limits: p.limits, Inputs: map[string]*dataset.Matrix{
			estimators.Real: split.real, "reference_labels": referenceLabels, "queries": queries,
			"query_labels": queryLabels,
		}})
	}
	model, modelErr := bind(generated, labels[estimators.Generated])
	heldOut, heldOutErr := bind(split.heldOut, rowSplitter.selectLabels(split.heldOut, labels[split.source]))
	if err = cmp.Or(modelErr, heldOutErr); err == nil {
		p.addTasks(heldOut, model)
	}
	return &conditionTasks{
		tasks:            taskPair{model: model, baseline: heldOut, err: err},
		modelInflation:   rowSplitter.findDependence(estimators.Generated).VarianceInflation(),
		heldOutInflation: split.dependence.heldOut.VarianceInflation(),
	}, nil
}

// selection records the rows of source that a part was copied from.
type selection struct {
	source *dataset.Matrix
	rows   []int
}

// selectLabels returns the labels of part, given those of the input that it was selected from, in one step or several.
func (c *splitter) selectLabels(part, inputLabels *dataset.Matrix) *dataset.Matrix {
	selected, isPart := c.selections[part]
	if !isPart {
		return inputLabels
	}
	return c.selectLabels(selected.source, inputLabels).SelectRows(slices.Sorted(slices.Values(selected.rows)))
}
