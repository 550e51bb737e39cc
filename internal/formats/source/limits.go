package source

import "cmp"

// Limits bound the content of one file or request body. A zero field has its default.
type Limits struct {
	// MaxRows bounds the row count of a dataset (--max-rows).
	MaxRows int
	// MaxDims bounds the number of values in a row (--max-dims).
	MaxDims int
	// MaxDecompressedBytes bounds the decompressed size of a file (--max-decompressed-bytes).
	MaxDecompressedBytes int64
	// MaxNesting bounds the depth of JSON and the number of axes of an array (--max-nesting).
	MaxNesting int
}

// DefaultLimits allow a row to be a 2048 × 2048 color image.
func DefaultLimits() Limits {
	return Limits{MaxRows: 1_000_000_000, MaxDims: 1 << 24, MaxDecompressedBytes: 16 << 30, MaxNesting: 64}
}

func (l Limits) applyDefaults() Limits {
	defaults := DefaultLimits()
	return Limits{
		MaxRows:              cmp.Or(l.MaxRows, defaults.MaxRows),
		MaxDims:              cmp.Or(l.MaxDims, defaults.MaxDims),
		MaxDecompressedBytes: cmp.Or(l.MaxDecompressedBytes, defaults.MaxDecompressedBytes),
		MaxNesting:           cmp.Or(l.MaxNesting, defaults.MaxNesting),
	}
}

// CheckRows enforces MaxRows.
func (l Limits) CheckRows(rowCount int) error {
	if rowCount > l.MaxRows {
		return TooLargef("has more than %d rows; send fewer, or raise --max-rows", l.MaxRows)
	}
	return nil
}

// CheckDims enforces MaxDims.
func (l Limits) CheckDims(dims int) error {
	if dims > l.MaxDims {
		return l.newDimsError()
	}
	return nil
}

func (l Limits) newDimsError() error {
	return TooLargef("has more than %d values in a row; send fewer, or raise --max-dims", l.MaxDims)
}

// CheckRowBytes bounds a row of text that must be buffered.
func (l Limits) CheckRowBytes(size int) error {
	if maxBytes := 1<<20 + 4*min(l.MaxDims, 1<<28); size > maxBytes {
		return TooLargef("has a row of more than %d bytes of text; send it as .npy, or raise --max-dims", maxBytes)
	}
	return nil
}

// CheckDecompressed enforces MaxDecompressedBytes for count elements of elementBytes each.
func (l Limits) CheckDecompressed(count, elementBytes int64) error {
	if count > l.MaxDecompressedBytes/elementBytes {
		return TooLargef("expands to more than %d bytes; send less, or raise --max-decompressed-bytes",
			l.MaxDecompressedBytes)
	}
	return nil
}

// CheckNesting enforces MaxNesting.
func (l Limits) CheckNesting(depth int) error {
	if depth > l.MaxNesting {
		return TooLargef("is nested more than %d deep; flatten it, or raise --max-nesting", l.MaxNesting)
	}
	return nil
}

// CheckShape validates a declared shape, and flattens all axes but the first.
func (l Limits) CheckShape(shape []int) (rowCount, dims int, err error) {
	dims = 1
	for _, length := range shape[1:] {
		if length > 0 && dims > l.MaxDims/length {
			return 0, 0, l.newDimsError()
		}
		dims *= length
	}
	if err := cmp.Or(l.CheckNesting(len(shape)), l.CheckRows(shape[0])); err != nil {
		return 0, 0, err
	}
	if shape[0] == 0 || dims == 0 {
		return 0, 0, ErrEmpty
	}
	return shape[0], dims, nil
}
