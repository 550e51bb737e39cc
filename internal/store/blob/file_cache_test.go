package blob

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/genscore/genscore/internal/store/storetest"
)

func TestFileCacheEvictsLeastRecentlyUsed(t *testing.T) {
	address, directory, ctx := storetest.CreateBucketURL(t), t.TempDir(), t.Context()
	bucket, err := OpenS3Store(ctx, S3Config{URL: address, CacheDirectory: directory, CacheBytes: 2})
	requireNoError(t, err)
	other, err := OpenS3Store(ctx, S3Config{URL: address, CacheDirectory: t.TempDir()})
	requireNoError(t, err)
	requireNoError(t,
		errors.Join(other.Put(ctx, "a", newStringWriter("a")), bucket.Put(ctx, "b", newStringWriter("b"))))
	inUse, err := bucket.Open(ctx, "b")
	requireNoError(t, err)
	if !hasTestBlob(t, bucket, "a") {
		t.Fatal("another process's blob is not there")
	}
	requireNoError(t, errors.Join(bucket.Put(ctx, "c", newStringWriter("c")),
		bucket.Put(ctx, "too large", newStringWriter("too large"))))
	if text, err := io.ReadAll(inUse); string(text) != "b" || errors.Join(err, inUse.Close()) != nil {
		t.Errorf("a blob that was open when it was evicted reads %q, %v", text, err)
	}
	if files, err := os.ReadDir(directory); len(files) != 2 || !hasTestBlob(t, bucket, "too large") {
		t.Errorf("the cache has %v, %v", files, err)
	}
	for id, expected := range map[string]bool{"a": true, "b": false, "c": true, "too large": false} {
		if requireNoError(t, other.Delete(ctx, id)); hasTestBlob(t, bucket, id) != expected {
			t.Errorf("%s is cached: %t", id, !expected)
		}
	}
	if bucket.InvalidateCache("a"); hasTestBlob(t, bucket, "a") {
		t.Error("an invalidated blob is still cached")
	}
}
