package gram

import (
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/simd"
)

const (
	// MaxShards is the maximum number of parallel tasks. The shards depend only on the shape, so sums that are
	// accumulated by shard do not depend on the number of cores.
	MaxShards = 48
	// A shard has at least minShardTiles tiles, to amortize the packing of its columns.
	minShardTiles = 6
)

// countRowShards returns the number of tasks for a pass over an operand's rows.
func countRowShards(rows int) int { return min(MaxShards, 1+rows/MaxTileRows) }

// Shard is a run of consecutive tiles. The tiles of a matrix are ordered by column block, and then by row.
type Shard struct {
	Index int
	// The tiles lie within the rows [FirstRow, EndRow) and the columns [FirstCol, EndCol). Shards may share both.
	FirstRow, EndRow, FirstCol, EndCol int

	firstTileRow, tileCount int
}

// tileGrid divides a matrix into blocks of width columns, and those into tiles of MaxTileRows rows.
type tileGrid struct {
	rows, cols, width int
	symmetric         bool
}

// getEndRow returns the number of rows of the block that starts at col.
func (g tileGrid) getEndRow(col int) int {
	if g.symmetric {
		return min(g.cols, col+g.width)
	}
	return g.rows
}

// advance returns the position of the tile after the one at (row, col).
func (g tileGrid) advance(row, col int) (nextRow, nextCol int) {
	if row+MaxTileRows < g.getEndRow(col) {
		return row + MaxTileRows, col
	}
	return 0, col + g.width
}

// splitIntoShards returns shards of equal tile counts.
func (g tileGrid) splitIntoShards() []Shard {
	countTiles := func(col int) int { return (g.getEndRow(col) + MaxTileRows - 1) / MaxTileRows }
	tileCount := 0
	for col := 0; col < g.cols; col += g.width {
		tileCount += countTiles(col)
	}
	shards := make([]Shard, min(MaxShards, max(1, tileCount/minShardTiles)))
	// The block at col starts with tile number blockStart.
	col, blockStart := 0, 0
	locate := func(tile int) (tileRow, tileCol int) {
		for ; tile >= blockStart+countTiles(col); col += g.width {
			blockStart += countTiles(col)
		}
		return (tile - blockStart) * MaxTileRows, col
	}
	for i := range shards {
		s, first, end := &shards[i], i*tileCount/len(shards), (i+1)*tileCount/len(shards)
		s.Index, s.tileCount = i, end-first
		s.firstTileRow, s.FirstCol = locate(first)
		lastRow, lastCol := locate(end - 1)
		if s.EndRow, s.EndCol = g.getEndRow(lastCol), min(g.cols, lastCol+g.width); lastCol == s.FirstCol {
			s.FirstRow, s.EndRow = s.firstTileRow, min(s.EndRow, lastRow+MaxTileRows)
		}
	}
	return shards
}

// marginals holds one shard's share of the row sums and the column sums of a matrix, and of its sum of squares.
type marginals struct {
	Shard
	byRow, byCol []float64
	sumSquares   float64
}

func newMarginals(shard Shard) *marginals {
	return &marginals{
		Shard: shard, byRow: make([]float64, shard.EndRow-shard.FirstRow),
		byCol: make([]float64, shard.EndCol-shard.FirstCol),
	}
}

// addRow adds the values of a row, which start at col.
func (m *marginals) addRow(row, col int, values []float64) {
	sum, sumSquares := simd.Best().AccumulateMoments(m.byCol[col-m.FirstCol:], values)
	m.byRow[row-m.FirstRow] += sum
	m.sumSquares += sumSquares
}

// sumMarginals adds the shards that are not nil to byRow and byCol, in order, and returns their sum of squares.
func sumMarginals(byRow, byCol []float64, shards []*marginals) (sumSquares float64) {
	for _, shard := range shards {
		if shard != nil {
			floats.Add(byRow[shard.FirstRow:shard.EndRow], shard.byRow)
			floats.Add(byCol[shard.FirstCol:shard.EndCol], shard.byCol)
			sumSquares += shard.sumSquares
		}
	}
	return sumSquares
}
