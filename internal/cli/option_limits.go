package cli

import (
	"errors"

	"github.com/genscore/genscore/internal/estimators"
)

// optionLimitFlags bound the options that multiply work.
type optionLimitFlags struct {
	MaxK            int `local:""`
	MaxPermutations int `local:""`
	MaxProjections  int `local:""`
	MaxComponents   int `local:""`
	MaxCount        int
}

func (f optionLimitFlags) getLimits() estimators.OptionLimits {
	return estimators.OptionLimits{
		"k": f.MaxK, "permutations": f.MaxPermutations, "projections": f.MaxProjections,
		"components": f.MaxComponents, "count": f.MaxCount,
	}
}

func (f optionLimitFlags) checkRanges() error {
	for name, limit := range f.getLimits() {
		if limit < 1 || limit > 1<<30 {
			return errors.New("--max-" + name + " must be from 1 to 2^30")
		}
	}
	return nil
}
