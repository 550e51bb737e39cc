package estimators_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// labelled deals rows out to the classes in turn.
func labelled(
	seed uint64, rows int, classes ...float64,
) (all [][]float64, labels []float64, byClass map[float64][][]float64) {
	all, byClass = et.DrawGaussian(seed, rows, 3, 0), map[float64][][]float64{}
	for i, row := range all {
		class := classes[i%len(classes)]
		row[0] += class
		labels, byClass[class] = append(labels, class), append(byClass[class], row)
	}
	return all, labels, byClass
}

func TestEachClassScoresAsItsRowsAlone(t *testing.T) {
	for _, e := range catalog.Registry().All() {
		if !e.ComparesSets() {
			continue
		}
		whole, alone := et.Args{}, map[float64]et.Args{-1: {}, 7: {}}
		for i, name := range []string{"real", "generated", "test"} {
			if e.HasInput(name) {
				all, labels, byClass := labelled(uint64(i), 150+9*i, 7, -1, 7)
				whole[name], whole[name+"_labels"] = all, labels
				alone[-1][name], alone[7][name] = byClass[-1], byClass[7]
			}
		}
		if e.HasOption("target") {
			whole["target"], alone[-1]["target"], alone[7]["target"] = "0", "0", "0"
		}
		actual := et.Run(t, e, whole)
		for class, args := range alone {
			// scaling: auto is resolved from the whole of real, whose class means stretch column 0.
			args["scaling"] = actual.Fields["scaling"]
			expected, fields := et.Run(t, e, args), actual.Get(fmt.Sprint("per_class.", class)).(map[string]any)
			compared := 0
			for name, value := range fields {
				if expectedValue, ok := expected.Fields[name]; ok {
					if compared++; value != expectedValue {
						t.Errorf("%s, class %g: %s = %v, want %v", e.Name, class, name, value, expectedValue)
					}
				}
			}
			if rows := len(args["generated"].([][]float64)); compared == 0 ||
				fields["generated_rows"] != float64(rows) {
				t.Errorf("%s, class %g of %d rows: got %v", e.Name, class, rows, fields)
			}
		}
	}
}

func TestClassesThatCannotBeScoredAreLeftOut(t *testing.T) {
	reals, realLabels, _ := labelled(1, 90, 0, 1, 2)
	generated, generatedLabels, _ := labelled(2, 60, 0, 3)
	generatedLabels[0] = 1
	args := et.Args{
		"real": reals, "real_labels": realLabels, "generated": generated, "generated_labels": generatedLabels,
	}
	reply := et.Run(t, find(t, "precision_recall"), args)
	if classes := slices.Collect(maps.Keys(reply.Get("per_class").(map[string]any))); !slices.Equal(classes,
		[]string{"0"}) ||
		!reply.HasWarning("class_left_out") || !reply.HasWarning("class_missing") {
		t.Errorf("classes %v, warnings %v", classes, reply.Warnings)
	}

	args["test"] = et.DrawGaussian(3, 20, 3, 0)
	reply = et.Run(t, find(t, "log_likelihood"), args)
	if reply.Get("scored") != "test" || reply.Get("per_class.0.scored") != "real" ||
		!reply.HasWarning("no_test_labels") {
		t.Errorf("with an unlabelled test: %v", reply)
	}
}

func TestLabelsAreCheckedAndKeyed(t *testing.T) {
	rows, labels, _ := labelled(1, 20, 0, 1)
	with := func(members ...any) et.Args {
		args := et.Args{"real": rows, "generated": rows, "test": rows[:9]}
		for i := 0; i < len(members); i += 2 {
			args[members[i].(string)] = members[i+1]
		}
		return args
	}
	e, others := find(t, "log_likelihood"), slices.Concat(labels[1:], labels[:1])
	et.AssertRejected(t, e, with("real_labels", labels), "generated_labels", "missing")
	et.AssertRejected(t, e, with("real_labels", labels, "generated_labels", labels[1:]), "generated_labels",
		"19 labels", "20 rows")
	et.AssertRejected(t, e, with("real_labels", rows, "generated_labels", labels), "real_labels", "argmax")
	et.AssertRejected(t, e, with("real_labels", append([]float64{0.5}, labels[1:]...), "generated_labels", labels),
		"real_labels", "0.5")

	keys := map[string]bool{}
	for i, args := range []et.Args{
		with(),
		with("real_labels", labels, "generated_labels", labels),
		with("real_labels", labels, "generated_labels", others),
		with("real_labels", others, "generated_labels", labels),
		with("real_labels", labels, "generated_labels", labels, "test_labels", labels[:9]),
		// Only the classes use real here.
		with("real_labels", labels, "generated_labels", labels, "real", et.DrawGaussian(5, 20, 3, 0)),
	} {
		if keys[bindNamed(t, e.Name, args).Key()] = true; len(keys) != i+1 {
			t.Fatalf("request %d has the key of an earlier one", i)
		}
	}
}
