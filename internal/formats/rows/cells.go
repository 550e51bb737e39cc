package rows

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/formats/source"
)

const (
	// textTag marks the NaNs whose low 32 bits are an index into a column's levels.
	textTag = 0x7ffc << 48
	// levelOverheadBytes is the approximate memory of a dictionary entry, without its text.
	levelOverheadBytes = 96
)

// column is the dictionary and the declared type of a column.
type column struct {
	// cellsByText is keyed by every spelling of the levels.
	cellsByText map[string]float64
	levels      []string
	// numbers[i] is the value of levels[i] in a matrix, or NaN: true is 1, and 007 is 7.
	numbers     []float64
	isTimestamp bool
}

func decodeLevel(cell float64) (level int, isText bool) {
	bits := math.Float64bits(cell)
	return int(uint32(bits)), bits>>32 == textTag>>32
}

func (b *Builder) getColumn(j int) *column {
	b.markTable()
	b.GrowColumns(j + 1)
	return &b.columns[j]
}

// GrowColumns lets the Encode methods run concurrently for distinct columns among the first count.
func (b *Builder) GrowColumns(count int) {
	if count > len(b.columns) {
		b.columns = append(b.columns, make([]column, count-len(b.columns))...)
	}
}

// MarkTimestamps declares that the numbers in column j are seconds since the Unix epoch.
func (b *Builder) MarkTimestamps(j int) { b.getColumn(j).isTimestamp = true }

// EncodeMissing returns a missing cell.
func (b *Builder) EncodeMissing() float64 {
	b.markTable()
	return math.NaN()
}

// LookUpText returns the cell for a text that column j has had before.
func (b *Builder) LookUpText(j int, text []byte) (cell float64, found bool) {
	if j < len(b.columns) {
		cell, found = b.columns[j].cellsByText[string(text)]
	}
	return cell, found
}

// EncodeText returns the cell for a text in column j, without its outer whitespace. Empty text is missing.
func (b *Builder) EncodeText(j int, text []byte) (float64, error) {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return b.EncodeMissing(), nil
	}
	return b.EncodeCode(j, text, math.NaN())
}

// EncodeBoolean returns a cell that is true or false in a table, and 1 or 0 in a matrix.
func (b *Builder) EncodeBoolean(j int, value bool) (float64, error) {
	if value {
		return b.EncodeCode(j, []byte("true"), 1)
	}
	return b.EncodeCode(j, []byte("false"), 0)
}

// EncodeCode returns a cell that is text in a table, and value in a matrix. With a value of NaN it requires a table.
func (b *Builder) EncodeCode(j int, text []byte, value float64) (float64, error) {
	if cell, found := b.LookUpText(j, text); found {
		return cell, nil
	}
	if !utf8.Valid(text) {
		return 0, source.NewEncodingError(text)
	}
	if err := b.session.Reserve(int64(levelOverheadBytes + len(text))); err != nil {
		return 0, err
	}
	c, level := b.getColumn(j), string(text)
	if c.cellsByText == nil {
		c.cellsByText = map[string]float64{}
	}
	cell := math.Float64frombits(textTag | uint64(len(c.levels)))
	c.cellsByText[level], c.levels, c.numbers = cell, append(c.levels, level), append(c.numbers, value)
	return cell, nil
}

// AddSpelling makes LookUpText return cell, a result of an Encode method for column j, for another text.
func (b *Builder) AddSpelling(j int, text []byte, cell float64) {
	b.columns[j].cellsByText[string(text)] = cell
}
