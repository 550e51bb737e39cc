package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/comparison"
	"github.com/genscore/genscore/internal/estimators"
)

// compareCommand has the arguments of genscore compare.
type compareCommand struct {
	Real           string `arg:"" help:"File of real samples, one per row, a directory of images, or - for stdin."`
	Generated      string `arg:"" help:"File of the first model's samples."`
	OtherGenerated string `arg:"" help:"File of the second model's samples."`
	requestFlags
	Paired        bool          `env:"-"`
	Require       []requirement `env:"-" sep:"none" placeholder:"CONDITION"`
	RequireBetter bool          `env:"-"`
	Format        string        `env:"-" default:"text" enum:"text,json"`
}

// Help is called by kong.
func (*compareCommand) Help() string {
	return `Tests each field that has a standard error, and names the better model where the difference is significant.

    genscore compare train.npy new.npy old.npy --paired --require-better
    genscore compare train.npy new.npy old.npy --require-better --require 'kid.distance.difference<-0.001'

The exit status is 0, or 1 if a requirement does not hold, or 2 for bad usage or input.`
}

func (s *compareCommand) run(ctx context.Context, c *config, stdout, stderr io.Writer) error {
	scorer := c.newLocalScorer()
	request, err := s.parseRequest(scorer.engine.Registry, []inputFile{
		{input: estimators.Real, path: s.Real}, {input: estimators.Generated, path: s.Generated},
		{input: estimators.OtherGenerated, path: s.OtherGenerated},
	})
	if err := cmp.Or(err, checkRequiredMetrics(scorer.engine.Registry, s.Require)); err != nil {
		return err
	}
	if s.Paired {
		request.Options["paired"] = estimators.Value{Text: "true"}
	}
	if err := scorer.engine.ValidateComparison(request.Request, request.listInputs()); err != nil {
		return err
	}
	deleteFeatures, err := s.extractFeatures(ctx, &request, stderr)
	defer deleteFeatures()
	if err != nil {
		return err
	}
	result, err := runOnFiles(ctx, scorer, request, stderr, scorer.engine.Compare)
	if err != nil {
		return err
	}
	if err := writeOutput(stdout, s.Format, result, func() string { return formatComparison(result) }); err != nil {
		return err
	}
	return reportFailures(stderr, s.checkRequirements(result))
}

// checkRequirements resolves the paths of --require in differences.
func (s *compareCommand) checkRequirements(result *engine.Comparison) (failures []error) {
	if s.RequireBetter && result.Better != comparison.Generated {
		failures = append(failures, fmt.Errorf("--require-better: %s", result.Summary))
	}
	differences := &engine.Result{Metrics: map[string]estimators.Fields{}}
	for metric, fields := range result.Differences {
		for name, difference := range fields {
			differences.Metrics[metric] = append(differences.Metrics[metric],
				estimators.Member{Name: name, Value: difference})
		}
	}
	for _, r := range s.Require {
		failures = append(failures, r.check(differences))
	}
	return failures
}

// formatComparison returns the summary and the diagnosis, the table of differences, and the warnings.
func formatComparison(result *engine.Comparison) string {
	summary := []string{result.Summary}
	for _, model := range slices.Sorted(maps.Keys(result.Diagnosis)) {
		for _, finding := range result.Diagnosis[model] {
			summary = append(summary, formatNote(finding.Code, string(model)+": "+finding.Message))
		}
	}
	var rows []string
	for _, metric := range getRegistry().All() {
		for _, field := range metric.Fields {
			if d := result.Differences[metric.Name][field.Name]; d != nil {
				rows = append(rows, strings.Join([]string{
					metric.Name + "." + field.Name, formatValue(d.Generated, 5), formatValue(d.OtherGenerated, 5),
					formatValue(d.Difference, 3), formatValue(d.Stderr, 2), formatValue(d.AdjustedPValue, 2),
					formatWinner(d),
				}, "\t"))
			} else if field.Ideal != nil && result.Differences[metric.Name] == nil {
				rows = appendUntestedRow(rows, result, metric.Name, field.Name)
			}
		}
	}
	if rows != nil {
		rows = slices.Insert(rows, 0, "field\tgenerated\tother_generated\tdifference\tstderr\tadjusted p\tbetter")
	}
	pairing := "not paired"
	if result.Paired {
		pairing = "paired"
	}
	footnote := fmt.Sprintf("Compared %d rows of each model, %s.", result.ComparedRows, pairing)
	return joinParagraphs(summary, alignTabs(rows), []string{footnote}, formatWarnings(result.Warnings))
}

func formatWinner(d *comparison.Difference) string {
	if d.Disqualified != "" {
		return fmt.Sprintf("none (%s copies real)", d.Disqualified)
	}
	return string(d.Better)
}

// appendUntestedRow adds a row for a field of a metric without standard errors, if both models have it.
func appendUntestedRow(rows []string, result *engine.Comparison, metric, field string) []string {
	generated, hasGenerated := result.Metrics[comparison.Generated][metric].Get(field).(float64)
	other, hasOther := result.Metrics[comparison.OtherGenerated][metric].Get(field).(float64)
	if !hasGenerated || !hasOther {
		return rows
	}
	return append(rows, fmt.Sprintf("%s.%s\t%s\t%s\t%s\t\t\tnot tested",
		metric, field, formatValue(generated, 5), formatValue(other, 5), formatValue(generated-other, 3)))
}
