package diagnosis

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// getLabels returns the call's labels by the name of the set that they label.
func (r Request) getLabels() map[string]*dataset.Matrix {
	labels := map[string]*dataset.Matrix{}
	for _, task := range r.Tasks {
		maps.Copy(labels, task.Labels())
	}
	return labels
}

// buildDiagnosisSplit is cast(true, false), on a stratified sample of generated if its class
// frequencies differ from those
// of real. The caller chooses the frequencies of a conditional model, so they are no fault of the model.
func (c *splitter) buildDiagnosisSplit() (split holdoutSplit, isStratified bool, err error) {
	labels, rows := c.getLabels(), []int(nil)
	if len(labels) > 0 {
		rows = c.drawStratifiedRows(labels[estimators.Real], labels[estimators.Generated])
	}
	if len(rows) < minConclusiveRows {
		split, err = c.buildSplit(true, false)
		return split, false, err
	}
	name := "stratified " + labels[estimators.Real].ID() + labels[estimators.Generated].ID()
	stratified := *c
	stratified.Inputs = maps.Clone(c.Inputs)
	if stratified.Inputs[estimators.Generated],
		err = c.selectRows(c.Inputs[estimators.Generated], name, rows); err != nil {
		return split, false, err
	}
	split, err = stratified.buildSplit(true, false)
	split.usesAllRows = false
	return split, true, err
}

// drawStratifiedRows returns the largest sample of generated rows in which their classes have the proportions of real.
// It returns nil if a chi-squared test finds the frequencies equal, or if generated has a class that real lacks.
// A class that generated lacks stays absent, and is diagnosed as a dropped mode.
func (c *splitter) drawStratifiedRows(realLabels, generatedLabels *dataset.Matrix) (rows []int) {
	realRows, generatedRows := estimators.GroupRowsByClass(realLabels), estimators.GroupRowsByClass(generatedLabels)
	classes := slices.Sorted(maps.Keys(generatedRows))
	var realTotal, chiSquared float64
	for _, class := range classes {
		if realRows[class] == nil {
			return nil
		}
		realTotal += float64(len(realRows[class]))
	}
	sizeRatio, minRatio := float64(generatedLabels.Rows())/realTotal, math.Inf(1)
	for _, class := range classes {
		realCount, generatedCount := float64(len(realRows[class])), float64(len(generatedRows[class]))
		excess := generatedCount - sizeRatio*realCount
		chiSquared += excess * excess / (sizeRatio * (realCount + generatedCount))
		minRatio = min(minRatio, generatedCount/realCount)
	}
	if len(classes) < 2 || (distuv.ChiSquared{K: float64(len(classes) - 1)}).Survival(chiSquared) > classAlpha {
		return nil
	}
	random := c.NewRandom("baseline strata")
	for _, class := range classes {
		// Randomized rounding keeps the expected proportions of small classes.
		candidates := generatedRows[class]
		quota := min(len(candidates), int(minRatio*float64(len(realRows[class]))+random.Float64()))
		for _, index := range random.Perm(len(candidates))[:quota] {
			rows = append(rows, candidates[index])
		}
	}
	return rows
}
