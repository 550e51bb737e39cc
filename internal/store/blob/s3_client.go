package blob

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/genscore/genscore/internal/store/backend"
)

// parseS3URL omits the URL from its error, since it may contain a password.
func parseS3URL(address string) (bucket, prefix string, err error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "s3" || strings.ContainsAny(address, "@?#") || parsed.Port() != "" ||
		s3utils.CheckValidBucketName(parsed.Host) != nil {
		return "", "", errors.New("--blob-url is malformed; write it as s3://BUCKET/PREFIX, " +
			"with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"and any host other than Amazon's in AWS_ENDPOINT_URL")
	}
	return parsed.Host, strings.Trim(parsed.Path, "/"), nil
}

// newS3Client reads the same environment variables as the AWS CLI.
func newS3Client(addressing string) (*minio.Client, error) {
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Contains(address, "@") ||
		strings.Trim(endpoint.Path, "/") != "" {
		return nil,
			errors.New("AWS_ENDPOINT_URL is malformed; write it as https://HOST:PORT, with no user, password or path")
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext, transport.IdleConnTimeout = backend.DialWithIdleTimeout, backend.IdleTimeout/2
	region := cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	keys, err := selectCredentials(region)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: keys, Secure: secure, Transport: transport, MaxRetries: 3, Region: region,
		BucketLookup: bucketLookups[addressing],
	})
	if err != nil {
		return nil, err
	}
	if _, err := keys.GetWithContext(client.CredContext()); err != nil {
		return nil, fmt.Errorf("getting the AWS credentials: %w; check AWS_PROFILE and the role that it names", err)
	}
	return client, nil
}

// bucketLookups maps S3Config.Addressing. The zero value is minio.BucketLookupAuto.
var bucketLookups = map[string]minio.BucketLookupType{"path": minio.BucketLookupPath, "virtual": minio.BucketLookupDNS}
