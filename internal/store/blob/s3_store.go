package blob

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"

	"github.com/minio/minio-go/v7"

	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store/backend"
)

// S3Store is a Store in an S3-compatible bucket. Every transfer is staged in a local file, so that it can be retried;
// that file then becomes a cache entry.
type S3Store struct {
	client             minio.Core
	partSize           int64
	bucketName, prefix string
	cache              *fileCache
}

// S3Config configures an S3Store.
type S3Config struct {
	// URL is s3://BUCKET/PREFIX. The endpoint and credentials come from the AWS_ environment variables.
	URL string
	// Addressing is "path" or "virtual". With any other value the endpoint determines the style.
	Addressing string
	// CacheDirectory is emptied on open. It then holds up to CacheBytes, plus the files that are open.
	CacheDirectory string
	CacheBytes     int64
}

// OpenS3Store creates the bucket if it does not exist.
func OpenS3Store(ctx context.Context, config S3Config) (s *S3Store, err error) {
	s = &S3Store{partSize: defaultPartSize}
	if s.bucketName, s.prefix, err = parseS3URL(config.URL); err != nil {
		return nil, err
	}
	if s.client.Client, err = newS3Client(config.Addressing); err != nil {
		return nil, err
	}
	if s.cache, err = newFileCache(config.CacheDirectory, config.CacheBytes); err != nil {
		return nil, err
	}
	if err = s.Ping(ctx); errors.Is(backend.GetCause(err), errBucketNotFound) {
		// Another process may create it concurrently.
		if err = s.client.MakeBucket(ctx, s.bucketName, minio.MakeBucketOptions{}); err != nil && s.Ping(ctx) == nil {
			err = nil
		}
	}
	response := minio.ToErrorResponse(backend.GetCause(err))
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode < http.StatusInternalServerError {
		return nil, fmt.Errorf("the blob store refuses the bucket %q (%w); "+
			"check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL", s.bucketName, response)
	}
	return s, translateS3Error(ctx, err)
}

var errBucketNotFound = errors.New("the bucket does not exist")

// translateS3Error classifies every remote failure as an outage. That includes access errors, which the request did not
// cause and an operator can fix.
func translateS3Error(ctx context.Context, err error) error {
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil || local || backend.IsOutage(err):
		return backend.TranslateDiskFull(err)
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case minio.ToErrorResponse(err).Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.ToErrorResponse(err).StatusCode == http.StatusInsufficientStorage:
		return problem.New(problem.Full, "", "the blob store is full, so nothing of this request was stored; "+
			"delete datasets, then send it again")
	}
	return &backend.OutageError{Component: "the blob store", Cause: err}
}

// IsAccessDenied reports whether err denies access to one object while the store itself is available.
func IsAccessDenied(ctx context.Context, store Store, err error) bool {
	outage, ok := errors.AsType[*backend.OutageError](err)
	return ok && minio.ToErrorResponse(outage.Cause).StatusCode == http.StatusForbidden && store.Ping(ctx) == nil
}

func (s *S3Store) formatKey(id string) string { return path.Join(s.prefix, FormatName(id)) }

// Ping returns an error if the bucket is unreachable.
func (s *S3Store) Ping(ctx context.Context) error {
	_, err := s.isListed(ctx, "owner") // Any key under the prefix would do.
	return err
}

// isListed checks for a blob with ListObjects, which, unlike HeadBucket, a policy can restrict to the prefix.
func (s *S3Store) isListed(ctx context.Context, id string) (bool, error) {
	options := minio.ListObjectsOptions{Prefix: s.formatKey(id), Recursive: true, MaxKeys: 1}
	for object := range s.client.ListObjectsIter(ctx, s.bucketName, options) {
		if minio.ToErrorResponse(object.Err).StatusCode == http.StatusNotFound {
			return false, translateS3Error(ctx, errBucketNotFound)
		}
		return object.Key == s.formatKey(id), translateS3Error(ctx, object.Err)
	}
	return false, translateS3Error(ctx, ctx.Err())
}

// PutIfAbsent sends If-None-Match.
func (s *S3Store) PutIfAbsent(ctx context.Context, id string, content []byte) error {
	put := func(options minio.PutObjectOptions) error {
		reader := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
		return s.putObject(ctx, s.formatKey(id), reader, options)
	}
	var conditional minio.PutObjectOptions
	conditional.SetMatchETagExcept("*")
	err := put(conditional)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed:
		return nil
	case http.StatusNotImplemented:
		err = put(minio.PutObjectOptions{}) // The store has no conditional writes.
	}
	return translateS3Error(ctx, err)
}

// Put returns once the store has acknowledged the object.
func (s *S3Store) Put(ctx context.Context, id string, write func(io.Writer) error) error {
	file, err := s.cache.add(id, func(file *os.File) error {
		if err := writeBuffered(file, write); err != nil {
			return err
		}
		size, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		return translateS3Error(ctx, s.upload(ctx, s.formatKey(id), io.NewSectionReader(file, 0, size)))
	})
	if err != nil {
		return err
	}
	return file.Close()
}

// Open downloads the whole blob first, so that an interrupted transfer is not mistaken for a corrupt blob.
func (s *S3Store) Open(ctx context.Context, id string) (io.ReadCloser, error) {
	if file, found := s.cache.open(id); found {
		return file, nil
	}
	return s.cache.add(id, func(file *os.File) error {
		object, _, _, err := s.client.GetObject(ctx, s.bucketName, s.formatKey(id), minio.GetObjectOptions{})
		status := minio.ToErrorResponse(err).StatusCode
		if status == http.StatusNotFound || status == http.StatusForbidden {
			// A proxy whose upstream is down may return 404 for every key. Under a policy that restricts listing to a
			// prefix, S3 returns 403 for a missing key.
			if listed, err := s.isListed(ctx, id); !listed {
				return cmp.Or(err, fs.ErrNotExist)
			}
		}
		if err != nil {
			return translateS3Error(ctx, err)
		}
		defer object.Close()
		_, err = io.CopyBuffer(struct{ io.Writer }{Writer: file}, object, make([]byte, copyBufferBytes))
		return translateS3Error(ctx, err)
	})
}

// Delete removes a blob.
func (s *S3Store) Delete(ctx context.Context, id string) error {
	s.InvalidateCache(id)
	err := s.client.RemoveObject(ctx, s.bucketName, s.formatKey(id), minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		// Google Cloud Storage returns 404 for a missing key, but so may a proxy whose upstream is down.
		return s.Ping(ctx)
	}
	return translateS3Error(ctx, err)
}

// InvalidateCache drops the cached copy.
func (s *S3Store) InvalidateCache(id string) { s.cache.remove(id) }
