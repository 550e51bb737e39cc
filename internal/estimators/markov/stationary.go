package markov

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/genscore/genscore/internal/compute/hugepage"
	"github.com/genscore/genscore/internal/compute/linalg"
	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/compute/simd"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// computeLogStationary returns the log of the stationary distribution, which is −Inf for transient states.
func computeLogStationary(ctx context.Context, p blas64.General) ([]float64, error) {
	class, err := findClosedClass(p)
	if err != nil {
		return nil, err
	}
	restricted := blas64.General{
		Rows: len(class), Cols: len(class), Stride: len(class), Data: hugepage.Make[float64](len(class) * len(class)),
	}
	for i, from := range class {
		dst, src := linalg.Row(restricted, i), linalg.Row(p, from)
		for j, to := range class {
			dst[j] = src[to]
		}
	}
	inClass, err := solveGTH(ctx, restricted)
	if err != nil {
		return nil, err
	}
	logs := slices.Repeat([]float64{math.Inf(-1)}, p.Rows)
	for i, state := range class {
		logs[state] = inClass[i]
	}
	return logs, nil
}

// findClosedClass returns the states of the closed communicating class. The stationary distribution is unique if and
// only if there is exactly one such class.
func findClosedClass(p blas64.General) ([]int, error) {
	hasEdge := func(i, j int) bool { return p.Data[i*p.Stride+j] > 0 }
	hasReverseEdge := func(i, j int) bool { return hasEdge(j, i) }
	// The root of the last backward search is in a closed class; otherwise a search from one of its successors would
	// have visited it.
	visited, last := make([]bool, p.Rows), 0
	for state := range visited {
		if !visited[state] {
			last = state
			breadthFirstSearch(visited, state, hasReverseEdge)
		}
	}
	clear(visited)
	if len(breadthFirstSearch(visited, last, hasReverseEdge)) < p.Rows {
		return nil, problem.New(problem.Invalid, "",
			"the chain is reducible and has no unique stationary distribution, as states %d and %d (counted "+
				"from 0) never lead to a common state; connect its parts, or send each part by itself",
			slices.Index(visited, false), last)
	}
	clear(visited)
	return breadthFirstSearch(visited, last, hasEdge), nil
}

// breadthFirstSearch marks and returns the unvisited states that are reachable from start.
func breadthFirstSearch(visited []bool, start int, edge func(i, j int) bool) []int {
	visited[start] = true
	queue := []int{start}
	for next := 0; next < len(queue) && len(queue) < len(visited); next++ {
		for state := range visited {
			if !visited[state] && edge(queue[next], state) {
				visited[state], queue = true, append(queue, state)
			}
		}
	}
	return queue
}

// solveGTH returns the log stationary distribution of an irreducible chain by the Grassmann–Taksar–Heyman algorithm,
// and overwrites p. It never subtracts, so rare states keep their relative accuracy, and it is direct, so it handles
// periodic chains.
func solveGTH(ctx context.Context, p blas64.General) ([]float64, error) {
	exitProbabilities := make([]float64, p.Rows)
	for to := p.Rows; to > 1; to -= panelSize {
		if err := eliminateStates(ctx, p, exitProbabilities, max(1, to-panelSize), to); err != nil {
			return nil, err
		}
		progress.Report(ctx, 1-math.Pow(float64(to)/float64(p.Rows), 3))
	}
	return backSubstitute(p, exitProbabilities), nil
}

// panelSize states are eliminated together, so that most of the work is one matrix product.
const panelSize = 48

// eliminateStates eliminates the states [from, to) from the chain on [0, to). The row of each becomes its exit
// distribution, and its column the transition probabilities from the preceding states.
func eliminateStates(ctx context.Context, p blas64.General, exitProbabilities []float64, from, to int) error {
	for k := to - 1; k >= from; k-- {
		row := linalg.Row(p, k)
		forwardSubstitute(p, row, k+1, to)
		if later := to - k - 1; later > 0 {
			simd.Best().GemvT(row[:k+1], p.Data[(k+1)*p.Stride:], p.Stride, row[k+1:to])
		}
		exitProbabilities[k] = max(floats.Sum(row[:k]), math.SmallestNonzeroFloat64)
		for j := range row[:k] {
			row[j] /= exitProbabilities[k]
		}
	}
	if err := parallel.ForRanges(ctx, from, 128, func(first, last int) error {
		for i := first; i < last; i++ {
			forwardSubstitute(p, linalg.Row(p, i), from, to)
		}
		return nil
	}); err != nil {
		return err
	}
	return linalg.Gemm(ctx, blas.NoTrans, blas.NoTrans, 1, linalg.View(p, 0, from, from, to-from),
		linalg.View(p, from, 0, to-from, from), 1, linalg.View(p, 0, 0, from, from))
}

// forwardSubstitute propagates row's transition probabilities through the eliminated states [from, to).
func forwardSubstitute(p blas64.General, row []float64, from, to int) {
	for k := to - 1; k > from; k-- {
		floats.AddScaled(row[from:k], row[k], linalg.Row(p, k)[from:k])
	}
}

// backSubstitute returns each state's log stationary probability, from its inflow and exit probability.
func backSubstitute(p blas64.General, exitProbabilities []float64) []float64 {
	// An inflow below minInflow may have lost terms to underflow, and is recomputed in log space.
	const minInflow = 1e-280
	// inflow is in units of exp(maxLog), the largest unnormalized probability so far.
	logs, inflow, terms, maxLog := make([]float64, p.Rows), slices.Clone(linalg.Row(p, 0)), make([]float64, p.Rows), 0.0
	for k := 1; k < p.Rows; k++ {
		if logs[k] = maxLog + math.Log(inflow[k]); inflow[k] < minInflow {
			for i := range k {
				terms[i] = logs[i] + math.Log(linalg.Row(p, i)[k])
			}
			logs[k] = floats.LogSumExp(terms[:k])
		}
		if logs[k] -= math.Log(exitProbabilities[k]); logs[k] > maxLog {
			floats.Scale(math.Exp(maxLog-logs[k]), inflow[k+1:])
			maxLog = logs[k]
		}
		floats.AddScaled(inflow[k+1:], math.Exp(logs[k]-maxLog), linalg.Row(p, k)[k+1:])
	}
	floats.AddConst(-floats.LogSumExp(logs), logs)
	return logs
}
