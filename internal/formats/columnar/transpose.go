package columnar

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/formats/rows"
)

const (
	// concurrentBlockLength is the number of values that the workers decode between two appends to the builder.
	concurrentBlockLength = 1 << 18
	// Scalar columns are transposed in tiles, whose rows are one cache line of the block.
	tileRowCount, tileColumnCount = 256, 8
)

// columnReader is the read position in one column of a row group.
type columnReader struct {
	Cursor
	encoder *Encoder
	field   rows.Field
	pending []float64
}

// groupReaders splits the readers into tasks: a list column, or adjacent scalar columns.
func groupReaders(readers []columnReader) (groups [][]columnReader) {
	maxCount := min(tileColumnCount, len(readers)/(2*runtime.GOMAXPROCS(0)))
	for len(readers) > 0 {
		count := 1
		for count < min(maxCount, len(readers)) && readers[0].field.Shape == nil && readers[count].field.Shape == nil {
			count++
		}
		groups, readers = append(groups, readers[:count]), readers[count:]
	}
	return groups
}

// fillBlock decodes the groups concurrently into a row-major block. It returns the error of the first that fails.
func (a *Assembler) fillBlock(block []float64, groups [][]columnReader, firstRow int) error {
	errs := make([]error, len(groups))
	err := parallel.For(a.session.Context, len(groups), func(i int) error {
		// The decoders panic on some corrupt files.
		defer func() {
			if cause := recover(); cause != nil {
				errs[i] = fmt.Errorf("%v", cause)
			}
		}()
		if reader := &groups[i][0]; reader.field.Shape != nil {
			errs[i] = a.wrapError(a.fillList(block, reader), reader.field, firstRow)
		} else {
			errs[i] = a.fillScalars(block, groups[i])
		}
		return nil
	})
	return cmp.Or(err, cmp.Or(errs...))
}

func (a *Assembler) fillList(block []float64, reader *columnReader) error {
	dims, width := a.builder.Dims, reader.field.Width()
	if width == dims {
		return a.readValues(block, reader)
	}
	for start := reader.encoder.column; start < len(block); start += dims {
		if err := a.readValues(block[start:start+width], reader); err != nil {
			return err
		}
	}
	return nil
}

func (a *Assembler) fillScalars(block []float64, readers []columnReader) error {
	var tile [tileColumnCount][tileRowCount]float64
	dims, firstColumn := a.builder.Dims, readers[0].encoder.column
	for len(block) > 0 {
		rowCount := min(tileRowCount, len(block)/dims)
		for j := range readers {
			if err := a.readValues(tile[j][:rowCount], &readers[j]); err != nil {
				return err
			}
		}
		for i := range rowCount {
			row := block[i*dims+firstColumn:][:len(readers)]
			for j := range row {
				row[j] = tile[j][i]
			}
		}
		block = block[rowCount*dims:]
	}
	return nil
}

// readValues fills dst with the next values of a column.
func (a *Assembler) readValues(dst []float64, reader *columnReader) error {
	// The matrix builder checks a plain array. Elsewhere NaN is a missing cell, or text.
	detectsMissing := len(a.fields) > 1 || reader.field.Shape == nil
	for len(dst) > 0 {
		if len(reader.pending) == 0 {
			values, err := reader.Next()
			if err != nil || reader.encoder.err != nil || len(values) == 0 {
				return cmp.Or(err, reader.encoder.err, io.ErrUnexpectedEOF)
			}
			for i := 0; detectsMissing && i < len(values); i++ {
				if math.IsNaN(values[i]) && (reader.field.IsFloat || !a.builder.IsTable()) {
					values[i] = a.builder.EncodeMissing()
				}
			}
			reader.pending = values
		}
		count := copy(dst, reader.pending)
		dst, reader.pending = dst[count:], reader.pending[count:]
	}
	return nil
}
