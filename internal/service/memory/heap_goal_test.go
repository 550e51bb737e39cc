package memory

import (
	"runtime/debug"
	"sync"
	"testing"
	"weak"
)

func TestCollectionFreesPooledGarbageAndKeepsHeapGoal(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	heapGoal.configuredPercent = 100
	defer func() { heapGoal.configuredPercent = 0 }()

	const garbageBytes = 2 * minHeapGoalBytes
	var pool sync.Pool
	garbage := new([garbageBytes]byte)
	reference := weak.Make(garbage)
	pool.Put(garbage)
	collectAndKeepPages()
	if reference.Value() != nil {
		t.Error("the garbage in a sync.Pool is still reachable")
	}
	if goalBytes := readRuntimeMetric("/gc/heap/goal:bytes"); goalBytes < garbageBytes {
		t.Errorf("the heap goal is %d bytes, expected at least the %d that were freed", goalBytes, garbageBytes)
	}
}

func TestGCPercentFollowsTheLiveHeap(t *testing.T) {
	for _, c := range []struct{ liveMiB, configured, expected int }{
		{liveMiB: 1, configured: 100, expected: 1500}, {liveMiB: 100, configured: 100, expected: 100},
		{liveMiB: 512, configured: 100, expected: 50}, {liveMiB: 8192, configured: 100, expected: 25},
		{liveMiB: 8192, configured: 400, expected: 400},
	} {
		actual := chooseGCPercent(uint64(c.liveMiB)<<20, minHeapGoalBytes, c.configured)
		if actual != c.expected {
			t.Errorf("%+v: got %d", c, actual)
		}
	}
}
