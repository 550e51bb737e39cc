package dataset

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/problem"
)

type float interface{ float32 | float64 }

// Memory is allocated in increments that grow with the input.
const (
	initialCapacity = 1 << 11
	growthFactor    = 4
	slabBytes       = 16 << 20
	// batchValues are read and validated at a time, while they are in the cache.
	batchValues = 1 << 16
)

// Builder builds a Matrix from streamed values in row-major order. It validates them, computes their extent and hashes
// full chunks concurrently. It is unusable after an error, and needs no cleanup.
type Builder struct {
	// OnChunk, unless nil, receives each chunk once it is full and valid. WriteTo writes the same slices, unless the
	// matrix is converted to float64 later.
	OnChunk func(values []byte)

	content *content
	reserve func(bytes int64) error
	// count values have been appended, of at most maxCount.
	count, maxCount int
	// slab32 and slab64 are the unused remainder of the newest allocation.
	slab32 []float32
	slab64 []float64
}

// NewBuilder starts a matrix with dims ≥ 1 values in a row. A positive rows is the maximum row count; memory is still
// allocated only as values arrive. reserve, unless nil, is called before each allocation.
func NewBuilder(rows, dims int, reserve func(bytes int64) error) *Builder {
	b := &Builder{reserve: reserve, maxCount: math.MaxInt, content: &content{
		dims: dims, shift: computeChunkShift(dims), chunks32: [][]float32{}, extent: Extent{FirstInfinite: -1},
	}}
	if rows > 0 && rows <= math.MaxInt/dims {
		b.maxCount = rows * dims
	}
	return b
}

// Append adds values, which need not be whole rows. It refuses NaN and +Inf.
func (b *Builder) Append(values []float64) error {
	for len(values) > 0 {
		appendPrefix := b.appendFloat64
		if b.content.chunks32 != nil {
			appendPrefix = b.appendFloat32
		}
		n, err := appendPrefix(values[:min(len(values), batchValues)])
		if err != nil {
			return err
		}
		values = values[n:]
	}
	return nil
}

func (b *Builder) appendFloat32(values []float64) (int, error) {
	if float64(float32(values[0])) != values[0] {
		return 0, b.convertToFloat64()
	}
	space, err := getFreeSpace(b, &b.content.chunks32, &b.slab32, len(values))
	if err != nil {
		return 0, err
	}
	space = space[:simd.Best().ToFloat32(space, values[:len(space)])]
	return len(space), commit(b, b.content.chunks32, space, b.content.extent.scanFloat32)
}

func (b *Builder) appendFloat64(values []float64) (int, error) {
	space, err := getFreeSpace(b, &b.content.chunks64, &b.slab64, len(values))
	if err != nil {
		return 0, err
	}
	return copy(space, values), commit(b, b.content.chunks64, space, b.content.extent.scanFloat64)
}

// ReadFloat32 reads count little-endian float32 values without copying. IsFloat64 must be false. It returns the errors
// of io.ReadFull.
func (b *Builder) ReadFloat32(r io.Reader, count int) error {
	return readInto(b, &b.content.chunks32, &b.slab32, b.content.extent.scanFloat32, r, count)
}

// ReadFloat64 is ReadFloat32 for float64 values. IsFloat64 must be true.
func (b *Builder) ReadFloat64(r io.Reader, count int) error {
	return readInto(b, &b.content.chunks64, &b.slab64, b.content.extent.scanFloat64, r, count)
}

func readInto[T float](b *Builder, chunks *[][]T, slab *[]T, scan func([]T, int) int, r io.Reader, count int) error {
	for count > 0 {
		space, err := getFreeSpace(b, chunks, slab, min(count, batchValues))
		if err != nil {
			return err
		}
		if _, err := io.ReadFull(r, reinterpret[byte](space)); err != nil {
			return err
		}
		if err := commit(b, *chunks, space, scan); err != nil {
			return err
		}
		count -= len(space)
	}
	return nil
}

// IsFloat64 reports whether a value was not exact in float32, so that all are stored as float64.
func (b *Builder) IsFloat64() bool { return b.content.chunks32 == nil }

// Finish returns the matrix. The last row must be complete. meta.Shape defaults to rows × dims.
func (b *Builder) Finish(meta Meta) *Matrix {
	b.content.rows = b.count / b.content.dims
	b.content.unusedBytes = int64(4*len(b.slab32) + 8*len(b.slab64))
	b.content.extentOnce.Do(func() {})
	if meta.Shape == nil {
		meta.Shape = []int{b.content.rows, b.content.dims}
	}
	return &Matrix{Meta: meta, content: b.content}
}

// Footprint is Bytes plus the unused capacity, the column names and the class names.
func (s *Matrix) Footprint() int64 {
	bytes := s.SizeBytes() + s.unusedBytes
	if n := len(s.chunks32); n > 0 {
		bytes += 4 * int64(cap(s.chunks32[n-1])-len(s.chunks32[n-1]))
	} else if n := len(s.chunks64); n > 0 {
		bytes += 8 * int64(cap(s.chunks64[n-1])-len(s.chunks64[n-1]))
	}
	for _, name := range slices.Concat(s.Columns, s.classes) {
		bytes += 16 + int64(len(name))
	}
	return bytes
}

