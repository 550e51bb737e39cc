package formats

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/problem"
)

// newArrowSchema takes pairs of a column name and a type name.
func newArrowSchema(namesAndTypes ...string) *arrow.Schema {
	primitive := arrow.PrimitiveTypes
	types := map[string]arrow.DataType{
		"bool": arrow.FixedWidthTypes.Boolean, "int64": primitive.Int64, "float64": primitive.Float64,
		"string_view": arrow.BinaryTypes.StringView, "list": arrow.ListOf(primitive.Float32),
		"dictionary": &arrow.DictionaryType{IndexType: primitive.Int8, ValueType: arrow.BinaryTypes.String},
		"timestamp":  &arrow.TimestampType{Unit: arrow.Millisecond}, "date": primitive.Date32,
		"duration": arrow.FixedWidthTypes.Duration_ms, "decimal": &arrow.Decimal128Type{Precision: 9, Scale: 2},
		"struct":   arrow.StructOf(arrow.Field{Name: "b", Type: primitive.Int8, Nullable: true}),
		"interval": arrow.FixedWidthTypes.MonthInterval,
	}
	var fields []arrow.Field
	for pair := range slices.Chunk(namesAndTypes, 2) {
		fields = append(fields, arrow.Field{Name: pair[0], Type: types[pair[1]], Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func parseArrowBatch(schema *arrow.Schema, records string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(records))
	return must(batch, err)
}

// buildArrowStream writes a batch for each JSON array of records.
func buildArrowStream(schema *arrow.Schema, batches ...string) string {
	var file bytes.Buffer
	writer := ipc.NewWriter(&file, ipc.WithSchema(schema), ipc.WithZstd())
	for _, records := range batches {
		must(0, writer.Write(parseArrowBatch(schema, records)))
	}
	return closeAndCollect(&file, writer)
}

func buildArrowFile(schema *arrow.Schema, records string) string {
	var file bytes.Buffer
	writer := must(ipc.NewFileWriter(&file, ipc.WithSchema(schema), ipc.WithLZ4()))
	must(0, writer.Write(parseArrowBatch(schema, records)))
	return closeAndCollect(&file, writer)
}

func TestArrowAndParquetTypesAreConverted(t *testing.T) {
	type nested struct {
		B *int32 `parquet:"b,optional"`
	}
	type row struct {
		At    int64  `parquet:"at,timestamp(millisecond)"`
		Day   int32  `parquet:"day,date"`
		Wait  int64  `parquet:"wait"`
		Price int32  `parquet:"price,decimal(2:9)"`
		Key   int64  `parquet:"key"`
		A     nested `parquet:"a"`
	}
	schema := newArrowSchema(
		"at", "timestamp", "day", "date", "wait", "duration", "price", "decimal", "key", "int64", "a", "struct")
	embeddedSchema := base64.StdEncoding.EncodeToString([]byte(buildArrowStream(schema)))
	for _, file := range []string{
		buildArrowStream(schema,
			`[{"at":-1500,"day":1,"wait":1500,"price":"-0.35","key":"9007199254740993","a":{"b":1}}]`, `[]`,
			`[{"at":0,"day":19782,"wait":60000,"price":"1.10","key":7,"a":null}]`),
		buildParquet([]row{
			{At: -1500, Day: 1, Wait: 1500, Price: -35, Key: 1<<53 + 1, A: nested{B: new(int32(1))}},
			{Day: 19782, Wait: 60000, Price: 110, Key: 7},
		}, parquet.KeyValueMetadata("ARROW:schema", embeddedSchema)),
	} {
		const expected = "at:dat=1969-12-31T23:59:58.5Z|1970-01-01 day:dat=1970-01-02|2024-02-29 wait:num=1.5|60 " +
			"price:num=-0.35|1.1 key:cat=9007199254740993|7 a.b:num=1|"
		if actual := describeTable(readDataset(t, file, "")); actual != expected {
			t.Errorf("%.4q: got %s", file, actual)
		}
	}
}

func TestParquetListRowsSpanBatches(t *testing.T) {
	const dims = 3*rows.BatchValues + 5
	values := make([]float64, 3*dims)
	for i := range values {
		values[i] = float64(i)
	}
	var records []embeddingRow
	for embedding := range slices.Chunk(values, dims) {
		records = append(records, embeddingRow{Embedding: embedding})
	}
	matrix, _,
		err := readString(t, buildParquet(records, parquet.PageBufferSize(1<<10), parquet.DataPageVersion(1)), "")
	assertMatrix(t, must(matrix, err), []int{3, dims}, values...)
}

func TestInvalidArrowColumnsAreRefused(t *testing.T) {
	lists := newArrowSchema("e", "list")
	for file, expected := range map[string]string{
		buildArrowStream(lists, `[{"e":[1,2]},{"e":[3]}]`):                "row 1 (counted from 0) has a list",
		buildArrowStream(lists, `[{"e":[1]},{"e":[2]}]`, `[{"e":[3,4]}]`): "row 2 (counted from 0) has a list",
		buildArrowStream(lists, `[{"e":[1,null]}]`):                       "row 0, column 1",
		buildArrowStream(lists):                                           "is empty",
		buildArrowStream(newArrowSchema("a", "interval"), `[{"a":null}]`): "unsupported type month_interval",
	} {
		_, _, err := readDataset(t, file, "")
		assertProblem(t, err, problem.Invalid, expected)
	}
}

// A corrupt length must not reach an allocation: the test process would run out of memory.
func TestCorruptLengthsAreRefused(t *testing.T) {
	type row struct {
		A string `parquet:"a,delta"`
	}
	schema := newArrowSchema("a", "string_view")
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	must(0, writer.Write(parseArrowBatch(schema, `[{"a":"x"}]`)))
	const maxInt32, maxInt32AsVarint = "\xff\xff\xff\x7f", "\xfe\xff\xff\xff\x0f"
	for _, c := range []struct {
		file, length string
		alignment    int
	}{
		{file: closeAndCollect(&stream, writer), length: maxInt32, alignment: 4},
		{file: buildArrowFile(schema, `[{"a":"x"}]`), length: maxInt32, alignment: 4},
		{file: buildParquet([]row{{A: "x"}, {A: "y"}}), length: maxInt32AsVarint, alignment: 1},
	} {
		for offset := 8; offset < len(c.file)-len(c.length); offset += c.alignment {
			file := c.file[:offset] + c.length + c.file[offset+len(c.length):]
			result, _, err := ReadDataset(t.Context(), strings.NewReader(file), newFuzzOptions())
			checkResult(t, result, err)
		}
	}
}

func TestTruncatedFilesAreRefused(t *testing.T) {
	for _, c := range listMixedFiles() {
		_, reading, _ := readDataset(t, c.file, "")
		if slices.Contains([]string{"arrow", "parquet", "xlsx"}, reading.Format) {
			_, _, err := readDataset(t, c.file[:len(c.file)-13], "")
			assertProblem(t, err, problem.Unreadable, "send it again")
		}
	}
}

func TestDamagedParquetPagesAreRefused(t *testing.T) {
	rows := make([]embeddingRow, 300)
	for i := range rows {
		rows[i].Embedding = []float64{float64(i) + 0.5, 1}
	}
	for _, version := range []int{1, 2} {
		file := buildParquet(rows, parquet.Compression(&parquet.Uncompressed), parquet.DataPageVersion(version),
			parquet.PageBufferSize(512), parquet.MaxRowsPerRowGroup(200))
		result, _, err := readDataset(t, file, "")
		must(result, err)
		for _, value := range []float64{3.5, 190.5, 290.5} {
			damaged := strings.Replace(file, packBytes([]float64{value}), packBytes([]float64{-value}), 1)
			_, _, err := readDataset(t, damaged, "")
			assertProblem(t, err, problem.Unreadable, "does not match its checksum")
		}
	}
}

func TestWideColumnarFilesKeepEveryCell(t *testing.T) {
	// The rows span several blocks and tiles.
	const rowCount, columnCount = 7001, 43
	formatCell := func(i, j int) string {
		if i%97 == j {
			return ""
		} else if j%5 == 1 {
			return fmt.Sprint("text ", (i+j)%11)
		}
		return fmt.Sprint(i*columnCount + j)
	}
	fields := make([]arrow.Field, columnCount)
	for j := range fields {
		fields[j] = arrow.Field{Name: fmt.Sprint("c", j), Type: arrow.PrimitiveTypes.Int64, Nullable: true}
		if j%5 == 1 {
			fields[j].Type = arrow.BinaryTypes.String
		}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for j, column := range builder.Fields() {
		for i := range rowCount {
			must(0, column.AppendValueFromString(cmp.Or(formatCell(i, j), array.NullValueStr)))
		}
	}
	var file strings.Builder
	writer := ipc.NewWriter(&file, ipc.WithSchema(builder.Schema()))
	must(0, cmp.Or(writer.Write(builder.NewRecordBatch()), writer.Close()))
	result, _, err := readDataset(t, file.String(), "")
	for j, column := range must(result, err).(*dataset.Table).Columns {
		for i := range rowCount {
			if actual := column.FormatValue(column.Values[i]); actual != formatCell(i, j) {
				t.Fatalf("row %d, column %d is %q, expected %q", i, j, actual, formatCell(i, j))
			}
		}
	}
}
