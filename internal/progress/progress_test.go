package progress_test

import (
	"slices"
	"testing"

	"github.com/genscore/genscore/internal/progress"
)

func TestNestedSpansAreMonotonic(t *testing.T) {
	var seen []float64
	ctx := progress.Listen(t.Context(), func(fraction float64) { seen = append(seen, fraction) })
	progress.Report(progress.Step(ctx, 0, 2), 0.5)
	progress.Report(progress.Span(progress.Step(ctx, 1, 2), 0.5, 1), 0.5)
	progress.Report(ctx, 0.1)
	if want := []float64{0.25, 0.875}; !slices.Equal(seen, want) {
		t.Fatalf("got %v, expected %v", seen, want)
	}
}

func TestConcurrentStepsAddUp(t *testing.T) {
	var seen []float64
	steps := progress.Split(progress.Listen(t.Context(), func(fraction float64) { seen = append(seen, fraction) }), 4)
	progress.Report(steps[3], 1)
	progress.Report(steps[0], 0.5)
	progress.Report(steps[0], 1)
	if expected := []float64{0.25, 0.375, 0.5}; !slices.Equal(seen, expected) {
		t.Fatalf("got %v, expected %v", seen, expected)
	}
}
