package catalog_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/compute/stats"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/copying"
	"github.com/genscore/genscore/internal/estimators/density"
	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/estimators/manifold"
)

func TestStandardErrorsReflectDependentRows(t *testing.T) {
	const rowCount = 400
	repeatCount := max(*longRepeats, 40)
	metrics := []*estimators.Estimator{
		manifold.PrecisionRecall(), copying.C2ST(), density.Outliers(), density.LogLikelihood(), distance.Frechet(),
		distance.KID(),
	}
	fields := [][3]string{{"frechet", "distance", "distance_stderr"}, {"kid", "distance", "stderr"},
		{"log_likelihood", "mean", "stderr"}}
	for _, field := range stderrFields {
		fields = append(fields, [3]string{field[0], field[1], field[1] + "_stderr"})
	}
	type simulation struct {
		name          string
		drawRows      func(random *rand.Rand, rowCount int) [][]float64
		dependentSets string
	}
	drawWindows := func(random *rand.Rand, rowCount int) [][]float64 {
		return et.DrawWindows(random, rowCount, 12, 1, 0.9)
	}
	drawFrames := func(random *rand.Rand, rowCount int) [][]float64 { return et.DrawFrames(random, rowCount, 8, 0.7) }
	drawGroups := func(random *rand.Rand, rowCount int) [][]float64 {
		return et.DrawGroups(random, rowCount, 8, 4, 0.2)
	}
	for _, s := range []simulation{
		{name: "windows", drawRows: drawWindows, dependentSets: "real"},
		{name: "frames", drawRows: drawFrames, dependentSets: "generated"},
		{name: "groups", drawRows: drawGroups, dependentSets: "real,generated"},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		values, stderrs := make([][]float64, len(fields)), make([][]float64, len(fields))
		for range repeatCount {
			args := et.Args{}
			for _, matrix := range []string{"real", "generated"} {
				rows := s.drawRows(random, rowCount)
				if !strings.Contains(s.dependentSets, matrix) {
					for i := range rows {
						rows[i] = s.drawRows(random, 1)[0]
					}
				}
				args[matrix] = rows
			}
			replies := et.RunTogether(t, args, metrics...)
			for i, field := range fields {
				values[i] = append(values[i], replies[field[0]].Number(field[1]))
				stderrs[i] = append(stderrs[i], replies[field[0]].Number(field[2]))
			}
		}
		for i, field := range fields {
			_, deviation := stats.MeanStdDev(values[i])
			ratio := stats.Mean(stderrs[i]) / deviation
			t.Logf("%s: %s.%s is %.2f times the standard deviation", s.name, field[0], field[2], ratio)
			if ratio < 0.7 || ratio > 2.7 {
				t.Errorf("%s: %s.%s is outside 0.7 to 2.7 times the standard deviation", s.name, field[0], field[2])
			}
		}
	}
}
