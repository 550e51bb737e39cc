package memory

import (
	"container/list"
	"slices"
)

// entryOverheadBytes is charged per entry, which bounds the number of tiny entries.
const entryOverheadBytes = 512

// cacheEntry is charged once, regardless of how many reservations pin it, and is not freed while pinned. Eviction is
// LRU: a frequency-based policy would reject a new reference set.
type cacheEntry struct {
	key      string
	value    any
	bytes    int64
	pinCount int
	// lruElement is nil while the entry is pinned.
	lruElement *list.Element
	// isEvicted means that the entry is no longer indexed, and is freed when its last pin is released.
	isEvicted bool

	// A dataset has dependents, and a derived value has sources. A derived value may reference its sources and any
	// value that was derived from only those sources.
	dependents map[*cacheEntry]struct{}
	sources    []*cacheEntry
}

// Get returns a cached value and pins it until the reservation is closed.
func (r *Reservation) Get(key string) (value any, ok bool) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	entry := b.entries[key]
	if entry == nil {
		return nil, false
	}
	r.pin(entry)
	return entry.value, true
}

// PutDataset caches a dataset and transfers its bytes from the reservation to the cache.
func (r *Reservation) PutDataset(id string, set any, bytes int64) {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.insertEntry(&cacheEntry{
		key: id, value: set, bytes: bytes + entryOverheadBytes, dependents: map[*cacheEntry]struct{}{},
	}, bytes)
}

// Put caches a derived value if the main pool has capacity for it.
func (r *Reservation) Put(key string, value any, bytes int64, sourceIDs []string) {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.insertDerived(key, value, bytes, 0, sourceIDs)
}

// insertDerived caches a value that depends on the datasets in sourceIDs. If a source is itself derived, such as a
// subset of rows, the value depends on all datasets that the reservation pins.
func (r *Reservation) insertDerived(
	key string, value any, bytes, reservedBytes int64, sourceIDs []string,
) (isCached bool) {
	var datasets, sources []*cacheEntry
	for _, entry := range r.pins {
		r.isCachingDisabled = r.isCachingDisabled || entry.isEvicted
		if entry.dependents == nil {
			continue
		}
		if datasets = append(datasets, entry); slices.Contains(sourceIDs, entry.key) {
			sources = append(sources, entry)
		}
	}
	if len(sources) < len(slices.Compact(slices.Sorted(slices.Values(sourceIDs)))) || sources == nil {
		sources = datasets
	}
	return !r.isCachingDisabled &&
		r.insertEntry(&cacheEntry{key: key, value: value, bytes: bytes + entryOverheadBytes, sources: sources},
			reservedBytes)
}

// insertEntry caches an entry, of which reservedBytes are already charged to the reservation.
func (r *Reservation) insertEntry(entry *cacheEntry, reservedBytes int64) (isCached bool) {
	b := r.budget
	if b.entries[entry.key] != nil || b.mainBytes+entry.bytes-min(reservedBytes, r.mainBytes) > b.mainPool {
		r.isCachingDisabled = true
		return false
	}
	r.release(reservedBytes)
	b.entries[entry.key] = entry
	for _, source := range entry.sources {
		source.dependents[entry] = struct{}{}
	}
	r.pin(entry)
	b.trimCache()
	return true
}

func (r *Reservation) pin(entry *cacheEntry) {
	if slices.Contains(r.pins, entry) {
		return
	}
	b := r.budget
	r.pins, b.holders[r] = append(r.pins, entry), struct{}{}
	if entry.pinCount++; entry.pinCount == 1 {
		b.mainBytes += entry.bytes
		b.removeFromLRU(entry)
	}
}

func (b *Budget) unpin(entry *cacheEntry) {
	if entry.pinCount--; entry.pinCount > 0 {
		return
	}
	b.mainBytes -= entry.bytes
	if entry.isEvicted {
		b.garbageBytes += entry.bytes
	} else {
		entry.lruElement, b.idleBytes = b.lru.PushBack(entry), b.idleBytes+entry.bytes
	}
}

func (b *Budget) removeFromLRU(entry *cacheEntry) {
	if entry.lruElement != nil {
		b.lru.Remove(entry.lruElement)
		entry.lruElement, b.idleBytes = nil, b.idleBytes-entry.bytes
	}
}

func (b *Budget) trimCache() {
	for b.idleBytes > max(0, min(b.CacheBytes, b.mainPool-b.mainBytes)) {
		b.evict(b.lru.Front().Value.(*cacheEntry))
	}
}

// EvictDataset removes a dataset and all values derived from it.
func (b *Budget) EvictDataset(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if entry := b.entries[id]; entry != nil {
		b.evict(entry)
	}
}

func (b *Budget) evict(entry *cacheEntry) {
	for _, holder := range entry.listPossibleReferrers() {
		b.removeEntry(holder)
	}
	b.removeEntry(entry)
}

// listPossibleReferrers returns the entries that could keep this one reachable, and unaccounted, after eviction.
func (entry *cacheEntry) listPossibleReferrers() (holders []*cacheEntry) {
	candidates := entry.dependents
	for i, source := range entry.sources {
		if i == 0 || len(source.dependents) < len(candidates) {
			candidates = source.dependents
		}
	}
	for other := range candidates {
		lacks := func(source *cacheEntry) bool { return !slices.Contains(other.sources, source) }
		if other != entry && !slices.ContainsFunc(entry.sources, lacks) {
			holders = append(holders, other)
		}
	}
	return holders
}

func (b *Budget) removeEntry(entry *cacheEntry) {
	if entry.pinCount == 0 {
		b.garbageBytes += entry.bytes
	}
	b.removeFromLRU(entry)
	entry.isEvicted = true
	delete(b.entries, entry.key)
	for _, source := range entry.sources {
		delete(source.dependents, entry)
	}
}
