package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/genscore/genscore/internal/formats/source"
)

// The layout is detected from sampleLineCount lines or, if they are long, from sampleBytes and a few more lines.
const (
	sampleLineCount     = 100
	sampleBytes         = 64 << 10
	sampleLongLineCount = 3
)

// record is a row of the sample.
type record struct {
	// cells omits the empty cells at the end, and cellCount includes them.
	cells     []string
	cellCount int
	// line is the number of lines above the record.
	line int
	// followsBlank reports that the previous line is blank.
	followsBlank bool
	// isQuoted reports that the last cell is quoted.
	isQuoted bool
}

func (r record) hasValue() bool { return slices.ContainsFunc(r.cells, isValue) }

// sample is the first lines of a table, split by one separator.
type sample struct {
	separator byte
	records   []record
	// comment is the last comment above the records.
	comment string
}

// peekSample returns the next complete lines.
func peekSample(stream *source.Stream) []byte {
	size := 0
	for lineCount, longLineCount := 0, 0; lineCount < sampleLineCount && longLineCount < sampleLongLineCount; {
		line, lineSize := peekLine(stream, size)
		if size += lineSize; lineSize == 0 {
			break
		}
		if size > sampleBytes {
			longLineCount++
		}
		if !isComment(line) && len(bytes.Trim(line, ",;|\t\" ")) > 0 {
			lineCount++
		}
	}
	return stream.Buffered()[:size]
}

// splitSample ignores errors, which the full read reports.
func splitSample(session *source.Session, text []byte, separator byte) sample {
	result := sample{separator: separator}
	lines := newLineReader(session.NewMemoryStream(text, 1), separator)
	lines.isLenient = true
	for followsBlank := false; ; {
		line, size := lines.peekLine()
		switch isBlankLine := isBlank(line, separator); {
		case size == 0:
			return result
		case isBlankLine || isComment(line):
			if !isBlankLine && result.records == nil {
				result.comment = string(line[1:])
			}
			followsBlank = isBlankLine
			lines.consumeLine(size)
		default:
			r := record{line: lines.lineCount, followsBlank: followsBlank, isQuoted: bytes.HasSuffix(line, []byte{'"'})}
			cells, err := lines.readRecord(line, size)
			if err != nil {
				return result
			}
			r.cells, r.cellCount = copyCells(cells), len(cells)
			// A table of one column has "" for an empty row, which above its header is a blank line.
			last := len(result.records) - 1
			if last >= 0 && len(result.records[last].cells) == 0 && len(r.cells) == 1 && isName(r.cells[0]) {
				result.records, r.followsBlank = result.records[:last], true
			}
			result.records, followsBlank = append(result.records, r), false
		}
	}
}

// computeValueFraction returns the fraction of numbers among the first cells of the records, or 0 unless at least half
// of the records with numbers are split.
func (s sample) computeValueFraction() float64 {
	const maxCellsPerRecord = 16
	var recordCount, splitCount, cellCount, valueCount int
	for _, r := range s.records {
		previousCount := valueCount
		for _, cell := range r.cells[:min(maxCellsPerRecord, len(r.cells))] {
			if cellCount++; isValue(cell) {
				valueCount++
			}
		}
		if valueCount > previousCount {
			recordCount++
			splitCount += min(1, r.cellCount-1)
		}
	}
	if splitCount == 0 || 2*splitCount < recordCount {
		return 0
	}
	return float64(valueCount) / float64(cellCount)
}

// findMode returns the most frequent positive key of the records, and its frequency.
func findMode(records []record, getKey func(record) int) (mode, frequency int) {
	counts := map[int]int{}
	for _, r := range records {
		if key := getKey(r); key > 0 {
			if counts[key]++; counts[key] > frequency || counts[key] == frequency && key > mode {
				mode, frequency = key, counts[key]
			}
		}
	}
	return mode, frequency
}

func getCellCount(r record) int { return r.cellCount }

