package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func TestFailedWriteDoesNotRollBackItsBatch(t *testing.T) {
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	expectedErrors := []error{nil, errors.New("injected"), nil}
	var batch []pendingWrite
	for index, expected := range expectedErrors {
		apply := func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO run_locks (name, deleted_at) VALUES ($1, 0)`, fmt.Sprint(index))
			return errors.Join(err, expected)
		}
		batch = append(batch, pendingWrite{apply: apply, done: make(chan error, 1)})
	}
	db.batcher.commitAndReply(batch)
	for index, expected := range expectedErrors {
		if actual := <-batch[index].done; !errors.Is(actual, expected) {
			t.Errorf("write %d returned %v, expected %v", index, actual, expected)
		}
	}
	names, err := QueryStrings(t.Context(), db, `SELECT name FROM run_locks ORDER BY name`)
	if err != nil || !slices.Equal(names, []string{"0", "2"}) {
		t.Errorf("got the rows %v and %v, expected 0 and 2", names, err)
	}
}
