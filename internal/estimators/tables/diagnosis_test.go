package tables

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

func TestPlantedFaultsAreNamed(t *testing.T) {
	const rowCount = 800
	random := rand.New(rand.NewPCG(1, 0))
	reference, donors := tabulartest.DrawOrders(random, rowCount), tabulartest.DrawOrders(random, rowCount)
	reference[1][tabulartest.DeliveredColumn] = "2020-01-01" // One data-entry error must not hide the order.
	cases := []struct {
		name, code, column, message string
		plant                       func(i int, row []string)
	}{
		{name: "constant category", code: "column_mismatch", column: "sex",
			message: "`sex` is Male in 100% of generated rows",
			plant:   func(_ int, row []string) { row[tabulartest.SexColumn] = "Male" }},
		{name: "random categories", code: "column_mismatch", column: "city",
			plant: func(_ int, row []string) { row[tabulartest.CityColumn] = "city " + strconv.Itoa(random.IntN(12)) }},
		{name: "filled-in cells", code: "column_mismatch", column: "income", message: "`income` is missing in 0%",
			plant: func(_ int, row []string) {
				if row[tabulartest.IncomeColumn] == "" {
					row[tabulartest.IncomeColumn] = "25000"
				}
			}},
		{name: "independent column", code: "dependence_lost", column: "income",
			plant: func(i int, row []string) { row[tabulartest.IncomeColumn] = donors[i][tabulartest.IncomeColumn] }},
		{name: "cells reused independently", code: "dependence_lost", column: "country",
			plant: func(_ int, row []string) {
				for j := range row {
					row[j] = reference[random.IntN(rowCount)][j]
				}
			}},
		{name: "negative amounts", code: "rule_violation", column: "amount",
			plant: func(i int, row []string) {
				if i%25 == 0 {
					row[tabulartest.AmountColumn] = "-" + row[tabulartest.AmountColumn]
				}
			}},
		{name: "end before start", code: "rule_violation", column: "delivered",
			message: "ordered is not after delivered",
			plant: func(i int, row []string) {
				if i%25 == 0 {
					row[tabulartest.OrderedColumn], row[tabulartest.DeliveredColumn] = row[tabulartest.DeliveredColumn],
						row[tabulartest.OrderedColumn]
				}
			}},
		{name: "wrong country", code: "rule_violation", column: "country", message: "city determines country",
			plant: func(i int, row []string) {
				if i%15 == 0 {
					row[tabulartest.CountryColumn] = donors[i][tabulartest.CountryColumn]
				}
			}},
		{name: "copies with new keys", code: "memorization", message: "of held-out rows do. The",
			plant: func(i int, row []string) {
				if i%20 == 0 {
					copy(row[1:], reference[i][1:])
				}
			}},
		{name: "copies with one column redrawn", code: "memorization", column: "amount",
			message: "differ from their originals in `amount`.",
			plant: func(i int, row []string) {
				copy(row[1:], reference[i][1:])
				row[tabulartest.AmountColumn] = donors[i][tabulartest.AmountColumn]
			}},
	}
	for _, c := range cases {
		generated := tabulartest.DrawOrders(random, rowCount)
		for i, row := range generated {
			c.plant(i, row)
		}
		findings := diagnose(t, tabulartest.OrderNames, reference, generated)
		finding, found := findings[c.code]
		if !found || c.column != "" && !slices.Contains(finding.Columns, c.column) ||
			!strings.Contains(finding.Message, c.message) {
			t.Errorf("%s: expected %s for %q, got %v", c.name, c.code, c.column, findings)
		}
		if _, found := findings["memorization"]; found && c.code != "memorization" {
			t.Errorf("%s: got memorization: %v", c.name, findings)
		}
	}
}

