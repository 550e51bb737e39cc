package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/sqldb"
)

// Dataset is a named reference to a blob, with its metadata.
type Dataset struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Rows int    `json:"rows"`
	Dims int    `json:"dims"`
	dataset.Meta
	// Time is the time of the last write to the name.
	Time time.Time `json:"time"`
}

const (
	selectDatasetsSQL = `SELECT id, name, row_count, dims, meta, created_at FROM datasets `
	// No name has the form of an id, so only one side of the OR can match.
	findDatasetsSQL = selectDatasetsSQL + `WHERE name = $1 OR id = $1 ORDER BY name`
)

func scanDataset(rows *sql.Rows) (Dataset, error) {
	var d Dataset
	var meta []byte
	if err := rows.Scan(&d.ID, &d.Name, &d.Rows, &d.Dims, &meta, (*sqldb.Timestamp)(&d.Time)); err != nil {
		return d, err
	}
	err := json.Unmarshal(meta, &d.Meta)
	return d, err
}

// Precondition returns an error to prevent a write. current is nil if the name is unused.
type Precondition func(current *Dataset) error

// CheckPrecondition evaluates precondition, which may be nil, without writing.
func (s *Store) CheckPrecondition(ctx context.Context, name string, precondition Precondition) error {
	_, err := s.evaluatePrecondition(ctx, name, precondition)
	return err
}

// evaluatePrecondition returns the dataset for which precondition held.
func (s *Store) evaluatePrecondition(ctx context.Context, name string, precondition Precondition) (*Dataset, error) {
	if precondition == nil {
		return nil, nil
	}
	found, err := s.FindDatasets(ctx, name)
	switch {
	case err == nil:
		return &found[0], precondition(&found[0])
	case problem.KindOf(err) == problem.NotFound:
		return nil, precondition(nil)
	}
	return nil, err
}

// PutDataset creates or replaces a dataset. Its blob must already be durable.
func (s *Store) PutDataset(ctx context.Context, d Dataset) error { return s.PutDatasetIf(ctx, d, nil) }

// PutDatasetIf is PutDataset as a compare-and-swap: it writes only over the row for which precondition held, and
// evaluates it again if another writer came first. A nil precondition always holds.
func (s *Store) PutDatasetIf(ctx context.Context, d Dataset, precondition Precondition) error {
	const insert = `INSERT INTO datasets (name, id, row_count, dims, meta, created_at) VALUES ($1, $2, $3, $4, $5, $6) `
	meta, err := json.Marshal(d.Meta)
	if err != nil {
		return err
	}
	for isWritten := false; !isWritten; {
		current, err := s.evaluatePrecondition(ctx, d.Name, precondition)
		if err != nil {
			return err
		}
		var statement string
		args := []any{d.Name, d.ID, d.Rows, d.Dims, string(meta), d.Time.UnixMicro()}
		switch {
		case precondition == nil:
			statement = insert + `ON CONFLICT (name) DO UPDATE SET id = excluded.id, row_count = excluded.row_count,
				dims = excluded.dims, meta = excluded.meta, created_at = excluded.created_at`
		case current == nil:
			statement = insert + `ON CONFLICT (name) DO NOTHING`
		default:
			statement = `UPDATE datasets SET id = $2, row_count = $3, dims = $4, meta = $5, created_at = $6
				WHERE name = $1 AND id = $7 AND created_at = $8`
			args = append(args, current.ID, current.Time.UnixMicro())
		}
		if err := s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
			isWritten, err = sqldb.ExecAffectsRows(ctx, tx, statement, args...)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// FindDatasets returns the dataset with that name, or all datasets with that id. No match is a NotFound error.
func (s *Store) FindDatasets(ctx context.Context, nameOrID string) ([]Dataset, error) {
	return queryDatasets(ctx, s.prepared.findDatasets, nameOrID)
}

func queryDatasets(ctx context.Context, find *sql.Stmt, nameOrID string) ([]Dataset, error) {
	rows, err := find.QueryContext(ctx, nameOrID)
	if err != nil {
		return nil, sqldb.TranslateError(err)
	}
	found, err := sqldb.ScanAll(rows, scanDataset)
	if err == nil && len(found) == 0 {
		err = problem.New(problem.NotFound, "",
			"there is no dataset %.200q; store one with PUT /v1/datasets/NAME, "+
				"or send the samples themselves (curl takes a file as @FILE)", nameOrID)
	}
	return found, err
}

// ResolveDataset returns the dataset for a name or id. It fails if the datasets of an id differ in their metadata.
func (s *Store) ResolveDataset(ctx context.Context, nameOrID string) (Dataset, error) {
	found, err := s.FindDatasets(ctx, nameOrID)
	if err != nil {
		return Dataset{}, err
	}
	first := found[0]
	for _, d := range found[1:] {
		if !slices.Equal(d.Shape, first.Shape) || !slices.Equal(d.Columns, first.Columns) ||
			d.Statistics != first.Statistics || d.FeatureSpace != first.FeatureSpace ||
			!slices.Equal(d.Parts, first.Parts) || d.MaskedNonFinite != first.MaskedNonFinite {
			return Dataset{}, problem.New(problem.Conflict, "",
				"the names of this id disagree on its shape, columns, parts or feature_space; use one of the names %s",
				formatDatasetNames(found))
		}
	}
	return first, nil
}

// ListDatasets returns a page of datasets in name order, and the next page's cursor.
func (s *Store) ListDatasets(ctx context.Context, page PageRequest) ([]Dataset, string, error) {
	var last string
	if err := page.decodeCursor(&last); err != nil {
		return nil, "", err
	}
	rows, err := s.db.QueryContext(ctx, selectDatasetsSQL+`WHERE name > $1 ORDER BY name LIMIT $2`, last, page.Limit+1)
	if err != nil {
		return nil, "", err
	}
	datasets, err := sqldb.ScanAll(rows, scanDataset)
	if err != nil {
		return nil, "", err
	}
	return truncatePage(page, datasets, func(d Dataset) any { return d.Name })
}

// DeleteDataset deletes a dataset by name, or by id if the id has exactly one name.
func (s *Store) DeleteDataset(ctx context.Context, nameOrID string) error {
	return s.DeleteDatasetIf(ctx, nameOrID, nil)
}

// DeleteDatasetIf is DeleteDataset under a precondition, which may be nil.
func (s *Store) DeleteDatasetIf(ctx context.Context, nameOrID string, precondition Precondition) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		find, err := tx.PrepareContext(ctx, findDatasetsSQL)
		if err != nil {
			return err
		}
		defer find.Close()
		found, err := queryDatasets(ctx, find, nameOrID)
		if err != nil {
			return err
		}
		if len(found) > 1 {
			return problem.New(problem.Conflict, "", "this id has several names; delete them one by one: %s",
				formatDatasetNames(found))
		}
		if precondition != nil {
			if err := precondition(&found[0]); err != nil {
				return err
			}
		}
		isDeleted, err := sqldb.ExecAffectsRows(ctx, tx,
			`DELETE FROM datasets WHERE name = $1 AND id = $2 AND created_at = $3`,
			found[0].Name, found[0].ID, found[0].Time.UnixMicro())
		// Without a precondition, a concurrent put wins, as if it had followed the deletion.
		if err != nil || isDeleted || precondition == nil {
			return err
		}
		return problem.New(problem.PreconditionFailed, "", "another request changed the dataset; GET it and try again")
	})
}

func formatDatasetNames(datasets []Dataset) string {
	names := make([]string, len(datasets))
	for i, d := range datasets {
		names[i] = strconv.Quote(d.Name)
	}
	return strings.Join(names, ", ")
}
