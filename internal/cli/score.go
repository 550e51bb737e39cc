package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/engine/diagnosis"
	"github.com/genscore/genscore/internal/estimators"
)

// scoreCommand has the arguments of genscore score.
type scoreCommand struct {
	Real      string `arg:"" optional:"" help:"File of real samples, one per row, a directory of images, or - for stdin."`
	Generated string `arg:"" optional:"" help:"File or directory of generated samples, or -."`

	requestFlags

	Require     []requirement `env:"-" sep:"none" placeholder:"CONDITION"`
	RequirePass bool          `env:"-"`
	Format      string        `env:"-" default:"text" enum:"text,json"`
	HTML        string        `env:"-" name:"html" placeholder:"FILE"`
}

// errRequirementFailed has been reported when it is returned.
var errRequirementFailed = errors.New("a requirement does not hold")

func (s *scoreCommand) run(ctx context.Context, c *config, stdout, stderr io.Writer) error {
	scorer := c.newLocalScorer()
	request, err := s.buildRequest(scorer.engine)
	if err != nil {
		return err
	}
	if err := checkHTMLPath(s.HTML, request.files); err != nil {
		return err
	}
	deleteFeatures, err := s.extractFeatures(ctx, &request, stderr)
	defer deleteFeatures()
	if err != nil {
		return err
	}
	result, err := runOnFiles(ctx, scorer, request, stderr, scorer.engine.Score)
	if err != nil {
		return err
	}
	if err := request.describeEvidence(ctx, result, stderr); err != nil {
		return err
	}
	formatText := func() string {
		return formatTextReport(result, !request.IsStandardReport()) + formatNamedCopies(result, request.files)
	}
	if err := writeOutput(stdout, s.Format, result, formatText); err != nil {
		return err
	}
	if s.HTML != "" {
		if err := writeHTMLFile(s.HTML, result, scorer.engine.Registry); err != nil {
			return err
		}
	}
	return reportFailures(stderr, s.checkRequirements(result))
}

func (s *scoreCommand) buildRequest(e *engine.Engine) (fileRequest, error) {
	var files []inputFile
	if s.Real != "" {
		files = append(files, inputFile{input: estimators.Real, path: s.Real})
	}
	if s.Generated != "" {
		files = append(files, inputFile{input: estimators.Generated, path: s.Generated})
	}
	needsBaseline := s.RequirePass
	for _, r := range s.Require {
		needsBaseline = needsBaseline || r.needsBaseline()
	}
	request, err := s.requestFlags.buildRequest(e, files, needsBaseline)
	return request, cmp.Or(err, checkRequiredMetrics(e.Registry, s.Require))
}

func (s *scoreCommand) checkRequirements(result *engine.Result) (failures []error) {
	if s.RequirePass && result.Verdict != diagnosis.Pass {
		failures = append(failures, fmt.Errorf("--require-pass: the verdict is %s", result.Verdict))
	}
	for _, r := range s.Require {
		failures = append(failures, r.check(result))
	}
	return failures
}

// writeOutput writes result in the format text or json.
func writeOutput(stdout io.Writer, format string, result any, formatText func() string) error {
	var output string
	if format == "text" {
		output = formatText()
	} else {
		encoded, err := estimators.Marshal(result)
		if err != nil {
			return err
		}
		output = escapeText(string(encoded)) + "\n"
	}
	if _, err := io.WriteString(stdout, output); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

// reportFailures prints the failures that are not nil, and returns errRequirementFailed if there are any.
func reportFailures(stderr io.Writer, failures []error) (outcome error) {
	for _, failure := range failures {
		if failure != nil {
			fmt.Fprintln(stderr, "genscore: requirement failed:", escapeText(failure.Error()))
			outcome = errRequirementFailed
		}
	}
	return outcome
}
