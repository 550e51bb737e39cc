package tables

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/genscore/genscore/internal/estimators"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

func makeArgs(t testing.TB, names []string, tables ...[][]string) et.Args {
	t.Helper()
	args := et.Args{}
	for name, matrix := range encodeInputs(t, names, tables...) {
		args[name] = matrix
	}
	return args
}

// parseComplete returns the given numeric columns, over the rows where all are present.
func parseComplete(rows [][]string, columns ...int) [][]float64 {
	values := make([][]float64, len(columns))
	for _, row := range rows {
		if slices.ContainsFunc(columns, func(j int) bool { return row[j] == "" }) {
			continue
		}
		for k, j := range columns {
			value, _ := strconv.ParseFloat(row[j], 64)
			values[k] = append(values[k], value)
		}
	}
	return values
}

func computeTVDByKey(reference, generated [][]string, getKey func(row []string) string) (distance float64) {
	differences := map[string]float64{}
	for _, row := range reference {
		differences[getKey(row)] += 1 / float64(len(reference))
	}
	for _, row := range generated {
		differences[getKey(row)] -= 1 / float64(len(generated))
	}
	for _, difference := range differences {
		distance += math.Abs(difference) / 2
	}
	return distance
}

func TestShapesAndPairsMatchTheirDefinitions(t *testing.T) {
	const age, income, city, sex = tabulartest.AgeColumn, tabulartest.IncomeColumn, tabulartest.CityColumn,
		tabulartest.SexColumn
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		reference, generated := tabulartest.DrawOrders(random, 150), tabulartest.DrawOrders(random, 90)
		generated[0][city], generated[1][age] = "unseen", "200"
		args := makeArgs(t, tabulartest.OrderNames, reference, generated)

		shapes := et.Run(t, ColumnShapes(), args)
		a, b := parseComplete(reference, income)[0], parseComplete(generated, income)[0]
		slices.Sort(a)
		slices.Sort(b)
		et.AssertClose(t, "income", shapes.Number("columns.income.score"), 1-stat.KolmogorovSmirnov(a, nil, b, nil),
			1e-12)
		et.AssertClose(t, "missing", shapes.Number("columns.income.real_missing_rate"), 1-float64(len(a))/150, 1e-12)
		et.AssertClose(t, "city", shapes.Number("columns.city.score"),
			1-computeTVDByKey(reference, generated, func(row []string) string { return row[city] }), 1e-12)

		scores := map[[2]any]float64{}
		for _, pair := range et.Run(t, ColumnPairs(), args).Get("pairs").([]any) {
			members := pair.(map[string]any)
			scores[[2]any(members["columns"].([]any))] = members["score"].(float64)
		}
		x, y := parseComplete(reference, age, income), parseComplete(generated, age, income)
		et.AssertClose(t, "age and income", scores[[2]any{"age", "income"}],
			1-math.Abs(stat.Correlation(x[0], x[1], nil)-stat.Correlation(y[0], y[1], nil))/2, 1e-12)
		incomes := parseComplete(reference, income)[0]
		et.AssertClose(t, "sex and income", scores[[2]any{"sex", "income"}],
			1-computeTVDByKey(reference, generated, func(row []string) string {
				value, err := strconv.ParseFloat(row[income], 64)
				if err != nil {
					return row[sex]
				}
				return row[sex] +
					strconv.Itoa(
						max(0, min(9, int(10*(value-slices.Min(incomes))/(slices.Max(incomes)-slices.Min(incomes))))))
			}), 1e-12)
	}
}

func TestDCRAndValidityOfASmallTable(t *testing.T) {
	reference := [][]string{{"0.5", "a"}, {"10.5", "b"}, {"", "b"}, {"4.5", "a"}}
	generated := [][]string{{"1.5", "a"}, {"", "a"}, {"99", "c"}}
	args := makeArgs(t, []string{"x", "y"}, reference, generated,
		[][]string{{"1.5", "a"}, {"3.5", "b"}, {"2.5", "b"}, {"2.5", "b"}})
	args["per_sample"] = true
	reply := et.Run(t, DCR(), args)
	if distances := reply.Numbers("per_sample.distance"); !slices.Equal(distances, []float64{0.05, 0.5, 1}) {
		t.Errorf("got the distances %v", distances)
	}
	// The first row is closer to test, and the others tie.
	et.AssertClose(t, "closer_to_training_rate", reply.Number("closer_to_training_rate"), 1.0/3, 1e-12)
	delete(args, estimators.Test)
	if invalid := et.Run(t, Validity(), args).
		Numbers("per_sample.invalid"); !slices.Equal(invalid, []float64{0, 0, 1}) {
		t.Errorf("got the invalid rows %v", invalid)
	}
}

func TestAUCCountsOrderedPairs(t *testing.T) {
	if auc, _ := computeAUC([]float64{3, 2, 5}, []float64{2, 4}); math.Abs(auc-3.5/6) > 1e-12 {
		t.Errorf("got %g, expected 3.5 of 6 pairs", auc)
	}
}

func TestDetectionFindsTheShiftedColumnWithCalibratedStderr(t *testing.T) {
	for _, shift := range []float64{0, 1} {
		var aucs, stderrs []float64
		for seed := range uint64(40) {
			generated := et.DrawGaussian(2*seed, 200, 2, 0)
			for _, row := range generated {
				row[1] += shift
			}
			reply := et.Run(t, Detection(),
				et.Args{"real": et.DrawGaussian(2*seed+1, 200, 2, 0), "generated": generated})
			aucs, stderrs = append(aucs, reply.Number("auc")), append(stderrs, reply.Number("stderr"))
			if shift > 0 && reply.Number("importance.1") < 0.5 {
				t.Errorf("seed %d: got the importances %v", seed, reply.Get("importance"))
			}
		}
		// The Bayes classifier has an AUC of Φ(shift / √2).
		mean, deviation := stat.MeanStdDev(aucs, nil)
		ratio, bayes := stat.Mean(stderrs, nil)/deviation, math.Erfc(-shift/2)/2
		t.Logf("shift %g: AUC %.3f, stderr over deviation %.2f", shift, mean, ratio)
		if mean > bayes+0.02 || mean < bayes-0.08 || ratio < 0.75 || ratio > 1.4 {
			t.Errorf("shift %g: AUC %.3f for %.3f, stderr over deviation %.2f", shift, mean, bayes, ratio)
		}
	}
}

func TestUtilityFallsWhenTheTargetIsIndependent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	reference, test := tabulartest.DrawOrders(random, 600), tabulartest.DrawOrders(random, 600)
	for _, c := range []struct {
		column                  int
		measure                 string
		minReal, maxIndependent float64
	}{
		{column: tabulartest.CountryColumn, measure: "auc", minReal: 0.99, maxIndependent: 0.65},
		{column: tabulartest.IncomeColumn, measure: "r2", minReal: 0.3, maxIndependent: 0},
	} {
		generated := tabulartest.DrawOrders(random, 600)
		for i, row := range generated {
			row[c.column] = reference[i][c.column]
		}
		args := makeArgs(t, tabulartest.OrderNames, reference, generated, test)
		args["target"] = tabulartest.OrderNames[c.column]
		if reply := et.Run(t, Utility(), args); reply.Get("measure") != c.measure ||
			reply.Number("real_score") < c.minReal || reply.Number("generated_score") > c.maxIndependent {
			t.Errorf("got %v", reply.Fields)
		}
		args["target"] = "order_id"
		et.AssertRejected(t, Utility(), args, "target", "is an id")
	}
}
