// Package runs reads training runs: their points, the best step, comparisons, CSV exports and gauges.
package runs

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"slices"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

// Reader queries runs. It is stateless.
type Reader struct {
	Store    *store.Store
	Registry *estimators.Registry
}

// View selects a part of a run.
type View struct {
	store.PointFilter
	// Fields is nil for whole points.
	Fields Selection
	// Superseded selects the points that later trainings replaced, and ignores Span.
	Superseded bool
	// HasChecks adds the run's Checks to its JSON.
	HasChecks bool
}

func (r Reader) forEachPoint(ctx context.Context, run string, view View, visit func(point string) error) error {
	if view.Superseded {
		return r.Store.ForEachSupersededPoint(ctx, run, func(point string) error {
			return visit(view.Fields.filterPoint(point))
		})
	}
	return r.Store.ForEachPoint(ctx, run, view.PointFilter, func(_ int64, point string) error {
		return visit(view.Fields.filterPoint(point))
	})
}

// ForEachRun loads the tags and the latest point of one listed run at a time. It skips runs that were deleted since
// they were listed.
func (r Reader) ForEachRun(ctx context.Context, listed []store.Run, visit func(store.Run) error) error {
	for _, entry := range listed {
		run, err := r.Store.GetRunWithLatest(ctx, entry.Name)
		if err == nil {
			err = visit(run)
		}
		if err != nil && problem.KindOf(err) != problem.NotFound {
			return err
		}
	}
	return nil
}

// WriteJSON streams a run with its points.
func (r Reader) WriteJSON(ctx context.Context, w io.Writer, run store.Run, view View) (err error) {
	var checks *Checks
	if view.HasChecks {
		if checks, err = r.checkRun(ctx, run.Name); err != nil {
			return err
		}
	}
	return json.MarshalEncode(jsontext.NewEncoder(w, estimators.JSONOptions), struct {
		store.Run
		*Checks
		Partial bool       `json:"partial"`
		Points  pointArray `json:"points"`
	}{
		Run: run, Checks: checks, Partial: view.SinceRevision > 0,
		Points: func(visit func(point string) error) error { return r.forEachPoint(ctx, run.Name, view, visit) },
	}, estimators.JSONOptions)
}

// pointArray encodes stored points as a JSON array, one point at a time.
type pointArray func(visit func(point string) error) error

// MarshalJSONTo implements json.MarshalerTo.
func (forEach pointArray) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	if err := forEach(func(point string) error { return encoder.WriteValue(jsontext.Value(point)) }); err != nil {
		return err
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// findNumericField returns the scalar numeric field of metric with that name.
func findNumericField(metric *estimators.Estimator, name string) (estimators.Field, bool) {
	index := slices.IndexFunc(metric.Fields, func(f estimators.Field) bool { return f.Name == name && isNumeric(f) })
	if index < 0 {
		return estimators.Field{}, false
	}
	return metric.Fields[index], true
}

func isNumeric(f estimators.Field) bool { return f.Type == "number" || f.Type == "integer" }
