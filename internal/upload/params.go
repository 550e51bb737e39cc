package upload

import (
	"maps"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
)

// Params are file parameters. A key is PARAM for all inputs, or INPUT.PARAM for one.
type Params map[string]string

// IsParamKey reports whether key has the form of a key of Params.
func IsParamKey(key string) bool {
	return slices.Contains(formats.ParamNames, key[strings.Index(key, ".")+1:])
}

func (p Params) selectFor(input string) map[string]string {
	selected := map[string]string{}
	if estimators.IsLabelInput(input) {
		selected["labels"] = "true"
	}
	for _, param := range formats.ParamNames {
		for _, key := range []string{param, input + "." + param} {
			if value, ok := p[key]; ok {
				selected[param] = value
			}
		}
	}
	return selected
}

// CheckUsed returns an error for a parameter that applies to no file among inputs.
func (p Params) CheckUsed(inputs map[string]engine.Input) error {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		prefix, _, hasPrefix := strings.Cut(key, ".")
		isUsed := false
		for name, input := range inputs {
			isUsed = isUsed || input.Read != nil && (!hasPrefix || name == prefix)
		}
		if !isUsed {
			return problem.New(problem.Invalid, key,
				"says how to read a file, but the request has no such file; remove it, or add the file")
		}
	}
	return nil
}
