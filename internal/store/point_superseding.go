package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
)

// sampleRelation is how the samples of an update relate to those of the stored point.
type sampleRelation int

const (
	sameSamples sampleRelation = iota
	// moreShards and fewerShards are two states of one ShardGroup.
	moreShards
	fewerShards
	otherSamples
)

func (w *runWriter) compareSamples(record *pointRecord) sampleRelation {
	relation := sameSamples
	for name, stored := range record.Samples {
		switch id, sent := w.InputIDs[name]; {
		case !sent:
		case w.Group != nil && w.Group.ID == stored.GroupID && len(w.Group.Parts) < stored.ShardCount:
			relation = fewerShards
		case id == stored.ID:
		case w.Group != nil && w.Group.ID == stored.GroupID:
			relation = moreShards
		default:
			return otherSamples
		}
	}
	return relation
}

// updatePoint produces the same point as applying the requests in arrival order, whichever finishes first.
func (w *runWriter) updatePoint(ctx context.Context) error {
	if isSuperseded, err := hasLaterRestart(ctx, w.tx, w.Run, w.Step, w.samplesRequestedAt); err != nil {
		return err
	} else if isSuperseded {
		return w.archiveUpdate(ctx)
	}
	record, err := w.loadPoint(ctx)
	if err != nil {
		return err
	}
	if record == nil {
		return w.insertPoint(ctx, newPointRecord(w.Step))
	}
	switch w.compareSamples(record) {
	case otherSamples:
		return w.resolveConflict(ctx, record)
	case fewerShards:
		return nil
	case moreShards:
		if err := w.dropPartialScores(ctx, record); err != nil {
			return err
		}
	case sameSamples:
	}
	return w.savePoint(ctx, record)
}

