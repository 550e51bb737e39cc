package montecarlo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func newTable(names []string, rows [][]float64) *dataset.Matrix {
	matrix := et.NewMatrix(rows)
	return matrix.WithMeta(dataset.Meta{Shape: matrix.Shape, Columns: names})
}

func reshape(matrix *dataset.Matrix, parts []dataset.Part, shape ...int) *dataset.Matrix {
	values := matrix.Values()
	return dataset.New(shape[0], len(values)/shape[0], values).WithMeta(dataset.Meta{Shape: shape, Parts: parts})
}

func TestEveryLayoutGivesTheSameDiagnostics(t *testing.T) {
	const chainCount, drawCount = 3, 41
	array := drawAutoregressive(chainCount, drawCount, []float64{0.2, 0.9})
	expected := et.Run(t, MCMC(), et.Args{"draws": array})
	var indexedRows [][]float64
	var transposed []float64
	for draw := range drawCount {
		for chain := range chainCount {
			mu, tau := array.At(chain, 2*draw), array.At(chain, 2*draw+1)
			indexedRows = append(indexedRows, []float64{float64(chain), float64(draw), mu, tau, 0})
			transposed = append(transposed, mu, tau)
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(indexedRows), func(i, j int) {
		indexedRows[i], indexedRows[j] = indexedRows[j], indexedRows[i]
	})
	files := slices.Repeat([]dataset.Part{{Rows: drawCount}}, chainCount)
	cases := map[string]et.Args{
		"draw_chain": {"draws": reshape(dataset.New(1, len(transposed), transposed), nil, drawCount, chainCount, 2),
			"layout": "draw_chain"},
		"files":              {"draws": reshape(array, files, chainCount*drawCount, 2)},
		"files of one chain": {"draws": reshape(array, slices.Repeat([]dataset.Part{{Rows: 1}}, 3), 3, drawCount, 2)},
	}
	for _, header := range []string{
		"chain;draw;mu;tau;diverging", ".chain;.iteration;mu;tau;.draw", "chain__;iter__;mu;tau;stepsize__",
		"chain;draw;('posterior', 'mu');('posterior', 'tau', 0);('log_likelihood', 'y[0]', 0)",
	} {
		cases[header] = et.Args{"draws": newTable(strings.Split(header, ";"), indexedRows)}
	}
	for name, args := range cases {
		actual := et.Run(t, MCMC(), args)
		for _, field := range []string{"rhat", "ess_bulk", "ess_tail", "mcse"} {
			if !slices.Equal(actual.Numbers(field), expected.Numbers(field)) {
				t.Errorf("%s: %s is %v, expected %v", name, field, actual.Numbers(field), expected.Numbers(field))
			}
		}
		if strings.Contains(name, ";") && fmt.Sprint(actual.Get("parameters")) != "[mu tau]" {
			t.Errorf("%s: parameters are %v", name, actual.Get("parameters"))
		}
	}
}

func TestAmbiguousOrRaggedDrawsAreRefused(t *testing.T) {
	values := drawAutoregressive(1, 120, []float64{0})
	et.AssertRejected(t, MCMC(), et.Args{"draws": reshape(values, nil, 20, 6)}, "layout", "20 chains of 6 draws")
	et.AssertRejected(t, MCMC(), et.Args{"draws": reshape(values, nil, 15, 4, 2)}, "layout")
	et.AssertRejected(t, MCMC(), et.Args{"draws": reshape(values, []dataset.Part{{Rows: 4}, {Rows: 4}}, 8, 5, 3)},
		"layout")
	et.AssertRejected(t, MCMC(), et.Args{"draws": reshape(values, []dataset.Part{{Rows: 40}, {Rows: 20}}, 60, 2)},
		"20 in chain 2")
	et.AssertRejected(t, MCMC(), et.Args{"draws": newTable([]string{"draw", "mu"}, [][]float64{{0, 1}, {0, 2}})},
		"twice")
	et.AssertRejected(t, MCMC(), et.Args{"draws": newTable([]string{"lp__"}, [][]float64{{0}})},
		"a column per parameter")
	reply := et.Run(t, MCMC(), et.Args{"draws": reshape(values, nil, 20, 6), "layout": "chain_draw"})
	et.AssertClose(t, "chain_count", reply.Number("chain_count"), 20, 0)
}

func TestSamplerColumnsAreDiagnosed(t *testing.T) {
	names := []string{"lp__", "treedepth__", "divergent__", "energy__", "draw", "ratio"}
	random := rand.New(rand.NewPCG(5, 6))
	var rows [][]float64
	for row := range 40 {
		rows = append(rows, []float64{float64(row), float64(1 + row%4), 0, float64(row), random.NormFloat64(), 1})
	}
	rows[3][2], rows[30][2], rows[7][5] = 1, 1, math.Inf(-1)
	table := newTable(names, rows)
	table.Parts = []dataset.Part{{Rows: 20, MaxTreeDepth: 4}, {Rows: 20, MaxTreeDepth: 10}}
	reply := et.Run(t, MCMC(), et.Args{"draws": table})
	et.AssertClose(t, "divergences", reply.Number("divergences"), 2, 0)
	et.AssertClose(t, "max_tree_depth_hits", reply.Number("max_tree_depth_hits"), 5, 0)
	// For 0, 1, …, n − 1, the squared steps sum to n − 1 and the squared deviations to n(n² − 1)/12.
	et.AssertClose(t, "min_bfmi", reply.Number("min_bfmi"), 12.0/(20*21), 1e-12)
	if fmt.Sprint(reply.Get("parameters")) != "[draw ratio]" || !math.IsNaN(reply.Numbers("rhat")[1]) ||
		reply.Number("max_rhat") != reply.Numbers("rhat")[0] || !(reply.Number("lp_rhat") > 2) {
		t.Errorf("got %+v", reply)
	}
	for _, code := range []string{
		"divergences", "max_tree_depth", "low_bfmi", "non_finite_parameter", "not_converged",
	} {
		if !reply.HasWarning(code) {
			t.Errorf("no warning %s in %v", code, reply.Warnings)
		}
	}
	if text := fmt.Sprint(reply.Warnings); !strings.Contains(text, `parameter "ratio"`) ||
		reply.HasWarning("constant_parameter") {
		t.Errorf("got warnings %s", text)
	}
}
