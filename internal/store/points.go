package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// Point is one step of a run.
type Point struct {
	Step      int64                      `json:"step"`
	Time      time.Time                  `json:"time"`
	Metrics   map[string]json.RawMessage `json:"metrics"`
	Baseline  map[string]json.RawMessage `json:"baseline,omitempty"`
	Matched   map[string]json.RawMessage `json:"matched,omitempty"`
	Logged    map[string]float64         `json:"logged"`
	ResultIDs []string                   `json:"result_ids"`
	Diagnosis []json.RawMessage          `json:"diagnosis,omitzero"`
	Verdict   string                     `json:"verdict,omitempty"`
	// Shards are the indices of the shards that were joined.
	Shards []int64 `json:"shards,omitzero"`
}

// Assessment is the result of the diagnostic checks on a step's samples.
type Assessment struct {
	// Findings are the JSON objects of a diagnosis, other than Memorization.
	Findings []json.RawMessage `json:"findings,omitempty"`
	// Verdict is empty if only the memorization check ran.
	Verdict string `json:"verdict,omitempty"`
	// Memorization is the finding that the samples copy the set ReferenceID, or nil.
	Memorization json.RawMessage `json:"memorization,omitempty"`
	ReferenceID  string          `json:"reference_id,omitempty"`
}

// pointProvenance records which requests and samples a point comes from.
type pointProvenance struct {
	// Samples are by input name.
	Samples map[string]sampleSource `json:"samples"`
	// FirstRequestedAt is the time of the first request with these samples.
	FirstRequestedAt int64 `json:"first_requested_at"`
	// IsRestart means that these samples superseded later steps.
	IsRestart bool `json:"is_restart,omitzero"`
	// MetricGroups has the id of the ShardGroup, for each metric that was scored on shards.
	MetricGroups map[string]string `json:"metric_groups,omitempty"`
	Assessment   Assessment        `json:"assessment,omitzero"`
	AssessedAt   int64             `json:"assessed_at,omitzero"`
}

type sampleSource struct {
	ID string `json:"id"`
	// GroupID and ShardCount are set if the samples were joined from shards.
	GroupID    string `json:"group_id,omitempty"`
	ShardCount int    `json:"shard_count,omitzero"`
}

// metricSource is a row of run_results.
type metricSource struct {
	resultID    string
	requestedAt int64
}

// pointRecord is a Point with the state that orders its updates.
type pointRecord struct {
	Point
	pointProvenance
	requestedAt int64
	loggedTimes map[string]int64
	sources     map[string]metricSource
}

func newPointRecord(step int64) *pointRecord {
	type scores = map[string]json.RawMessage
	return &pointRecord{
		Step: step, Metrics: scores{}, Baseline: scores{}, Matched: scores{}, Logged: map[string]float64{},
		Samples: map[string]sampleSource{}, MetricGroups: map[string]string{},
		loggedTimes: map[string]int64{}, sources: map[string]metricSource{},
	}
}

// IsCheckedForCopies reports whether the memorization check has run on the samples of a step.
func (s *Store) IsCheckedForCopies(ctx context.Context, run string, step int64) (bool, error) {
	var encoded []byte
	err := s.db.QueryRowContext(ctx, `SELECT provenance FROM points WHERE run = $1 AND step = $2`, run, step).
		Scan(&encoded)
	if errors.Is(err, sql.ErrNoRows) || err == nil && len(encoded) == 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var provenance pointProvenance
	err = json.Unmarshal(encoded, &provenance)
	return provenance.Assessment.ReferenceID != "", err
}