func (b *Builder) chunkLength() int { return b.content.dims << b.content.shift }

// getFreeSpace returns capacity for between 1 and maxLength values after the last value.
func getFreeSpace[T float](b *Builder, chunks *[][]T, slab *[]T, maxLength int) (space []T, err error) {
	length := b.chunkLength()
	if len(*chunks) == b.count/length {
		*chunks = append(*chunks, nil)
	}
	last := &(*chunks)[len(*chunks)-1]
	if len(*last) == cap(*last) {
		if b.count < length {
			// The first chunk grows by copying, so that a small matrix stays small.
			var grown []T
			grown, err = allocate[T](b, min(length, b.maxCount, max(initialCapacity, maxLength, growthFactor*b.count)))
			*last = grown[:copy(grown, *last)]
		} else {
			*last, err = allocateChunk(b, slab, b.count)
		}
	}
	return (*last)[len(*last):min(cap(*last), len(*last)+maxLength)], err
}

// allocateChunk returns an empty chunk from a slab, for the values that begin at offset.
func allocateChunk[T float](b *Builder, slab *[]T, offset int) (chunk []T, err error) {
	length := b.chunkLength()
	if len(*slab) == 0 {
		chunks := min(b.count/length*growthFactor, slabBytes/sizeOf[T]()/length)
		if b.maxCount == math.MaxInt {
			chunks = min(chunks, b.count/length/growthFactor) // The end of the last slab is wasted.
		}
		if *slab, err = allocate[T](b, min(max(1, chunks)*length, b.maxCount-offset)); err != nil {
			return nil, err
		}
	}
	n := min(length, len(*slab))
	chunk, *slab = (*slab)[:0:n], (*slab)[n:]
	return chunk, nil
}

func allocate[T float](b *Builder, n int) ([]T, error) {
	if n <= 0 {
		return nil, fmt.Errorf("more values than the %d declared", b.maxCount)
	}
	if err := reserveBytes(b.reserve, n*sizeOf[T]()); err != nil {
		return nil, fmt.Errorf("reserving memory: %w", err)
	}
	return hugepage.MakeUninitialized[T](n), nil
}

// commit validates the values that were written to the free space of the last chunk, and appends them.
func commit[T float](b *Builder, chunks [][]T, values []T, scan func([]T, int) int) error {
	if invalidIndex := scan(values, b.count); invalidIndex >= 0 {
		position := b.count + invalidIndex
		return NewCellError(FormatCell(position/b.content.dims, position%b.content.dims),
			DescribeNonFinite(float64(values[invalidIndex])))
	}
	last := len(chunks) - 1
	chunks[last] = chunks[last][:len(chunks[last])+len(values)]
	b.count += len(values)
	if len(chunks[last]) == b.chunkLength() {
		hash := sync.OnceValue(b.content.newChunkHasher(last))
		b.content.digests = append(b.content.digests, hash)
		go hash()
		if b.OnChunk != nil {
			b.OnChunk(reinterpret[byte](chunks[last]))
		}
	}
	return nil
}

func (b *Builder) convertToFloat64() error {
	chunks32 := b.content.chunks32
	b.content.chunks32, b.slab32 = nil, nil
	for i, chunk := range chunks32 {
		var chunks64 []float64
		var err error
		if b.count < b.chunkLength() {
			chunks64, err = allocate[float64](b, cap(chunk))
		} else {
			chunks64, err = allocateChunk(b, &b.slab64, i*b.chunkLength())
		}
		if err != nil {
			return err
		}
		simd.Best().ToFloat64(chunks64[:len(chunk)], chunk)
		b.content.chunks64, chunks32[i] = append(b.content.chunks64, chunks64[:len(chunk)]), nil
	}
	return nil
}

// FormatCell formats the location of a cell for an error message.
func FormatCell(row, column int) string {
	return fmt.Sprintf("row %d, column %d (counted from 0)", row, column)
}

// FormatNamedCell is FormatCell for a column with a name.
func FormatNamedCell(row, column int, name string) string {
	return fmt.Sprintf("%s named %.60q", FormatCell(row, column), name)
}

// FormatExcludeHint explains how to exclude a column, by its index if the parameter columns cannot express its name.
func FormatExcludeHint(index int, name string) string {
	if name == "" || strings.Contains(name, ",") {
		name = strconv.Itoa(index)
	}
	return fmt.Sprintf("exclude the column with the parameter columns=-%.80s", name)
}

// DescribeNonFinite returns the reason for NewCellError for NaN or +Inf.
func DescribeNonFinite(v float64) string {
	if math.IsNaN(v) {
		return "is NaN; remove that row or fill in the value"
	}
	return "is Infinity; remove that row or replace the value"
}

// NewCellError returns the error for an invalid value.
func NewCellError(cell, reason string) error {
	return problem.New(problem.Invalid, "", "%s %s", cell, reason)
}
