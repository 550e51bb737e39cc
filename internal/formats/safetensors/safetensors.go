// Package safetensors reads the safetensors format.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"maps"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/formats/tensor"
)

const maxHeaderBytes = 100 << 20

var numpyCodes = map[string]string{
	"BOOL": "b1", "U8": "u1", "I8": "i1", "U16": "u2", "I16": "i2", "U32": "u4", "I32": "i4", "U64": "u8", "I64": "i8",
	"F16": "f2", "BF16": "bf2", "F32": "f4", "F64": "f8",
}

// entry describes a tensor. Its offsets count from the end of the header.
type entry struct {
	Dtype   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Detect looks for a uint64 length before a JSON object. The format has no magic number, so test the others first.
func Detect(stream *source.Stream) bool {
	prefix := stream.Peek(9)
	return len(prefix) == 9 && string(prefix[4:]) == "\x00\x00\x00\x00{"
}

// Read reads a stream for which Detect holds, to its end.
func Read(stream *source.Stream) (dataset.Dataset, error) {
	stream.Reading.Format = "safetensors"
	entries, err := readHeader(stream)
	if err != nil {
		return nil, err
	}
	selected, err := stream.SelectArrays(slices.Sorted(maps.Keys(entries)))
	if err != nil {
		return nil, err
	}
	byOffset := func(a, b string) int { return cmp.Compare(entries[a].Offsets[0], entries[b].Offsets[0]) }
	dataStart, arrays := stream.Offset(), map[string]dataset.Dataset{}
	for _, name := range slices.SortedFunc(slices.Values(selected), byOffset) {
		if arrays[name], err = readTensor(stream, entries[name], dataStart); err != nil {
			return nil, source.WrapArrayError(name, err)
		}
	}
	var declaredSize int64
	for _, entry := range entries {
		declaredSize = max(declaredSize, entry.Offsets[1])
	}
	_, _ = io.Copy(io.Discard, stream) // The session records the error.
	if size := stream.Offset() - dataStart; size != declaredSize {
		return nil, source.Unreadablef("has %d bytes of tensors but its safetensors header declares %d; "+
			"save or send it again", size, declaredSize)
	}
	return stream.CombineArrays(selected, arrays)
}

func readHeader(stream *source.Stream) (map[string]entry, error) {
	size := binary.LittleEndian.Uint64(stream.Consume(8))
	if size > maxHeaderBytes {
		return nil, source.Unreadablef("declares a safetensors header of %d bytes, more than the format allows; "+
			"save it again", size)
	}
	header := stream.Consume(int(size))
	if len(header) < int(size) {
		return nil, source.NewCorruptionError("safetensors", io.ErrUnexpectedEOF)
	}
	if err := stream.Reserve(16 * int64(size)); err != nil {
		return nil, err
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(header, &members); err != nil {
		return nil, source.NewCorruptionError("safetensors", err)
	}
	delete(members, "__metadata__")
	entries := map[string]entry{}
	for name, member := range members {
		var parsed entry
		if json.Unmarshal(member, &parsed) != nil ||
			slices.ContainsFunc(parsed.Shape, func(n int) bool { return n < 0 }) {
			return nil, source.Unreadablef("has a corrupt entry for %s in its safetensors header; save it again",
				source.QuoteExcerpt(name))
		}
		entries[name] = parsed
	}
	return entries, nil
}

func readTensor(stream *source.Stream, entry entry, dataStart int64) (*dataset.Matrix, error) {
	dtype, isSupported := tensor.LookUpDtype(numpyCodes[entry.Dtype])
	if !isSupported {
		return nil, source.Invalidf("has the unsupported dtype %s; save x.float()", source.QuoteExcerpt(entry.Dtype))
	}
	// A negative or truncated gap fails the comparison of offsets below.
	_, _ = io.CopyN(io.Discard, stream, entry.Offsets[0]-(stream.Offset()-dataStart))
	start := stream.Offset() - dataStart
	matrix, err := tensor.Read(stream, tensor.Header{Dtype: dtype, Shape: entry.Shape})
	if err == nil && entry.Offsets != [2]int64{start, stream.Offset() - dataStart} {
		return nil, source.Unreadablef("has data_offsets %v, which do not match its shape %v; save it again",
			entry.Offsets, entry.Shape)
	}
	return matrix, err
}
