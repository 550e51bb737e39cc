package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

// ErrBusy matches the refusal of a request that would fit if other requests had finished.
var ErrBusy = errors.New("memory is reserved by other requests")

// busyError is a problem of kind Unavailable that also matches ErrBusy.
type busyError struct{ error }

func (e busyError) Unwrap() []error { return []error{e.error, ErrBusy} }

func (b *Budget) newBusyError(w *waiter) error {
	demand := "needs " + formatBytes(w.bytes) + " more memory"
	if w.isPassive {
		demand = "depends on a computation that is queued for memory"
	}
	return busyError{error: problem.New(problem.Unavailable, "",
		"the request %s, but other requests hold the memory or precede it in the queue (%s of %s available); "+
			"retry shortly, submit it as a job, or raise --memory-limit",
		demand, formatBytes(b.mainPool-b.mainBytes), formatBytes(b.mainPool))}
}

const (
	// headTimeoutFactor multiplies the timeout of the head of the queue. Memory is being withheld for it, which an
	// early timeout would waste.
	headTimeoutFactor = 4
	// One small request may use 1/smallPoolDivisor of the small pool.
	smallPoolDivisor = 3
	// All uploads except the largest may together use 1/uploadQuotaDivisor of the main pool.
	uploadQuotaDivisor = 3
)

// waiter is a blocked reservation.
type waiter struct {
	reservation *Reservation
	bytes       int64
	isUpload    bool
	// isPassive means that it waits for another request and not for memory.
	isPassive bool
	// isHead means that it is next to be served from the main pool.
	isHead  bool
	outcome chan error
}

func (r *Reservation) acquire(ctx context.Context, w *waiter) error {
	if w.bytes == 0 {
		return nil
	}
	b := r.budget
	b.mu.Lock()
	if b.tryGrantSmall(w) {
		b.mu.Unlock()
		return nil
	}
	err := r.checkFitsLocked(w.bytes)
	if err == nil {
		b.enqueue(w)
	}
	b.mu.Unlock()
	if err == nil {
		err = b.wait(ctx, w, nil, !r.hasNoTimeout)
	}
	if err == nil {
		b.collectGarbage(w.bytes)
	}
	return err
}

// WaitFor blocks until another request, which may itself be queued for memory, closes done. It fails with ErrBusy if
// the memory of this reservation is needed to break a deadlock.
func (r *Reservation) WaitFor(ctx context.Context, done <-chan struct{}) error {
	return r.waitPassively(ctx, done, false)
}

// WaitWithTimeout is WaitFor with the admission timeout of Reserve.
func (r *Reservation) WaitWithTimeout(ctx context.Context, done <-chan struct{}) error {
	return r.waitPassively(ctx, done, !r.hasNoTimeout)
}

func (r *Reservation) waitPassively(ctx context.Context, done <-chan struct{}, hasTimeout bool) error {
	w := &waiter{reservation: r, isPassive: true}
	r.budget.mu.Lock()
	r.budget.enqueue(w)
	r.budget.mu.Unlock()
	return r.budget.wait(ctx, w, done, hasTimeout)
}

func (b *Budget) enqueue(w *waiter) {
	w.outcome = make(chan error, 1)
	index, _ := slices.BinarySearchFunc(b.queue, w.reservation.sequence+1, func(other *waiter, sequence uint64) int {
		return cmp.Compare(other.reservation.sequence, sequence)
	})
	b.queue = slices.Insert(b.queue, index, w)
	b.dispatch()
}

func (b *Budget) wait(ctx context.Context, w *waiter, done <-chan struct{}, hasTimeout bool) error {
	if len(w.outcome) > 0 {
		return <-w.outcome
	}
	var expired <-chan time.Time
	for round := 1; ; round++ {
		if hasTimeout {
			expired = time.After(b.Timeout)
		}
		select {
		case err := <-w.outcome:
			return err
		case <-done:
			b.cancelWait(w, nil, true)
		case <-ctx.Done():
			b.cancelWait(w, ctx.Err(), true)
		case <-expired:
			b.cancelWait(w, ErrBusy, round >= headTimeoutFactor)
		}
	}
}

// cancelWait ends a wait that has no outcome yet.
func (b *Budget) cancelWait(w *waiter, err error, evenAtHead bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.queue, w) && (evenAtHead || !w.isHead) {
		b.completeWait(w, err)
		b.dispatch()
	}
}

