package gram

import (
	"context"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/quantize"
	"github.com/genscore/genscore/internal/compute/simd"
)

// MaxQuantizedDims is the maximum dimension for Quantize.
const MaxQuantizedDims = quantize.MaxDitheredDims

// quantizedRows holds the centered rows of an operand as int16 codes.
type quantizedRows struct {
	*quantize.Matrix
	rowTerms []float64
	// errors and lowOrder describe the effect of quantization on a kernel mean.
	errors   errorSums
	lowOrder lowOrderTerms
}

// EstimateQuantizeMemory returns an upper bound in bytes for Quantize.
func EstimateQuantizeMemory(rows, dims int) int64 {
	return int64(rows+MaxTileRows)*int64(2*quantize.RowStride(dims)+16) + 8*(2*(MaxShards+1)+2*MaxWorkers())*int64(dims)
}

// Quantize returns an operand of dithered int16 rows, whose dot products are four times as fast as in float64. Operands
// with different seeds have independent errors; see EstimateQuantizationError. rows.Dims must not exceed
// MaxQuantizedDims.
func (k Kernel) Quantize(ctx context.Context, rows Rows, center []float64, seed uint64) (*Operand, error) {
	q := &quantizedRows{
		Matrix: quantize.NewMatrix(simd.Best(), rows.Len, rows.Dims), rowTerms: make([]float64, rows.Len),
	}
	var errors [MaxShards]errorSums
	var lowOrder [MaxShards]lowOrderTerms
	newRow := func() []float64 { return make([]float64, rows.Dims) }
	shardCount := countRowShards(rows.Len)
	err := parallel.ForWithScratch(ctx, shardCount, newRow, func(x []float64, shard int) error {
		random := rand.New(rand.NewPCG(seed, uint64(shard)))
		for i := shard * rows.Len / shardCount; i < (shard+1)*rows.Len/shardCount && ctx.Err() == nil; i++ {
			squaredNorm, maxAbs := rows.subtract(x, i, center)
			lowOrder[shard].exact.add(k, x, squaredNorm)
			codeSquares, step := q.EncodeDithered(i, x, squaredNorm, maxAbs, random)
			scale := q.Scales[i]
			q.rowTerms[i] = k.rowTerm(codeSquares * scale * scale)
			errors[shard].add(k, squaredNorm, step)
			lowOrder[shard].quantized.addQuantized(k, x, q.Row(i)[:rows.Dims], scale, codeSquares)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for shard := range shardCount {
		q.errors.merge(errors[shard])
		q.lowOrder.exact.merge(lowOrder[shard].exact)
		q.lowOrder.quantized.merge(lowOrder[shard].quantized)
	}
	return &Operand{Rows: rows, kernel: k, quantized: q}, nil
}

type int16Multiplier struct {
	a, b      *quantizedRows
	dotScale  float64
	panels    []int16
	dots      []int32
	stride    int
	arguments []float64
}

func newInt16Multiplier(m Matrix, width int) *int16Multiplier {
	return &int16Multiplier{
		a: m.A.quantized, b: m.B.quantized, dotScale: m.A.kernel.dotScale,
		panels: make([]int16, width*m.B.quantized.Depth), dots: make([]int32, MaxTileRows*getTileStride(width)),
		stride: getTileStride(width), arguments: make([]float64, width),
	}
}

func (m *int16Multiplier) loadColumns(tile *Tile) {
	m.b.PackRows(m.panels, tile.FirstCol, tile.FirstCol+tile.Cols)
}

func (m *int16Multiplier) multiply(tile *Tile) {
	m.a.MultiplyRows(m.dots, m.stride, tile.FirstRow, tile.FirstRow+tile.Rows, m.panels, tile.Cols)
}

func (m *int16Multiplier) computeArguments(tile *Tile, i, skip int) []float64 {
	row, col, values := tile.FirstRow+i, tile.FirstCol+skip, m.arguments[:tile.Cols-skip]
	simd.Best().Dequantize(values, m.dots[i*m.stride+skip:], m.b.Scales[col:], m.b.rowTerms[col:],
		m.dotScale*m.a.Scales[row], m.a.rowTerms[row])
	return values
}
