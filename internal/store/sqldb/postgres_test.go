package sqldb

import (
	"strings"
	"testing"
)

func TestDatabaseURLMayListSeveralHosts(t *testing.T) {
	for address, expected := range map[string]string{
		"postgres://user:secret@b:5433,a/db?target_session_attrs=read-write": "a:5432,b:5433",
		"postgresql://[::1]:1,[::2]:2/db":                                    "::1:1,::2:2",
		"postgres:///db?host=a,b&port=1,2":                                   "a:1,b:2",
	} {
		t.Setenv("PGPORT", "5432")
		config, err := parseDatabaseURL(address)
		if err != nil {
			t.Errorf("%s gave %v", address, err)
		} else if hosts := formatHosts(&config.ConnConfig.Config); hosts != expected {
			t.Errorf("%s has the hosts %s, expected %s", address, hosts, expected)
		}
	}
}

func TestMalformedDatabaseURLIsRejectedWithoutLeakingPassword(t *testing.T) {
	for _, address := range []string{
		"postgres://user:secret@127.0.0.1:port/db",
		"postgres://localhost:1/secret@127.0.0.1/db",
		"postgres://user:a@secret@127.0.0.1/db",
		"postgres://user:secret%@127.0.0.1/db",
		"mysql://user:secret@127.0.0.1/db",
		"password=secret",
		"postgres://127.0.0.1/db?password=secret&sslmode=odd",
		"s3://key:secret@bucket/prefix",
	} {
		if _, err := parseDatabaseURL(address); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
