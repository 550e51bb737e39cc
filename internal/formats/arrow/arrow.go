// Package arrow reads the Arrow IPC file format (Feather version 2) and stream format.
package arrow

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/columnar"
	"github.com/genscore/genscore/internal/formats/source"
)

const (
	fileMagic          = "ARROW1"
	continuationMarker = "\xff\xff\xff\xff"
)

// Detect reports whether the stream begins like an Arrow file or stream.
func Detect(stream *source.Stream) bool {
	return stream.HasPrefix(fileMagic+"\x00") || stream.HasPrefix(continuationMarker)
}

// batchReader is the library's reader of a file or of a stream.
type batchReader interface {
	Schema() *arrow.Schema
	// Read returns io.EOF after the last batch.
	Read() (arrow.RecordBatch, error)
}

// Read reads a stream for which Detect holds, to its end.
func Read(stream *source.Stream) (result dataset.Dataset, err error) {
	stream.Reading.Format = "arrow"
	defer stream.RecoverCorruption("Arrow", &err)
	var reader batchReader
	if stream.HasPrefix(fileMagic) {
		reader, err = openFile(stream)
	} else {
		reader, err = openStream(stream)
	}
	if err != nil {
		return nil, err
	}
	var columns []columnar.Column
	for _, field := range reader.Schema().Fields() {
		columns = appendLeafColumns(columns, field.Name, field.Name, field.Type)
	}
	pandasMetadata, _ := reader.Schema().Metadata().GetValue("pandas")
	assembler, err := columnar.NewAssembler(stream.Session, columns, pandasMetadata, 0)
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = reader.Read(); err == nil {
			err = appendBatch(assembler, batch)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(stream.Peek(1)) > 0 {
		return nil, source.Unreadablef("has trailing bytes after its Arrow stream; send each stream as a separate file")
	}
	return assembler.Finish()
}

// ReadSchema reads a serialized schema, as Parquet files embed it. It panics for some corrupt input.
func ReadSchema(stream *source.Stream) (*arrow.Schema, error) {
	reader, err := openStream(stream)
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}

// openFile goes by the footer, because not every writer puts a valid stream before it.
func openFile(stream *source.Stream) (batchReader, error) {
	content, err := stream.Spool(math.MaxInt64)
	if err == nil {
		err = checkFile(stream.Session, content)
	}
	if err != nil {
		return nil, err
	}
	return ipc.NewFileReader(content, ipc.WithAllocator(columnar.NewAllocator(stream.Session)),
		ipc.WithBodySizeLimit(0))
}

func openStream(stream *source.Stream) (batchReader, error) {
	// The allocator limits the size of a body.
	allocator := ipc.WithAllocator(columnar.NewAllocator(stream.Session))
	messages := ipc.NewMessageReader(stream, allocator, ipc.WithBodySizeLimit(0))
	return ipc.NewReaderFromMessageReader(checkedMessageReader{MessageReader: messages, stream: stream}, allocator)
}

// appendLeafColumns flattens structs.
func appendLeafColumns(columns []columnar.Column, rootName, name string, dataType arrow.DataType) []columnar.Column {
	if structType, isStruct := getStorageType(dataType).(*arrow.StructType); isStruct {
		for _, field := range structType.Fields() {
			columns = appendLeafColumns(columns, rootName, name+"."+field.Name, field.Type)
		}
		return columns
	}
	elementType, isList := FindElementType(dataType)
	return append(columns, columnar.Column{
		Name: name, RootName: rootName, Kind: classifyType(elementType), IsList: isList, TypeName: elementType.Name(),
	})
}

// leaf is the array of a column, and the structs around it, whose nulls apply to it.
type leaf struct {
	values  arrow.Array
	parents []arrow.Array
}

// appendLeaves has the order of appendLeafColumns.
func appendLeaves(leaves []leaf, values arrow.Array, parents []arrow.Array) []leaf {
	structArray, isStruct := getStorage(values).(*array.Struct)
	if !isStruct {
		return append(leaves, leaf{values: getStorage(values), parents: parents})
	}
	for i := range structArray.NumField() {
		leaves = appendLeaves(leaves, structArray.Field(i), append(slices.Clip(parents), structArray))
	}
	return leaves
}

func appendBatch(assembler *columnar.Assembler, batch arrow.RecordBatch) error {
	if batch.NumRows() < 0 {
		return errors.New("a batch has a negative row count")
	}
	var leaves []leaf
	for _, values := range batch.Columns() {
		leaves = appendLeaves(leaves, values, nil)
	}
	rowCount := int(batch.NumRows())
	return assembler.AppendRowGroup(rowCount, func(j int, encoder *columnar.Encoder) (columnar.Cursor, error) {
		return &cursor{leaf: leaves[j], end: rowCount, encoder: encoder}, nil
	})
}
