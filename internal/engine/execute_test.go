package engine_test

import (
	"runtime"
	"testing"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

func TestReportDoesNotDependOnTheWorkerCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	inputs := map[string]engine.Input{
		"real":      {Data: et.NewMatrix(et.DrawGaussian(1, 5000, 300, 0))},
		"generated": {Data: et.NewMatrix(et.DrawGaussian(2, 4000, 300, 0.05))},
	}
	encodeReport := func(workerCount int) string {
		runtime.GOMAXPROCS(workerCount)
		result := mustScore(t, withBaseline, inputs, engine.Resources{})
		encoded, err := estimators.Marshal([]any{result.Report, result.Warnings})
		if err != nil {
			t.Fatal(err)
		}
		for _, taskResult := range result.MetricTasks {
			encoded = append(encoded, taskResult.Fields.String()...)
		}
		return string(encoded)
	}
	if few, many := encodeReport(2), encodeReport(64); few != many {
		t.Errorf("2 workers:\n%s\n64 workers:\n%s", few, many)
	}
}
