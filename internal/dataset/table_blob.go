package dataset

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"

	"lukechampine.com/blake3"
)

// TableMagic begins a serialized table.
const TableMagic = "genscore table 1\n"

// missingBits is the NaN that a serialized table has for a missing cell.
const missingBits = 0x7ff8000000000000

var errMalformedTable = errors.New("the serialized table is malformed")

// WriteTo serializes the table. Stores keep this format and ids depend on it, so it must never change:
//
//	TableMagic, row count, column count, then for each column: its name, type, level count, levels and values
//
// Counts are uint64, a string is its length and its bytes, and values are float64, all little-endian.
func (t *Table) WriteTo(w io.Writer) (written int64, err error) {
	buffer := appendCount(appendCount([]byte(TableMagic), t.Rows()), t.Dims())
	for _, column := range t.Columns {
		buffer = appendCount(appendString(appendString(buffer, column.Name), string(column.Type)), len(column.Levels))
		for _, level := range column.Levels {
			buffer = appendString(buffer, level)
		}
		headerLength := len(buffer)
		buffer = slices.Grow(buffer, 8*len(column.Values))[:headerLength+8*len(column.Values)]
		putValues(buffer[headerLength:], column.Values)
		count, err := w.Write(buffer)
		if written, buffer = written+int64(count), buffer[:0]; err != nil {
			return written, err
		}
	}
	return written, nil
}

func putValues(dst []byte, values []float64) {
	for i, value := range values {
		bits := math.Float64bits(value + 0)
		if math.IsNaN(value) {
			bits = missingBits
		}
		binary.LittleEndian.PutUint64(dst[8*i:8*i+8], bits)
	}
}

func appendCount(buffer []byte, count int) []byte {
	return binary.LittleEndian.AppendUint64(buffer, uint64(count))
}

func appendString(buffer []byte, text string) []byte {
	return append(appendCount(buffer, len(text)), text...)
}

// ID is the BLAKE3-256 of the serialized table, in hexadecimal.
func (t *Table) ID() string {
	t.idOnce.Do(func() {
		hash := blake3.New(32, nil)
		_, _ = t.WriteTo(hash) // A hash never fails.
		t.id = hex.EncodeToString(hash.Sum(nil))
	})
	return t.id
}

// tableDecoder consumes a serialized table. After an error it returns zero values.
type tableDecoder struct {
	data []byte
	err  error
}

// readCount reads the length of a list whose elements take at least elementBytes each.
func (d *tableDecoder) readCount(elementBytes int) int {
	if d.err != nil || len(d.data) < 8 || binary.LittleEndian.Uint64(d.data) > uint64((len(d.data)-8)/elementBytes) {
		d.err = errMalformedTable
		return 0
	}
	count := int(binary.LittleEndian.Uint64(d.data))
	d.data = d.data[8:]
	return count
}

func (d *tableDecoder) readString() string {
	length := d.readCount(1)
	text := string(d.data[:length])
	d.data = d.data[length:]
	return text
}

// DecodeTable is the inverse of WriteTo. It checks the framing only: compare the ID to detect other damage.
func DecodeTable(data []byte) (*Table, error) {
	if len(data) < len(TableMagic) || string(data[:len(TableMagic)]) != TableMagic {
		return nil, errMalformedTable
	}
	d := tableDecoder{data: data[len(TableMagic):]}
	rowCount := d.readCount(8)
	t := &Table{Columns: make([]Column, d.readCount(24))}
	for j := range t.Columns {
		column := Column{Name: d.readString(), Type: ColumnType(d.readString())}
		for range d.readCount(8) {
			column.Levels = append(column.Levels, d.readString())
		}
		if d.err != nil || len(d.data) < 8*rowCount {
			return nil, errMalformedTable
		}
		column.Values = make([]float64, rowCount)
		for i := range column.Values {
			column.Values[i] = math.Float64frombits(binary.LittleEndian.Uint64(d.data[8*i:]))
		}
		t.Columns[j], d.data = column, d.data[8*rowCount:]
	}
	if len(t.Columns) == 0 || len(d.data) > 0 {
		return nil, errMalformedTable
	}
	return t, nil
}
