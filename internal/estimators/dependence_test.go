package estimators_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestOnlyDependentSetsGetTheWarningAndLargerStandardErrors(t *testing.T) {
	windows := et.DrawWindows(rand.New(rand.NewPCG(1, 1)), 500, 8, 1, 0.9)
	arguments := et.Args{"real": windows, "generated": et.DrawGaussian(1, 500, 8, 0)}.Arguments()
	task, err := distance.Frechet().Bind(arguments)
	if err != nil {
		t.Fatal(err)
	}
	workspace := estimators.NewWorkspace(nil)
	warnings := slices.DeleteFunc(estimators.InspectInputs(workspace, arguments.Inputs, false, task),
		func(warning estimators.Warning) bool {
			return warning.Code != "dependent_rows"
		})
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0].Message, "rows of real ") {
		t.Errorf("got %v, expected one warning about real", warnings)
	}
	if factor := workspace.StderrFactor(nil, arguments.Inputs["generated"], nil); factor != 1 {
		t.Errorf("independent rows have the factor %g, expected 1", factor)
	}
	if factor := workspace.StderrFactor(arguments.Inputs["real"], nil, nil); factor < 3 {
		t.Errorf("windows have the factor %g, expected about √19", factor)
	}
}
