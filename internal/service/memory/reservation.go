package memory

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/genscore/genscore/internal/problem"
)

// retryDelay lets the request that preempted a job acquire the released memory first.
const retryDelay = 100 * time.Millisecond

// Reservation accounts for the memory of one request or job. It is safe for concurrent use.
type Reservation struct {
	budget *Budget
	// sequence orders reservations by age; lower is older.
	sequence uint64
	// isSmall permits use of the small pool. hasNoTimeout disables the admission timeout.
	isSmall, hasNoTimeout bool

	// The remaining fields are guarded by budget.mu.
	refCount              int
	mainBytes, smallBytes int64
	// uploadBytes is the part of mainBytes that was reserved for uploads. ReserveCompute resets it.
	uploadBytes int64
	pins        []*cacheEntry
	// isCachingDisabled is set once a value could not be cached, because later values may reference it.
	isCachingDisabled bool
}

// NewReservation returns an empty reservation, which the caller must close. isSmall is for requests with a small body,
// which bypass the queue while they fit in the small pool.
func (b *Budget) NewReservation(isSmall bool) *Reservation {
	return &Reservation{budget: b, sequence: b.nextSequence(), isSmall: isSmall, refCount: 1}
}

func (b *Budget) nextSequence() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastSequence++
	return b.lastSequence
}

// RunWithRetry calls run with a reservation that has no admission timeout. If run fails with ErrBusy, because an older
// request preempted it or a shared computation was refused, it is retried with the same queue priority.
func (b *Budget) RunWithRetry(ctx context.Context, run func(*Reservation) error) error {
	sequence := b.nextSequence()
	attempt := func() error {
		reservation := &Reservation{budget: b, sequence: sequence, isSmall: true, hasNoTimeout: true, refCount: 1}
		defer reservation.Close()
		return run(reservation)
	}
	for {
		if err := attempt(); !errors.Is(err, ErrBusy) {
			return err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Retain increments the reference count, for a computation that may outlive its request. Close decrements it.
func (r *Reservation) Retain() {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.refCount++
}

// Close releases all memory and pins when the reference count reaches zero.
func (r *Reservation) Close() {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.refCount--; r.refCount > 0 {
		return
	}
	r.releaseAsGarbage(r.mainBytes + r.smallBytes)
	// Reverse order makes a dataset more recently used than the values derived from it.
	for _, entry := range slices.Backward(r.pins) {
		b.unpin(entry)
	}
	r.pins = nil
	delete(b.holders, r)
	b.trimCache()
	b.dispatch()
}

// Reserve blocks until bytes are granted. It fails with ErrBusy on timeout or preemption, with a TooLarge problem if
// bytes can never fit, or with ctx.Err().
func (r *Reservation) Reserve(ctx context.Context, bytes int64) error {
	return r.acquire(ctx, &waiter{reservation: r, bytes: bytes})
}

// ReserveUpload is Reserve for the next chunk of an upload. Uploads have a quota, since clients control their duration.
func (r *Reservation) ReserveUpload(ctx context.Context, bytes int64) error {
	return r.acquire(ctx, &waiter{reservation: r, bytes: bytes, isUpload: true})
}

// ReserveIfPlentiful is Reserve for optional work. It never waits, and takes only a small part of the free memory.
func (r *Reservation) ReserveIfPlentiful(bytes int64) bool {
	const freeMemoryDivisor = 4
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) > 0 || bytes < 0 || bytes > (b.mainPool-b.mainBytes-b.idleBytes)/freeMemoryDivisor {
		return false
	}
	b.grantMain(&waiter{reservation: r, bytes: bytes})
	return true
}

// Release returns reserved bytes, whose memory must be unreachable or reserved again.
func (r *Reservation) Release(bytes int64) {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.releaseAsGarbage(bytes)
	r.budget.dispatch()
}

// OwnedBytes returns the reserved bytes that have not been transferred to the cache.
func (r *Reservation) OwnedBytes() int64 {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	return r.mainBytes + r.smallBytes
}

// ShrinkTo releases the owned bytes in excess of maxBytes. The released memory must be unreachable.
func (r *Reservation) ShrinkTo(maxBytes int64) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	r.releaseAsGarbage(max(0, r.mainBytes+r.smallBytes-maxBytes))
	b.dispatch()
}

func (r *Reservation) releaseAsGarbage(bytes int64) {
	r.budget.garbageBytes += min(bytes, r.mainBytes)
	r.release(bytes)
}

func (r *Reservation) release(bytes int64) {
	fromMain := min(bytes, r.mainBytes)
	fromSmall := min(bytes-fromMain, r.smallBytes)
	r.mainBytes, r.budget.mainBytes = r.mainBytes-fromMain, r.budget.mainBytes-fromMain
	r.smallBytes, r.budget.smallBytes = r.smallBytes-fromSmall, r.budget.smallBytes-fromSmall
	r.uploadBytes = min(r.uploadBytes, r.mainBytes)
}

// CheckFits returns a TooLarge problem if bytes could not be reserved in addition even on an idle server.
func (r *Reservation) CheckFits(bytes int64) error {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	return r.checkFitsLocked(bytes)
}

func (r *Reservation) checkFitsLocked(bytes int64) error {
	b := r.budget
	if bytes < 0 || bytes > math.MaxInt64/2 { // An estimate has overflowed.
		bytes = math.MaxInt64 / 2
	}
	requiredBytes := bytes + r.mainBytes
	for _, entry := range r.pins {
		requiredBytes += entry.bytes
	}
	if requiredBytes <= b.mainPool {
		return nil
	}
	return problem.New(problem.TooLarge, "",
		"needs at least %s of memory, but %s is available to one request under the server's limit of %s; "+
			"send less data, or raise --memory-limit to %s or more",
		formatBytes(requiredBytes), formatBytes(b.mainPool), formatBytes(b.Limit),
		formatBytes(computeRequiredLimit(requiredBytes)))
}

func formatBytes(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
