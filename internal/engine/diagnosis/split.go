package diagnosis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// minUnleakedRows is the minimum size of a test set after its leaked rows are removed.
const minUnleakedRows = 100

// holdoutSplit holds disjoint row sets. model and heldOut have equal sizes, and each is scored as generated.
type holdoutSplit struct {
	// real and test are nil where the metric does not use them.
	real, test     *dataset.Matrix
	model, heldOut *dataset.Matrix
	// source is the name of the input that heldOut comes from.
	source string
	// usesAllRows means that the model's side is the request's own inputs.
	usesAllRows bool
	// dependence describes the rows of real, model and heldOut.
	dependence splitDependence
}

// Sizes are the row counts of a baseline.
type Sizes struct {
	// Source is the input that the held-out rows come from.
	Source    string `json:"source"`
	Real      int    `json:"real,omitzero"`
	Generated int    `json:"generated"`
	Test      int    `json:"test,omitzero"`
}

func (c holdoutSplit) getSizes() Sizes {
	sizes := Sizes{Source: c.source, Generated: c.heldOut.Rows()}
	if hasRows(c.real) {
		sizes.Real = c.real.Rows()
	}
	if hasRows(c.test) {
		sizes.Test = c.test.Rows()
	}
	return sizes
}

// attributeError names the part of an input on which a metric is undefined, since its row count is not the input's.
func (c holdoutSplit) attributeError(err error) error {
	cause, isProblem := errors.AsType[*problem.Error](err)
	if !isProblem || cause.Kind != problem.Undefined || !strings.HasPrefix(cause.Message, "has ") {
		return err
	}
	switch cause.Field {
	case c.source:
		return problem.New(cause.Kind, "", "the part of %s that is not held out %s", c.source, cause.Message)
	case estimators.Generated:
		return problem.New(cause.Kind, "", "the held-out sample of %s %s", c.source, cause.Message)
	}
	return err
}

func hasRows(matrix *dataset.Matrix) bool { return matrix != nil && !matrix.Statistics }

type splitter struct {
	Request
	// test is nil if too few of its rows are held out. If some are in real, unleakedRows lists the others.
	test         *dataset.Matrix
	unleakedRows []int
	// selections has the origin of each part.
	selections map[*dataset.Matrix]selection
}

func newSplitter(request Request) *splitter {
	c := &splitter{Request: request, test: request.Inputs[estimators.Test], selections: map[*dataset.Matrix]selection{}}
	if reference := request.Inputs[estimators.Real]; c.test != nil && hasRows(reference) {
		if overlap := estimators.IntersectRows(c.Workspace, c.test, reference); overlap.IsLeak {
			if c.unleakedRows = overlap.OtherRows; len(c.unleakedRows) < min(minUnleakedRows, (c.test.Rows()+1)/2) {
				c.test = nil
			}
		}
	}
	return c
}

// buildSplit takes the held-out rows from an input that the metric does not use, preferring test to real. If there is
// none, it splits test, or else real.
func (c *splitter) buildSplit(usesReal, usesTest bool) (holdoutSplit, error) {
	reference, generated := c.Inputs[estimators.Real], c.Inputs[estimators.Generated]
	if !hasRows(generated) || c.test == nil && !hasRows(reference) {
		return holdoutSplit{},
			problem.New(problem.Undefined, "", "it needs the samples of generated, and those of real or test")
	}
	test, err := c.removeLeakedRows()
	if err != nil {
		return holdoutSplit{}, err
	}
	var built holdoutSplit
	if usesReal || usesTest && test == nil {
		built.real = reference
	}
	if usesTest {
		built.test = test
	}
	var heldOut *dataset.Matrix
	switch {
	case test != nil && built.test == nil:
		built.source, heldOut = estimators.Test, test
	case hasRows(reference) && built.real == nil:
		built.source, heldOut = estimators.Real, reference
	case test != nil:
		built.source = estimators.Test
		heldOut, built.test, err = c.splitRows(test, built.source)
	default:
		built.source = estimators.Real
		heldOut, built.real, err = c.splitRows(reference, built.source)
	}
	if err != nil {
		return holdoutSplit{}, err
	}
	if built.heldOut, err = c.subsample(heldOut, generated.Rows(), built.source); err != nil {
		return holdoutSplit{}, err
	}
	if built.model, err = c.subsample(generated, built.heldOut.Rows(), estimators.Generated); err != nil {
		return holdoutSplit{}, err
	}
	built.dependence = splitDependence{
		real:    c.findDependence(estimators.Real),
		model:   c.findDependence(estimators.Generated).Subsample(built.model.Rows(), generated.Rows()),
		heldOut: c.findDependence(built.source).Subsample(built.heldOut.Rows(), heldOut.Rows()),
	}
	built.usesAllRows = built.model == generated && (!usesReal || built.real == reference) &&
		(!usesTest || built.test == c.Inputs[estimators.Test])
	return built, err
}

