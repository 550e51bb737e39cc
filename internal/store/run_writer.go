package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

const (
	// MaxLabels bounds the tags of a run, and the logged numbers of a point.
	MaxLabels = 200
	// maxRunVersions is how many versions a polling client may lag and still receive an incremental response.
	maxRunVersions = 1000
)

// RunStep addresses one step of a run, with the caller's annotations.
type RunStep struct {
	Run  string `json:"run"`
	Step int64  `json:"step"`
	// Tags are JSON scalars. A null removes the tag.
	Tags   map[string]json.RawMessage `json:"tags,omitempty"`
	Logged map[string]float64         `json:"logged,omitempty"`
	// Requested is when the request arrived. It orders the writes to a run; zero means the time of the write.
	Requested time.Time `json:"requested,omitzero"`
	// Shard is nil unless the request holds one part of the step's samples.
	Shard *Shard `json:"shard,omitzero"`
}

// PointUpdate is what a result adds to a run.
type PointUpdate struct {
	RunStep
	Metrics map[string]PointMetric
	// InputIDs are the ids of the result's inputs, by input name.
	InputIDs map[string]string
	// Assessment is nil if no diagnostic check ran.
	Assessment *Assessment
	// Group is the shards that were joined, or nil.
	Group *ShardGroup
}

// PointMetric is one metric of a PointUpdate.
type PointMetric struct {
	// These are JSON objects. Baseline and Matched may both be nil.
	Scalars, Baseline, Matched json.RawMessage
	Setup                      MetricSetup
}

// MetricSetup is the configuration that two scores must share to be comparable.
type MetricSetup struct {
	// References are the ids of the real sets, by input name.
	References map[string]string          `json:"references,omitempty"`
	Options    map[string]json.RawMessage `json:"options,omitempty"`
	// Rows counts the generated samples.
	Rows int `json:"rows,omitzero"`
}

// IsModelOutput reports whether an input comes from the model, as opposed to reference data and labels.
func IsModelOutput(input string) bool {
	return input != "real" && input != "test" && !strings.HasSuffix(input, "_labels")
}

// runWriter applies one PointUpdate within a transaction.
type runWriter struct {
	*PointUpdate
	tx       *sql.Tx
	resultID string
	now      time.Time
	revision int64
	// requestedAt orders metrics, tags and logged numbers. samplesAt orders the samples: for shards it is the
	// arrival of the group's first shard, so that a slow rank does not look like a later training.
	requestedAt, samplesRequestedAt int64
}

func updateRun(ctx context.Context, tx *sql.Tx, result Result) error {
	w := &runWriter{PointUpdate: result.PointUpdate, tx: tx, resultID: result.ID, now: getCurrentTime()}
	if w.requestedAt = w.Requested.UnixMicro(); w.Requested.IsZero() {
		w.requestedAt = w.now.UnixMicro()
	}
	if w.samplesRequestedAt = w.requestedAt; w.Group != nil {
		w.samplesRequestedAt = w.Group.createdAt
	}
	if deletedAt, err := lockRun(ctx, tx, w.Run); err != nil || w.requestedAt < deletedAt {
		return err
	}
	token := strings.ToLower(rand.Text()[:12])
	var tags, tagTimes []byte
	if err := tx.QueryRowContext(ctx, `
		INSERT INTO runs (name, tags, created_at, updated_at, asked, revision, steps, last_step, version_token)
		VALUES ($1, '{}', $2, $2, '{}', 1, 0, 0, $3)
		ON CONFLICT (name) DO UPDATE SET revision = runs.revision + 1, updated_at = $2, version_token = $3
		RETURNING revision, asked, tags`,
		w.Run, w.now.UnixMicro(), token).Scan(&w.revision, &tagTimes, &tags); err != nil {
		return err
	}
	tags, tagTimes, err := w.mergeTags(tags, tagTimes)
	if err != nil {
		return err
	}
	if err := w.updatePoint(ctx); err != nil {
		return err
	}
	if err := w.markGroupScored(ctx); err != nil {
		return err
	}
	if err := w.exec(ctx, `
		UPDATE runs SET tags = $2, asked = $3, last_step = COALESCE((SELECT MAX(step) FROM points WHERE run = $1), 0)
		WHERE name = $1`, string(tags), string(tagTimes)); err != nil {
		return err
	}
	if err := w.deleteVersionsBefore(ctx, w.revision-maxRunVersions); err != nil {
		return err
	}
	return w.exec(ctx, `INSERT INTO run_versions (run, revision, token) VALUES ($1, $2, $3)`, w.revision, token)
}

// lockRun serializes the writers of a run, and returns the time of its last deletion, or 0.
func lockRun(ctx context.Context, tx *sql.Tx, run string) (deletedAt int64, err error) {
	err = tx.QueryRowContext(ctx, `
		INSERT INTO run_locks (name, deleted_at) VALUES ($1, 0)
		ON CONFLICT (name) DO UPDATE SET deleted_at = run_locks.deleted_at RETURNING deleted_at`, run).Scan(&deletedAt)
	return deletedAt, err
}

// exec binds the run's name to $1, and args from $2.
func (w *runWriter) exec(ctx context.Context, statement string, args ...any) error {
	_, err := w.tx.ExecContext(ctx, statement, append([]any{w.Run}, args...)...)
	return err
}

func (w *runWriter) deleteVersionsBefore(ctx context.Context, revision int64) error {
	return w.exec(ctx, `DELETE FROM run_versions WHERE run = $1 AND revision < $2`, revision)
}

func (w *runWriter) mergeTags(storedTags, storedTimes []byte) (encodedTags, encodedTimes []byte, err error) {
	var tags map[string]json.RawMessage
	var times map[string]int64
	if err := errors.Join(json.Unmarshal(storedTags, &tags), json.Unmarshal(storedTimes, &times)); err != nil {
		return nil, nil, err
	}
	mergeLabels(tags, times, w.Tags, w.requestedAt)
	maps.DeleteFunc(tags, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	if len(tags) > MaxLabels {
		return nil, nil, problem.New(problem.Invalid, "tags",
			"would give the run over %d tags; remove some by sending them as null", MaxLabels)
	}
	if encodedTags, err = json.Marshal(tags); err != nil {
		return nil, nil, err
	}
	encodedTimes, err = json.Marshal(times)
	return encodedTags, encodedTimes, err
}

// mergeLabels copies the updates into labels, except where times shows that a later request has set the name.
func mergeLabels[V any](labels map[string]V, times map[string]int64, updates map[string]V, requestedAt int64) {
	for name, value := range updates {
		if requestedAt >= times[name] {
			labels[name], times[name] = value, requestedAt
		}
	}
	// The time of a removed name stays as a tombstone, up to a bound, so that no older request restores it.
	if len(times) > 2*MaxLabels {
		maps.DeleteFunc(times, func(name string, _ int64) bool {
			_, exists := labels[name]
			return !exists
		})
	}
}

// checkResultNotInRun returns a Conflict if the result is in a run.
func checkResultNotInRun(ctx context.Context, tx *sql.Tx, resultID string) error {
	steps, err := findRunSteps(ctx, tx, []string{resultID})
	found, isInRun := steps[resultID]
	if err != nil || !isInRun {
		return err
	}
	return problem.New(problem.Conflict, "", "this result is step %d of the run %q; delete the run first",
		found.Step, found.Run)
}
