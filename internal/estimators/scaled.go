package estimators

import (
	"cmp"
	"encoding/json/v2"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators/units"
)

// The values of the option scaling. Bind replaces ScalingAuto by ScalingNone or ScalingStandardize.
const (
	ScalingAuto        = "auto"
	ScalingNone        = "none"
	ScalingStandardize = "standardize"
	ScalingWhiten      = "whiten"
)

// Scaled is embedded by requests that measure distances between rows.
type Scaled struct {
	Scaling string `json:"scaling,omitzero" default:"auto" validate:"oneof=auto none standardize whiten" doc:"How columns are rescaled before distances are taken. auto is standardize if the columns of real are in different units, else none; the reply has the resolved value."`
}

type scaledRequest interface{ getScaled() *Scaled }

func (s *Scaled) getScaled() *Scaled { return s }

// ChooseScaling resolves scaling: auto for a call's inputs. It reads real, or without it test or generated.
// The encoder has already given the columns of a table equal weights. A feature space marks a network's features,
// whose published scores are unscaled however much their columns' scales differ.
func ChooseScaling(inputs map[string]*dataset.Matrix) string {
	if matrix := cmp.Or(inputs[Real], inputs[Test], inputs[Generated]); matrix != nil && !matrix.IsEncoded() &&
		matrix.FeatureSpace == "" && units.AreMixed(matrix) {
		return ScalingStandardize
	}
	return ScalingNone
}

// resolveScaling replaces scaling: auto in a validated request.
func (e *Estimator) resolveScaling(request any, args Arguments) {
	scaled, ok := request.(scaledRequest)
	if !ok || scaled.getScaled().Scaling != ScalingAuto {
		return
	}
	switch method := &scaled.getScaled().Scaling; {
	case e.hasNumericBandwidth(args):
		// The number is in the caller's units, and would mean something else after scaling.
		*method = ScalingNone
	case args.ReportScaling != "":
		*method = args.ReportScaling
	case e.PublishedUnscaled:
		*method = ScalingNone
	default:
		*method = ChooseScaling(args.Inputs)
	}
}

func (e *Estimator) hasNumericBandwidth(args Arguments) bool {
	var bandwidth float64
	encoded := Option{Type: "number"}.encodeFormValue(args.Options["bandwidth"].Text)
	return e.HasOption("bandwidth") && json.Unmarshal(encoded, &bandwidth) == nil && bandwidth > 0
}

// GetScaling returns the resolved scaling, or "" if the task uses none of the methods.
func (t *Task) GetScaling() string {
	if scaled, ok := t.request.Interface().(scaledRequest); ok {
		return scaled.getScaled().Scaling
	}
	return ""
}

// Rescales reports whether the task transforms the columns before it measures distances.
func (t *Task) Rescales() bool { return t.GetScaling() != "" && t.GetScaling() != ScalingNone }