// hasLaterRestart reports whether a new training logged an earlier step after requestedAt.
func hasLaterRestart(ctx context.Context, tx *sql.Tx, run string, step, requestedAt int64) (found bool, err error) {
	err = tx.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT 1 FROM run_restarts WHERE run = $1 AND step < $2 AND requested_at > $3)`,
		run, step, requestedAt).Scan(&found)
	return found, err
}

func (w *runWriter) insertPoint(ctx context.Context, record *pointRecord) error {
	if err := w.exec(ctx, `UPDATE runs SET steps = steps + 1 WHERE name = $1`); err != nil {
		return err
	}
	return w.savePoint(ctx, record)
}

// dropPartialScores removes what was computed before more of the group's shards arrived.
func (w *runWriter) dropPartialScores(ctx context.Context, record *pointRecord) error {
	if _, hasGenerated := w.InputIDs["generated"]; hasGenerated {
		record.Assessment, record.AssessedAt = Assessment{}, 0
	}
	for metric, groupID := range record.MetricGroups {
		if groupID != w.Group.ID {
			continue
		}
		record.deleteMetric(metric)
		err := w.exec(ctx, `DELETE FROM run_results WHERE run = $1 AND step = $2 AND metric = $3`, w.Step, metric)
		if err != nil {
			return err
		}
	}
	return nil
}

// resolveConflict handles two trainings that logged one step. The later one keeps the step.
func (w *runWriter) resolveConflict(ctx context.Context, stored *pointRecord) error {
	laterStepCount, err := w.recordRestart(ctx, max(w.samplesRequestedAt, stored.FirstRequestedAt))
	if err != nil {
		return err
	}
	// Unless later steps were superseded, this may be one checkpoint that was sampled twice. It then keeps the logged
	// numbers of both requests, since they do not depend on the samples.
	if w.samplesRequestedAt < stored.requestedAt {
		annotator := *w
		annotator.PointUpdate, annotator.samplesRequestedAt = &PointUpdate{Run: w.Run, Step: w.Step}, stored.requestedAt
		if stored.IsRestart = stored.IsRestart || laterStepCount > 0; !stored.IsRestart {
			annotator.Logged = w.Logged
		}
		if err := annotator.savePoint(ctx, stored); err != nil {
			return err
		}
		return w.archiveUpdate(ctx)
	}
	if _, err := w.archivePoints(ctx, w.Step, w.Step, math.MaxInt64); err != nil {
		return err
	}
	record := newPointRecord(w.Step)
	if record.IsRestart = laterStepCount > 0; !record.IsRestart {
		record.Logged, record.loggedTimes = stored.Logged, stored.loggedTimes
	}
	return w.insertPoint(ctx, record)
}

// recordRestart supersedes the later steps that were requested before restartedAt, and returns their count.
func (w *runWriter) recordRestart(ctx context.Context, restartedAt int64) (int, error) {
	if err := w.exec(ctx, `
		INSERT INTO run_restarts (run, step, requested_at) VALUES ($1, $2, $3)
		ON CONFLICT (run, step) DO UPDATE SET requested_at = $3 WHERE run_restarts.requested_at < $3`,
		w.Step, restartedAt); err != nil {
		return 0, err
	}
	stepCount, err := w.archivePoints(ctx, w.Step+1, math.MaxInt64, restartedAt)
	if err != nil || stepCount == 0 {
		return 0, err
	}
	// A partial reply cannot express a removed step, so pollers must fetch the whole run.
	return stepCount, w.deleteVersionsBefore(ctx, w.revision)
}

// archivePoints moves the points from firstStep to lastStep that were requested before a time to superseded_points.
func (w *runWriter) archivePoints(ctx context.Context, firstStep, lastStep, requestedBefore int64) (int, error) {
	const selected = ` FROM points WHERE run = $1 AND step BETWEEN $2 AND $3 AND requested_at < $4`
	const ofSelectedSteps = ` FROM run_results WHERE run = $1 AND step IN (SELECT step` + selected + `)`
	bounds := []any{firstStep, lastStep, requestedBefore}
	for _, statement := range []string{
		`INSERT INTO superseded_results (run, step, result_id) SELECT DISTINCT run, step, result_id` + ofSelectedSteps +
			` ON CONFLICT DO NOTHING`,
		`DELETE` + ofSelectedSteps,
		`INSERT INTO superseded_points (run, step, requested_at, document) SELECT run, step, requested_at, document` +
			selected + ` ON CONFLICT (run, step, requested_at) DO UPDATE SET document = excluded.document`,
	} {
		if err := w.exec(ctx, statement, bounds...); err != nil {
			return 0, err
		}
	}
	deleted, err := w.tx.ExecContext(ctx, `DELETE`+selected, append([]any{w.Run}, bounds...)...)
	if err != nil {
		return 0, err
	}
	stepCount, err := deleted.RowsAffected()
	if err != nil {
		return 0, err
	}
	return int(stepCount), w.exec(ctx, `UPDATE runs SET steps = steps - $2 WHERE name = $1`, stepCount)
}

// archiveUpdate stores an update that was superseded before it finished.
func (w *runWriter) archiveUpdate(ctx context.Context) error {
	record := newPointRecord(w.Step)
	if _, err := w.applyTo(record); err != nil {
		return err
	}
	var archived Point
	var document []byte
	err := w.tx.QueryRowContext(ctx, `
		SELECT document FROM superseded_points WHERE run = $1 AND step = $2 AND requested_at = $3`,
		w.Run, w.Step, w.samplesRequestedAt).Scan(&document)
	if err == nil {
		err = json.Unmarshal(document, &archived)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if len(archived.Shards) > len(record.Shards) {
		return nil
	}
	if document, err = json.Marshal(record.Point); err != nil {
		return err
	}
	if err := w.exec(ctx, `
		INSERT INTO superseded_points (run, step, requested_at, document) VALUES ($1, $2, $3, $4)
		ON CONFLICT (run, step, requested_at) DO UPDATE SET document = $4`,
		w.Step, w.samplesRequestedAt, string(document)); err != nil {
		return err
	}
	return w.exec(ctx, `
		INSERT INTO superseded_results (run, step, result_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		w.Step, w.resultID)
}

// ForEachSupersededPoint visits the JSON of the points that later trainings replaced, by step and then by age.
func (s *Store) ForEachSupersededPoint(ctx context.Context, run string, visit func(point string) error) error {
	for last := (storedPoint{step: -1}); ; {
		points, err := s.queryPoints(ctx, `
			SELECT step, requested_at, document FROM superseded_points
			WHERE run = $1 AND (step, requested_at) > ($2, $3)
			ORDER BY step, requested_at LIMIT $4`, run, last.step, last.requestedAt)
		if err != nil || len(points) == 0 {
			return err
		}
		for _, last = range points {
			if err := visit(last.document); err != nil {
				return err
			}
		}
	}
}