// loadPoint returns nil if the run has no point at the step.
func (w *runWriter) loadPoint(ctx context.Context) (*pointRecord, error) {
	record := newPointRecord(w.Step)
	var loggedTimes, document, provenance []byte
	err := w.tx.QueryRowContext(ctx, `
		SELECT asked, document, provenance, requested_at FROM points WHERE run = $1 AND step = $2`,
		w.Run, w.Step).Scan(&loggedTimes, &document, &provenance, &record.requestedAt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = errors.Join(json.Unmarshal(loggedTimes, &record.loggedTimes), json.Unmarshal(document, &record.Point))
	if err != nil {
		return nil, err
	}
	rows, err := w.tx.QueryContext(ctx, `
		SELECT metric, result_id, asked_at FROM run_results WHERE run = $1 AND step = $2`, w.Run, w.Step)
	if err != nil {
		return nil, err
	}
	if _, err := sqldb.ScanAll(rows, func(rows *sql.Rows) (metric string, err error) {
		var source metricSource
		err = rows.Scan(&metric, &source.resultID, &source.requestedAt)
		record.sources[metric] = source
		return metric, err
	}); err != nil {
		return nil, err
	}
	if len(provenance) == 0 {
		return record, w.recoverProvenance(ctx, record)
	}
	return record, json.Unmarshal(provenance, &record.pointProvenance)
}

// recoverProvenance reads the samples and the diagnosis of a point without provenance from its results.
func (w *runWriter) recoverProvenance(ctx context.Context, record *pointRecord) error {
	record.FirstRequestedAt = record.requestedAt
	for _, id := range record.ResultIDs {
		result, err := loadResultSummary(ctx, w.tx, id)
		if err != nil {
			return err
		}
		for name, input := range result.Inputs {
			if IsModelOutput(name) {
				record.Samples[name] = sampleSource{ID: input.ID}
			}
		}
		if result.Diagnosis != nil {
			record.mergeAssessment(NewAssessment(result.Diagnosis, "", result.Inputs["real"].ID), 0)
		}
	}
	return nil
}

// NewAssessment separates the finding memorization from the rest of a diagnosis.
func NewAssessment(diagnosis []json.RawMessage, verdict, referenceID string) *Assessment {
	assessment := &Assessment{Verdict: verdict, ReferenceID: referenceID}
	for _, finding := range diagnosis {
		var decoded struct{ Code string }
		if json.Unmarshal(finding, &decoded) == nil && decoded.Code == "memorization" {
			assessment.Memorization = finding
		} else {
			assessment.Findings = append(assessment.Findings, finding)
		}
	}
	return assessment
}

// mergeAssessment keeps the latest full diagnosis. A memorization finding for one reference set is retained when a
// later check against another, such as the validation set, finds none.
func (r *pointRecord) mergeAssessment(update *Assessment, requestedAt int64) {
	current, isLatest := &r.Assessment, requestedAt >= r.AssessedAt
	isFull := update.Verdict != "" || update.Findings != nil
	if isFull && isLatest {
		current.Findings, current.Verdict, r.AssessedAt = update.Findings, update.Verdict, requestedAt
	}
	if current.Memorization == nil || isFull && isLatest && update.ReferenceID == current.ReferenceID {
		current.Memorization, current.ReferenceID = update.Memorization, update.ReferenceID
	}
}

// applyTo merges the update into a point with the same samples, and returns the metrics that it replaced.
func (w *runWriter) applyTo(record *pointRecord) (replacedMetrics []string, err error) {
	record.Time, record.requestedAt = w.now, max(record.requestedAt, w.samplesRequestedAt)
	record.FirstRequestedAt = min(cmp.Or(record.FirstRequestedAt, w.samplesRequestedAt), w.samplesRequestedAt)
	if mergeLabels(record.Logged, record.loggedTimes, w.Logged, w.requestedAt); len(record.Logged) > MaxLabels {
		return nil, problem.New(problem.Invalid, "logged", "would give the step over %d numbers; log fewer", MaxLabels)
	}
	for name, id := range w.InputIDs {
		switch {
		case !IsModelOutput(name):
		case w.Group != nil:
			record.Samples[name] = sampleSource{ID: id, GroupID: w.Group.ID, ShardCount: len(w.Group.Parts)}
			record.Shards = w.Group.listIndices()
		case record.Samples[name].ID != id:
			record.Samples[name] = sampleSource{ID: id}
		}
	}
	for name, metric := range w.Metrics {
		if w.requestedAt < record.sources[name].requestedAt {
			continue
		}
		record.deleteMetric(name)
		record.Metrics[name], replacedMetrics = metric.Scalars, append(replacedMetrics, name)
		record.sources[name] = metricSource{resultID: w.resultID, requestedAt: w.requestedAt}
		if metric.Baseline != nil {
			record.Baseline[name], record.Matched[name] = metric.Baseline, metric.Matched
		}
		if w.Group != nil {
			record.MetricGroups[name] = w.Group.ID
		}
	}
	if w.Assessment != nil {
		record.mergeAssessment(w.Assessment, w.requestedAt)
	}
	record.updateDerivedFields()
	return replacedMetrics, nil
}

func (r *pointRecord) deleteMetric(name string) {
	delete(r.Metrics, name)
	delete(r.Baseline, name)
	delete(r.Matched, name)
	delete(r.MetricGroups, name)
	delete(r.sources, name)
}

// updateDerivedFields sets ResultIDs, Diagnosis and Verdict.
func (r *pointRecord) updateDerivedFields() {
	r.ResultIDs = nil
	for _, source := range slices.SortedFunc(maps.Values(r.sources), func(a, b metricSource) int {
		return cmp.Or(cmp.Compare(a.requestedAt, b.requestedAt), cmp.Compare(a.resultID, b.resultID))
	}) {
		r.ResultIDs = slices.DeleteFunc(r.ResultIDs, func(id string) bool { return id == source.resultID })
		r.ResultIDs = append(r.ResultIDs, source.resultID)
	}
	r.Diagnosis, r.Verdict = slices.Clone(r.Assessment.Findings), r.Assessment.Verdict
	if r.Assessment.Memorization != nil {
		r.Diagnosis = append(r.Diagnosis, r.Assessment.Memorization)
	}
	if r.Diagnosis != nil {
		r.Verdict = "fail"
	} else if r.Verdict != "" {
		r.Diagnosis = []json.RawMessage{}
	}
}

// savePoint applies the update to record and stores it as the step's point.
func (w *runWriter) savePoint(ctx context.Context, record *pointRecord) error {
	replacedMetrics, err := w.applyTo(record)
	if err != nil {
		return err
	}
	for _, name := range replacedMetrics {
		setup, err := json.Marshal(w.Metrics[name].Setup)
		if err != nil {
			return err
		}
		if err := w.exec(ctx, `
			INSERT INTO run_results (run, step, metric, result_id, asked_at, setup) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (run, step, metric) DO UPDATE SET result_id = $4, asked_at = $5, setup = $6`,
			w.Step, name, w.resultID, w.requestedAt, string(setup)); err != nil {
			return err
		}
	}
	var columns [3][]byte
	for i, value := range []any{record.loggedTimes, record.Point, record.pointProvenance} {
		if columns[i], err = json.Marshal(value); err != nil {
			return err
		}
	}
	return w.exec(ctx, `
		INSERT INTO points (run, step, revision, asked, document, provenance, requested_at, memorized)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (run, step) DO UPDATE
		SET revision = $3, asked = $4, document = $5, provenance = $6, requested_at = $7, memorized = $8`,
		w.Step, w.revision, string(columns[0]), string(columns[1]), string(columns[2]), record.requestedAt,
		min(1, len(record.Assessment.Memorization)))
}
