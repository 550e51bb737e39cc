package memory

// collectionThreshold triggers a collection even without memory pressure: reusing pages is faster than faulting in new
// ones, and keeps the resident set small.
const collectionThreshold = 32 << 20

// collectGarbage runs before a large allocation. The runtime starts a collection only after an allocation has exceeded
// GOMEMLIMIT, which is too late for a large one. The freed pages remain resident.
func (b *Budget) collectGarbage(bytes int64) {
	if bytes < min(b.headroom/16, 2<<20) || b.getBytesToCollect() == 0 {
		return
	}
	b.collectionMutex.Lock()
	defer b.collectionMutex.Unlock()
	if garbage := b.getBytesToCollect(); garbage > 0 {
		collectAndKeepPages()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.garbageBytes -= garbage
	}
}

func (b *Budget) getBytesToCollect() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.garbageBytes >= collectionThreshold || b.mainBytes+b.idleBytes+b.garbageBytes > b.mainPool+b.headroom/4 {
		return b.garbageBytes
	}
	return 0
}
