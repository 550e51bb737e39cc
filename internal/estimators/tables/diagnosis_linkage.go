package tables

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/compute/gower"
	"github.com/genscore/genscore/internal/dataset"
)

const (
	// maxControlRowCount bounds each control sample. Every generated row is tested.
	maxControlRowCount = 10000
	// weightsPerNat maps the information in a cell of up to about 100,000 rows into gower.MaxWeight.
	weightsPerNat = 1.4
)

// linkageQuantiles of the controls' margins are the thresholds tested: for many perturbed copies, and for a few.
var linkageQuantiles = []float64{0.8, 0.97, 0.997}

// linker links rows to the distinct rows of real. Agreement on a cell counts by its information, −log of its frequency
// in real (Fellegi and Sunter, 1969). A copy agrees with its original far better than with the runner-up, whichever
// of its cells were changed; that difference is its margin.
type linker struct {
	// coded holds the rows of real, then those of generated, then those of test.
	coded     []codedColumn
	realCount int
	// counts has the frequency in real of each code of each column.
	counts [][]int
	// distinctRows lists one row of real for each distinct one. soleIndices maps a row that has no duplicate to its
	// index in that list, and any other to −1.
	distinctRows, soleIndices []int
}

func newLinker(coded []codedColumn, reference []dataset.Column) *linker {
	realCount := len(reference[0].Values)
	l := &linker{coded: coded, realCount: realCount, soleIndices: slices.Repeat([]int{-1}, realCount)}
	for _, column := range coded {
		l.counts = append(l.counts,
			codedColumn{codes: column.codes[:realCount], levelCount: column.levelCount}.countLevels())
	}
	for row, first := range (&dataset.Table{Columns: reference}).FindDuplicateRows() {
		if int(first) != row {
			l.soleIndices[first] = -1
			continue
		}
		l.soleIndices[row], l.distinctRows = len(l.distinctRows), append(l.distinctRows, row)
	}
	return l
}

// link finds the best matches of queryCount queries, whose cell in each column is that of the row which getRow names.
// A row of real is linked as if real lacked it.
func (l *linker) link(ctx context.Context, queryCount int, getRow func(query, column int) int) ([]gower.Match, error) {
	return gower.FindTwoBestMatches(ctx, gower.HammingSearch{
		ReferenceCount: len(l.distinctRows), QueryCount: queryCount, ColumnCount: len(l.coded),
		GetReferenceCode: func(row, j int) int32 { return l.coded[j].codes[l.distinctRows[row]] },
		GetQueryCell: func(query, j int) (int32, int) {
			row := getRow(query, j)
			code := l.coded[j].codes[row]
			count := l.counts[j][code]
			if row < l.realCount {
				count--
			}
			if count == 0 {
				return code, 0
			}
			return code, min(gower.MaxWeight, int(math.Round(weightsPerNat*math.Log(divide(l.realCount, count)))))
		},
		GetExcludedRow: func(query int) int {
			if row := getRow(query, 0); row < l.realCount {
				return l.soleIndices[row]
			}
			return -1
		},
	})
}

func getMargin(match gower.Match) int { return match.RunnerUpCost - match.Cost }

// findRedrawnColumns returns the columns in which the generated rows with a margin above threshold differ from their
// matches about as often as by chance, if that holds for a minority. falseFraction of those links are due to chance.
func (l *linker) findRedrawnColumns(matches []gower.Match, threshold int, falseFraction float64) (columns []int) {
	const minMismatchCount = 5
	for j, column := range l.coded {
		var mismatchCount, chanceCount float64
		for query, match := range matches {
			if getMargin(match) <= threshold {
				continue
			}
			original := column.codes[l.distinctRows[match.Row]]
			chanceCount += 1 - divide(l.counts[j][original], l.realCount)
			if column.codes[l.realCount+query] != original {
				mismatchCount++
			}
		}
		if mismatchCount >= minMismatchCount && mismatchCount > chanceCount*(1+falseFraction)/2 {
			columns = append(columns, j)
		}
	}
	if 2*len(columns) >= len(l.coded) {
		return nil
	}
	return columns
}

// testLinkage compares the margins of generated with those of two controls that copy no row: held-out rows (test, or
// else real with each row left out), and generated with its columns shuffled, which reuses the same single cells.
func testLinkage(ctx context.Context, reference, generated, test []dataset.Column, random *rand.Rand) ([]fault, error) {
	tables := [][]dataset.Column{reference, generated}
	realCount, generatedCount := len(reference[0].Values), len(generated[0].Values)
	heldOutStart, heldOutCount := 0, realCount
	if test != nil && 4*len(test[0].Values) >= min(realCount, maxControlRowCount) {
		tables, heldOutStart, heldOutCount = append(tables, test), realCount+generatedCount, len(test[0].Values)
	}
	coded, err := encodeValues(ctx, tables...)
	if err != nil {
		return nil, err
	}
	l := newLinker(coded, reference)
	if len(l.distinctRows) < 3 {
		return nil, nil
	}
	matches, err := l.link(ctx, generatedCount, func(query, _ int) int { return realCount + query })
	if err != nil {
		return nil, err
	}
	heldOutRows := random.Perm(heldOutCount)
	heldOut, err := l.link(ctx, min(heldOutCount, maxControlRowCount), func(query, _ int) int {
		return heldOutStart + heldOutRows[query]
	})
	if err != nil {
		return nil, err
	}
	shuffledRows := make([]int32, maxControlRowCount*len(coded))
	for i := range shuffledRows {
		shuffledRows[i] = int32(realCount + random.IntN(generatedCount))
	}
	shuffled, err := l.link(ctx, min(2*generatedCount, maxControlRowCount), func(query, j int) int {
		return int(shuffledRows[query*len(coded)+j])
	})
	if err != nil {
		return nil, err
	}
	for _, control := range [][]gower.Match{heldOut, shuffled} {
		slices.SortFunc(control, func(a, b gower.Match) int { return getMargin(a) - getMargin(b) })
	}
	strongest := fault{pValue: 1}
	for _, quantile := range linkageQuantiles {
		threshold := max(getMargin(heldOut[int(quantile*float64(len(heldOut)))]),
			getMargin(shuffled[int(quantile*float64(len(shuffled)))]))
		observed, expected := countAbove(matches, threshold), countAbove(heldOut, threshold)
		// Two similar real rows raise each other's margins, which halves the control's effective size.
		control := proportion{count: (expected.count + 1) / 2, total: (expected.total + 1) / 2}
		pValue := float64(len(linkageQuantiles)) *
			max(computeExcessPValue(observed, control), computeExcessPValue(observed, countAbove(shuffled, threshold)))
		if pValue < strongest.pValue && observed.rate() >= 2*expected.rate() {
			strongest = fault{pValue: pValue, description: fmt.Sprintf(
				"%s of generated rows agree with one real row on many more cells than with any other, and %s of "+
					"held-out rows do",
				formatPercent(observed.rate()), formatPercent(expected.rate()))}
			for _, j := range l.findRedrawnColumns(matches, threshold, expected.rate()/observed.rate()) {
				strongest.columns = append(strongest.columns, reference[j].Name)
			}
			if strongest.columns != nil {
				strongest.description += fmt.Sprintf("; those rows differ from their originals in `%.300s`",
					strings.Join(strongest.columns, "`, `"))
			}
		}
	}
	return []fault{strongest}, nil
}

func countAbove(matches []gower.Match, threshold int) proportion {
	above := proportion{total: len(matches)}
	for _, match := range matches {
		if getMargin(match) > threshold {
			above.count++
		}
	}
	return above
}
