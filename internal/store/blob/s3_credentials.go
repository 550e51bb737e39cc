package blob

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// selectCredentials picks one source, in the order of Amazon's tools: the environment, the profile, then the role of
// the pod, task or instance. A source that is configured and fails is an error, never a reason to use the next.
func selectCredentials(region string) (*credentials.Credentials, error) {
	environment := &credentials.EnvAWS{}
	if keys, _ := environment.RetrieveWithCredContext(nil); keys.AccessKeyID != "" {
		return credentials.New(environment), nil
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	profile, err := loadProfile(name)
	if err != nil {
		return nil, err
	}
	if !profile.hasCredentials() && (len(profile) > 0 || name == "default") {
		return newMachineCredentials(), nil
	}
	return newProfileCredentials(name, cmp.Or(region, profile["region"], "us-east-1"), nil)
}

// newMachineCredentials returns the role of the pod, task or instance. Without one, requests are anonymous.
func newMachineCredentials() *credentials.Credentials {
	if cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "" {
		return credentials.New(&credentials.IAM{})
	}
	var providers []credentials.Provider
	if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{})
	}
	return credentials.NewChainCredentials(providers)
}

// awsProfile is the settings of one profile. It is empty if the profile does not exist.
type awsProfile map[string]string

// loadProfile merges a profile's sections in the AWS config and credentials files.
func loadProfile(name string) (awsProfile, error) {
	home, _ := os.UserHomeDir() // Without one, only the files that the variables name are read.
	profile := awsProfile{}
	for _, source := range []struct{ variable, fileName, sectionPrefix string }{
		{variable: "AWS_CONFIG_FILE", fileName: "config", sectionPrefix: "profile "},
		{variable: "AWS_SHARED_CREDENTIALS_FILE", fileName: "credentials"},
	} {
		if home == "" && os.Getenv(source.variable) == "" {
			continue
		}
		path := cmp.Or(os.Getenv(source.variable), filepath.Join(home, ".aws", source.fileName))
		file, err := ini.LooseLoad(path)
		if err != nil {
			// The parser's error quotes a line, which may hold a secret.
			return nil, fmt.Errorf("%s is not a readable INI file; repair it, or set %s", path, source.variable)
		}
		if name == "default" {
			maps.Copy(profile, file.Section(name).KeysHash())
		}
		maps.Copy(profile, file.Section(source.sectionPrefix+name).KeysHash())
	}
	return profile, nil
}

func (p awsProfile) hasCredentials() bool {
	return cmp.Or(p["aws_access_key_id"], p["aws_secret_access_key"], p["credential_process"], p["role_arn"],
		p["sso_session"], p["sso_start_url"], p["sso_role_name"], p["login_session"]) != ""
}

// newProfileCredentials follows source_profile. visited holds the profiles that led to name.
func newProfileCredentials(name, region string, visited []string) (*credentials.Credentials, error) {
	profile, err := loadProfile(name)
	if err != nil {
		return nil, err
	}
	var source *credentials.Credentials
	switch {
	case !profile.hasCredentials():
		err = fmt.Errorf("the AWS profile %q does not exist or has no credentials; check AWS_PROFILE", name)
	case cmp.Or(profile["mfa_serial"], profile["web_identity_token_file"], profile["login_session"]) != "" &&
		cmp.Or(profile["aws_access_key_id"], profile["credential_process"]) == "":
		err = fmt.Errorf("the AWS profile %q has mfa_serial, web_identity_token_file or login_session, which are not "+
			"supported; use a profile with `credential_process = aws configure export-credentials --profile %s`",
			name, name)
	case profile["role_arn"] == "" || len(visited) > 0 && profile["aws_access_key_id"] != "":
		// The library reads static keys, SSO and credential_process, but ignores role_arn.
		return credentials.NewFileAWSCredentials("", name), nil
	case slices.Contains(visited, name):
		err = fmt.Errorf("the source_profile of the AWS profile %q leads back to it; name a profile with keys", name)
	case profile["source_profile"] != "":
		source, err = newProfileCredentials(profile["source_profile"], region, append(visited, name))
	case profile["credential_source"] != "":
		source = newMachineCredentials()
	default:
		err = fmt.Errorf("the AWS profile %q has role_arn; add source_profile or credential_source", name)
	}
	if err != nil {
		return nil, err
	}
	return credentials.New(newAssumedRole(profile, region, source)), nil
}

// assumedRole calls sts:AssumeRole with the current keys of source, which may expire too.
type assumedRole struct {
	*credentials.STSAssumeRole
	source *credentials.Credentials
}

func newAssumedRole(profile awsProfile, region string, source *credentials.Credentials) assumedRole {
	durationSeconds, _ := strconv.Atoi(profile["duration_seconds"]) // Zero selects the default of STS.
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"),
		"https://sts."+region+".amazonaws.com")
	options := credentials.STSAssumeRoleOptions{
		RoleARN: profile["role_arn"], RoleSessionName: cmp.Or(profile["role_session_name"], "genscore"),
		ExternalID: profile["external_id"], DurationSeconds: durationSeconds, Location: region,
	}
	provider := &credentials.STSAssumeRole{STSEndpoint: endpoint, Options: options}
	return assumedRole{STSAssumeRole: provider, source: source}
}

func (r assumedRole) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys, err := r.source.GetWithContext(cc)
	if err != nil {
		return credentials.Value{}, err
	}
	r.Options.AccessKey, r.Options.SecretKey = keys.AccessKeyID, keys.SecretAccessKey
	r.Options.SessionToken = keys.SessionToken
	return r.STSAssumeRole.RetrieveWithCredContext(cc)
}
