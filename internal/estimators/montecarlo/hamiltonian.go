package montecarlo

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/estimators"
)

// minHealthyBFMI is the threshold of Betancourt (2016), which CmdStan's diagnose uses.
const minHealthyBFMI = 0.3

// addHamiltonianDiagnostics fills in the fields that come from the sampler's own columns, and warns of them.
func (v *chainView) addHamiltonianDiagnostics(env *estimators.Env, result *mcmcResult) {
	drawCount := v.matrix.Rows()
	result.Divergences, result.MaxTreeDepthHits = v.countFlaggedDraws(divergentColumn), v.countMaxTreeDepthHits()
	result.MinBFMI = v.computeMinBFMI()
	if count := result.Divergences; count != nil && *count > 0 {
		env.Warn("divergences", "%d of %d transitions diverged, so the draws may be biased whatever rhat says; "+
			"raise the target acceptance rate or reparameterise the model", *count, drawCount)
	}
	if count := result.MaxTreeDepthHits; count != nil && *count > 0 {
		env.Warn("max_tree_depth", "%d of %d transitions reached the maximum tree depth, which slows exploration; "+
			"raise it or reparameterise the model", *count, drawCount)
	}
	if bfmi := result.MinBFMI; bfmi != nil && *bfmi < minHealthyBFMI {
		env.Warn("low_bfmi", "a chain's E-BFMI is %.2g, under %g, so it explores the tails poorly; "+
			"reparameterise the model", *bfmi, minHealthyBFMI)
	}
}

// countFlaggedDraws returns nil if the table has no such column.
func (v *chainView) countFlaggedDraws(name string) *int {
	column, found := v.table.samplerColumns[name]
	if !found {
		return nil
	}
	count := 0
	for row := range v.matrix.Rows() {
		if v.matrix.At(row, column) > 0 {
			count++
		}
	}
	return &count
}

// countMaxTreeDepthHits returns nil unless the maximum depth of every chain is known.
func (v *chainView) countMaxTreeDepthHits() *int {
	column, found := v.table.samplerColumns[treeDepthColumn]
	if flagged := v.countFlaggedDraws(reachedMaxDepthColumn); flagged != nil || !found {
		return flagged
	}
	count, start := 0, 0
	for _, part := range v.matrix.GetParts() {
		if part.MaxTreeDepth == 0 {
			return nil
		}
		for row := start; row < start+part.Rows; row++ {
			if v.matrix.At(row, column) >= float64(part.MaxTreeDepth) {
				count++
			}
		}
		start += part.Rows
	}
	return &count
}

// computeMinBFMI returns the minimum over the chains of Σ(Eᵢ − Eᵢ₋₁)² / Σ(Eᵢ − mean E)², or nil if none is defined.
func (v *chainView) computeMinBFMI() (minBFMI *float64) {
	column, found := v.table.samplerColumns[energyColumn]
	if !found {
		return nil
	}
	energies := make([]float64, v.draws)
	for chain := range v.chains {
		v.copyChain(energies, chain, column)
		var squaredSteps float64
		for i := 1; i < len(energies); i++ {
			step := energies[i] - energies[i-1]
			squaredSteps += step * step
		}
		bfmi := squaredSteps / float64(v.draws-1) / stat.Variance(energies, nil)
		if squaredSteps > 0 && !math.IsNaN(bfmi) && (minBFMI == nil || bfmi < *minBFMI) {
			minBFMI = &bfmi
		}
	}
	return minBFMI
}
