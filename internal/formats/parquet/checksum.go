package parquet

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"
)

// The Thrift field ids of a PageHeader, from parquet.thrift.
const (
	compressedSizeFieldID = 3
	checksumFieldID       = 4
)

// checksumVerifier verifies the CRC-32 of pages, which the library ignores.
type checksumVerifier struct {
	content *io.SectionReader
	reader  *bufio.Reader
	buffer  []byte
}

func newChecksumVerifier(content *io.SectionReader) *checksumVerifier {
	return &checksumVerifier{content: content, reader: bufio.NewReaderSize(nil, 256), buffer: make([]byte, 16<<10)}
}

// verifyChunk verifies the pages of a column chunk that have a checksum.
func (v *checksumVerifier) verifyChunk(ctx context.Context, chunk *metadata.ColumnChunkMetaData) error {
	offset := chunk.DataPageOffset()
	if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
		offset = min(offset, chunk.DictionaryPageOffset())
	}
	end := offset + chunk.TotalCompressedSize()
	protocol := thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: v.reader}, nil)
	var size, checksum int32
	var hasChecksum bool
	fieldReaders := map[int16]func() error{
		compressedSizeFieldID: func() (err error) {
			size, err = protocol.ReadI32(ctx)
			return err
		},
		checksumFieldID: func() (err error) {
			checksum, err = protocol.ReadI32(ctx)
			hasChecksum = true
			return err
		},
	}
	for offset < end && ctx.Err() == nil {
		page := io.NewSectionReader(v.content, offset, v.content.Size()-offset)
		v.reader.Reset(page)
		size, hasChecksum = -1, false
		if err := visitFields(ctx, protocol, fieldReaders); err != nil || size < 0 {
			return nil //nolint:nilerr // The library reports a malformed header, unless it follows the last value.
		}
		position, _ := page.Seek(0, io.SeekCurrent) // A valid whence never fails.
		offset += position - int64(v.reader.Buffered()) + int64(size)
		if !hasChecksum {
			continue
		}
		hash := crc32.NewIEEE()
		_, _ = io.CopyBuffer(hash, io.LimitReader(v.reader, int64(size)), v.buffer) // Truncation changes the sum.
		if hash.Sum32() != uint32(checksum) {
			return errors.New("a page does not match its checksum")
		}
	}
	return ctx.Err()
}
