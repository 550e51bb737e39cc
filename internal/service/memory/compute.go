package memory

import "context"

// ComputeReservation is the working memory of one computation. It implements estimators.Cache.
type ComputeReservation struct {
	*Reservation
	// bytes are reserved and not yet transferred to the cache. They are guarded by budget.mu.
	bytes int64
}

// ReserveCompute reserves bytes until Release. The reservation's uploads no longer count against the upload quota.
func (r *Reservation) ReserveCompute(ctx context.Context, bytes int64) (*ComputeReservation, error) {
	if err := r.Reserve(ctx, bytes); err != nil {
		return nil, err
	}
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	if r.uploadBytes > 0 {
		r.uploadBytes = 0
		r.budget.dispatch()
	}
	return &ComputeReservation{Reservation: r, bytes: bytes}, nil
}

// Release frees the bytes that have not been transferred to the cache.
func (w *ComputeReservation) Release() {
	w.budget.mu.Lock()
	defer w.budget.mu.Unlock()
	w.releaseAsGarbage(w.bytes)
	w.bytes = 0
	w.budget.dispatch()
}

// Put caches a derived value and transfers its bytes from the computation to the cache.
func (w *ComputeReservation) Put(key string, value any, bytes int64, sourceIDs []string) {
	w.budget.mu.Lock()
	defer w.budget.mu.Unlock()
	if reservedBytes := min(bytes, w.bytes); w.insertDerived(key, value, bytes, reservedBytes, sourceIDs) {
		w.bytes -= reservedBytes
	}
}
