package memory

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/genscore/genscore/internal/problem"
)

// unit is 1% of the main pool of a test budget.
const unit = 1 << 20

// newBudget has a main pool of 100 units and a small pool of 6, and checks for leaks on cleanup.
func newBudget(t *testing.T, timeout time.Duration) *Budget {
	b := New(Config{Limit: 256 << 20, CacheBytes: 100 * unit, Timeout: timeout})
	b.partitions = partitions{mainPool: 100 * unit, smallPool: 6 * unit, headroom: 1 << 40}
	t.Cleanup(func() {
		if usage := b.Usage(); usage.Reserved != 0 || usage.Waiting != 0 || len(b.holders) != 0 {
			t.Errorf("leaked: %+v, %d holders", usage, len(b.holders))
		}
	})
	return b
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reserveUnits returns a reservation that holds units of the main pool.
func reserveUnits(t *testing.T, b *Budget, units int64) *Reservation {
	t.Helper()
	reservation := b.NewReservation(false)
	requireNoError(t, reservation.Reserve(t.Context(), units*unit))
	return reservation
}

// startBlockedCall starts a call that must block, inside a synctest bubble, and returns its outcome.
func startBlockedCall(t *testing.T, call func() error) <-chan error {
	t.Helper()
	outcome := make(chan error, 1)
	go func() { outcome <- call() }()
	synctest.Wait()
	if len(outcome) > 0 {
		t.Fatalf("expected the call to block, got %v", <-outcome)
	}
	return outcome
}

func bindReserve(t *testing.T, r *Reservation, units int64) func() error {
	return func() error { return r.Reserve(t.Context(), units*unit) }
}

func TestTooLargeErrorSuggestsSufficientLimit(t *testing.T) {
	for _, bytes := range []int64{60 << 20, 900 << 20, 70 << 30} {
		reservation := New(Config{Limit: MinLimit}).NewReservation(true)
		err := reservation.Reserve(t.Context(), bytes)
		if problem.KindOf(err) != problem.TooLarge ||
			!strings.Contains(err.Error(), "--memory-limit to "+formatBytes(computeRequiredLimit(bytes))) {
			t.Errorf("%d bytes returned %v", bytes, err)
		}
		reservation = New(Config{Limit: computeRequiredLimit(bytes)}).NewReservation(true)
		requireNoError(t, reservation.CheckFits(bytes))
		if overflowed := -bytes; reservation.Reserve(t.Context(), overflowed) == nil {
			t.Error("an estimate that has overflowed was granted")
		}
	}
}

func TestWaitEndsOnTimeoutOrCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(t, time.Millisecond)
		defer reserveUnits(t, b, 90).Close()
		late := reserveUnits(t, b, 0)
		defer late.Close()
		if err := late.Reserve(t.Context(), 20*unit); !errors.Is(err, ErrBusy) ||
			problem.KindOf(err) != problem.Unavailable ||
			!regexp.MustCompile(`20 MiB .*10 MiB of 100 MiB .*--memory-limit`).MatchString(err.Error()) {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		job := startBlockedCall(t, func() error {
			return b.RunWithRetry(ctx, func(reservation *Reservation) error {
				return reservation.Reserve(ctx, 20*unit)
			})
		})
		time.Sleep(20 * headTimeoutFactor * b.Timeout) // Advances the fake clock.
		cancel()
		if err := <-job; !errors.Is(err, context.Canceled) || b.Usage().Refused != 1 {
			t.Errorf("the job got %v after %d refusals", err, b.Usage().Refused)
		}
	})
}

func TestBackfillDoesNotDelayQueueHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(t, time.Hour)
		running, large := reserveUnits(t, b, 50), reserveUnits(t, b, 0)
		largeOutcome := startBlockedCall(t, bindReserve(t, large, 80))
		defer reserveUnits(t, b, 20).Close()
		conflicting := reserveUnits(t, b, 0)
		defer conflicting.Close()
		conflictingOutcome := startBlockedCall(t, bindReserve(t, conflicting, 1))
		isSmall := b.NewReservation(true)
		requireNoError(t, isSmall.Reserve(t.Context(), 2*unit))
		isSmall.Close()

		running.Close()
		requireNoError(t, <-largeOutcome)
		large.Close()
		requireNoError(t, <-conflictingOutcome)
	})
}

func TestDeadlockPreemptsYoungerReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, timeout := range map[string]func(*Reservation) error{
			"for memory":          func(r *Reservation) error { return r.Reserve(t.Context(), 30*unit) },
			"for another request": func(r *Reservation) error { return r.WaitFor(t.Context(), make(chan struct{})) },
		} {
			b := newBudget(t, time.Hour)
			older, younger := reserveUnits(t, b, 40), reserveUnits(t, b, 40)
			olderOutcome := startBlockedCall(t, bindReserve(t, older, 30))
			if err := timeout(younger); !errors.Is(err, ErrBusy) {
				t.Errorf("waiting %s returned %v", name, err)
			}
			younger.Close()
			requireNoError(t, <-olderOutcome)
			older.Close()
		}
	})
}

func TestUploadQuotaLeavesCapacityForCompute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(t, time.Hour)
		largest, second, third := reserveUnits(t, b, 0), reserveUnits(t, b, 0), reserveUnits(t, b, 0)
		defer largest.Close()
		defer second.Close()
		defer third.Close()
		requireNoError(t, largest.ReserveUpload(t.Context(), 35*unit))
		requireNoError(t, second.ReserveUpload(t.Context(), 30*unit))
		thirdOutcome := startBlockedCall(t, func() error { return third.ReserveUpload(t.Context(), 5*unit) })
		requireNoError(t, largest.ReserveUpload(t.Context(), 5*unit))
		compute, err := largest.ReserveCompute(t.Context(), 20*unit)
		requireNoError(t, err)
		requireNoError(t, <-thirdOutcome)
		compute.Release()
	})
}

// listCachedKeys formats the keys that are cached, without changing the LRU order.
func listCachedKeys(b *Budget, keys ...string) (found string) {
	for _, key := range keys {
		if b.entries[key] != nil {
			found += "[" + key + "]"
		}
	}
	return found
}

func TestCacheEvictsOnlyUnpinnedEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(t, time.Millisecond)
		for _, id := range []string{"A", "B", "C"} {
			reservation := reserveUnits(t, b, 30)
			reservation.PutDataset(id, id, 30*unit)
			reservation.Close()
		}
		users := []*Reservation{reserveUnits(t, b, 0), reserveUnits(t, b, 0)}
		for _, user := range users {
			defer user.Close()
			user.Get("A")
		}
		defer reserveUnits(t, b, 35).Close()
		if got := listCachedKeys(b, "A", "B", "C"); got != "[A][C]" {
			t.Errorf("the cache has %s", got)
		}
		late := reserveUnits(t, b, 0)
		defer late.Close()
		if err := late.Reserve(t.Context(), 40*unit); !errors.Is(err, ErrBusy) {
			t.Errorf("a dataset in use was not counted: %v", err)
		}
		requireNoError(t, late.Reserve(t.Context(), 34*unit))
	})
}

func TestEvictDatasetEvictsDerivedValues(t *testing.T) {
	b := newBudget(t, time.Millisecond)
	user := reserveUnits(t, b, 20)
	for _, id := range []string{"A", "B"} {
		user.PutDataset(id, id, 10*unit)
		user.Put("radii "+id, "radii "+id, unit, []string{id})
	}
	b.EvictDataset("A")
	user.Close()
	if got := listCachedKeys(b, "A", "radii A", "B", "radii B"); got != "[B][radii B]" {
		t.Errorf("the cache has %s", got)
	}
	defer reserveUnits(t, b, 99).Close()
}

