package formats

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

const (
	stanHeader     = "lp__,divergent__,mu\n"
	stanAdaptation = "# Adaptation terminated\n# Step size = 0.4\n# Diagonal elements of inverse mass " +
		"matrix:\n# 1.5, 2, 3\n"
	stanWarmupRow = "-inf,1,nan\n"
	stanDraws     = "-7.5,0,0.25\n-8,1,0.5\n# \n#  Elapsed Time: 0.01 seconds (Warm-up)\n# \n\n"
)

func formatStanPreamble(saveWarmup, thin, algorithm string) string {
	return "# stan_version_major = 2\n# method = sample (Default)\n#   sample\n#     num_warmup = 5\n" +
		"#     save_warmup = " + saveWarmup + "\n#     thin = " + thin + "\n#     algorithm = " + algorithm + "\n" +
		"#             max_depth = 10 (Default)\n" + stanHeader
}

func TestStanCSVYieldsOnlyDrawsAfterWarmup(t *testing.T) {
	warmup := func(rowCount int) string { return strings.Repeat(stanWarmupRow, rowCount) }
	denseMetric := strings.Repeat("# "+strings.Repeat("0.123456, ", 200)+"1\n", 200)
	for name, c := range map[string]struct {
		beginning      string
		warmupRowCount int
	}{
		"not saved": {beginning: formatStanPreamble("false (Default)", "1", "hmc") + stanAdaptation,
			warmupRowCount: 0},
		"saved": {beginning: formatStanPreamble("true", "1 (Default)", "hmc") + warmup(5) + stanAdaptation,
			warmupRowCount: 5},
		"thinned": {beginning: formatStanPreamble("1", "2", "hmc") + warmup(3) + stanAdaptation,
			warmupRowCount: 3},
		"without adaptation": {beginning: formatStanPreamble("1", "2", "hmc") + warmup(3), warmupRowCount: 3},
		"removed by hand":    {beginning: formatStanPreamble("1", "1", "hmc") + stanAdaptation, warmupRowCount: 0},
		"fixed_param":        {beginning: formatStanPreamble("1", "1", "fixed_param"), warmupRowCount: 0},
		"dense metric": {beginning: formatStanPreamble("0", "1", "hmc") + stanAdaptation + denseMetric,
			warmupRowCount: 0},
		"RStan": {beginning: "# warmup=4\n# save_warmup=1\n# thin=2\n# " +
			"max_treedepth=10\n#\n" + stanHeader + warmup(2), warmupRowCount: 2},
	} {
		file := c.beginning + stanDraws
		for _, variant := range []string{file, compressGzip(strings.ReplaceAll(file, "\n", "\r\n"))} {
			matrix, reading, err := readString(t, variant, "")
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			assertMatrix(t, matrix, []int{2, 3}, -7.5, 0, 0.25, -8, 1, 0.5)
			if reading.WarmupRows != c.warmupRowCount || matrix.Parts[0].MaxTreeDepth != 10 || matrix.MaskedNonFinite {
				t.Errorf("%s: got %+v and %+v", name, reading, matrix.Meta)
			}
		}
	}
}

func TestStanCSVMasksNonFiniteValues(t *testing.T) {
	file := formatStanPreamble("0", "1", "hmc") + "1,0,nan\n2,0,-nan\n3,0,inf\n4,0,+inf\n5,0,NaN\n6,0,-inf\n7,0,2\n"
	matrix, _, err := readString(t, file, "columns=mu")
	if err != nil {
		t.Fatal(err)
	}
	expected := append(slices.Repeat([]float64{math.Inf(-1)}, 6), 2)
	if !slices.Equal(matrix.Values(), expected) || !matrix.MaskedNonFinite {
		t.Errorf("got %v and %+v", matrix.Values(), matrix.Meta)
	}
}

func TestMalformedStanCSVIsRefused(t *testing.T) {
	preamble := formatStanPreamble("0", "1", "hmc")
	for file, expected := range map[string]string{
		formatStanPreamble("1", "1", "hmc") + stanWarmupRow: "no draw after its 1 warm-up rows",
		preamble + stanDraws + preamble + stanDraws:         "second Stan CSV header on line 24",
		preamble + "1,0,2\n1,0":                             "on line 11",
	} {
		_, _, err := readString(t, file, "")
		assertProblem(t, err, problem.Invalid, expected)
	}
}
