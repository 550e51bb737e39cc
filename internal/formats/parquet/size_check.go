package parquet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/genscore/genscore/internal/formats/source"
)

// This file validates the sizes that the library allocates outside its allocator. Running out of memory there would
// end the process.

const (
	// footerExpansion bounds the memory of decoded metadata, as a multiple of its size.
	footerExpansion = 32
	// pageValueBytes bounds the scratch memory of a decoder for each value of a page.
	pageValueBytes = 8
	// maxDeltaBlockLength is far above the 128 to 2,048 values that writers use.
	maxDeltaBlockLength = 1 << 16

	// Thrift field ids, from parquet.thrift.
	schemaFieldID     = 2
	childCountFieldID = 5
)

// checkFooter reserves memory for the metadata, and validates the depth and the child counts of its schema tree.
func checkFooter(session *source.Session, content *io.SectionReader) error {
	var trailer [8]byte
	if _, err := content.ReadAt(trailer[:], content.Size()-8); err != nil || string(trailer[4:]) != magic {
		return io.ErrUnexpectedEOF
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if size > content.Size()-8 {
		return errors.New("the footer is larger than the file")
	}
	if err := session.Reserve(footerExpansion * size); err != nil {
		return err
	}
	footer := thrift.NewTMemoryBufferLen(int(size))
	if _, err := io.Copy(footer, io.NewSectionReader(content, content.Size()-8-size, size)); err != nil {
		return err
	}
	ctx, protocol := session.Context, thrift.NewTCompactProtocolConf(footer, nil)
	return visitFields(ctx, protocol, map[int16]func() error{schemaFieldID: func() error {
		_, elementCount, err := protocol.ReadListBegin(ctx)
		// The tree is in preorder. This is the number of unvisited children of each open group.
		var openGroups []int32
		for i := 0; i < elementCount && err == nil; i++ {
			var childCount int32
			err = visitFields(ctx, protocol, map[int16]func() error{childCountFieldID: func() (err error) {
				childCount, err = protocol.ReadI32(ctx)
				return err
			}})
			if childCount < 0 || int(childCount) >= elementCount-i {
				return errors.New("the schema declares more fields than it contains")
			}
			openGroups = append(openGroups, childCount)
			for len(openGroups) > 0 && openGroups[len(openGroups)-1] == 0 {
				if openGroups = openGroups[:len(openGroups)-1]; len(openGroups) > 0 {
					openGroups[len(openGroups)-1]--
				}
			}
			err = cmp.Or(err, session.Limits.CheckNesting(len(openGroups)-1))
		}
		return err
	}})
}

// visitFields consumes a Thrift struct. It calls the reader for the id of each field, or else skips the field.
func visitFields(ctx context.Context, protocol thrift.TProtocol, readers map[int16]func() error) error {
	_, err := protocol.ReadStructBegin(ctx)
	for err == nil {
		_, fieldType, id, fieldErr := protocol.ReadFieldBegin(ctx)
		switch {
		case fieldErr != nil || fieldType == thrift.STOP:
			return cmp.Or(fieldErr, protocol.ReadStructEnd(ctx))
		case readers[id] != nil:
			err = readers[id]()
		default:
			err = protocol.Skip(ctx, fieldType)
		}
	}
	return err
}

// checkedPageReader validates each page before it is decoded.
type checkedPageReader struct {
	file.PageReader
	file       *fileReader
	descriptor *schema.Column
	// maxPageValues is the largest value count of a delta-encoded page of the column, in any row group.
	maxPageValues *int64
	err           error
}

func (r *checkedPageReader) Next() bool {
	if r.err != nil || !r.PageReader.Next() {
		return false
	}
	r.err = r.checkPage(r.Page())
	return r.err == nil
}

func (r *checkedPageReader) Err() error { return cmp.Or(r.err, r.PageReader.Err()) }

func (r *checkedPageReader) checkPage(page file.Page) error {
	if err := r.file.Limits.CheckDecompressed(r.file.pageBytes.Add(int64(len(page.Data()))), 1); err != nil {
		return err
	}
	runCount := map[parquet.Encoding]int{
		parquet.Encodings.DeltaBinaryPacked: 1, parquet.Encodings.DeltaLengthByteArray: 1,
		parquet.Encodings.DeltaByteArray: 2,
	}[parquet.Encoding(page.Encoding())]
	if runCount == 0 {
		return nil
	}
	if err := r.file.Reserve(pageValueBytes * max(0, int64(page.NumValues())-*r.maxPageValues)); err != nil {
		return err
	}
	*r.maxPageValues = max(*r.maxPageValues, int64(page.NumValues()))
	data := page.Data()
	if pageV2, isV2 := page.(*file.DataPageV2); isV2 {
		data = data[pageV2.RepetitionLevelByteLen()+pageV2.DefinitionLevelByteLen():]
	} else {
		for _, maxLevel := range []int16{r.descriptor.MaxRepetitionLevel(), r.descriptor.MaxDefinitionLevel()} {
			if maxLevel > 0 {
				data = data[4+int(binary.LittleEndian.Uint32(data)):]
			}
		}
	}
	return checkDeltaRuns(bytes.NewBuffer(data), runCount, r.descriptor.PhysicalType())
}

// checkDeltaRuns validates the block sizes and the bit widths of consecutive DELTA_BINARY_PACKED sequences.
func checkDeltaRuns(data *bytes.Buffer, runCount int, physicalType parquet.Type) error {
	readVarint := func() uint64 {
		value, _ := binary.ReadUvarint(data) // The library reports truncation.
		return value
	}
	for ; runCount > 0 && data.Len() > 0; runCount-- {
		blockLength, miniblockCount, valueCount, _ := readVarint(), readVarint(), readVarint(), readVarint()
		if blockLength > maxDeltaBlockLength || miniblockCount == 0 || miniblockCount > blockLength {
			return errors.New("a delta-encoded page has an invalid block size")
		}
		for position := uint64(1); position < valueCount && data.Len() > 0; {
			readVarint()
			for _, bitWidth := range data.Next(int(miniblockCount)) {
				if position < valueCount && bitWidth > 32 && physicalType == parquet.Types.Int32 {
					return source.Invalidf("has 33-bit deltas in an INT32 column of the Parquet encoding " +
						"DELTA_BINARY_PACKED, which is not supported; save it with PARQUET_VERSION V1, or as BIGINT")
				} else if position < valueCount {
					data.Next(int(blockLength/miniblockCount) * int(bitWidth) / 8)
				}
				position += blockLength / miniblockCount
			}
		}
	}
	return nil
}

// boundedCodec decompresses at most the size that the page header declares, which the allocator has admitted.
type boundedCodec struct {
	compress.Codec
	decode func(dst, src []byte) ([]byte, error)
}

// DecodeWithError implements compress.ErrorCodec.
func (c boundedCodec) DecodeWithError(dst, src []byte) ([]byte, error) { return c.decode(dst, src) }

var getZstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) // The option is valid.
	return decoder
})

// The library's other codecs are already bounded.
func init() {
	for compression, decode := range map[compress.Compression]func(dst, src []byte) ([]byte, error){
		compress.Codecs.Zstd: func(dst, src []byte) ([]byte, error) { return getZstdDecoder().DecodeAll(src, dst[:0]) },
		compress.Codecs.Snappy: func(dst, src []byte) ([]byte, error) {
			if size, err := snappy.DecodedLen(src); err != nil || size > len(dst) {
				return nil, snappy.ErrCorrupt
			}
			return snappy.Decode(dst, src)
		},
	} {
		codec, _ := compress.GetCodec(compression) // The library registers both.
		compress.RegisterCodec(compression, boundedCodec{Codec: codec, decode: decode})
	}
}