func TestEvictionIncludesPossibleReferrers(t *testing.T) {
	b := newBudget(t, time.Hour)
	reservation := reserveUnits(t, b, 40)
	reservation.PutDataset("A", nil, 20*unit)
	reservation.PutDataset("B", nil, 20*unit)
	compute, err := reservation.ReserveCompute(t.Context(), 50*unit)
	requireNoError(t, err)
	keys := []string{"A", "B", "of A", "of B", "of A and B"}
	for _, key := range keys[2:] {
		compute.Put(key, nil, 10*unit, strings.Split(strings.TrimPrefix(key, "of "), " and "))
	}
	compute.Release()
	if reserved := b.Usage().Reserved / unit; reserved != 70 {
		t.Errorf("%d units are reserved, expected 70", reserved)
	}
	reservation.Close()

	reservation = reserveUnits(t, b, 0)
	for _, key := range []string{"A", "of A", "of B", "of A and B"} {
		reservation.Get(key)
	}
	reservation.Close()
	reserveUnits(t, b, 35).Close()
	if got := listCachedKeys(b, keys...); got != "[A][of A]" {
		t.Errorf("the cache has %s", got)
	}
}

func TestBackfillCountsOlderUploadsThatWaitForTheHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(t, time.Hour)
		older, head := b.NewReservation(false), b.NewReservation(false)
		bindUpload := func(r *Reservation, units int64) func() error {
			return func() error { return r.ReserveUpload(t.Context(), units*unit) }
		}
		requireNoError(t, errors.Join(bindUpload(head, 44)(), bindUpload(older, 22)()))
		running, younger := reserveUnits(t, b, 20), b.NewReservation(false)
		olderOutcome := startBlockedCall(t, bindUpload(older, 22))
		headOutcome := startBlockedCall(t, bindUpload(head, 22))
		// These 13 units are free, but with them the head would not fit once running is closed.
		youngerOutcome := startBlockedCall(t, bindReserve(t, younger, 13))
		running.Close()
		requireNoError(t, <-headOutcome)
		head.Close()
		requireNoError(t, errors.Join(<-olderOutcome, <-youngerOutcome))
		older.Close()
		younger.Close()
	})
}

// A request is refused only to let an older one proceed, so all complete without a timeout.
func TestConcurrentRequestsCompleteWithinBudget(t *testing.T) {
	b := newBudget(t, time.Hour)
	var inUse atomic.Int64
	request := func(reservation *Reservation, random *rand.Rand, units int64) error {
		ctx, reservedBytes := t.Context(), int64(0)
		defer func() { inUse.Add(-reservedBytes) }()
		id := fmt.Sprint("set", random.IntN(6))
		if _, ok := reservation.Get(id); !ok {
			if err := reservation.Reserve(ctx, 9*unit); err != nil {
				return err
			}
			reservation.PutDataset(id, nil, 9*unit)
		}
		for _, reserve := range []func(context.Context, int64) error{
			reservation.ReserveUpload, reservation.ReserveUpload, reservation.ReserveUpload, reservation.Reserve,
		} {
			if err := reserve(ctx, units*unit); err != nil {
				return err
			}
			reservedBytes += units * unit
			if total := inUse.Add(units * unit); total > b.mainPool+b.smallPool {
				t.Errorf("%d bytes are in use", total)
			}
			if usage := b.Usage(); usage.Reserved+usage.Cached > b.mainPool+b.smallPool {
				t.Errorf("the budget has %+v", usage)
			}
			runtime.Gosched()
		}
		return nil
	}
	var clients sync.WaitGroup
	for client := range 24 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(uint64(client), 0))
			for range 8 {
				units := []int64{1, 1, 5, 22}[random.IntN(4)]
				err := ErrBusy
				if client%6 == 0 {
					err = b.RunWithRetry(t.Context(), func(reservation *Reservation) error {
						return request(reservation, random, units)
					})
				}
				for client%6 != 0 && errors.Is(err, ErrBusy) {
					reservation := b.NewReservation(units == 1)
					err = request(reservation, random, units)
					reservation.Close()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
}

// BenchmarkSmallRequest measures the budget operations of one small request.
func BenchmarkSmallRequest(b *testing.B) {
	ctx, budget := b.Context(), New(Config{Limit: 1 << 30})
	for b.Loop() {
		reservation := budget.NewReservation(true)
		for range 4 {
			_ = reservation.ReserveUpload(ctx, 16<<10)
		}
		reservation.ShrinkTo(reservation.OwnedBytes() / 2)
		compute, _ := reservation.ReserveCompute(ctx, 2<<20)
		compute.Release()
		reservation.Close()
	}
}
