package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// minHeapGoalBytes replaces the runtime's 4 MiB, at which small requests spend a tenth of their time on garbage
// collection. A short process never reaches it.
const minHeapGoalBytes = 64 << 20

// A large heap consists of arrays without pointers, which cost little to collect, so it need not double between
// collections. It grows by maxGarbageBytes, or by minGCPercent if that is more.
const (
	maxGarbageBytes = 256 << 20
	minGCPercent    = 25
)

// heapGoal controls the heap size at which the next collection starts. GOMEMLIMIT takes precedence.
var heapGoal struct {
	sync.Mutex
	// configuredPercent is GOGC. It is not positive before AdaptGCPercent, or if the collector is off.
	configuredPercent int
	// heldBytes is a lower bound on the goal while the runtime's count of automatic collections is heldAtCount.
	heldBytes, heldAtCount uint64
}

// AdaptGCPercent sets GOGC from the live heap after each collection. Call it once, at the start of the process.
func AdaptGCPercent() {
	heapGoal.configuredPercent = debug.SetGCPercent(100)
	debug.SetGCPercent(heapGoal.configuredPercent)
	var onCollection func(struct{})
	onCollection = func(struct{}) {
		applyHeapGoal()
		runtime.AddCleanup(new([64]byte), onCollection, struct{}{})
	}
	onCollection(struct{}{})
}

// collectAndKeepPages frees garbage for the allocations that follow. If the heap goal fell with the live heap, the
// runtime would return the freed pages to the system first.
func collectAndKeepPages() {
	heapGoal.Lock()
	objectBytes := readRuntimeMetric("/memory/classes/heap/objects:bytes")
	heapGoal.heldBytes = objectBytes + objectBytes*uint64(chooseGCPercent(objectBytes, 0, 100))/100
	heapGoal.heldAtCount = countAutomaticCollections()
	heapGoal.Unlock()
	// What a sync.Pool refers to survives one collection, and the validator's pool refers to the last request.
	for range 2 {
		runtime.GC()
		applyHeapGoal()
	}
}

func applyHeapGoal() {
	heapGoal.Lock()
	defer heapGoal.Unlock()
	if heapGoal.configuredPercent <= 0 {
		return
	}
	goalBytes := uint64(minHeapGoalBytes)
	if heapGoal.heldAtCount == countAutomaticCollections() {
		goalBytes = max(goalBytes, heapGoal.heldBytes)
	}
	debug.SetGCPercent(chooseGCPercent(readRuntimeMetric("/gc/heap/live:bytes"), goalBytes, heapGoal.configuredPercent))
}

// chooseGCPercent returns GOGC for the size of the live heap. A GOGC other than the default is never lowered.
func chooseGCPercent(liveBytes, minGoalBytes uint64, configuredPercent int) int {
	const runtimeMinGoalBytes = 4 << 20 // At GOGC=100, and proportional to it.
	percent := configuredPercent
	if configuredPercent == 100 && liveBytes > maxGarbageBytes {
		percent = max(minGCPercent, int(100*maxGarbageBytes/liveBytes))
	}
	return max(percent, int(100*minGoalBytes/max(liveBytes, runtimeMinGoalBytes))-100)
}

func countAutomaticCollections() uint64 { return readRuntimeMetric("/gc/cycles/automatic:gc-cycles") }

func readRuntimeMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