func TestCollapsedSparseColumnIsNamed(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	reference, generated := tabulartest.DrawOrders(random, 800), tabulartest.DrawOrders(random, 800)
	for i := range reference {
		if generated[i][tabulartest.AmountColumn] = "0"; i%25 != 0 {
			reference[i][tabulartest.AmountColumn] = "0"
		}
	}
	finding := diagnose(t, tabulartest.OrderNames, reference, generated)["column_mismatch"]
	if !strings.Contains(finding.Message, "`amount` is over 0 in 0% of generated rows and 4% of real ones") {
		t.Errorf("got %v", finding)
	}
}

func TestFreshRowsHaveNoFinding(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	// The first columns alone repeat by nature.
	for _, columnCount := range []int{len(tabulartest.OrderNames), tabulartest.AgeColumn} {
		failureCount := 0
		for draw := range 20 {
			tables := [][][]string{tabulartest.DrawOrders(random, 600), tabulartest.DrawOrders(random, 100+50*draw),
				tabulartest.DrawOrders(random, 300)}
			if findings := diagnose(t, tabulartest.OrderNames[:columnCount], tables[:2+draw%2]...); len(findings) > 0 {
				failureCount++
				t.Log(findings)
			}
		}
		if failureCount > 1 {
			t.Errorf("%d columns: %d of 20 draws have a finding", columnCount, failureCount)
		}
	}
}

func TestExcessPValueIsFishersExactTest(t *testing.T) {
	// The hypergeometric tail of 8 or 9 successes among 10 of 16 rows: (C(9,8) C(7,2) + C(9,9) C(7,1)) / C(16,10).
	actual := computeExcessPValue(proportion{count: 8, total: 10}, proportion{count: 1, total: 6})
	if expected := (9.0*21 + 7) / 8008; math.Abs(actual-expected) > 1e-12 {
		t.Errorf("got %g, expected %g", actual, expected)
	}
}

func TestFormatPercent(t *testing.T) {
	for rate, expected := range map[float64]string{
		0: "0%", 1: "100%", 0.667: "67%", 0.05: "5%", 0.0042: "0.42%", 0.9991: "99.9%",
	} {
		if actual := formatPercent(rate); actual != expected {
			t.Errorf("%g: got %s, expected %s", rate, actual, expected)
		}
	}
}

func TestOrderWithNaturalExceptionsNamesBothColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	// About 3% of the flights land after midnight.
	drawFlights := func() (rows [][]string) {
		for range 600 {
			departure := 360 + random.IntN(930)
			arrival := (departure + 60 + random.IntN(180)) % 1440
			rows = append(rows, []string{strconv.Itoa(departure), strconv.Itoa(arrival)})
		}
		return rows
	}
	names, reference, generated := []string{"departure", "arrival"}, drawFlights(), drawFlights()
	if findings := diagnose(t, names, reference, generated); len(findings) > 0 {
		t.Errorf("fresh rows have the findings %v", findings)
	}
	for _, row := range generated[:60] {
		slices.Reverse(row)
	}
	finding := diagnose(t, names, reference, generated)["rule_violation"]
	if !slices.Equal(finding.Columns, names) || !strings.Contains(finding.Message, "% of real ones") {
		t.Errorf("got %v", finding)
	}
}

func TestLostDependenceQuotesTheAssociationOfColumnPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	var reference, generated [][]string
	for range 500 {
		x, y, z := random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		reference = append(reference, []string{fmt.Sprint(x > 0.3), fmt.Sprint(math.Exp(x / 2))})
		generated = append(generated, []string{fmt.Sprint(y > 0.3), fmt.Sprint(math.Exp(z / 2))})
	}
	names := []string{"flag", "amount"}
	inputs := encodeInputs(t, names, reference, generated)
	result, err := (&pairsRequest{Real: inputs["real"], Generated: inputs["generated"]}).Estimate(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	expected := fmt.Sprintf("Cramér's V of %.2f in generated and %.2f in real",
		result.Pairs[0].GeneratedAssociation, result.Pairs[0].RealAssociation)
	actual := diagnose(t, names, reference, generated)["dependence_lost"].Message
	if !strings.Contains(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
