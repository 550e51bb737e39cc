package estimators

import (
	"math"

	"github.com/genscore/genscore/internal/compute/serial"
	"github.com/genscore/genscore/internal/dataset"
)

// minClassRows is the run length below which near-duplicates count as augmentations unless test shows otherwise.
const minClassRows = 12

// sharesRuns caches serial.SharesRuns.
type sharesRuns bool

func (sharesRuns) SizeBytes() int64 { return 0 }

// FindDependence detects serial dependence between the rows of sets[name], once for as long as they are stored. The
// other sets, which must have the same columns, tell sorted classes from groups of dependent rows.
func (w *Workspace) FindDependence(matrices map[string]*dataset.Matrix, name string) serial.Dependence {
	matrix := matrices[name]
	if matrix == nil || matrix.Statistics {
		return serial.Dependence{}
	}
	dependence := dataset.Memoize(matrix, func() serial.Dependence { return serial.Detect(matrix) })
	if !dependence.HasRuns {
		return dependence
	}
	other := matrices[Real]
	if name == Real {
		// Unlike test, generated may share the runs because the model memorized them.
		if other = matrices[Test]; other == nil && (dependence.Range >= minClassRows || !dependence.HasNearDuplicates) {
			other = matrices[Generated]
		}
	}
	if other == nil || other.Statistics {
		return dependence
	}
	if getOrComputeInfallible(w, "shares runs", []*dataset.Matrix{matrix, other}, func() sharesRuns {
		return sharesRuns(serial.SharesRuns(matrix, other, dependence.Range))
	}) {
		return serial.Dependence{}
	}
	return dependence
}

// StderrFactor converts a standard error that assumes independent rows to the effective sample sizes of the sets, of
// which any may be nil. Each contributes to the variance in inverse proportion to its row count. The factor is exactly
// 1 for independent rows.
func (w *Workspace) StderrFactor(reference, generated, test *dataset.Matrix) float64 {
	matrices := map[string]*dataset.Matrix{Real: reference, Generated: generated, Test: test}
	var nominal, inflated float64
	for _, name := range []string{Real, Generated, Test} {
		if matrix := matrices[name]; matrix != nil && !matrix.Statistics {
			nominal += 1 / float64(matrix.Rows())
			inflated += w.FindDependence(matrices, name).VarianceInflation() / float64(matrix.Rows())
		}
	}
	if inflated == nominal {
		return 1
	}
	return math.Sqrt(inflated / nominal)
}

func (e *Env) warnIfDependent(matrices map[string]*dataset.Matrix, name string) {
	if dependence := e.FindDependence(matrices, name); dependence.Found() {
		rowCount := matrices[name].Rows()
		e.Warn("dependent_rows", "rows of %s depend on their neighbors up to about %d rows apart, as sliding windows, "+
			"video frames or adjacent augmentations do, so its %d rows have an effective sample size of about %.0f; "+
			"standard errors and the diagnosis account for that, and a baseline splits such rows in contiguous "+
			"blocks with gaps between them",
			name, dependence.Range, rowCount, float64(rowCount)/dependence.VarianceInflation())
	}
}
