package gower

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// drawColumn returns a categorical, integer or continuous column with missing cells, whose queries exceed its range.
func drawColumn(random *rand.Rand, referenceCount, queryCount int) Column {
	kind, levelCount := random.IntN(3), 1+random.IntN(1<<random.IntN(9))
	draw := func(count int, spread float64) (values []float64) {
		for range count {
			value := []float64{float64(random.IntN(levelCount)), math.Round(3 * spread * random.NormFloat64()),
				1e9 + spread*random.NormFloat64()}[kind]
			if len(values) > 0 && random.IntN(20) == 0 {
				value = math.NaN()
			}
			values = append(values, value)
		}
		return values
	}
	column := Column{Reference: draw(referenceCount, 1), Query: draw(queryCount, []float64{1, 10}[random.IntN(2)])}
	if present := slices.DeleteFunc(slices.Clone(column.Reference), math.IsNaN); kind > 0 {
		column.Minimum, column.Range = slices.Min(present), slices.Max(present)-slices.Min(present)
	}
	return column
}

func TestFindNearestEqualsBruteForce(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		referenceCount, queryCount := 1+random.IntN(600), 1+random.IntN(80)
		columns := make([]Column, 1+random.IntN(1<<random.IntN(8)))
		if seed == 0 {
			// The sums of this table wrap around.
			queryCount, columns = 3, make([]Column, 6000)
		}
		for j := range columns {
			columns[j] = drawColumn(random, referenceCount, queryCount)
		}
		neighbors, err := FindNearest(t.Context(), columns)
		if err != nil {
			t.Fatal(err)
		}
		for query, actual := range neighbors {
			sums := make([]float64, referenceCount)
			for _, column := range columns {
				for row, b := range column.Reference {
					if a := column.Query[query]; math.IsNaN(a) != math.IsNaN(b) {
						sums[row]++
					} else if a != b && !math.IsNaN(a) {
						sums[row] += min(1, math.Abs(a-b)/column.Range)
					}
				}
			}
			best := slices.Min(sums)
			if expected := (Neighbor{Row: slices.Index(sums, best), Distance: best / float64(len(columns))}); actual !=
				expected {
				t.Fatalf("seed %d, query %d: got %v, expected %v", seed, query, actual, expected)
			}
		}
	}
}

func TestFindTwoBestMatchesEqualsBruteForce(t *testing.T) {
	const rowCount, columnCount = 1100, 6
	random := rand.New(rand.NewPCG(1, 0))
	var codes, weights [rowCount][columnCount]int
	for row := range codes {
		for j := range columnCount {
			codes[row][j], weights[row][j] = random.IntN(2<<(2*j)), random.IntN(MaxWeight+1)
		}
	}
	matches, err := FindTwoBestMatches(t.Context(), HammingSearch{
		ReferenceCount: rowCount, QueryCount: rowCount, ColumnCount: columnCount,
		GetReferenceCode: func(row, j int) int32 { return int32(codes[row][j]) },
		GetQueryCell:     func(query, j int) (int32, int) { return int32(codes[query][j]), weights[query][j] },
		GetExcludedRow:   func(query int) int { return query },
	})
	if err != nil {
		t.Fatal(err)
	}
	for query, actual := range matches {
		costs := make([]int, rowCount)
		for row := range costs {
			for j := range columnCount {
				if codes[row][j] != codes[query][j] {
					costs[row] += weights[query][j]
				}
			}
		}
		costs[query] = math.MaxInt
		sorted := slices.Sorted(slices.Values(costs))
		if expected := (Match{Row: slices.Index(costs, sorted[0]), Cost: sorted[0], RunnerUpCost: sorted[1]}); actual !=
			expected {
			t.Fatalf("query %d: got %v, expected %v", query, actual, expected)
		}
	}
}
