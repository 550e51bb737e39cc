package tables

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/tabular"
)

// maxRareLevelCount is the pooled count up to which categories are tested together.
const maxRareLevelCount = 10

// tailFractions locate the tails of a continuous column in the pooled rows, which keeps Fisher's test exact.
var tailFractions = []float64{0.02, 0.1}

// event is a property of a cell, and how often each table has it.
type event struct {
	description          string
	reference, generated proportion
	// searchPValue bounds the p-value from below if the event was chosen for its large difference.
	searchPValue float64
}

// testMarginals returns one fault for each column, which describes the event that differs most.
func testMarginals(ctx context.Context, reference, generated []dataset.Column) ([]fault, error) {
	faults := make([]fault, len(reference))
	return faults, parallel.For(ctx, len(faults), func(j int) error {
		events := listEvents(reference[j], generated[j])
		faults[j] = fault{columns: []string{reference[j].Name}, pValue: 1}
		significant := familyErrorRate / float64(len(faults))
		for _, e := range events {
			if !isMaterial(e.reference, e.generated) {
				continue
			}
			pValue := float64(len(events)) * max(computeTwoSidedPValue(e.reference, e.generated), e.searchPValue)
			// The rounding makes a two-valued column quote the value that generated has too often.
			difference := e.generated.rate() - e.reference.rate()
			if severity := math.Abs(difference) + 1e-9*difference; pValue < significant &&
				severity > faults[j].severity {
				faults[j].pValue, faults[j].severity = pValue, severity
				faults[j].description = fmt.Sprintf("`%.60s` is %s in %s of generated rows and %s of real ones",
					reference[j].Name,
					e.description, formatPercent(e.generated.rate()), formatPercent(e.reference.rate()))
				if e.reference.total+e.generated.total < len(reference[j].Values)+len(generated[j].Values) {
					faults[j].description += ", where it is present"
				}
			}
		}
		return nil
	})
}

func listEvents(reference, generated dataset.Column) []event {
	realMissing := proportion{count: countMissing(reference.Values), total: len(reference.Values)}
	generatedMissing := proportion{count: countMissing(generated.Values), total: len(generated.Values)}
	events := []event{{description: "missing", reference: realMissing, generated: generatedMissing}}
	realTotal, generatedTotal := realMissing.total-realMissing.count, generatedMissing.total-generatedMissing.count
	add := func(description string, realCount, generatedCount int, searchPValue float64) {
		events = append(events, event{
			description: description, searchPValue: searchPValue,
			reference: proportion{count: realCount, total: realTotal},
			generated: proportion{count: generatedCount, total: generatedTotal},
		})
	}
	if realTotal == 0 || generatedTotal == 0 {
		return events
	}
	if reference.IsContinuous() {
		realValues, generatedValues := tabular.SortPresent(roundValues(reference)),
			tabular.SortPresent(roundValues(generated))
		// The Kolmogorov–Smirnov test has little power in the tails, such as the nonzero cells of a sparse column.
		pooled := tabular.SortPresent(slices.Concat(realValues, generatedValues))
		for _, tail := range tailFractions {
			low, high := pooled[int(tail*float64(len(pooled)))], pooled[int((1-tail)*float64(len(pooled)-1))]
			add("under "+reference.FormatValue(roundSignificant(reference, low)),
				sort.SearchFloat64s(realValues, low), sort.SearchFloat64s(generatedValues, low), 0)
			aboveHigh := math.Nextafter(high, math.Inf(1))
			add("over "+reference.FormatValue(roundSignificant(reference, high)),
				realTotal-sort.SearchFloat64s(realValues, aboveHigh),
				generatedTotal-sort.SearchFloat64s(generatedValues, aboveHigh), 0)
		}
		gap := compareCDFs(realValues, generatedValues)
		// This is the Dvoretzky–Kiefer–Wolfowitz bound on the p-value of the Kolmogorov–Smirnov statistic.
		effectiveCount := float64(realTotal) * divide(generatedTotal, realTotal+generatedTotal)
		add("at most "+reference.FormatValue(roundSignificant(reference, gap.value)), gap.realCount, gap.generatedCount,
			2*math.Exp(-2*effectiveCount*gap.distance*gap.distance))
		return events
	}
	realCounts, generatedCounts := countSharedLevels(reference, generated)
	var rareInReal, rareInGenerated int
	for code, level := range getSharedLevels(reference, generated) {
		if realCounts[code]+generatedCounts[code] > maxRareLevelCount {
			add(fmt.Sprintf("%.60s", level), realCounts[code], generatedCounts[code], 0)
		} else {
			rareInReal, rareInGenerated = rareInReal+realCounts[code], rareInGenerated+generatedCounts[code]
		}
	}
	add("a rare category", rareInReal, rareInGenerated, 0)
	return events
}

// roundValues returns a continuous column at float32 precision if it has decimal fractions, so that a generator that
// writes 0.1 as a float32 matches the real 0.1.
func roundValues(column dataset.Column) []float64 {
	rounded := make([]float64, len(column.Values))
	for i, value := range column.Values {
		if rounded[i] = value; math.Abs(value) < 1<<16 && math.Abs(value) > 1e-30 {
			rounded[i] = float64(float32(value))
		}
	}
	return rounded
}

// roundSignificant returns the shortest decimal that roundValues maps to the same value.
func roundSignificant(column dataset.Column, value float64) float64 {
	if column.Type == dataset.Datetime || float64(float32(value)) != value {
		return value
	}
	shortest, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64) // It was just formatted.
	return shortest
}
