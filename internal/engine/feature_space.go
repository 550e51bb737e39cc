package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
)

const featureSpaceOption = "feature_space"

// featureInputNames are the inputs whose rows are compared with each other. Others, such as conditions, may come from
// another encoder.
var featureInputNames = []string{estimators.Real, estimators.Generated, "other_generated", estimators.Test}

// featureSpace is what is known of the origin of a call's features.
type featureSpace struct {
	// name is empty if no input has one.
	name string
	// unknownInputs have none, although another input has.
	unknownInputs []string
}

// resolveFeatureSpace returns an error unless the inputs' feature spaces, where known, are equal. declared, the option
// feature_space, applies to the inputs that have none.
func resolveFeatureSpace(inputs map[string]*dataset.Matrix, declared string) (featureSpace, error) {
	if err := dataset.ValidateFeatureSpace(declared); err != nil {
		return featureSpace{}, problem.New(problem.Invalid, featureSpaceOption, "%v", err)
	}
	space, origin := featureSpace{name: declared}, "the request"
	for _, name := range featureInputNames {
		if inputs[name] == nil {
			continue
		}
		own := cmp.Or(inputs[name].FeatureSpace, declared)
		if err := dataset.MatchFeatureSpaces(own, origin, space.name); err != nil {
			return featureSpace{}, problem.New(problem.Invalid, name, "%v", err)
		}
		if own == "" {
			space.unknownInputs = append(space.unknownInputs, name)
		} else if space.name == "" {
			space.name, origin = own, name
		}
	}
	return space, nil
}

// describeFeatures adds the feature space and its citation to result, or a warning where it is not known.
func (c *Call) describeFeatures(result *Result) {
	switch space := c.featureSpace; {
	case space.name == "":
		result.addWarnings(listRawImageWarnings(c.aligned, c.Tasks)...)
	case space.unknownInputs != nil:
		result.addWarnings(estimators.Warning{Code: "feature_space_unknown", Message: fmt.Sprintf(
			"there is no feature_space for %s, and the scores are valid only if it is that of the other inputs, %q; "+
				"if it is, send it as feature_space", strings.Join(space.unknownInputs, " or "), space.name)})
	default:
		result.FeatureSpace, result.Citation = space.name, c.formatCitation()
	}
}

// formatCitation states what a reader needs to reproduce the scores or to compare them with others.
func (c *Call) formatCitation() string {
	var sizes []string
	for _, name := range featureInputNames {
		if matrix := c.aligned[name]; matrix != nil && matrix.Statistics {
			sizes = append(sizes, "the mean and covariance of "+name)
		} else if matrix != nil {
			sizes = append(sizes, fmt.Sprintf("%d %s samples", matrix.Rows(), name))
		}
	}
	citation := strings.TrimSpace("Computed with genscore " + c.engine.Version)
	if sizes != nil {
		citation += " on " + strings.Join(sizes, ", ")
	}
	citation += ". Features: " + c.featureSpace.name + "."
	if slices.ContainsFunc(c.Tasks, (*estimators.Task).Rescales) {
		citation += " The features were rescaled, so the scores are not comparable with published ones."
	}
	return citation
}

// listRawImageWarnings returns a warning if a metric measures distances between the pixels of images.
func listRawImageWarnings(inputs map[string]*dataset.Matrix, tasks []*estimators.Task) []estimators.Warning {
	generated := inputs[estimators.Generated]
	usesDistances := func(task *estimators.Task) bool { return task.Estimator.HasOption("scaling") }
	if generated == nil || !isImageShape(generated.Shape[1:]) || !slices.ContainsFunc(tasks, usesDistances) {
		return nil
	}
	return []estimators.Warning{{Code: "raw_images", Message: fmt.Sprintf(
		"generated has rows of shape %v, which look like images; scores on pixels reward blur, and are not FID or "+
			"KID; pip install 'genscore[images]', and pass extractor='inception' or 'dinov2' "+
			"(--extractor to the command)", generated.Shape[1:])}}
}

// isImageShape accepts a square matrix, and C × H × W or H × W × C. It rejects the four-channel latents of
// diffusion models, and time series with their few channels.
func isImageShape(shape []int) bool {
	const minSide = 16
	switch {
	case len(shape) == 2:
		return shape[0] == shape[1] && shape[0] >= minSide
	case len(shape) != 3:
		return false
	case shape[0] == 1 || shape[0] == 3:
		return min(shape[1], shape[2]) >= minSide/2
	}
	return slices.Contains([]int{1, 3, 4}, shape[2]) && min(shape[0], shape[1]) >= minSide/2
}
