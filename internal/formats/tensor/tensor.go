// Package tensor reads packed numeric arrays, as .npy and safetensors files store them.
package tensor

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/rows"
	"github.com/genscore/genscore/internal/formats/source"
)

// Header describes the packed numbers that follow it.
type Header struct {
	Dtype         Dtype
	Shape         []int
	IsColumnMajor bool
	Columns       []string
}

// Read reads the values that header declares.
func Read(stream *source.Stream, header Header) (*dataset.Matrix, error) {
	if len(header.Shape) == 0 {
		header.Shape = []int{1}
	}
	rowCount, dims, err := stream.Limits.CheckShape(header.Shape)
	if err != nil {
		return nil, err
	}
	dtype := header.Dtype
	if rowCount > math.MaxInt/max(4, dtype.size)/dims {
		return nil, source.TooLargef("declares the shape %v, which exceeds any memory; save it again", header.Shape)
	}
	stream.Reading.Dtype = dtype.Name
	start, size := stream.Offset(), int64(rowCount*dims*dtype.size)
	if err := stream.Limits.CheckDecompressed(size, 1); err != nil && stream.ContainerDepth > 0 {
		return nil, err
	}
	if err := stream.Declare(header.Shape, 4*int64(rowCount*dims)); err != nil {
		return nil, err
	}
	if matrix, err := readMapped(stream, header, rowCount, dims); !errors.Is(err, dataset.ErrNeedsBuilder) {
		return matrix, err
	}
	builder := dataset.NewBuilder(rowCount, dims, stream.Reserve)
	builder.OnChunk = stream.OnChunk
	switch {
	case header.IsColumnMajor && dims > 1:
		err = readColumnMajor(stream, builder, header, rowCount, dims)
	case dtype.Name == "float32" && !dtype.IsBigEndian:
		err = builder.ReadFloat32(stream, rowCount*dims)
	default:
		err = readRowMajor(stream, builder, dtype, rowCount, dims)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, source.Unreadablef("is truncated: its header declares %s values of shape %v, which take %d bytes, "+
			"but only %d follow; save or send it again", dtype.Name, header.Shape, size, stream.Offset()-start)
	}
	if err != nil {
		return nil, err
	}
	return builder.Finish(dataset.Meta{Shape: header.Shape, Columns: header.Columns}), nil
}

func readRowMajor(stream *source.Stream, builder *dataset.Builder, dtype Dtype, rowCount, dims int) error {
	const batchValues = 1 << 13 // Both buffers fit the second-level cache.
	total := rowCount * dims
	values := make([]float64, min(total, batchValues))
	packed := make([]byte, len(values)*dtype.size)
	for offset := 0; offset < total; offset += len(values) {
		values = values[:min(len(values), total-offset)]
		if _, err := io.ReadFull(stream, packed[:len(values)*dtype.size]); err != nil {
			return err
		}
		if n := dtype.decode(values, packed); n < len(values) {
			return dataset.NewCellError(dataset.FormatCell((offset+n)/dims, (offset+n)%dims), dtype.errorReason)
		}
		if err := builder.Append(values); err != nil {
			return err
		}
		if offset == 0 && builder.IsFloat64() {
			if err := stream.Declare([]int{rowCount, dims}, 8*int64(total-len(values))); err != nil {
				return err
			}
		}
		if dtype.Name == "float64" && !dtype.IsBigEndian && builder.IsFloat64() {
			return builder.ReadFloat64(stream, total-offset-len(values))
		}
	}
	return nil
}

// ComputeBlockRows returns how many rows to transpose at a time from a column-major format, so that the cache lines
// that one column writes stay in the first-level cache for the next.
func ComputeBlockRows(rowCount, dims int) int {
	return min(rowCount, max(1, (1<<17)/dims), max(64, rows.BatchValues/dims))
}

// readColumnMajor buffers the whole array, since the first row ends with it, and transposes it in blocks.
func readColumnMajor(stream *source.Stream, builder *dataset.Builder, header Header, rowCount, dims int) error {
	size := header.Dtype.size
	content, err := stream.Spool(int64(rowCount * dims * size))
	if err != nil {
		return err
	}
	if content.Size() < int64(rowCount*dims*size) {
		return io.ErrUnexpectedEOF
	}
	blockRows := ComputeBlockRows(rowCount, dims)
	if err := stream.Reserve(int64(8*(blockRows+1)*dims + (8+size)*blockRows)); err != nil {
		return err
	}
	order, packed := computeColumnMajorOrder(header.Shape[1:], dims), make([]byte, blockRows*size)
	block, column := make([]float64, blockRows*dims), make([]float64, blockRows)
	for start := 0; start < rowCount; start += blockRows {
		if err := stream.Context.Err(); err != nil {
			return err
		}
		column = column[:min(blockRows, rowCount-start)]
		for j, storedIndex := range order {
			offset := int64((storedIndex*rowCount + start) * size)
			if _, err := content.ReadAt(packed[:len(column)*size], offset); err != nil {
				return err
			}
			if n := header.Dtype.decode(column, packed); n < len(column) {
				return dataset.NewCellError(dataset.FormatCell(start+n, j), header.Dtype.errorReason)
			}
			for i, value := range column {
				block[i*dims+j] = value
			}
		}
		if err := builder.Append(block[:len(column)*dims]); err != nil {
			return err
		}
	}
	return nil
}

// computeColumnMajorOrder returns the column-major index of each value of a flattened row.
func computeColumnMajorOrder(shape []int, dims int) []int {
	order := make([]int, dims)
	for j := range order {
		quotient := j
		for _, length := range slices.Backward(shape) {
			order[j] = order[j]*length + quotient%length
			quotient /= length
		}
	}
	return order
}
