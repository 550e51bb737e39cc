package tensor

import (
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// readMapped reads the row-major values of a mapped file on all cores, and floats without a copy. It returns
// dataset.ErrNeedsBuilder, and consumes nothing, for any other input.
func readMapped(stream *source.Stream, header Header, rowCount, dims int) (matrix *dataset.Matrix, err error) {
	dtype, packed, count := header.Dtype, stream.PeekMapped(), rowCount*dims
	if len(packed) < count*dtype.size || dtype.IsBigEndian || header.IsColumnMajor && dims > 1 || dtype.size > 8 {
		return nil, dataset.ErrNeedsBuilder
	}
	packed = packed[:count*dtype.size]
	// As in a Builder, the values are stored as float32 if all are exact in it.
	isFloat64 := dtype.Name == "float64" && !isExactInFloat32(packed)
	storedBytes := 4 * int64(count)
	if isFloat64 {
		storedBytes *= 2
	}
	// A Builder then draws on the same reservation.
	if err := stream.ReserveAhead(storedBytes); err != nil {
		return nil, err
	}
	switch meta := (dataset.Meta{Shape: header.Shape, Columns: header.Columns}); {
	case isFloat64:
		matrix, err = dataset.Adopt[float64](stream.Context, packed, dims, meta)
	case dtype.Name == "float32":
		matrix, err = dataset.Adopt[float32](stream.Context, packed, dims, meta)
	default:
		matrix, err = dataset.ConvertToFloat32(stream.Context, rowCount, dims, meta,
			func(dst []float64, offset int) bool {
				return dtype.convert(dst, packed[offset*dtype.size:]) == len(dst)
			})
	}
	if err == nil {
		err = stream.Reserve(storedBytes)
	}
	if err != nil {
		return nil, err
	}
	return matrix, stream.SkipMapped(len(packed))
}

// isExactInFloat32 tests a prefix of packed float64 values, which nearly always decides for all.
func isExactInFloat32(packed []byte) bool {
	const maxCount = 1 << 12
	values := make([]float64, min(len(packed)/8, maxCount))
	convertFloat64(values, packed)
	return simd.Best().ToFloat32(make([]float32, len(values)), values) == len(values)
}