// balanceSplit subsamples real to about the held-out size. Against a much larger reference, coverage hardly depends on
// where the generated rows are.
func (c *splitter) balanceSplit(full holdoutSplit) (_ holdoutSplit, err error) {
	if full.dependence.found() {
		if full, err = c.thin(full); err != nil {
			return full, err
		}
	}
	if rows := full.heldOut.Rows(); hasRows(full.real) && full.real.Rows() > 2*rows {
		full.usesAllRows = false
		full.real, err = c.subsample(full.real, rows, estimators.Real)
	}
	return full, err
}

func (c *splitter) removeLeakedRows() (*dataset.Matrix, error) {
	if c.test == nil || c.unleakedRows == nil {
		return c.test, nil
	}
	return c.selectRows(c.test, "not in "+c.Inputs[estimators.Real].ID(), c.unleakedRows)
}

// subsample returns at most size rows, chosen by the seed.
func (c *splitter) subsample(matrix *dataset.Matrix, size int, name string) (*dataset.Matrix, error) {
	if matrix.Rows() <= size {
		return matrix, nil
	}
	return c.selectRows(matrix, "sample "+name, c.NewRandom("baseline sample " + name).Perm(matrix.Rows())[:size])
}

// splitRows holds out half of a matrix, or as many rows as generated has. Dependent rows are split in blocks.
//
// Duplicates are either inherent in the distribution, and then a perfect model has them too, or an artifact of
// collection. Artifacts on both sides of the split would make the baseline unattainable, so duplicates stay on one side
// unless the model's rows occur in the matrix about as often.
func (c *splitter) splitRows(matrix *dataset.Matrix, name string) (heldOutRows, rest *dataset.Matrix, err error) {
	if err := estimators.RequireRows(name, matrix, 2, "a split"); err != nil {
		return nil, nil, err
	}
	if dependence := c.findDependence(name); dependence.Found() {
		return c.splitInBlocks(matrix, dependence.Range)
	}
	generated, duplicates := c.Inputs[estimators.Generated], estimators.FindDuplicates(c.Workspace, matrix)
	groupsDuplicates := duplicates.DuplicatedFraction > 0 &&
		float64(estimators.IntersectRows(c.Workspace, generated, matrix).CommonCount) <
			duplicates.DuplicatedFraction/2*float64(generated.Rows())
	groups := make([][]int, matrix.Rows())
	for row, first := range duplicates.FirstIndices {
		if !groupsDuplicates || isFrequentValue(int(duplicates.Multiplicities[row]), matrix.Rows()) {
			first = int32(row)
		}
		groups[first] = append(groups[first], row)
	}
	size := min(generated.Rows(), matrix.Rows()/2)
	var held, kept []int
	for _, i := range c.NewRandom("baseline split").Perm(len(groups)) {
		if len(held) < size {
			held = append(held, groups[i]...)
		} else {
			kept = append(kept, groups[i]...)
		}
	}
	if kept == nil {
		return nil, nil, problem.New(problem.Undefined, name, "has too few distinct rows to split; send more samples")
	}
	if heldOutRows, err = c.selectRows(matrix, fmt.Sprint("held ", groupsDuplicates), held[:size]); err != nil {
		return nil, nil, err
	}
	rest, err = c.selectRows(matrix, fmt.Sprint("kept ", size, groupsDuplicates), kept)
	return heldOutRows, rest, err
}

// isFrequentValue reports whether a row occurs too often to be an artifact of collection.
func isFrequentValue(copies, rows int) bool { return copies > max(10, rows/200) }

// selectRows copies rows in ascending order. name must encode what selected them, besides the seed and their number.
func (c *splitter) selectRows(matrix *dataset.Matrix, name string, rows []int) (*dataset.Matrix, error) {
	part, err := estimators.GetOrCompute(c.Workspace, fmt.Sprint("baseline ", name, " ", len(rows), " ", c.Seed),
		[]*dataset.Matrix{matrix}, func() (*dataset.Matrix, error) {
			bytes := matrix.SizeBytes()
			if matrix.Source != nil {
				bytes += matrix.Source.Footprint()
			}
			if err := c.Reserve(bytes / int64(matrix.Rows()) * int64(len(rows))); err != nil {
				return nil, err
			}
			return estimators.SelectRows(matrix, slices.Sorted(slices.Values(rows))), nil
		})
	c.selections[part] = selection{source: matrix, rows: rows}
	return part, err
}