func (b *Budget) completeWait(w *waiter, err error) {
	b.queue = slices.DeleteFunc(b.queue, func(other *waiter) bool { return other == w })
	if errors.Is(err, ErrBusy) {
		err = b.newBusyError(w)
		b.refusalCount++
	}
	w.outcome <- err
}

// dispatch serves the queue, oldest reservation first. The first waiter that does not fit in the main pool is the head.
// Later waiters are backfilled only with bytes that the head will not need once all older reservations are closed, so
// the head cannot starve.
func (b *Budget) dispatch() {
	var head *waiter
	// blockedUploads may be waiting for the head's upload, so they cannot be expected to close before it.
	var blockedUploads []*Reservation
	backfillBytes := b.mainPool
	for _, w := range slices.Clone(b.queue) {
		w.isHead = false
		switch {
		case w.isPassive:
		case b.tryGrantSmall(w):
			b.completeWait(w, nil)
		case w.isUpload && !b.isWithinUploadQuota(w, blockedUploads != nil):
			blockedUploads = append(blockedUploads, w.reservation)
		case w.bytes <= min(backfillBytes, b.mainPool-b.mainBytes):
			b.grantMain(w)
			b.completeWait(w, nil)
			if head != nil {
				backfillBytes -= w.bytes
			}
		case head == nil:
			head, w.isHead = w, true
			backfillBytes = b.mainPool - w.bytes - b.sumHeldBytes(func(r *Reservation) bool {
				return r.sequence >= w.reservation.sequence || slices.Contains(blockedUploads, r)
			})
		}
	}
	if head != nil {
		b.breakDeadlock(head)
	}
}

// breakDeadlock preempts the youngest waiters until the head fits beside the remaining ones, since a blocked
// reservation never releases memory.
func (b *Budget) breakDeadlock(head *waiter) {
	isBlocked := map[*Reservation]bool{}
	for _, w := range b.queue {
		isBlocked[w.reservation] = true
	}
	isDeadlocked := func() bool {
		return head.bytes+b.sumHeldBytes(func(r *Reservation) bool { return isBlocked[r] }) > b.mainPool
	}
	for _, w := range slices.Backward(slices.Clone(b.queue)) {
		if _, holds := b.holders[w.reservation]; !holds || w.reservation == head.reservation {
			continue
		}
		if !isDeadlocked() {
			return
		}
		b.completeWait(w, ErrBusy)
		delete(isBlocked, w.reservation)
	}
}

// sumHeldBytes returns the bytes of the main pool that the selected reservations own or pin.
func (b *Budget) sumHeldBytes(isSelected func(*Reservation) bool) (bytes int64) {
	counted := map[*cacheEntry]bool{}
	for r := range b.holders {
		if !isSelected(r) {
			continue
		}
		bytes += r.mainBytes
		for _, entry := range r.pins {
			if !counted[entry] {
				bytes, counted[entry] = bytes+entry.bytes, true
			}
		}
	}
	return bytes
}

// isWithinUploadQuota exempts the largest upload, so that one upload can fill the main pool and uploads cannot
// deadlock. The others share the quota in FIFO order.
func (b *Budget) isWithinUploadQuota(w *waiter, isOlderBlocked bool) bool {
	var others, largest int64
	for r := range b.holders {
		if r != w.reservation {
			others, largest = others+r.uploadBytes, max(largest, r.uploadBytes)
		}
	}
	own := w.reservation.uploadBytes + w.bytes
	return w.reservation.uploadBytes >= largest || !isOlderBlocked &&
		others+own-max(largest, own) <= b.mainPool/uploadQuotaDivisor
}

func (b *Budget) tryGrantSmall(w *waiter) bool {
	r := w.reservation
	if !r.isSmall || w.bytes < 0 || w.bytes > min(b.smallPool/smallPoolDivisor-r.smallBytes, b.smallPool-b.smallBytes) {
		return false
	}
	r.smallBytes, b.smallBytes = r.smallBytes+w.bytes, b.smallBytes+w.bytes
	return true
}

func (b *Budget) grantMain(w *waiter) {
	r := w.reservation
	r.mainBytes, b.mainBytes = r.mainBytes+w.bytes, b.mainBytes+w.bytes
	if w.isUpload {
		r.uploadBytes += w.bytes
	}
	b.holders[r] = struct{}{}
	b.trimCache()
}
