package columnar

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/number"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

// Encoder converts the values of one column that are not floats to cells. The Assembler reports its first error.
type Encoder struct {
	builder *rows.Builder
	name    string
	column  int
	isList  bool
	err     error
}

func (e *Encoder) recordError(cell float64, err error) float64 {
	if err != nil && e.err == nil {
		e.err = err
	}
	return cell
}

// EncodeBoolean returns the cell for a boolean.
func (e *Encoder) EncodeBoolean(value bool) float64 {
	switch {
	case !e.isList:
		return e.recordError(e.builder.EncodeBoolean(e.column, value))
	case value:
		return 1
	}
	return 0
}

// EncodeText returns the cell for UTF-8 text.
func (e *Encoder) EncodeText(text []byte) float64 {
	cell, err := e.builder.EncodeText(e.column, text)
	if err != nil && !utf8.Valid(text) {
		err = source.Invalidf("the column %s has binary data that is not UTF-8 text; %s",
			source.QuoteExcerpt(e.name), dataset.FormatExcludeHint(e.column, e.name))
	}
	return e.recordError(cell, err)
}

// EncodeIdentifier returns the cell for a fixed-length binary value, such as a UUID, as hexadecimal text.
func (e *Encoder) EncodeIdentifier(value []byte) float64 {
	return e.EncodeText(fmt.Appendf(nil, "%x", value))
}

// EncodeInteger returns the cell for an integer. One that float64 would round is a key, and so text.
func EncodeInteger[T int64 | uint64](e *Encoder, value T) float64 {
	switch {
	case number.IsExactInFloat64(value):
		return float64(value)
	case e.isList:
		return e.recordError(0,
			dataset.NewCellError("a value in the column "+source.QuoteExcerpt(e.name), number.InexactInteger))
	}
	return e.EncodeText(fmt.Append(nil, value))
}

// SecondsPerDay converts a date to a timestamp.
const SecondsPerDay = 24 * 60 * 60

// ConvertTimestamp returns the cell for a timestamp that counts ticks of the given unit from the Unix epoch.
func ConvertTimestamp(ticks int64, unit time.Duration) float64 {
	ticksPerSecond := int64(time.Second / unit)
	return dataset.ToSeconds(time.Unix(ticks/ticksPerSecond, ticks%ticksPerSecond*int64(unit)))
}

// ConvertDuration returns seconds. Equal durations give equal results whatever their units.
func ConvertDuration(ticks int64, unit time.Duration) float64 {
	for ; unit < time.Second && ticks%1000 == 0; unit *= 1000 {
		ticks /= 1000
	}
	return float64(ticks) / float64(time.Second/unit)
}

// ConvertDecimal returns unscaled × 10^−scale, correctly rounded, as if it had been parsed from text.
func ConvertDecimal(unscaled *big.Int, scale int32) float64 {
	// Both operands of the division are then exact.
	if unscaled.BitLen() <= 53 && 0 <= scale && scale <= 22 {
		return float64(unscaled.Int64()) / math.Pow10(int(scale))
	}
	value, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", unscaled, -scale), 64) // An overflow is refused as infinite.
	return value
}
