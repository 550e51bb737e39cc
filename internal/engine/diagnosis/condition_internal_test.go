package diagnosis

import (
	"math"
	"testing"
)

func TestFisherPValueMatchesEnumeration(t *testing.T) {
	// Fisher's tea tasting experiment: 1 + 16 of the 70 choices of 4 cups from 8 have at most one match.
	table := contingencyTable{modelRows: 4, modelMatches: 1, heldOutRows: 4, heldOutMatches: 3}
	if p := table.computeFisherPValue(); math.Abs(p-17.0/70) > 1e-12 {
		t.Errorf("got %v, expected 17/70", p)
	}
}
