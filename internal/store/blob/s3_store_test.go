package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/backend"
	"github.com/genscore/genscore/internal/store/storetest"
)

// openProxiedBucket opens a bucket on the test server through a proxy. overrideStatus returns a status to answer
// a request with, or 0 to forward it.
func openProxiedBucket(t *testing.T, overrideStatus func(r *http.Request, prefix string) int) *S3Store {
	t.Helper()
	address := storetest.CreateBucketURL(t)
	requireNoError(t, getError(OpenS3Store(t.Context(), S3Config{URL: address, CacheDirectory: t.TempDir()})))
	_, prefix, err := parseS3URL(address)
	requireNoError(t, err)
	target, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	requireNoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := overrideStatus(r, prefix); status != 0 {
			w.WriteHeader(status)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	bucket, err := OpenS3Store(t.Context(), S3Config{URL: address, CacheDirectory: t.TempDir()})
	requireNoError(t, err)
	return bucket
}

func TestDeleteAcceptsNotFoundOnlyFromReachableStore(t *testing.T) {
	var unreachable atomic.Bool
	bucket := openProxiedBucket(t, func(r *http.Request, _ string) int {
		if r.Method == http.MethodDelete || unreachable.Load() {
			return http.StatusNotFound
		}
		return 0
	})
	requireNoError(t, bucket.Delete(t.Context(), "missing"))
	unreachable.Store(true)
	for _, err := range []error{bucket.Delete(t.Context(), "missing"), getError(bucket.Open(t.Context(), "missing"))} {
		if !backend.IsOutage(err) {
			t.Errorf("got %v, expected an outage", err)
		}
	}
}

func TestBucketWorksUnderPolicyLimitedToPrefix(t *testing.T) {
	bucket := openProxiedBucket(t, func(r *http.Request, prefix string) int {
		allowed := strings.Contains(r.URL.Path, "/"+prefix+"/") ||
			strings.HasPrefix(r.URL.Query().Get("prefix"), prefix+"/")
		if !allowed || strings.HasSuffix(r.URL.Path, "/missing.npy") ||
			r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/denied.npy") {
			return http.StatusForbidden
		}
		return 0
	})
	ctx := t.Context()
	requireNoError(t, errors.Join(bucket.Ping(ctx), bucket.PutIfAbsent(ctx, "owner", []byte("id")),
		bucket.Put(ctx, "denied", newStringWriter("denied"))))
	if _, err := bucket.Open(ctx, "missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing blob gave %v", err)
	}
	if _, err := bucket.Open(ctx, "denied"); !IsAccessDenied(ctx, bucket, err) {
		t.Errorf("a denied blob gave %v", err)
	}
}

func TestEveryUploadHasChecksum(t *testing.T) {
	var putCount, abortCount atomic.Int64
	bucket := openProxiedBucket(t, func(r *http.Request, _ string) int {
		if r.Method == http.MethodDelete && r.URL.Query().Has("uploadId") {
			abortCount.Add(1)
		}
		if r.Method != http.MethodPut {
			return 0
		}
		if putCount.Add(1); r.Header.Get("Content-MD5") == "" || strings.HasSuffix(r.URL.Path, "/rejected.npy") {
			return http.StatusBadRequest
		}
		return 0
	})
	bucket.partSize = 5 << 20 // The minimum of S3.
	content := make([]byte, bucket.partSize+1)
	requireNoError(t, getError(rand.NewChaCha8([32]byte{}).Read(content)))
	for _, size := range []int{1, len(content)} {
		id := fmt.Sprint(size)
		requireNoError(t, bucket.Put(t.Context(), id, newStringWriter(string(content[:size]))))
		blob, err := bucket.Open(t.Context(), id)
		requireNoError(t, err)
		stored, err := io.ReadAll(blob)
		if requireNoError(t, errors.Join(err, blob.Close())); !bytes.Equal(stored, content[:size]) {
			t.Errorf("a blob of %d bytes reads back differently", size)
		}
	}
	if requireNoError(t, bucket.PutIfAbsent(t.Context(), "marker", []byte("x"))); putCount.Load() != 4 {
		t.Errorf("got %d PUT requests, expected 4", putCount.Load())
	}
	if err := bucket.Put(t.Context(), "rejected", newStringWriter(string(content))); err == nil ||
		abortCount.Load() != 1 {
		t.Errorf("a rejected multipart upload gave %v and %d aborts", err, abortCount.Load())
	}
}

func TestPutIfAbsentFallsBackWithoutConditionalWrites(t *testing.T) {
	bucket := openProxiedBucket(t, func(r *http.Request, _ string) int {
		if r.Header.Get("If-None-Match") != "" {
			return http.StatusNotImplemented
		}
		return 0
	})
	if requireNoError(t, bucket.PutIfAbsent(t.Context(), "id", []byte("id"))); !hasTestBlob(t, bucket, "id") {
		t.Error("the blob was not stored")
	}
}

func TestAccessDeniedIsDistinguishedFromOutage(t *testing.T) {
	for _, test := range []struct {
		status   int
		pingErr  error
		expected bool
	}{
		{status: http.StatusForbidden, expected: true},
		{status: http.StatusForbidden, pingErr: errors.New("denied")},
		{status: http.StatusServiceUnavailable},
	} {
		response := minio.ErrorResponse{StatusCode: test.status, Message: "the cause"}
		err := problem.In("real", translateS3Error(t.Context(), response))
		if actual := IsAccessDenied(t.Context(), pingStubStore{err: test.pingErr}, err); actual != test.expected {
			t.Errorf("%+v: got %v", test, actual)
		}
		logged := backend.UnwrapToOutageError(err).Error()
		if !strings.HasSuffix(logged, ": the cause") || strings.Contains(err.Error(), ": the cause") {
			t.Errorf("the log has %q and the client %q; expected the cause in the log only", logged, err)
		}
	}
}

type pingStubStore struct {
	Store
	err error
}

func (p pingStubStore) Ping(context.Context) error { return p.err }
