package arrow

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/x448/float16"

	"github.com/genscore/genscore/internal/formats/columnar"
)

func getStorageType(dataType arrow.DataType) arrow.DataType {
	if extension, isExtension := dataType.(arrow.ExtensionType); isExtension {
		return extension.StorageType()
	}
	return dataType
}

func getStorage(values arrow.Array) arrow.Array {
	if extension, isExtension := values.(array.ExtensionArray); isExtension {
		return extension.Storage()
	}
	return values
}

// FindElementType returns the innermost type of nested lists, or else dataType.
func FindElementType(dataType arrow.DataType) (elementType arrow.DataType, isList bool) {
	if list, ok := getStorageType(dataType).(arrow.ListLikeType); ok {
		elementType, _ = FindElementType(list.Elem())
		return elementType, true
	}
	return getStorageType(dataType), false
}

func classifyType(dataType arrow.DataType) columnar.Kind {
	if dictionary, isDictionary := dataType.(*arrow.DictionaryType); isDictionary {
		return classifyType(dictionary.ValueType)
	}
	switch id := dataType.ID(); {
	case arrow.IsInteger(id), id == arrow.BOOL, id == arrow.NULL:
		return columnar.Integer
	case arrow.IsFloating(id), id == arrow.FLOAT16, id == arrow.DECIMAL128, id == arrow.DECIMAL256,
		id == arrow.DURATION, id == arrow.TIME32, id == arrow.TIME64:
		return columnar.Float
	case id == arrow.TIMESTAMP, id == arrow.DATE32, id == arrow.DATE64:
		return columnar.Timestamp
	case arrow.IsBaseBinary(id), id == arrow.STRING_VIEW, id == arrow.BINARY_VIEW, id == arrow.FIXED_SIZE_BINARY:
		return columnar.Text
	}
	return columnar.Unsupported
}

type exactNumber interface {
	int8 | int16 | int32 | uint8 | uint16 | uint32 | float32 | float64
}

func newNumberGetter[T exactNumber](values []T) func(int) float64 {
	return func(i int) float64 { return float64(values[i]) }
}

// newCellGetter returns the function that converts a non-null element of a type that classifyType supports.
func newCellGetter(values arrow.Array, encoder *columnar.Encoder) func(i int) float64 {
	var unit time.Duration
	if temporal, hasUnit := values.DataType().(arrow.TemporalWithUnit); hasUnit {
		unit = temporal.TimeUnit().Multiplier()
	}
	switch values := values.(type) {
	case *array.Int8:
		return newNumberGetter(values.Int8Values())
	case *array.Int16:
		return newNumberGetter(values.Int16Values())
	case *array.Int32:
		return newNumberGetter(values.Int32Values())
	case *array.Uint8:
		return newNumberGetter(values.Uint8Values())
	case *array.Uint16:
		return newNumberGetter(values.Uint16Values())
	case *array.Uint32:
		return newNumberGetter(values.Uint32Values())
	case *array.Float32:
		return newNumberGetter(values.Float32Values())
	case *array.Float64:
		return newNumberGetter(values.Float64Values())
	case *array.Float16:
		return func(i int) float64 { return float64(float16.Frombits(values.Value(i).Uint16()).Float32()) }
	case *array.Int64:
		return func(i int) float64 { return columnar.EncodeInteger(encoder, values.Value(i)) }
	case *array.Uint64:
		return func(i int) float64 { return columnar.EncodeInteger(encoder, values.Value(i)) }
	case *array.Boolean:
		return func(i int) float64 { return encoder.EncodeBoolean(values.Value(i)) }
	case *array.Decimal128:
		scale := values.DataType().(arrow.DecimalType).GetScale()
		return func(i int) float64 { return columnar.ConvertDecimal(values.Value(i).BigInt(), scale) }
	case *array.Decimal256:
		scale := values.DataType().(arrow.DecimalType).GetScale()
		return func(i int) float64 { return columnar.ConvertDecimal(values.Value(i).BigInt(), scale) }
	case *array.Duration:
		return func(i int) float64 { return columnar.ConvertDuration(int64(values.Value(i)), unit) }
	case *array.Time32:
		return func(i int) float64 { return columnar.ConvertDuration(int64(values.Value(i)), unit) }
	case *array.Time64:
		return func(i int) float64 { return columnar.ConvertDuration(int64(values.Value(i)), unit) }
	case *array.Timestamp:
		return func(i int) float64 { return columnar.ConvertTimestamp(int64(values.Value(i)), unit) }
	case *array.Date32:
		return func(i int) float64 { return float64(values.Value(i)) * columnar.SecondsPerDay }
	case *array.Date64:
		return func(i int) float64 { return columnar.ConvertTimestamp(int64(values.Value(i)), time.Millisecond) }
	case *array.FixedSizeBinary:
		return func(i int) float64 { return encoder.EncodeIdentifier(values.Value(i)) }
	case interface{ Value(i int) string }:
		return func(i int) float64 { return encoder.EncodeText([]byte(values.Value(i))) }
	case interface{ Value(i int) []byte }:
		return func(i int) float64 { return encoder.EncodeText(values.Value(i)) }
	case *array.Dictionary:
		entries := values.Dictionary()
		getEntry := newCellGetter(entries, encoder)
		return func(i int) float64 {
			if index := values.GetValueIndex(i); !entries.IsNull(index) {
				return getEntry(index)
			}
			return math.NaN()
		}
	}
	return func(int) float64 { return math.NaN() } // The null type.
}
