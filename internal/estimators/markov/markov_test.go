package markov

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func mustNewChain(t *testing.T, transitions [][]float64) *Chain {
	t.Helper()
	chain, err := New(t.Context(), et.NewMatrix(transitions))
	if err != nil {
		t.Fatal(err)
	}
	return chain
}

// The stationary distribution is unique if and only if P − I has rank n − 1.
func TestStationaryOfSparseChains(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		n := rapid.IntRange(1, 7).Draw(r, "states")
		p := mat.NewDense(n, n, nil)
		for i := range n {
			exits := rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 3).Draw(r, "exits")
			for _, j := range exits {
				p.Set(i, j, p.At(i, j)+1/float64(len(exits)))
			}
		}
		chain, err := New(t.Context(), dataset.New(n, n, p.RawMatrix().Data))
		for i := range n {
			p.Set(i, i, p.At(i, i)-1)
		}
		var svd mat.SVD
		svd.Factorize(p, mat.SVDNone)
		if unique := n == 1 || svd.Values(nil)[n-2] > 1e-9; unique != (err == nil) {
			r.Fatalf("unique is %t, but got %v", unique, err)
		}
		if err == nil {
			var flow mat.VecDense
			flow.MulVec(p.T(), mat.NewVecDense(n, chain.Stationary()))
			if !(flow.Norm(1) < 1e-14 && math.Abs(floats.Sum(chain.Stationary())-1) < 1e-14) {
				r.Fatalf("%v is not stationary", chain.Stationary())
			}
		}
	})
}

func TestStationaryOfManyStates(t *testing.T) {
	const n = 2*panelSize + 11
	transitions := et.DrawGaussian(1, n, n, 0)
	for _, row := range transitions {
		for j, v := range row {
			row[j] = math.Pow(max(0, v), 8)
		}
		floats.Scale(1/floats.Sum(row), row)
	}
	probabilities, next := mustNewChain(t, transitions).Stationary(), make([]float64, n)
	for i, row := range transitions {
		floats.AddScaled(next, probabilities[i], row)
	}
	if et.AssertClose(t, "total", floats.Sum(probabilities), 1, 1e-14); !floats.EqualApprox(next, probabilities,
		1e-15) {
		t.Errorf("a step moves %v to %v", probabilities, next)
	}
}

func TestLongSequenceDoesNotUnderflow(t *testing.T) {
	logs, err := mustNewChain(t, [][]float64{{0.25, 0.75}, {0.75, 0.25}}).
		LogProbabilities(t.Context(), dataset.New(1, 5001, make([]float64, 5001)))
	if err != nil {
		t.Fatal(err)
	}
	et.AssertClose(t, "the log-probability", logs[0], math.Log(0.5)+5000*math.Log(0.25), 1e-12)
}

func TestRareStatesKeepRelativeAccuracy(t *testing.T) {
	const n = 400
	walk := make([][]float64, n)
	for i := range walk {
		walk[i] = make([]float64, n)
		walk[i][max(0, i-1)], walk[i][min(n-1, i+1)] = 0.99, 0.01
	}
	logs, err := mustNewChain(t, walk).LogProbabilities(t.Context(), et.NewMatrix([][]float64{{n - 1, n - 2}, {0, 2}}))
	if err != nil {
		t.Fatal(err)
	}
	et.AssertClose(t, "the rarest start", logs[0], math.Log(98.0/99)-(n-1)*math.Log(99)+math.Log(0.99), 1e-12)
	et.AssertClose(t, "an impossible step", logs[1], math.Inf(-1), 0)
}

func TestDrawsFollowTheChain(t *testing.T) {
	transitions := [][]float64{{0, 1, 0}, {0.25, 0, 0.75}, {0, 1, 0}}
	const count = 40_000
	drawn, err := mustNewChain(t, transitions).Sample(t.Context(), count, 2, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		t.Fatal(err)
	}
	var probabilities [3][3]float64
	for i := range count {
		probabilities[int(drawn[2*i])][int(drawn[2*i+1])] += 1.0 / count
	}
	for i, start := range []float64{0.125, 0.5, 0.375} {
		for j, step := range transitions[i] {
			et.AssertClose(t, "pair frequency", probabilities[i][j], start*step, 0.05*start*step)
		}
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	for word, transitions := range map[string][][]float64{
		"square": {{0.5, 0.5}}, "negative": {{1.5, -0.5}, {1, 0}}, "sum to 1": {{0.9, 0.5}, {0.1, 0.5}},
		"unique stationary": {{1, 0}, {0, 1}},
	} {
		err := Validate(et.NewMatrix(transitions))
		if err == nil {
			_, err = New(t.Context(), et.NewMatrix(transitions))
		}
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%v: got %v, expected %q", transitions, err, word)
		}
	}
	for _, state := range []float64{-1, 0.5, 2} {
		if _, err := mustNewChain(t, [][]float64{{0, 1}, {1, 0}}).
			LogProbabilities(t.Context(), et.NewMatrix([][]float64{{0, state}})); err == nil {
			t.Errorf("%g was accepted as a state", state)
		}
	}
}
