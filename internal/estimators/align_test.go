package estimators

import (
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// rowNamed is the one row 0, 1, 2, … under the given names.
func rowNamed(names string) *dataset.Matrix {
	columns := strings.Split(names, ",")
	values := make([]float64, len(columns))
	for j := range values {
		values[j] = float64(j)
	}
	matrix := dataset.New(1, len(values), values)
	if strings.Trim(names, ",") != "" {
		matrix.Columns = columns
	}
	matrix.Stored = true
	return matrix
}

func TestColumnsAreMatchedByName(t *testing.T) {
	for _, c := range []struct {
		names, reference string
		want             []float64
	}{
		{names: "c, A ,GRÖSSE", reference: "a,größe,c", want: []float64{1, 2, 0}},
		{names: "X,x", reference: "x,X", want: []float64{1, 0}},
		{names: "a,A ,b", reference: "a,a,b", want: []float64{0, 1, 2}},
		{names: ",", reference: "b,a", want: []float64{0, 1}},
		{names: "0,1", reference: "b,a", want: []float64{0, 1}},
		{names: "0,1", reference: "1,0", want: []float64{1, 0}},
	} {
		actual, err := alignColumns("generated", rowNamed(c.names), "real", rowNamed(c.reference), nil)
		if err != nil || !slices.Equal(actual.Values(), c.want) || actual.Stored != slices.IsSorted(c.want) {
			t.Errorf("%q against %q: got %v, %v", c.names, c.reference, actual, err)
		}
	}
}

func TestUnmatchedColumnsAreListed(t *testing.T) {
	for _, c := range [][3]string{
		{"a,x", "a,y", `only generated has "x", and only real has "y"`},
		{"a,b,c", "b,a", `only generated has "c"`},
		{"a,b,a", "a,a,b", `generated repeats "a"`},
		{",,", "a,b", "has 3 values a row but real has 2"},
	} {
		_, err := alignColumns("generated", rowNamed(c[0]), "real", rowNamed(c[1]), nil)
		if problem.KindOf(err) != problem.Invalid || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q against %q: got %v", c[0], c[1], err)
		}
	}
}

func TestTheFirstNamedSetIsTheReference(t *testing.T) {
	e := &Estimator{
		Inputs: []Input{
			{Name: "real", Role: Samples}, {Name: "generated", Role: Samples}, {Name: "test", Role: Samples},
		},
	}
	matrices := map[string]*dataset.Matrix{
		"real": rowNamed("0,1"), "generated": rowNamed("a,b"), "test": rowNamed("b,a"),
	}
	aligned, err := AlignInputs(matrices, []*Estimator{e}, false, nil)
	if err != nil || aligned["generated"] != matrices["generated"] ||
		!slices.Equal(aligned["test"].Columns, []string{"a", "b"}) {
		t.Errorf("got %v, %v; expected test in the column order of generated", aligned, err)
	}
}

func TestStatisticsAreReorderedOnBothAxes(t *testing.T) {
	matrix := dataset.New(3, 2, []float64{1, 2, 10, 3, 3, 20})
	matrix.Columns, matrix.Statistics = []string{"b", "a"}, true
	actual, err := alignColumns("generated", matrix, "real", rowNamed("a,b"), nil)
	if err != nil || !actual.Statistics || !slices.Equal(actual.Values(), []float64{2, 1, 20, 3, 3, 10}) {
		t.Errorf("got %v, %v", actual, err)
	}
}