// computeRegularity returns the fraction of records that have the most frequent cell count, or 0 if that count is 1.
func (s sample) computeRegularity() float64 {
	if cellCount, frequency := findMode(s.records, getCellCount); cellCount > 1 && len(s.records) > 1 {
		return float64(frequency) / float64(len(s.records))
	}
	return 0
}

// detectSeparator splits text by the separator that yields the most numbers and the most regular rows, unless one is
// requested.
func detectSeparator(session *source.Session, text []byte, requested byte) sample {
	if requested != 0 {
		return splitSample(session, text, requested)
	}
	// For a single column, the default must be a separator that no number contains.
	best, bestScore, bestFraction := sample{separator: ','}, 0.0, 0.0
	if session.Params.Decimal == ',' {
		best.separator = ';'
	}
	for _, separator := range []byte("\t;|, ") {
		// Spaces also occur inside cells, so they come last, and only if no other separator fits well.
		if bytes.IndexByte(text, separator) < 0 ||
			separator == ' ' && (bestFraction > 0.5 || bytes.Contains(text, []byte("\n["))) ||
			separator == ',' && session.Params.Decimal == ',' && !bytes.Contains(text, []byte(`","`)) {
			continue
		}
		candidate := splitSample(session, text, separator)
		fraction := candidate.computeValueFraction()
		score := fraction + candidate.computeRegularity()
		if separator == ' ' && (fraction <= bestFraction || fraction <= 0.5 && best.computeRegularity() > 0.5) {
			continue
		}
		if score > bestScore {
			best, bestScore, bestFraction = candidate, score, fraction
		}
	}
	if best.records == nil {
		return splitSample(session, text, best.separator)
	}
	return best
}

// detectDecimal returns the decimal mark of the rows, and whether a cell proves it.
func detectDecimal(sampleRows []record, separator byte) (decimal byte, isCertain bool, err error) {
	ambiguousCells, isProven := map[byte]string{}, map[byte]bool{}
	isUnit := func(r rune) bool { return r == '%' || unicode.In(r, unicode.Sc, unicode.Z) }
	for _, r := range sampleRows {
		for _, cell := range r.cells {
			i := max(strings.LastIndexByte(cell, '.'), strings.LastIndexByte(cell, ','))
			// A repeated mark, as in the date 23.09.2025, is no decimal mark.
			if i < 0 || isProven[cell[i]] || strings.IndexByte(cell, cell[i]) < i {
				continue
			}
			switch mark, cell := cell[i], strings.TrimFunc(cell, isUnit); {
			case !fractionPattern.MatchString(cell):
			case ambiguousMarkPattern.MatchString(cell):
				ambiguousCells[mark] = cell
			default:
				isProven[mark] = true
			}
		}
	}
	usual, other := byte('.'), byte(',')
	if separator == ';' {
		usual, other = other, usual
	}
	switch {
	case isProven[usual]:
		return usual, true, nil
	case isProven[other]:
		return other, true, nil
	case ambiguousCells[other] != "":
		return 0, false, source.Invalidf("has numbers such as %s, whose mark may separate decimals or thousands; set "+
			"decimal=point or decimal=comma", source.QuoteExcerpt(ambiguousCells[other]))
	case ambiguousCells[usual] != "":
		return usual, false, nil
	}
	return '.', false, nil
}

var decimalCommaPattern = regexp.MustCompile(`^-0,|,0\d`)

// mayHaveDecimalCommas reports whether rows such as "3,05" are more likely one column than two.
func mayHaveDecimalCommas(sampleRows []record, hasOneName bool) bool {
	isLikely := hasOneName
	for _, r := range sampleRows {
		if len(r.cells) > 2 || len(r.cells) == 0 || !areIntegers(r.cells) ||
			strings.HasPrefix(getCell(r.cells, 1), "-") {
			return false
		}
		isLikely = isLikely || decimalCommaPattern.MatchString(strings.Join(r.cells, ","))
	}
	return isLikely
}
