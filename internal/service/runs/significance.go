package runs

import (
	"encoding/json/jsontext"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/genscore/genscore/internal/engine/comparison"
)

// listTiedSteps returns the steps that are not significantly worse than the best, by multiple comparisons with the
// best (Hsu 1984) under a Bonferroni bound. Together with the best step they include the truly best one with 95%
// confidence. It returns nil if the best step has no standard error.
func (s Series) listTiedSteps(field Field) *[]int64 {
	if !(s.Best.stderr >= 0) {
		return nil
	}
	candidateCount := len(s.Points) - len(s.SkippedSteps)
	criticalValue := -distuv.UnitNormal.Quantile(comparison.SignificanceLevel / float64(max(1, candidateCount-1)))
	steps := []int64{}
	for _, point := range s.Points {
		if _, isSkipped := slices.BinarySearch(s.SkippedSteps, point.Step); isSkipped || point.Step == s.Best.Step {
			continue
		}
		if math.IsNaN(point.stderr) {
			point.stderr = s.Best.stderr
		}
		excessLoss := field.computeLoss(point.Value) - field.computeLoss(s.Best.Value)
		if excessLoss <= criticalValue*math.Hypot(point.stderr, s.Best.stderr) {
			steps = append(steps, point.Step)
		}
	}
	return &steps
}

// GroupTests tell whether the groups' best values, and their last values, differ beyond the variation between runs.
type GroupTests struct {
	Best GroupTest `json:"best"`
	Last GroupTest `json:"last"`
}

// GroupTest is Welch's t-test on each pair of groups that both have at least two runs with a finite value.
type GroupTest struct {
	// Differ is nil if there is no such pair.
	Differ *bool       `json:"differ"`
	Pairs  []GroupPair `json:"pairs"`
}

// GroupPair is the test of two groups, which are named by their values of the tag.
type GroupPair struct {
	Groups [2]jsontext.Value `json:"groups"`
	// Difference is the first group's mean minus the second's.
	Difference float64 `json:"difference"`
	Stderr     float64 `json:"stderr"`
	PValue     float64 `json:"p_value"`
	// AdjustedPValue is Holm's adjustment over the pairs.
	AdjustedPValue float64 `json:"adjusted_p_value"`
	// Better is an index into Groups, or nil.
	Better *int `json:"better"`
}

// testGroups returns nil for a single group.
func testGroups(groups []Group, field Field) *GroupTests {
	if len(groups) < 2 {
		return nil
	}
	return &GroupTests{
		Best: testPairs(groups, field, func(group Group) *Aggregate { return group.Best }),
		Last: testPairs(groups, field, func(group Group) *Aggregate { return group.Last }),
	}
}

func testPairs(groups []Group, field Field, getAggregate func(Group) *Aggregate) GroupTest {
	groups = slices.DeleteFunc(slices.Clone(groups), func(group Group) bool {
		a := getAggregate(group)
		return a == nil || a.Count < 2 || math.IsNaN(a.Std) || math.IsInf(a.Std, 0)
	})
	test := GroupTest{Pairs: []GroupPair{}}
	var pValues []float64
	for i, first := range groups {
		for _, second := range groups[i+1:] {
			pair := runWelchTest(getAggregate(first), getAggregate(second), field)
			pair.Groups = [2]jsontext.Value{first.Value, second.Value}
			test.Pairs, pValues = append(test.Pairs, pair), append(pValues, pair.PValue)
		}
	}
	differ := false
	for i, adjusted := range comparison.AdjustHolm(pValues) {
		if test.Pairs[i].AdjustedPValue = adjusted; adjusted <= comparison.SignificanceLevel {
			differ = true
		} else {
			test.Pairs[i].Better = nil
		}
		test.Differ = &differ
	}
	return test
}

// runWelchTest sets Better to the group that wins if the difference is significant.
func runWelchTest(a, b *Aggregate, field Field) GroupPair {
	scoreA := comparison.Score{Value: a.Mean, Stderr: a.Std / math.Sqrt(float64(a.Count))}
	scoreB := comparison.Score{Value: b.Mean, Stderr: b.Std / math.Sqrt(float64(b.Count))}
	pair := GroupPair{Difference: a.Mean - b.Mean, Stderr: math.Hypot(scoreA.Stderr, scoreB.Stderr)}
	degreesOfFreedom := 1.0
	if pair.Stderr > 0 { // The Welch–Satterthwaite equation.
		degreesOfFreedom /= math.Pow(scoreA.Stderr/pair.Stderr, 4)/float64(a.Count-1) +
			math.Pow(scoreB.Stderr/pair.Stderr, 4)/float64(b.Count-1)
	}
	pair.PValue = comparison.ComputePValue(pair.Difference, pair.Stderr, degreesOfFreedom)
	if gain := comparison.ComputeGain(scoreA, scoreB, field.Ideal, degreesOfFreedom); gain > 0 {
		pair.Better = new(0)
	} else if gain < 0 {
		pair.Better = new(1)
	}
	return pair
}
