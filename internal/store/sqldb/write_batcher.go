package sqldb

import (
	"context"
	"database/sql"
	"sync"

	"github.com/genscore/genscore/internal/problem"
)

const maxBatchSize = 256

type pendingWrite struct {
	apply TxFunc
	done  chan error
}

// writeBatcher implements group commit: writes that are waiting share one transaction and one fsync. It never delays a
// batch to collect more.
type writeBatcher struct {
	db      *sql.DB
	queue   chan pendingWrite
	closing chan struct{}
	running sync.WaitGroup
}

func newWriteBatcher(db *sql.DB) *writeBatcher {
	b := &writeBatcher{db: db, queue: make(chan pendingWrite), closing: make(chan struct{})}
	b.running.Go(b.run)
	return b
}

// write returns once apply has committed or failed.
func (b *writeBatcher) write(ctx context.Context, apply TxFunc) error {
	pending := pendingWrite{apply: apply, done: make(chan error, 1)}
	select {
	case b.queue <- pending:
		return <-pending.done
	case <-b.closing:
		return problem.New(problem.Unavailable, "", "the server is shutting down; send the request again")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *writeBatcher) close() {
	close(b.closing)
	b.running.Wait()
}

func (b *writeBatcher) run() {
	for {
		select {
		case first := <-b.queue:
			b.commitAndReply(b.collectBatch(first))
		case <-b.closing:
			return
		}
	}
}

func (b *writeBatcher) collectBatch(first pendingWrite) []pendingWrite {
	batch := []pendingWrite{first}
	for len(batch) < maxBatchSize {
		select {
		case next := <-b.queue:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

// commitAndReply sends each write its result. If the batch fails, each write is retried in its own transaction.
func (b *writeBatcher) commitAndReply(batch []pendingWrite) {
	err := b.commit(batch)
	for i, pending := range batch {
		if err != nil && len(batch) > 1 {
			pending.done <- b.commit(batch[i : i+1])
		} else {
			pending.done <- err
		}
	}
}

func (b *writeBatcher) commit(batch []pendingWrite) error {
	writes := make([]TxFunc, len(batch))
	for i, pending := range batch {
		writes[i] = pending.apply
	}
	// The transaction is shared, so no caller's context may cancel it.
	return RunTransaction(context.Background(), b.db, writes...)
}
