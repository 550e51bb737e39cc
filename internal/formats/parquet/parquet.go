// Package parquet reads Parquet files with the column readers of Apache Arrow's library.
package parquet

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/genscore/genscore/internal/dataset"
	arrowformat "github.com/genscore/genscore/internal/formats/arrow"
	"github.com/genscore/genscore/internal/formats/columnar"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
)

// Detect looks for the magic number, and for a binary byte after it, since text may begin with the same letters.
func Detect(stream *source.Stream) bool {
	return (stream.HasPrefix(magic) || stream.HasPrefix(encryptedMagic)) &&
		bytes.ContainsAny(stream.Peek(16), "\x00\x15")
}

// fileReader opens the cursors of a file.
type fileReader struct {
	*source.Session
	file      *file.Reader
	allocator *columnar.Allocator
	// durationUnits is keyed by column name. Parquet stores a duration as a plain integer.
	durationUnits map[string]time.Duration
	columns       []columnar.Column
	batchLength   int
	checksums     *checksumVerifier
	// pageBytes is the total size of the pages so far.
	pageBytes atomic.Int64
	// maxPageValues is parallel to columns.
	maxPageValues []int64
}

// Read reads a stream for which Detect holds, to its end.
func Read(stream *source.Stream) (result dataset.Dataset, err error) {
	stream.Reading.Format = "parquet"
	if stream.HasPrefix(encryptedMagic) {
		return nil, source.Invalidf("is an encrypted Parquet file; save it without encryption")
	}
	content, err := stream.Spool(math.MaxInt64)
	if err != nil {
		return nil, err
	}
	defer stream.RecoverCorruption("Parquet", &err)
	if err := checkFooter(stream.Session, content); err != nil {
		return nil, err
	}
	r := &fileReader{
		Session: stream.Session, allocator: columnar.NewAllocator(stream.Session),
		checksums: newChecksumVerifier(content),
	}
	properties := parquet.NewReaderProperties(r.allocator)
	// Otherwise each column chunk is copied outside the allocator, which also limits the page sizes.
	properties.BufferedStreamEnabled, properties.BufferSize = true, 1<<10
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = content.Size(), math.MaxInt32
	if r.file, err = file.NewParquetReader(content, file.WithReadProps(properties)); err != nil {
		return nil, err
	}
	if err := r.describeColumns(); err != nil {
		return nil, err
	}
	return r.readRowGroups()
}

func (r *fileReader) getMetadata(key string) string {
	if value := r.file.MetaData().KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

func (r *fileReader) describeColumns() error {
	r.durationUnits = map[string]time.Duration{}
	if encoded := strings.TrimRight(r.getMetadata("ARROW:schema"), "="); encoded != "" {
		decoded := base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(encoded))
		original, err := arrowformat.ReadSchema(r.NewStream(decoded))
		if err != nil {
			return err
		}
		for _, field := range original.Fields() {
			r.findDurations(field.Name, field.Type)
		}
	}
	for _, descriptor := range r.file.MetaData().Schema.Columns() {
		name := formatColumnName(descriptor.SchemaNode())
		r.columns = append(r.columns, columnar.Column{
			Name: name, RootName: descriptor.ColumnPath()[0], IsList: descriptor.MaxRepetitionLevel() > 0,
			Kind:     classifyType(descriptor, r.durationUnits[name]),
			TypeName: fmt.Sprint(descriptor.PhysicalType(), " ", descriptor.LogicalType()),
		})
	}
	return nil
}

func (r *fileReader) findDurations(name string, dataType arrow.DataType) {
	switch elementType, _ := arrowformat.FindElementType(dataType); elementType := elementType.(type) {
	case *arrow.DurationType:
		r.durationUnits[name] = elementType.Unit.Multiplier()
	case *arrow.StructType:
		for _, field := range elementType.Fields() {
			r.findDurations(name+"."+field.Name, field.Type)
		}
	}
}

// formatColumnName joins the path of a node with dots, without the two levels that encode a list.
func formatColumnName(node schema.Node) string {
	var path []schema.Node
	for ; node.Parent() != nil; node = node.Parent() {
		path = append(path, node)
	}
	var names []string
	skipCount := 0
	for _, node := range slices.Backward(path) {
		if skipCount == 0 {
			names = append(names, node.Name())
		}
		if skipCount = max(0, skipCount-1); node.ConvertedType() == schema.ConvertedTypes.List {
			skipCount = 2
		}
	}
	return strings.Join(names, ".")
}

func (r *fileReader) readRowGroups() (dataset.Dataset, error) {
	totalRows := 0
	for _, group := range r.file.MetaData().RowGroups {
		if group.NumRows < 0 {
			return nil, errors.New("a row group has a negative row count")
		}
		totalRows += int(min(group.NumRows, int64(math.MaxInt-totalRows)))
	}
	assembler, err := columnar.NewAssembler(r.Session, r.columns, r.getMetadata("pandas"), totalRows)
	if err != nil {
		return nil, err
	}
	// The library unpacks dictionary indices with vector instructions only in whole groups, hence a power of two.
	r.batchLength = min(rows.BatchValues, max(64, 1<<20>>bits.Len(uint(len(r.columns)))))
	cursorBytes := int64(cursorOverheadBytes + batchValueBytes*r.batchLength)
	if err := r.Reserve(int64(len(r.columns)) * cursorBytes); err != nil {
		return nil, err
	}
	r.maxPageValues = make([]int64, len(r.columns))
	for i := range r.file.NumRowGroups() {
		if err := r.readRowGroup(assembler, r.file.RowGroup(i)); err != nil {
			return nil, err
		}
	}
	return assembler.Finish()
}

func (r *fileReader) readRowGroup(assembler *columnar.Assembler, group *file.RowGroupReader) error {
	var readers []file.ColumnChunkReader
	defer func() {
		for _, reader := range readers {
			_ = reader.Close() // It only releases buffers.
		}
	}()
	openCursor := func(j int, encoder *columnar.Encoder) (columnar.Cursor, error) {
		chunk, err := group.MetaData().ColumnChunk(j)
		if err != nil {
			return nil, err
		}
		if _, err := compress.GetCodec(chunk.Compression()); err != nil {
			return nil, source.Invalidf("uses the Parquet codec %s, which is not supported; save it with "+
				"snappy or zstd",
				chunk.Compression())
		}
		if err := r.checksums.verifyChunk(r.Context, chunk); err != nil {
			return nil, fmt.Errorf("column %.60q: %w", r.columns[j].Name, err)
		}
		pages, err := group.GetColumnPageReader(j)
		if err != nil {
			return nil, err
		}
		descriptor := r.file.MetaData().Schema.Column(j)
		pages = &checkedPageReader{
			PageReader: pages, file: r, descriptor: descriptor, maxPageValues: &r.maxPageValues[j],
		}
		//nolint:staticcheck // No other constructor accepts the page reader that checks sizes.
		reader := file.NewColumnReader(descriptor, pages, r.allocator, r.file.BufferPool())
		readers = append(readers, reader)
		batchLength := int(max(1, min(int64(r.batchLength), chunk.NumValues())))
		decode := newDecoder(reader, encoder, r.durationUnits[r.columns[j].Name])
		return newCursor(r.Session, reader, batchLength, decode), nil
	}
	return assembler.AppendRowGroup(int(group.NumRows()), openCursor)
}
