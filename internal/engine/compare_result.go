package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/engine/comparison"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
)

// Comparison is the response to a comparison of two models.
type Comparison struct {
	// Better is the model that wins at least one field, if the other wins none.
	Better  comparison.Model `json:"better"`
	Summary string           `json:"summary"`
	Paired  bool             `json:"paired"`
	// ComparedRows is the number of rows of each model that were scored.
	ComparedRows int `json:"compared_rows"`
	// FeatureSpace is that of all the samples, if it is known.
	FeatureSpace string `json:"feature_space,omitzero"`
	// Differences is indexed by metric, then by field.
	Differences map[string]map[string]*comparison.Difference      `json:"differences"`
	Metrics     map[comparison.Model]map[string]estimators.Fields `json:"metrics"`
	// Diagnosis lists the models that were disqualified for copying.
	Diagnosis map[comparison.Model][]diagnosis.Finding `json:"diagnosis"`
	Inputs    map[string]InputDescription              `json:"inputs"`
	Warnings  []estimators.Warning                     `json:"warnings"`
	Time      time.Time                                `json:"time"`
	ElapsedMS float64                                  `json:"elapsed_ms"`
}

func (c *Comparison) addWarning(code, format string, args ...any) {
	warning := estimators.Warning{Code: code, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
}

func (c *Comparison) addModelWarnings(model comparison.Model, warnings []estimators.Warning) {
	for _, warning := range warnings {
		if warning.Code != "feature_space_unknown" { // That one names the inputs of both models.
			warning.Message = attributeText(model, warning.Message)
		}
		c.addWarning(warning.Code, "%s", warning.Message)
	}
}

// testDifferences tests each field that has a standard error for both models.
func (c *Comparison) testDifferences(design comparison.Design, scores [2]modelScores) {
	c.Differences = map[string]map[string]*comparison.Difference{}
	var family []*comparison.Difference
	for _, taskResult := range scores[0].MetricTasks {
		metric, differences := taskResult.Task.Estimator, map[string]*comparison.Difference{}
		for _, field := range listTestableFields(metric) {
			score, hasScore := scores[0].getScore(metric.Name, field)
			if other, hasOther := scores[1].getScore(metric.Name, field); hasScore && hasOther {
				differences[field.Name] = design.Test(score, other, field.Ideal)
				if family = append(family, differences[field.Name]); math.IsNaN(differences[field.Name].PValue) {
					c.addWarning("not_tested", "%s.%s is not tested, because a score or its standard error is "+
						"undefined or infinite", metric.Name, field.Name)
				}
			}
		}
		if len(differences) > 0 {
			c.Differences[metric.Name] = differences
		} else if scores[1].Metrics[metric.Name] != nil {
			c.addWarning("not_tested", "%s has no standard error, so it is scored but not tested", metric.Name)
		}
	}
	comparison.DecideWinners(family)
}

func (s modelScores) getScore(metric string, field estimators.Field) (score comparison.Score, found bool) {
	for name, target := range map[string]*float64{field.Name: &score.Value, field.Stderr: &score.Stderr} {
		switch value := s.Metrics[metric].Get(name).(type) {
		case float64:
			*target = value
		case *float64:
			*target = *value
		default:
			return score, false
		}
	}
	if influences, isRecorded := s.recorders[metric].Fields[field.Name]; isRecorded {
		score.Influences = &influences
	}
	return score, true
}

// listWins returns METRIC.FIELD for each field on which model is better, sorted.
func (c *Comparison) listWins(model comparison.Model) (names []string) {
	for metric, fields := range c.Differences {
		for field, difference := range fields {
			if difference.Better == model {
				names = append(names, metric+"."+field)
			}
		}
	}
	slices.Sort(names)
	return names
}

// summarize sets Better and Summary.
func (c *Comparison) summarize() {
	var sentences []string
	for _, model := range models {
		if wins := c.listWins(model); len(wins) > 0 {
			c.Better = model
			sentences = append(sentences, fmt.Sprintf("%s is better on %s.", model, strings.Join(wins, ", ")))
		}
	}
	if len(sentences) != 1 {
		c.Better = ""
	}
	for _, model := range slices.Sorted(maps.Keys(c.Diagnosis)) {
		sentences = append(sentences, fmt.Sprintf("%s copies rows of real, so it wins no field.", model))
	}
	if c.Summary = strings.Join(sentences, " "); c.Summary == "" {
		c.Summary = "Neither model is significantly better on any field."
	}
	if len(c.Differences) == 0 {
		c.Summary = "No field has a standard error, so nothing was tested."
	}
}
