package arrow

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/genscore/genscore/internal/formats/source"
)

// This file validates the lengths in Arrow's metadata, which the library allocates unchecked. Running out of memory
// there would end the process.

// The vtable offsets of the fields that are checked, from Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageHeaderType  = 6
	messageHeader      = 8
	messageMetadata    = 12
	schemaFields       = 6
	schemaMetadata     = 8
	fieldTypeID        = 8
	fieldType          = 10
	fieldChildren      = 14
	fieldMetadata      = 16
	unionTypeIDs       = 6
	dictionaryData     = 6
	batchBuffers       = 8
	batchViewCounts    = 12
	footerSchema       = 6
	footerDictionaries = 8
	footerBatches      = 10
	footerMetadata     = 12

	unionTypeID = 14
	// blockBytes is the size of a footer's Block: an offset, a metadata length and a body length.
	blockBytes = 24
)

// elementOverheadBytes is an upper bound on the memory that the library allocates for an element of a vector.
const elementOverheadBytes = 256

var errInvalidLength = errors.New("its metadata declares more elements than it contains")

// checkedMessageReader validates each message of a stream before the library reads it.
type checkedMessageReader struct {
	ipc.MessageReader
	stream *source.Stream
}

func (r checkedMessageReader) Message() (*ipc.Message, error) {
	if err := checkNextMessage(r.stream); err != nil {
		return nil, err
	}
	return r.MessageReader.Message()
}

// checkNextMessage consumes nothing. It accepts the end of a stream.
func checkNextMessage(stream *source.Stream) error {
	start := 4
	if stream.HasPrefix(continuationMarker) {
		start += len(continuationMarker)
	}
	prefix := stream.Peek(start)
	if len(prefix) < start || binary.LittleEndian.Uint32(prefix[start-4:]) == 0 {
		return nil
	}
	end := start + int(binary.LittleEndian.Uint32(prefix[start-4:]))
	message := stream.Peek(end)
	if len(message) < end {
		return io.ErrUnexpectedEOF
	}
	checker, root := newMetadataChecker(stream.Session, message[start:])
	return checker.checkMessage(root)
}

// checkFile validates the footer of a file, and the messages that it lists.
func checkFile(session *source.Session, content *io.SectionReader) error {
	var trailer [4 + len(fileMagic)]byte
	end := content.Size() - int64(len(trailer))
	if _, err := content.ReadAt(trailer[:], end); err != nil || string(trailer[4:]) != fileMagic {
		return io.ErrUnexpectedEOF
	}
	size := int64(binary.LittleEndian.Uint32(trailer[:]))
	if size > end {
		return errInvalidLength
	}
	metadata := session.NewStream(io.NewSectionReader(content, end-size, size)).Peek(int(size))
	checker, footer := newMetadataChecker(session, metadata)
	checker.countElements(footer, footerMetadata)
	if err := checker.checkSchema(getTable(footer, footerSchema)); err != nil {
		return err
	}
	for _, slot := range []flatbuffers.VOffsetT{footerDictionaries, footerBatches} {
		count, position := checker.countElements(footer, slot)
		for range count {
			offset, length := footer.GetInt64(position), int64(footer.GetInt32(position+8))
			if offset < 0 || length < 8 {
				return errInvalidLength
			}
			if err := checkNextMessage(session.NewStream(io.NewSectionReader(content, offset, length))); err != nil {
				return err
			}
			position += blockBytes
		}
	}
	return nil
}

// metadataChecker panics for an offset outside the metadata, as the library does.
type metadataChecker struct {
	session *source.Session
	// remainingCount bounds the elements of all vectors together, since tables may refer to each other repeatedly.
	remainingCount int
}

func newMetadataChecker(session *source.Session, metadata []byte) (checker *metadataChecker, root flatbuffers.Table) {
	root = flatbuffers.Table{Bytes: slices.Clip(metadata), Pos: flatbuffers.GetUOffsetT(metadata)}
	return &metadataChecker{session: session, remainingCount: len(metadata) / flatbuffers.SizeUOffsetT}, root
}

func getTable(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (child flatbuffers.Table) {
	parent.Union(&child, flatbuffers.UOffsetT(parent.Offset(slot)))
	return child
}

// countElements returns the length of a vector, and the position of its first element.
func (c *metadataChecker) countElements(
	table flatbuffers.Table, slot flatbuffers.VOffsetT) (int, flatbuffers.UOffsetT,
) {
	offset := flatbuffers.UOffsetT(table.Offset(slot))
	if offset == 0 {
		return 0, 0
	}
	length := table.VectorLen(offset)
	if c.remainingCount -= length; c.remainingCount < 0 {
		panic(errInvalidLength)
	}
	return length, table.Vector(offset)
}

func (c *metadataChecker) checkMessage(message flatbuffers.Table) error {
	c.countElements(message, messageMetadata)
	switch header := getTable(message, messageHeader); ipc.MessageType(message.GetByteSlot(messageHeaderType, 0)) {
	case ipc.MessageSchema:
		return c.checkSchema(header)
	case ipc.MessageDictionaryBatch:
		return c.checkBatch(getTable(header, dictionaryData))
	default:
		return c.checkBatch(header)
	}
}

func (c *metadataChecker) checkSchema(schema flatbuffers.Table) error {
	initialCount := c.remainingCount
	c.countElements(schema, schemaMetadata)
	if err := c.checkFields(schema, schemaFields, 1); err != nil {
		return err
	}
	return c.session.Reserve(int64(initialCount-c.remainingCount) * elementOverheadBytes)
}

func (c *metadataChecker) checkFields(parent flatbuffers.Table, slot flatbuffers.VOffsetT, depth int) error {
	count, position := c.countElements(parent, slot)
	for range count {
		field := flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(position)}
		position += flatbuffers.SizeUOffsetT
		if c.countElements(field, fieldMetadata); field.GetByteSlot(fieldTypeID, 0) == unionTypeID {
			c.countElements(getTable(field, fieldType), unionTypeIDs)
		}
		if err := c.session.Limits.CheckNesting(depth); err != nil {
			return err
		}
		if err := c.checkFields(field, fieldChildren, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *metadataChecker) checkBatch(batch flatbuffers.Table) error {
	bufferCount, _ := c.countElements(batch, batchBuffers)
	count, position := c.countElements(batch, batchViewCounts)
	for range count {
		if batch.GetUint64(position) > uint64(bufferCount) {
			return errInvalidLength
		}
		position += flatbuffers.SizeUint64
	}
	return nil
}
