package blob

import (
	"context"
	"crypto/md5" //nolint:gosec // S3 defines Content-MD5.
	"encoding/base64"
	"io"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	// defaultPartSize fits most blobs in one request, since a crash during a multipart upload leaks its parts.
	defaultPartSize    = 512 << 20
	maxConcurrentParts = 4
)

// upload sends Content-MD5 with every request: Object Lock requires a checksum, and all stores accept this one.
// The library's own option for that buffers each part in memory.
func (s *S3Store) upload(ctx context.Context, key string, content *io.SectionReader) error {
	if content.Size() <= s.partSize {
		return s.putObject(ctx, key, content, minio.PutObjectOptions{})
	}
	uploadID, err := s.client.NewMultipartUpload(ctx, s.bucketName, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	parts, err := s.uploadParts(ctx, key, uploadID, content)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucketName, key, uploadID, parts, minio.PutObjectOptions{})
	}
	if err != nil {
		_ = s.client.AbortMultipartUpload(context.WithoutCancel(ctx), s.bucketName, key, uploadID) // err is the cause.
	}
	return err
}

func (s *S3Store) putObject(
	ctx context.Context, key string, content *io.SectionReader, options minio.PutObjectOptions,
) error {
	checksum, err := computeContentMD5(content)
	if err == nil {
		_, err = s.client.PutObject(ctx, s.bucketName, key, content, content.Size(), checksum, "", options)
	}
	return err
}

func (s *S3Store) uploadParts(
	ctx context.Context, key, uploadID string, content *io.SectionReader,
) ([]minio.CompletePart, error) {
	parts := make([]minio.CompletePart, (content.Size()+s.partSize-1)/s.partSize)
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(maxConcurrentParts)
	for index := range parts {
		uploads.Go(func() error {
			offset := int64(index) * s.partSize
			section := io.NewSectionReader(content, offset, min(s.partSize, content.Size()-offset))
			checksum, err := computeContentMD5(section)
			if err != nil {
				return err
			}
			options := minio.PutObjectPartOptions{Md5Base64: checksum}
			part, err := s.client.PutObjectPart(ctx, s.bucketName, key, uploadID, index+1, section, section.Size(),
				options)
			parts[index] = minio.CompletePart{PartNumber: index + 1, ETag: part.ETag}
			return err
		})
	}
	return parts, uploads.Wait()
}

// computeContentMD5 leaves the offset of content unchanged.
func computeContentMD5(content *io.SectionReader) (string, error) {
	hash := md5.New() //nolint:gosec // S3 defines Content-MD5.
	_, err := io.CopyBuffer(hash, io.NewSectionReader(content, 0, content.Size()), make([]byte, copyBufferBytes))
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)), err
}
