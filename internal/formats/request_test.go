package formats

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

func isInput(name string) bool { return name == "real" || name == "generated" }

func assertMatrix(t *testing.T, matrix *dataset.Matrix, shape []int, values ...float64) {
	t.Helper()
	if !slices.Equal(matrix.Shape, shape) || !slices.Equal(matrix.Values(), values) {
		t.Fatalf("got %v of shape %v, expected %v of shape %v", matrix.Values(), matrix.Shape, values, shape)
	}
	if matrix.ID() != dataset.New(shape[0], len(values)/shape[0], slices.Clone(values)).ID() {
		t.Fatal("the id is not that of the values")
	}
}

func assertProblem(t *testing.T, err error, kind problem.Kind, substrings ...string) {
	t.Helper()
	if err == nil || problem.KindOf(err) != kind {
		t.Errorf("got %v (kind %d), expected kind %d and %q", err, problem.KindOf(err), kind, substrings)
		return
	}
	for _, substring := range substrings {
		if !strings.Contains(err.Error(), substring) {
			t.Errorf("%q does not mention %q", err, substring)
		}
	}
}

func TestRequestInputs(t *testing.T) {
	for input, expected := range map[string]struct {
		shape  []int
		values []float64
	}{
		`[1, 2.5 ,-0.0]`:                      {shape: []int{3}, values: []float64{1, 2.5, 0}},
		`[[0.1,2],[3e0,4]]`:                   {shape: []int{2, 2}, values: []float64{0.1, 2, 3, 4}},
		`[[[1],[2]],[[3],[4]]]`:               {shape: []int{2, 2, 1}, values: []float64{1, 2, 3, 4}},
		`[-Infinity,"-Infinity",true]`:        {shape: []int{3}, values: []float64{math.Inf(-1), math.Inf(-1), 1}},
		`[123456789012345680000]`:             {shape: []int{1}, values: []float64{1.2345678901234568e20}},
		`-7`:                                  {shape: []int{1}, values: []float64{-7}},
		`{"sigma":[[3,4],[5,6]],"mu":[1, 2]}`: {shape: []int{3, 2}, values: []float64{1, 2, 3, 4, 5, 6}},
	} {
		body := source.ByteOrderMark + `{"real":` + input + `, "generated": null, "tags": {"a": [1, NaN], "b\"": {}}} `
		for _, r := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body))} {
			request, err := ReadRequest(t.Context(), r, isInput, Options{})
			if err != nil {
				t.Fatal(input, err)
			}
			matrix := request.Arrays["real"]
			assertMatrix(t, matrix, expected.shape, expected.values...)
			if matrix.Statistics != (input[0] == '{') || len(request.Arrays) != 1 || len(request.Members) != 1 ||
				string(request.Members["tags"]) != `{"a":[1,"NaN"],"b\"":{}}` {
				t.Errorf("%s: got %v and %s", input, request.Arrays, request.Members)
			}
			var file bytes.Buffer
			if err := WriteNPY(&file, matrix); err != nil {
				t.Fatal(err)
			}
			restored, _, err := readMatrixFrom(t.Context(), &file, Options{})
			if err != nil || restored.ID() != matrix.ID() || !reflect.DeepEqual(restored.Shape, matrix.Shape) {
				t.Errorf("%s does not survive .npy: %v", input, err)
			}
		}
	}
}

func TestInvalidRequestsAreRefused(t *testing.T) {
	for _, c := range []struct {
		body      string
		kind      problem.Kind
		substring string
	}{
		{body: `{"real":[[0,0],[1,null]]}`, kind: problem.Invalid,
			substring: "real: row 1, column 1 (counted from 0) is null"},
		{body: `{"real":[[0,0],[NaN,1]]}`, kind: problem.Invalid, substring: "row 1, column 0 (counted from 0) is NaN"},
		{body: `{"real":[0,Infinity]}`, kind: problem.Invalid, substring: "is Infinity"},
		{body: `{"real":[0,-1e999]}`, kind: problem.Invalid, substring: "overflows"},
		{body: `{"real":[9007199254740993]}`, kind: problem.Invalid, substring: "2^53"},
		{body: `{"real":[1,"2"]}`, kind: problem.Invalid, substring: `the text "2"`},
		{body: `{"real":[[0,0],[1]]}`, kind: problem.Invalid, substring: "row 1"},
		{body: `{"real":[[0,0],1]}`, kind: problem.Invalid, substring: "row 1"},
		{body: `{"real":[[0,[0]]]}`, kind: problem.Invalid, substring: "is an array"},
		{body: `{"real":[[[0],0]]}`, kind: problem.Invalid, substring: "a number where"},
		{body: `{"real":[]}`, kind: problem.Invalid, substring: "real: is empty"},
		{body: `{"real":[[]]}`, kind: problem.Invalid, substring: "real: is empty"},
		{body: `{"real":{"mu":[1,2],"sigma":[[1]]}}`, kind: problem.Invalid, substring: "d × d"},
		{body: `{"real":{"mu":[1]}}`, kind: problem.Invalid, substring: "sigma"},
		{body: `{"k":1,"k":2}`, kind: problem.Invalid, substring: "k: is given twice"},
		{body: `{"reals":[` + strings.Repeat("1234567.5,", (1<<20)/8) + `1]}`, kind: problem.Invalid,
			substring: "spelling"},
		{body: `{"real":[[0,0],[1,`, kind: problem.Unreadable, substring: "truncated"},
		{body: `{"real":[[1,2,]]}`, kind: problem.Unreadable, substring: "syntax"},
		{body: `{"real":[01]}`, kind: problem.Unreadable, substring: "syntax"},
		{body: `{"k":1} x`, kind: problem.Unreadable, substring: "end of the body"},
		{body: ``, kind: problem.Unreadable, substring: "object"},
		{body: `{"real":` + strings.Repeat("[", 1e6), kind: problem.TooLarge, substring: "--max-nesting"},
		{body: `{"tags":` + strings.Repeat(`{"a":`, 1e6), kind: problem.TooLarge, substring: "--max-nesting"},
		{body: `{"real":[1,2,3,4]}`, kind: problem.TooLarge, substring: "--max-rows"},
		{body: `{"real":[[1,2,3,4]]}`, kind: problem.TooLarge, substring: "--max-dims"},
	} {
		_, err := ReadRequest(t.Context(), strings.NewReader(c.body), isInput,
			Options{Limits: Limits{MaxRows: 3, MaxDims: 3}})
		assertProblem(t, err, c.kind, c.substring)
	}
}

func TestRequestPropagatesStreamAndReserveErrors(t *testing.T) {
	failure := errors.New("refused")
	_, err := ReadRequest(t.Context(), io.MultiReader(strings.NewReader(`{"real":[1,`), iotest.ErrReader(failure)),
		isInput, Options{})
	if !errors.Is(err, failure) {
		t.Errorf("from the stream: got %v", err)
	}
	_, err = ReadRequest(t.Context(), strings.NewReader(`{"real":[1]}`), isInput,
		Options{Reserve: func(int64) error { return failure }})
	if !errors.Is(err, failure) {
		t.Errorf("from Reserve: got %v", err)
	}
}
