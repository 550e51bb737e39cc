package blob

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const awsConfig = `
[default]
aws_access_key_id = DEFAULT
aws_secret_access_key = secret
[profile reader]
role_arn = READER
source_profile = default
[profile chained]
role_arn = CHAINED
source_profile = reader
[profile own-keys]
role_arn = OWN
source_profile = own-keys
aws_access_key_id = STATIC
aws_secret_access_key = secret
[profile denied]
role_arn = DENIED
source_profile = default
[profile cycle]
role_arn = CYCLE
source_profile = cycle
[profile mfa]
role_arn = MFA
source_profile = default
mfa_serial = device
[profile logged-out]
sso_start_url = http://127.0.0.1/start
sso_account_id = 1
sso_role_name = reader
`

// setUpAWSEnvironment isolates a test from the machine's AWS settings, and starts a mock of STS. The access key of
// an assumed role is the caller's, a dash, and the role's ARN.
func setUpAWSEnvironment(t *testing.T) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := regexp.MustCompile(`Credential=([^/]+)`).FindStringSubmatch(r.Header.Get("Authorization"))
		if caller == nil || r.FormValue("RoleArn") == "DENIED" {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, `<Error><Code>AccessDenied</Code><Message>not authorized</Message></Error>`)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult>
			<Credentials><AccessKeyId>%s-%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
			<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			caller[1], r.FormValue("RoleArn"))
	}))
	t.Cleanup(sts.Close)
	home := t.TempDir()
	requireNoError(t, os.WriteFile(filepath.Join(home, "config"), []byte(awsConfig), 0o600))
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "AWS_CONFIG_FILE": filepath.Join(home, "config"),
		"AWS_ENDPOINT_URL": sts.URL, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
}

func TestProfileGivesItsOwnCredentials(t *testing.T) {
	setUpAWSEnvironment(t)
	for profile, expected := range map[string]string{
		"": "DEFAULT", "reader": "DEFAULT-READER", "chained": "DEFAULT-READER-CHAINED", "own-keys": "STATIC-OWN",
	} {
		t.Setenv("AWS_PROFILE", profile)
		client, err := newS3Client("")
		requireNoError(t, err)
		if keys, err := client.GetCreds(); err != nil || keys.AccessKeyID != expected {
			t.Errorf("profile %q gave the key %q and %v, expected %q", profile, keys.AccessKeyID, err, expected)
		}
	}
}

func TestUnusableProfileIsError(t *testing.T) {
	setUpAWSEnvironment(t)
	for profile, expected := range map[string]string{
		"misspelt": "does not exist", "denied": "not authorized", "cycle": "leads back",
		"mfa": "credential_process", "logged-out": "aws sso login",
	} {
		t.Setenv("AWS_PROFILE", profile)
		if _, err := newS3Client(""); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("profile %q gave %v, expected %q", profile, err, expected)
		}
	}
}

// Presigning builds the URL and sends no request.
func TestAddressingSelectsURLStyle(t *testing.T) {
	setUpAWSEnvironment(t)
	t.Setenv("AWS_ENDPOINT_URL", "http://localhost")
	for addressing, expected := range map[string]string{
		"auto": "localhost/bucket/key", "path": "localhost/bucket/key", "virtual": "bucket.localhost/key",
	} {
		client, err := newS3Client(addressing)
		requireNoError(t, err)
		signed, err := client.PresignedGetObject(t.Context(), "bucket", "key", time.Minute, nil)
		if requireNoError(t, err); signed.Host+signed.Path != expected {
			t.Errorf("%s gave %s, expected %s", addressing, signed.Host+signed.Path, expected)
		}
	}
}

func TestMalformedS3URLIsRejectedWithoutLeakingPassword(t *testing.T) {
	for _, address := range []string{
		"s3://key:secret@bucket/prefix",
		"s3://bucket?key=secret",
		"postgres://user:secret@127.0.0.1/db",
		"password=secret",
	} {
		if _, _, err := parseS3URL(address); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
