// Package storetest provides isolated schemas and prefixes on real PostgreSQL and S3 servers. The script
// .ci/steps/45-test-servers.sh starts the servers and exports their URLs.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// RequireEnv returns an environment variable. If it is unset, the test is skipped, or fails in CI.
func RequireEnv(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not set", name)
	} else if value == "" {
		t.Skipf("%s is not set; `bash .ci/run test` starts PostgreSQL and SeaweedFS for this test", name)
	}
	return value
}

// CreateDatabase returns the URL of a new, empty database.
func CreateDatabase(t testing.TB) string {
	t.Helper()
	return CreateDatabaseOn(t, RequireEnv(t, "GENSCORE_TEST_DATABASE_URL"))
}

// CreateDatabaseOn is CreateDatabase on a given server. It creates a schema, which is much faster than a database.
func CreateDatabaseOn(t testing.TB, server string) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	ExecuteSQL(t, server, "CREATE SCHEMA "+name)
	t.Cleanup(func() { ExecuteSQL(t, server, "DROP SCHEMA "+name+" CASCADE") })
	address := parseURL(t, server)
	query := address.Query()
	query.Set("search_path", name)
	address.RawQuery = query.Encode()
	return address.String()
}

// ExecuteSQL runs statements on the database at that URL.
func ExecuteSQL(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

// CreateBucketURL returns the URL of an empty prefix, and sets the AWS_ variables to the test server.
func CreateBucketURL(t testing.TB) string {
	t.Helper()
	server := parseURL(t, RequireEnv(t, "GENSCORE_TEST_S3_URL"))
	secret, _ := server.User.Password()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.Scheme + "://" + server.Host, "AWS_ENDPOINT_URL_S3": "", "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": server.User.Username(), "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": "",
		"AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	return "s3://genscore-test/" + strings.ToLower(rand.Text())
}

func parseURL(t testing.TB, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
