package cli

import (
	"math"
	"testing"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
)

func buildRequirementResult() *engine.Result {
	result := &engine.Result{Metrics: map[string]estimators.Fields{"m": {
		{Name: "x", Value: 2.0}, {Name: "undefined", Value: math.NaN()}, {Name: "low", Value: math.Inf(-1)},
		{Name: "converged", Value: true}, {Name: "model", Value: "kde"}, {Name: "rhat", Value: []float64{1, 3}},
		{Name: "per_class", Value: map[string]map[string]int{"St": {}, "St. Bernard": {"x": 7}, "<=50K": {"x": 8}}},
	}}}
	result.Baseline = map[string]estimators.Fields{"m": {{Name: "x", Value: 5.0}}}
	return result
}

func TestRequirementEvaluation(t *testing.T) {
	for text, expected := range map[string]bool{
		"m.x<3": true, "m.x<2": false, "m.x<=2": true, "m.x<=1": false, " m.x > 1e-3 ": true, "m.x>2": false,
		"m.x>=2": true, "m.x>=3": false, "m.x==2": true, "m.x==-2": false, "m.x!=3": true, "m.x!=2": false,
		"metrics.m.x==2": true, "baseline.m.x==5": true, "matched.m.x>0": false, "m.low<-1e300": true,
		"m.undefined<1": false, "m.undefined!=1": false, "m.absent!=1": false, "other.x!=1": false,
		"m.converged==true": true, "m.model!=1": false, "m.rhat!=1": false, "m.rhat.1==3": true, "m.rhat.2!=3": false,
		"m.per_class.St. Bernard.x==7": true, "m.per_class.<=50K.x==8": true,
	} {
		var r requirement
		must(t, r.UnmarshalText([]byte(text)))
		if err := r.check(buildRequirementResult()); (err == nil) != expected {
			t.Errorf("%q: expected %t, got %v", text, expected, err)
		}
	}
	for _, text := range []string{
		"", "m.x", "m<1", "m.x<", "m.x=1", "m.x<<1", "m.x=<1", "m.x<one", "m.x!=NaN", "m.<1",
	} {
		if new(requirement).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzRequirement(f *testing.F) {
	f.Add("baseline.m.per_class.St. Bernard.x >= 1e3")
	f.Add("m.rhat.1..<inf")
	f.Fuzz(func(t *testing.T, text string) {
		var r, reparsed requirement
		if r.UnmarshalText([]byte(text)) != nil {
			return
		}
		_ = r.check(buildRequirementResult())
		if err := reparsed.UnmarshalText([]byte(r.text)); err != nil || reparsed != r {
			t.Errorf("%q parses as %+v, and again as %+v: %v", text, r, reparsed, err)
		}
	})
}
