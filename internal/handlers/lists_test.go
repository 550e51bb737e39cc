package handlers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

// heapRecorder discards a response, and samples the live heap while it is written.
type heapRecorder struct {
	*httptest.ResponseRecorder
	writtenBytes, peakHeapBytes uint64
}

func getLiveHeapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (h *heapRecorder) Write(chunk []byte) (int, error) {
	const sampleInterval = 4 << 20
	if h.writtenBytes == 0 || h.writtenBytes/sampleInterval != (h.writtenBytes+uint64(len(chunk)))/sampleInterval {
		h.peakHeapBytes = max(h.peakHeapBytes, getLiveHeapBytes())
	}
	h.writtenBytes += uint64(len(chunk))
	return len(chunk), nil
}

func TestListingRunsHoldsOneRunInMemory(t *testing.T) {
	s, tags := newTestServer(t, newGapRegistry()), map[string]string{}
	for i := range 200 {
		tags[fmt.Sprint(i)] = strings.Repeat("x", 1900)
	}
	encodedTags, err := json.Marshal(tags)
	requireNoError(t, err)
	for i := range 40 {
		s.logGap(fmt.Sprint(i), 0, 1, `"tags":`+string(encodedTags))
	}
	recorder, initialBytes := &heapRecorder{ResponseRecorder: httptest.NewRecorder()}, getLiveHeapBytes()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/v1/runs", nil)
	s.Config.Handler.ServeHTTP(recorder, request)
	responseBytes := recorder.writtenBytes
	if responseBytes < 40*uint64(len(encodedTags)) || recorder.peakHeapBytes > initialBytes+responseBytes/3 {
		t.Errorf("the heap grew from %d to %d bytes for a response of %d", initialBytes, recorder.peakHeapBytes,
			responseBytes)
	}
}

func TestListPagesSpanSeveralBatches(t *testing.T) {
	s, seen := newTestServer(t, newGapRegistry()), map[any]bool{}
	for gap := range 23 {
		s.logGap("a", gap, float64(gap))
	}
	var cursor string
	for _, expectedCount := range []int{19, 4} {
		page := s.sendRequest(http.MethodGet, "/v1/results?limit=19&cursor="+cursor, "").expectStatus(200)
		ids := page.getColumn("results", "id")
		if cursor, _ = page.get("next_cursor").(string); len(ids) != expectedCount {
			t.Errorf("the page has %d results, expected %d", len(ids), expectedCount)
		}
		for _, id := range ids {
			seen[id] = true
		}
	}
	if len(seen) != 23 || cursor != "" {
		t.Errorf("got %d distinct results and the cursor %q", len(seen), cursor)
	}
}
