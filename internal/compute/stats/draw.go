package stats

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

// valuesPerStream is the number of values drawn from one random stream, unless a single row has more.
const valuesPerStream = 1 << 15

// DrawRows calls draw in parallel on count zeroed rows. Each block of rows has its own stream, seeded from random, so
// the result does not depend on the core count.
func DrawRows(
	ctx context.Context, count, dims int, random *rand.Rand, draw func(row []float64, random *rand.Rand),
) ([]float64, error) {
	blockRows := max(1, valuesPerStream/dims)
	seeds := make([][2]uint64, (count+blockRows-1)/blockRows)
	for i := range seeds {
		seeds[i] = [2]uint64{random.Uint64(), random.Uint64()}
	}
	values := hugepage.Make[float64](count * dims)
	return values, parallel.ForRanges(ctx, count, blockRows, func(from, to int) error {
		seed := seeds[from/blockRows]
		stream := &paddedStream{PCG: *rand.NewPCG(seed[0], seed[1])}
		blockRandom := rand.New(stream)
		for row := range slices.Chunk(values[from*dims:to*dims], dims) {
			draw(row, blockRandom)
		}
		progress.Report(ctx, float64(to)/float64(count))
		return nil
	})
}

// paddedStream is padded to whole cache lines, to avoid false sharing.
type paddedStream struct {
	rand.PCG
	_ [112]byte
}
