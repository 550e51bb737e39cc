package copying_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/compute/kmeans"
	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// buildFixtures returns real, generated and test rows by name.
func buildFixtures() map[string][3][][]float64 {
	lattice := func(seed uint64, rows, dims int) [][]float64 {
		return estimatortest.MapValues(estimatortest.DrawGaussian(seed, rows, dims, 0), math.Round)
	}
	training := estimatortest.DrawGaussian(10, 120, 40, 0)
	perturbed := estimatortest.MapValues(estimatortest.DrawGaussian(10, 50, 40, 0), func(v float64) float64 {
		return v + 1e-7
	})
	return map[string][3][][]float64{
		"low dimension": {estimatortest.DrawGaussian(1, 301, 3, 0), estimatortest.DrawGaussian(2, 177, 3, 0.5),
			estimatortest.DrawGaussian(3, 90, 3, 0)},
		"high dimension": {estimatortest.DrawGaussian(4, 150, 70, 0), estimatortest.DrawGaussian(5, 211, 70, 0.1),
			estimatortest.DrawGaussian(6, 100, 70, 0)},
		"a lattice":      {lattice(7, 200, 3), lattice(8, 150, 3), lattice(9, 99, 3)},
		"a wide lattice": {lattice(7, 200, 24), lattice(8, 150, 24), lattice(9, 99, 24)},
		"copies": {
			slices.Concat(training, training[:30]), slices.Concat(perturbed, training[20:70],
				estimatortest.DrawGaussian(11, 40, 40, 0)), estimatortest.DrawGaussian(12, 80, 40, 0),
		},
		"subset scan": {lattice(7, 900, 3), lattice(8, 150, 3), lattice(9, 99, 3)},
		"wide subset scan": {
			slices.Concat(training, training[:30], lattice(7, 700, 40)), slices.Concat(perturbed, training[20:70]),
			estimatortest.DrawGaussian(12, 80, 40, 0),
		},
		"collapsed": {
			training, slices.Repeat(estimatortest.DrawGaussian(13, 1, 40, 0), 60),
			estimatortest.DrawGaussian(12, 80, 40, 0),
		},
	}
}

// findNearestBruteForce returns the first of the nearest rows that skip does not exclude.
func findNearestBruteForce(
	x []float64, rows [][]float64, skip func(row int, squared float64) bool,
) (index int, minDistance float64) {
	minDistance = math.Inf(1)
	for row, y := range rows {
		if d := estimatortest.SquaredDistance(x, y); d < minDistance && (skip == nil || !skip(row, d)) {
			index, minDistance = row, d
		}
	}
	return index, minDistance
}

func TestC2STAgainstBruteForce(t *testing.T) {
	correct := func(own, other [][]float64) (scores []float64) {
		for i, x := range own {
			_, same := findNearestBruteForce(x, own, func(row int, _ float64) bool { return row == i })
			_, different := findNearestBruteForce(x, other, nil)
			scores = append(scores, float64(1+cmp.Compare(different, same))/2)
		}
		return scores
	}
	for name, matrices := range buildFixtures() {
		t.Run(name, func(t *testing.T) {
			reply := estimatortest.Run(t, copying.C2ST(),
				estimatortest.Args{"real": matrices[0], "generated": matrices[1], "per_sample": true})
			accuracy := 0.0
			for side, expected := range map[string][]float64{
				"real": correct(matrices[0], matrices[1]), "generated": correct(matrices[1], matrices[0]),
			} {
				estimatortest.AssertClose(t, side, reply.Number(side+"_accuracy"), stats.Mean(expected), 1e-15)
				if !slices.Equal(reply.Numbers("per_sample."+side+"_correct"), expected) {
					t.Errorf("%s_correct differs", side)
				}
				accuracy += stats.Mean(expected) / 2
			}
			estimatortest.AssertClose(t, "accuracy", reply.Number("accuracy"), accuracy, 1e-15)
		})
	}
}

func TestChanceIsTheMeanOverAllWaysToSplitASet(t *testing.T) {
	rows := estimatortest.DrawGaussian(1, 7, 2, 0)
	var accuracies []float64
	var chance float64
	for i := range rows {
		for j := range i {
			rest := slices.Concat(rows[:j], rows[j+1:i], rows[i+1:])
			reply := estimatortest.Run(t, copying.C2ST(),
				estimatortest.Args{"real": rest, "generated": [][]float64{rows[i], rows[j]}})
			accuracies, chance = append(accuracies, reply.Number("accuracy")), reply.Number("chance")
		}
	}
	estimatortest.AssertClose(t, "chance", chance, stats.Mean(accuracies), 1e-12)
}

func computeBruteForceZ(generated, test, reference [][]float64) float64 {
	var u float64
	var testDistances []float64
	for _, y := range test {
		_, d := findNearestBruteForce(y, reference, nil)
		testDistances = append(testDistances, d)
	}
	for _, x := range generated {
		_, d := findNearestBruteForce(x, reference, nil)
		for _, other := range testDistances {
			u += float64(1+cmp.Compare(d, other)) / 2
		}
	}
	m, n := float64(len(generated)), float64(len(test))
	return (u - m*n/2 + 0.5) / math.Sqrt(m*n*(m+n+1)/12)
}

