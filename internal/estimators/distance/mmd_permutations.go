package distance

import (
	"context"
	"math/bits"
	"math/rand/v2"

	"github.com/genscore/genscore/internal/compute/gram"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

// tieTolerance, relative to the statistic's null standard deviation, exceeds the difference that int16 kernel values
// can cause between tied labelings, and is too small to change a p-value otherwise.
const tieTolerance = 1e-3

func estimatePermutationMemory(rows, dims, permutations int) int64 {
	return gram.EstimateSignedSumsMemory(rows, dims, permutations+1) + gram.EstimateQuantizeMemory(rows, dims) +
		8*int64(rows)
}

// runPermutationTest returns the fraction of labelings of the pooled rows, including the observed one, whose distance
// is at least the observed. The pool is shuffled and all labelings are evaluated alike, so rounding cannot favor the
// observed one.
func (d mmdEstimator) runPermutationTest(
	ctx context.Context, permutations int, isQuantized bool, random *rand.Rand,
) (float64, error) {
	n, all := d.matrices[0].Rows(), d.matrices[0].Rows()+d.matrices[1].Rows()
	order := random.Perm(all)
	pool := gram.ConcatRows(gram.AllRows(d.matrices[0]), gram.AllRows(d.matrices[1])).Select(order)
	signs, err := drawLabelings(ctx, order, n, permutations, random.Uint64())
	if err != nil {
		return 0, err
	}
	subsample := d.kernel.NewOperand(pool.SubsampleStrided(pilotRows))
	typical, err := gram.Matrix{A: subsample, B: subsample}.ComputeSums(progress.Span(ctx, 0, 0))
	if err != nil {
		return 0, err
	}
	side, meanKernelValue := d.kernel.NewOperand(pool), typical.Total/float64(subsample.Len*(subsample.Len-1))
	if isQuantized {
		if side, err = d.kernel.Quantize(ctx, pool, d.kernel.ChooseCenter(pool), 0); err != nil {
			return 0, err
		}
	}
	sums, err := side.ComputeSignedSums(ctx, signs, meanKernelValue)
	if err != nil {
		return 0, err
	}

	// The weights of an ordered pair of real rows, of generated rows, and of one of each.
	reals, otherCount, self := float64(n), float64(all-n), 1.0
	if d.biased {
		self = 0
	}
	realWeight, generatedWeight, crossWeight := 1/(reals*(reals-self)), 1/(otherCount*(otherCount-self)),
		-1/(reals*otherCount)
	// With sᵢ = ±1 for the label, a pair's weight is a constant + linearWeight × (sᵢ + sⱼ)/2 + quadraticWeight × sᵢsⱼ.
	linearWeight, quadraticWeight := (realWeight-generatedWeight)/2, (realWeight+generatedWeight-2*crossWeight)/4
	statistic := func(labeling int) float64 {
		return linearWeight*sums.Linear[labeling] + quadraticWeight*sums.Quadratic[labeling]
	}
	// Under the null hypothesis the statistic's standard deviation is about FrobeniusNorm/nm.
	minimum, count := statistic(0)+tieTolerance*sums.FrobeniusNorm*crossWeight, 0
	for labeling := range signs.Count {
		if statistic(labeling) >= minimum {
			count++
		}
	}
	return float64(count) / float64(signs.Count), nil
}

// drawLabelings assigns +1 to n of the pooled rows in each labeling. The first labeling is the observed one.
func drawLabelings(ctx context.Context, order []int, n, permutations int, seed uint64) (gram.Signs, error) {
	signs := gram.NewSigns(len(order), permutations+1)
	const labelingsPerTask = 64 // The labelings that share a cache line.
	err := parallel.ForRanges(ctx, signs.Count, labelingsPerTask, func(from, to int) error {
		source, taken := rand.NewPCG(seed, uint64(from)), make([]uint64, to-from)
		for i := range order {
			// Selection sampling: each row is selected with the probability that yields n in total.
			row, residual := signs.Row(i)[from:to], uint64(len(order)-i)
			for j := range row {
				position, _ := bits.Mul64(source.Uint64(), residual)
				take := (position - (uint64(n) - taken[j])) >> 63
				row[j], taken[j] = 2*int8(take)-1, taken[j]+take
			}
		}
		return nil
	})
	for i, row := range order {
		if signs.Row(i)[0] = -1; row < n {
			signs.Row(i)[0] = 1
		}
	}
	return signs, err
}
