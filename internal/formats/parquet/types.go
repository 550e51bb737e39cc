package parquet

import (
	"encoding/binary"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/x448/float16"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/columnar"
)

var timeUnits = map[schema.TimeUnitType]time.Duration{
	schema.TimeUnitMillis: time.Millisecond, schema.TimeUnitMicros: time.Microsecond,
	schema.TimeUnitNanos: time.Nanosecond,
}

// classifyType takes a durationUnit of 0 for a column that is no duration.
func classifyType(descriptor *schema.Column, durationUnit time.Duration) columnar.Kind {
	switch descriptor.LogicalType().(type) {
	case schema.DecimalLogicalType, schema.Float16LogicalType, schema.TimeLogicalType:
		return columnar.Float
	case schema.DateLogicalType, schema.TimestampLogicalType:
		return columnar.Timestamp
	case schema.IntervalLogicalType, schema.BSONLogicalType, schema.GeometryLogicalType, schema.GeographyLogicalType:
		return columnar.Unsupported
	}
	switch types := parquet.Types; descriptor.PhysicalType() {
	case types.Float, types.Double:
		return columnar.Float
	case types.Int96:
		return columnar.Timestamp
	case types.ByteArray, types.FixedLenByteArray:
		return columnar.Text
	}
	if durationUnit != 0 {
		return columnar.Float
	}
	return columnar.Integer
}

// decodeFunc reads up to len(cells) levels of the current page, and converts the non-null values to the first cells.
type decodeFunc func(
	cells []float64, definitionLevels, repetitionLevels []int16,
) (levelCount, valueCount int, err error)

type typedReader[T any] interface {
	ReadBatchInPage(length int64, values []T, definitionLevels, repetitionLevels []int16) (int64, int, error)
}

func decodeBatches[T any](reader typedReader[T], convert func(cells []float64, values []T)) decodeFunc {
	var values []T
	return func(cells []float64, definitionLevels, repetitionLevels []int16) (int, int, error) {
		if values == nil {
			values = make([]T, len(cells))
		}
		levelCount, valueCount,
			err := reader.ReadBatchInPage(int64(len(cells)), values, definitionLevels, repetitionLevels)
		convert(cells, values[:valueCount])
		return int(levelCount), valueCount, err
	}
}

func decodeEach[T any](reader typedReader[T], convert func(value T) float64) decodeFunc {
	return decodeBatches(reader, func(cells []float64, values []T) {
		for i, value := range values {
			cells[i] = convert(value)
		}
	})
}

func convertFloats[T float32 | float64](cells []float64, values []T) {
	for i, value := range values {
		cells[i] = float64(value)
	}
}

func newDecoder(reader file.ColumnChunkReader, encoder *columnar.Encoder, durationUnit time.Duration) decodeFunc {
	logicalType := reader.Descriptor().LogicalType()
	switch reader := reader.(type) {
	case *file.Float32ColumnChunkReader:
		return decodeBatches(reader, convertFloats[float32])
	case *file.Float64ColumnChunkReader:
		return decodeBatches(reader, convertFloats[float64])
	case *file.BooleanColumnChunkReader:
		return decodeEach(reader, encoder.EncodeBoolean)
	case *file.Int32ColumnChunkReader:
		if integer, ok := logicalType.(schema.IntLogicalType); ok && !integer.IsSigned() {
			return decodeEach(reader, func(value int32) float64 { return float64(uint32(value)) })
		}
		convert := newIntegerConverter(logicalType, encoder, 0)
		return decodeEach(reader, func(value int32) float64 { return convert(int64(value)) })
	case *file.Int64ColumnChunkReader:
		return decodeEach(reader, newIntegerConverter(logicalType, encoder, durationUnit))
	case *file.Int96ColumnChunkReader:
		return decodeEach(reader, convertInt96)
	case *file.ByteArrayColumnChunkReader:
		convert := newBinaryConverter(logicalType, encoder.EncodeText)
		return decodeEach(reader, func(value parquet.ByteArray) float64 { return convert(value) })
	default:
		convert := newBinaryConverter(logicalType, encoder.EncodeIdentifier)
		return decodeEach(reader.(*file.FixedLenByteArrayColumnChunkReader),
			func(value parquet.FixedLenByteArray) float64 { return convert(value) })
	}
}

func newIntegerConverter(
	logicalType schema.LogicalType, encoder *columnar.Encoder, unit time.Duration) func(int64,
) float64 {
	switch logicalType := logicalType.(type) {
	case schema.DateLogicalType:
		return func(days int64) float64 { return float64(days) * columnar.SecondsPerDay }
	case schema.TimestampLogicalType:
		unit = timeUnits[logicalType.TimeUnit()]
		return func(ticks int64) float64 { return columnar.ConvertTimestamp(ticks, unit) }
	case schema.TimeLogicalType:
		unit = timeUnits[logicalType.TimeUnit()]
	case schema.DecimalLogicalType:
		unscaled := new(big.Int)
		return func(value int64) float64 {
			return columnar.ConvertDecimal(unscaled.SetInt64(value), logicalType.Scale())
		}
	case schema.IntLogicalType:
		if !logicalType.IsSigned() {
			return func(value int64) float64 { return columnar.EncodeInteger(encoder, uint64(value)) }
		}
	}
	if unit != 0 {
		return func(ticks int64) float64 { return columnar.ConvertDuration(ticks, unit) }
	}
	return func(value int64) float64 { return columnar.EncodeInteger(encoder, value) }
}

// convertInt96 converts the timestamps of Spark and Impala: nanoseconds of the day, then the Julian day.
func convertInt96(value parquet.Int96) float64 {
	const unixEpochJulianDay = 2440588
	days := int64(binary.LittleEndian.Uint32(value[8:])) - unixEpochJulianDay
	return dataset.ToSeconds(time.Unix(days*columnar.SecondsPerDay, int64(binary.LittleEndian.Uint64(value[:8]))))
}

func newBinaryConverter(logicalType schema.LogicalType, encodeText func([]byte) float64) func([]byte) float64 {
	switch logicalType := logicalType.(type) {
	case schema.Float16LogicalType:
		return func(value []byte) float64 {
			return float64(float16.Frombits(binary.LittleEndian.Uint16(value)).Float32())
		}
	case schema.DecimalLogicalType:
		unscaled := new(big.Int)
		return func(value []byte) float64 {
			// The value is in big-endian two's complement.
			if unscaled.SetBytes(value); len(value) > 0 && value[0] >= 0x80 {
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(value))))
			}
			return columnar.ConvertDecimal(unscaled, logicalType.Scale())
		}
	}
	return encodeText
}