func computeBruteForceCT(t *testing.T, matrices [3][][]float64) float64 {
	model, err := kmeans.Fit(t.Context(), estimatortest.NewMatrix(matrices[0]), 3,
		estimators.Seeded{}.NewRandom("cells"))
	if err != nil {
		t.Fatal(err)
	}
	var cells [3][3][][]float64
	for s, rows := range matrices {
		labels, err := model.Assign(t.Context(), estimatortest.NewMatrix(rows))
		if err != nil {
			t.Fatal(err)
		}
		for row, c := range labels {
			cells[c][s] = append(cells[c][s], rows[row])
		}
	}
	var sum, weight float64
	for _, cell := range cells {
		if len(cell[1]) > 20 && len(cell[2]) > 0 {
			sum += float64(len(cell[2])) * computeBruteForceZ(cell[1], cell[2], cell[0])
			weight += float64(len(cell[2]))
		}
	}
	return sum / weight
}

func TestMemorizationAgainstBruteForce(t *testing.T) {
	for name, matrices := range buildFixtures() {
		t.Run(name, func(t *testing.T) {
			reference := matrices[0]
			reply := estimatortest.Run(t, copying.Memorization(), estimatortest.Args{
				"real": reference, "generated": matrices[1], "test": matrices[2], "per_sample": true,
				"max_suspects": 70,
			})
			for prefix, rows := range map[string][][]float64{"": matrices[1], "test_": matrices[2]} {
				var authentic, near, exact float64
				var all []map[string]any
				for i, x := range rows {
					index, d := findNearestBruteForce(x, reference, nil)
					_, spacing := findNearestBruteForce(reference[index], reference, func(_ int, squared float64) bool {
						return squared == 0
					})
					for count, holds := range map[*float64]bool{
						&authentic: d > spacing, &near: 9*d < spacing, &exact: slices.Equal(x, reference[index]),
					} {
						if holds {
							*count++
						}
					}
					all = append(all, map[string]any{
						"generated": float64(i), "real": float64(index), "distance": math.Sqrt(d),
						"ratio": math.Sqrt(d / spacing),
					})
				}
				estimatortest.AssertClose(t, prefix+"authenticity", reply.Number(prefix+"authenticity"),
					authentic/float64(len(rows)), 0)
				estimatortest.AssertClose(t, prefix+"near_copy_rate", reply.Number(prefix+"near_copy_rate"),
					near/float64(len(rows)), 0)
				estimatortest.AssertClose(t, prefix+"exact_copies", reply.Number(prefix+"exact_copies"), exact, 0)
				if prefix == "" {
					assertPerRowResults(t, reply, all, 70)
				}
			}
			estimatortest.AssertClose(t, "copy_z", reply.Number("copy_z"),
				computeBruteForceZ(matrices[1], matrices[2], reference), 1e-12)
			estimatortest.AssertClose(t, "c_t", reply.Number("c_t"), computeBruteForceCT(t, matrices), 1e-12)
		})
	}
}

// assertPerRowResults compares per_sample and suspects with the brute-force result for each generated row.
func assertPerRowResults(t *testing.T, reply estimatortest.Reply, all []map[string]any, maxCount int) {
	nearest, distances := reply.Numbers("per_sample.nearest_real"), reply.Numbers("per_sample.distance")
	for i, expected := range all {
		if nearest[i] != expected["real"] || distances[i] != expected["distance"] {
			t.Errorf("got row %v at %v, expected %v", nearest[i], distances[i], expected)
		}
	}
	slices.SortStableFunc(all, func(a, b map[string]any) int {
		return cmp.Compare(a["ratio"].(float64), b["ratio"].(float64))
	})
	suspects := reply.Get("suspects").([]any)
	for i, expected := range all[:min(maxCount, len(all))] {
		for field, value := range suspects[i].(map[string]any) {
			if value != expected[field] {
				t.Errorf("suspect %d is %v, expected %v", i, suspects[i], expected)
			}
		}
	}
}

func TestScalingAppliesToTheCells(t *testing.T) {
	score := func(unit float64) estimatortest.Reply {
		args := estimatortest.Args{"scaling": "standardize"}
		for seed, name := range []string{"real", "generated", "test"} {
			rows := estimatortest.DrawGaussian(uint64(seed), 200, 6, 0)
			for _, row := range rows {
				row[0] *= unit
			}
			args[name] = rows
		}
		return estimatortest.Run(t, copying.Memorization(), args)
	}
	plain, stretched := score(1), score(1024)
	for _, field := range []string{"authenticity", "copy_z", "c_t"} {
		estimatortest.AssertClose(t, field, stretched.Number(field), plain.Number(field), 1e-12)
	}
}

func TestUndefinedInputs(t *testing.T) {
	estimatortest.AssertRejected(t, copying.Memorization(),
		estimatortest.Args{"real": []float64{2, 2, 2}, "generated": []float64{1, 2}}, "real", "the same")
	estimatortest.AssertRejected(t, copying.C2ST(),
		estimatortest.Args{"real": []float64{1, 2}, "generated": []float64{1}}, "generated", "at least 2")
	reply := estimatortest.Run(t, copying.Memorization(),
		estimatortest.Args{"real": []float64{0, 1, 5}, "generated": []float64{1, 2}, "test": []float64{3}})
	if reply.Get("c_t") != nil || !reply.HasWarning("undefined") {
		t.Errorf("c_t of two rows is %v, with the warnings %v", reply.Get("c_t"), reply.Warnings)
	}
}
