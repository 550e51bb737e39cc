package handlers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// postUnvalidated sends a request without validation against the spec.
func (s testServer) postUnvalidated(body []byte, contentType string) {
	response, err := s.Client().Post(s.URL+"/v1/score/gap", contentType, bytes.NewReader(body))
	if err != nil {
		s.t.Error(err)
		return
	}
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		s.t.Error(string(text), err)
	}
}

// BenchmarkUpload sends two files of 82 MB in one form.
func BenchmarkUpload(b *testing.B) {
	file := encodeNPY(b, estimatortest.DrawGaussian(1, 5000, 2048, 0)...)
	text, contentType := encodeForm(b, "@real", file, "@generated", file)
	s, body := newTestServer(b, newGapRegistry()), []byte(text)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		s.postUnvalidated(body, contentType)
	}
}

// BenchmarkSmallCalls has 16 clients send 200 × 8 a side. Every call stores a new result.
func BenchmarkSmallCalls(b *testing.B) {
	const clients = 16
	rows, err := json.Marshal(estimatortest.DrawGaussian(1, 200, 8, 0))
	requireNoError(b, err)
	s := newTestServer(b, newGapRegistry())
	s.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	var calls atomic.Int64
	b.SetParallelism(max(1, clients/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			s.postUnvalidated(fmt.Appendf(nil, `{"real":%s,"generated":%s,"factor":%d}`, rows, rows, calls.Add(1)),
				"application/json")
		}
	})
}
