// Package markov scores and draws sequences of states from a first-order Markov chain.
package markov

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

// sumTolerance accepts rows that were rounded to float32 or to five decimals.
const sumTolerance = 1e-4

// Chain is a Markov chain whose initial distribution is its unique stationary distribution.
type Chain struct {
	transitions   blas64.General
	logStationary []float64
}

// EstimateMemory returns an upper bound in bytes for constructing or sampling a chain.
func EstimateMemory(transitions *dataset.Matrix) int64 {
	return 16*int64(transitions.Rows()+8)*int64(transitions.Dims()) + linalg.EstimateGemmMemory(transitions.Rows())
}

// Validate checks that transitions is a square row-stochastic matrix. The caller sets the error's field.
func Validate(transitions *dataset.Matrix) error {
	if transitions.Dims() != transitions.Rows() {
		return problem.New(problem.Invalid, "",
			"has shape %v; send a square matrix, where row i holds the probabilities of the state after i",
			transitions.Shape)
	}
	row := make([]float64, transitions.Dims())
	for i := range transitions.Rows() {
		if j := floats.MinIdx(transitions.CopyRow(row, i)); row[j] < 0 {
			return problem.New(problem.Invalid, "",
				"row %d, column %d (counted from 0) is negative; send probabilities, not logits", i, j)
		}
		if sum := floats.Sum(row); math.Abs(sum-1) > sumTolerance {
			return problem.New(problem.Invalid, "",
				"row %d (counted from 0) sums to %.8g, but each row must sum to 1; "+
					"divide it by its sum, or transpose the matrix if its columns sum to 1", i, sum)
		}
	}
	return nil
}

// New requires transitions to have passed Validate. It returns an error without a field if the stationary distribution
// is not unique.
func New(ctx context.Context, transitions *dataset.Matrix) (*Chain, error) {
	n := transitions.Rows()
	matrix := blas64.General{Rows: n, Cols: n, Stride: n, Data: transitions.Values()}
	logStationary, err := computeLogStationary(ctx, matrix)
	return &Chain{transitions: matrix, logStationary: logStationary}, err
}

// Stationary returns the distribution π with πP = π.
func (c *Chain) Stationary() []float64 {
	probabilities := make([]float64, len(c.logStationary))
	for i, logProbability := range c.logStationary {
		probabilities[i] = math.Exp(logProbability)
	}
	return probabilities
}

// LogProbabilities returns log π(x₀) + Σ log P(xₜ₋₁, xₜ) for each row, or an error without a field for an invalid
// state.
func (c *Chain) LogProbabilities(ctx context.Context, sequences *dataset.Matrix) ([]float64, error) {
	logs, length := make([]float64, sequences.Rows()), sequences.Dims()
	return logs, estimators.ForEachRowBlock(ctx, func(b estimators.Block) error {
		for i := range b.Rows {
			row, invalidIndex := b.Values[0][i*length:][:length], 0
			if logs[b.First+i], invalidIndex = c.logProbability(row); invalidIndex >= 0 {
				return problem.New(problem.Invalid, "",
					"row %d, column %d (counted from 0) is %g, which is no state; "+
						"send whole numbers from 0 to %d, one sequence to a row",
					b.First+i, invalidIndex, row[invalidIndex], c.transitions.Rows-1)
			}
		}
		return nil
	}, sequences)
}

// logProbability also returns the index of the first invalid state, or −1.
func (c *Chain) logProbability(sequence []float64) (sum float64, invalidIndex int) {
	// Probabilities are multiplied until they near underflow, to save logarithms.
	const minProduct = 1e-290
	product, previous, states, steps := 1.0, 0, c.transitions.Rows, c.transitions.Data
	for t, value := range sequence {
		state := int(value)
		if float64(state) != value || uint(state) >= uint(states) {
			return 0, t
		}
		if step := steps[previous*states+state]; t == 0 {
			sum = c.logStationary[state]
		} else if product*step > minProduct {
			product *= step
		} else {
			sum, product = sum+math.Log(product)+math.Log(step), 1
		}
		previous = state
	}
	return sum + math.Log(product), -1
}

// Sample returns count random sequences of the given length, in row-major order.
func (c *Chain) Sample(ctx context.Context, count, length int, random *rand.Rand) ([]float64, error) {
	successors := make([]stats.Categorical, c.transitions.Rows)
	if err := parallel.For(ctx, len(successors), func(i int) error {
		successors[i] = stats.NewCategorical(linalg.Row(c.transitions, i))
		return nil
	}); err != nil {
		return nil, err
	}
	initial := stats.NewCategorical(c.Stationary())
	return stats.DrawRows(ctx, count, length, random, func(sequence []float64, random *rand.Rand) {
		next := initial
		for t := range sequence {
			state := next.Draw(random)
			sequence[t], next = float64(state), successors[state]
		}
	})
}
