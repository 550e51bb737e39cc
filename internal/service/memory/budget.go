// Package memory enforces the memory limit of the process. Every allocation that is proportional to a request is first
// charged to that request's Reservation. The cache of datasets and derived values uses the unreserved memory.
package memory

import (
	"cmp"
	"container/list"
	"math"
	"sync"
	"time"
)

// MinLimit leaves a few megabytes for requests on top of the idle server.
const MinLimit = 64 << 20

// DefaultTimeout is shorter than typical client timeouts and longer than most scoring requests.
const DefaultTimeout = 5 * time.Second

// Config configures a Budget.
type Config struct {
	// Limit applies to the whole process (--memory-limit). Zero means unlimited.
	Limit int64
	// CacheBytes bounds the cached values that no request is using (--cache-size).
	CacheBytes int64
	// Timeout bounds the wait for memory (--memory-wait). Zero means DefaultTimeout.
	Timeout time.Duration
}

// HeapLimit returns the soft limit for the Go runtime. The remainder of limit covers the program text and SQLite, which
// the runtime does not count and which reach 60 MiB under load, and transient overshoot.
func HeapLimit(limit int64) int64 {
	uncounted := min(max(32<<20, limit/3), 64<<20)
	return limit - uncounted - min(limit/16, 512<<20)
}

// partitions divide the memory limit.
type partitions struct {
	// mainPool serves all requests and the cache. smallPool serves only small requests, so that they do not queue
	// behind large ones.
	mainPool, smallPool int64
	// headroom covers uncollected garbage and allocations that are too small to reserve.
	headroom int64
}

func partitionLimit(limit int64) partitions {
	heap := HeapLimit(limit) - 8<<20
	headroom, smallPool := heap/8, min(heap/16, 256<<20)
	return partitions{mainPool: heap - headroom - smallPool, smallPool: smallPool, headroom: headroom}
}

// computeRequiredLimit returns a multiple of MinLimit whose main pool holds bytes.
func computeRequiredLimit(bytes int64) int64 {
	limit := int64(MinLimit)
	for partitionLimit(limit).mainPool < bytes && limit < math.MaxInt64/2 {
		limit += max(MinLimit, limit/16&^(MinLimit-1))
	}
	return limit
}

// Budget allocates the memory of one process. It is safe for concurrent use.
type Budget struct {
	Config
	partitions

	mu sync.Mutex
	// mainBytes counts the bytes that reservations own in the main pool and the cache entries that they pin. idleBytes
	// counts the unpinned entries. mainBytes + idleBytes <= mainPool.
	mainBytes, smallBytes, idleBytes int64
	// holders are the open reservations that have used the main pool.
	holders map[*Reservation]struct{}
	// queue is ordered by reservation age, oldest first.
	queue        []*waiter
	lastSequence uint64
	refusalCount uint64

	entries map[string]*cacheEntry
	// lru lists the unpinned entries, least recently used first.
	lru list.List

	// garbageBytes were released but may not have been collected yet.
	garbageBytes    int64
	collectionMutex sync.Mutex
}

// New returns a Budget. A nonzero config.Limit must be at least MinLimit.
func New(config Config) *Budget {
	config.Limit, config.Timeout = cmp.Or(config.Limit, math.MaxInt64/4), cmp.Or(config.Timeout, DefaultTimeout)
	return &Budget{Config: config, partitions: partitionLimit(config.Limit), holders: map[*Reservation]struct{}{},
		entries: map[string]*cacheEntry{}}
}

// Usage is a snapshot of a Budget.
type Usage struct {
	// Reserved bytes are in use by requests. Cached bytes are evictable.
	Reserved, Cached int64
	// Waiting is the queue length. Refused counts the waits that ended in ErrBusy.
	Waiting int
	Refused uint64
}

// Usage returns a snapshot.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{
		Reserved: b.mainBytes + b.smallBytes, Cached: b.idleBytes, Waiting: len(b.queue), Refused: b.refusalCount,
	}
}

// MaxRequestBytes returns the maximum that one request can reserve.
func (b *Budget) MaxRequestBytes() int64 { return b.mainPool }
