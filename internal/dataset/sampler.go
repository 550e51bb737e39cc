package dataset

import "slices"

// The names of a sampler table's index columns, in order of precedence: CmdStanPy's, the R package posterior's,
// then plain names as in ArviZ.
var (
	ChainColumnNames = []string{"chain__", ".chain", "chain"}
	DrawColumnNames  = []string{"iter__", "draw__", ".iteration", ".draw", "draw", "iteration"}
)

// IsSamplerIndex reports whether name is one of ChainColumnNames or DrawColumnNames.
func IsSamplerIndex(name string) bool {
	key := ColumnKey(name)
	return slices.Contains(ChainColumnNames, key) || slices.Contains(DrawColumnNames, key)
}
