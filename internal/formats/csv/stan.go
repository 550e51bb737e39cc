package csv

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// maxStanPreambleBytes bounds the comments above the header of a Stan CSV file. CmdStan writes about 2 kB.
const maxStanPreambleBytes = 64 << 10

var (
	// stanSetting matches CmdStan's "#   thin = 1 (Default)" and RStan's "# thin=1".
	stanSetting = regexp.MustCompile(`^#\s*(\w+)\s*=\s*(\S*)`)
	// stanNonFinite matches the values that Stan writes and that a Matrix cannot hold.
	stanNonFinite = regexp.MustCompile(`(?i)^([-+]?nan|\+?inf(inity)?)$`)
)

// stanPreamble is the configuration that Stan writes as comments above the header.
type stanPreamble struct {
	settings        map[string]string
	size, lineCount int
}

// peekStanPreamble reports whether the input is a Stan CSV file: comments, then a header that begins with lp__.
func peekStanPreamble(stream *source.Stream) (stanPreamble, bool) {
	preamble := stanPreamble{settings: map[string]string{}}
	for preamble.size < maxStanPreambleBytes {
		line, size := peekLine(stream, preamble.size)
		if !bytes.HasPrefix(line, []byte("#")) {
			return preamble, preamble.lineCount > 0 && bytes.HasPrefix(line, []byte("lp__,"))
		}
		if match := stanSetting.FindSubmatch(line); match != nil {
			preamble.settings[string(match[1])] = string(match[2])
		}
		preamble.size += size
		preamble.lineCount++
	}
	return preamble, false
}

// getInteger returns the first of the named settings that is a positive integer, or 0.
func (p stanPreamble) getInteger(names ...string) int {
	for _, name := range names {
		if value, err := strconv.Atoi(p.settings[name]); err == nil && value > 0 {
			return value
		}
	}
	return 0
}

// countWarmupRows returns the number of warm-up draws in the file. Stan saves iterations 0, thin, 2 × thin, ….
func (p stanPreamble) countWarmupRows() int {
	isSaved, _ := strconv.ParseBool(p.settings["save_warmup"])
	iterationCount := p.getInteger("num_warmup", "warmup")
	isFixed := strings.EqualFold(p.settings["algorithm"], "fixed_param") || p.settings["sampler_t"] == "Fixed_param"
	if !isSaved || isFixed || iterationCount == 0 {
		return 0
	}
	return 1 + (iterationCount-1)/max(1, p.getInteger("thin"))
}

// readStanDraws reads the draws that follow the warm-up, with the sampler's columns.
func readStanDraws(stream *source.Stream, preamble stanPreamble) (dataset.Dataset, error) {
	stream.Position += preamble.size
	r := &reader{Session: stream.Session, lines: newLineReader(stream, ','), masksNonFinite: true}
	r.lines.lineCount = preamble.lineCount
	header, size := r.lines.peekLine()
	r.headerLine = bytes.Clone(header)
	names, err := r.lines.readRecord(header, size)
	if err != nil {
		return nil, err
	}
	r.layout = layout{separator: ',', decimal: '.', names: copyCells(names)}
	r.width = len(r.names)
	stream.Reading.SkippedLines = preamble.lineCount
	stream.Reading.WarmupRows = r.lines.skipWarmup(preamble.countWarmupRows())
	if _, size := r.lines.peekLine(); size == 0 {
		return nil, source.Invalidf("is a Stan CSV file with no draw after its %d warm-up rows; let the sampler finish",
			stream.Reading.WarmupRows)
	}
	draws, err := r.readBody()
	if err != nil {
		return nil, err
	}
	matrix := draws.(*dataset.Matrix) // The reader accepts no table.
	maxTreeDepth := preamble.getInteger("max_depth", "max_treedepth")
	matrix.Parts = []dataset.Part{{Rows: matrix.Rows(), MaxTreeDepth: maxTreeDepth}}
	matrix.MaskedNonFinite = r.hasMaskedValue
	return matrix, nil
}

// skipWarmup consumes up to maxRows rows and the comments around them, and returns the number of rows.
func (l *lineReader) skipWarmup(maxRows int) (rowCount int) {
	for {
		line, size := l.peekLine()
		switch {
		case size == 0:
			return rowCount
		case bytes.HasPrefix(line, []byte("# Adaptation terminated")):
			// The marker takes precedence, since the warm-up rows may have been removed from the file.
			maxRows = rowCount
		case len(line) == 0 || line[0] == '#':
		case rowCount == maxRows:
			return rowCount
		default:
			rowCount++
		}
		l.consumeLine(size)
	}
}
