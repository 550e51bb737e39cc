package cli

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/store/storetest"
)

// The archives come from testdata/make_released_stores.py. Never regenerate one: add one for each release.
func TestReleasedStoresOpenAfterAllMigrations(t *testing.T) {
	archives, err := filepath.Glob("testdata/store-*.zip")
	if must(t, err); len(archives) == 0 {
		t.Fatal("testdata has no store-*.zip")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			dir, flags := restoreArchive(t, archive)
			text, err := os.ReadFile(filepath.Join(dir, "replies.json"))
			must(t, err)
			var replies map[string]any
			must(t, decodeJSON(text, &replies))

			server := startServer(t, dir, append(flags, "--job-workers=0")...)
			for path, expected := range replies {
				assertContainsJSON(t, path, fetchJSON[any](t, "GET", server.url+path, nil), expected)
			}
			queued := fetchJSON[struct{ Jobs []response }](t, "GET", server.url+"/v1/jobs?state=queued", nil).Jobs
			if len(queued) != 1 {
				t.Fatalf("%d jobs are queued, expected 1", len(queued))
			}
			server.kill()

			server = startServer(t, dir, flags...)
			if job, err := server.waitForJob(queued[0].ID); err != nil || job.State != "done" {
				t.Fatalf("the queued job ended as %+v, %v", job, err)
			}
			if points := fetchJSON[response](t, "GET", server.url+"/v1/runs/vae", nil).Points; len(points) != 4 {
				t.Errorf("the run has %d points, expected 4", len(points))
			}
			// No result is cached for this order, so the server reads both blobs and checks them against their ids.
			body := strings.NewReader(`{"real":"Zürich","generated":"train"}`)
			_, err = server.call("POST", "/v1/score/frechet", body)
			must(t, err)
		})
	}
}

// restoreArchive returns a data directory, and the flags of a server for it.
func restoreArchive(t *testing.T, path string) (dir string, flags []string) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	dir, flags = t.TempDir(), []string{"--job-retention=0"}
	must(t, os.CopyFS(dir, archive))
	if strings.HasSuffix(path, "-postgres.zip") {
		dump, err := os.ReadFile(filepath.Join(dir, "database.sql"))
		must(t, err)
		databaseURL := storetest.CreateDatabase(t)
		storetest.ExecuteSQL(t, databaseURL, string(dump))
		flags = append(flags, "--database-url", databaseURL)
	}
	return dir, flags
}

// assertContainsJSON requires actual to equal expected, except that its objects may have additional members.
func assertContainsJSON(t *testing.T, path string, actual, expected any) {
	t.Helper()
	switch expected := expected.(type) {
	case map[string]any:
		members, isObject := actual.(map[string]any)
		if !isObject {
			t.Errorf("%s is %v, expected an object", path, actual)
			return
		}
		for name, value := range expected {
			// A run's version is an opaque token.
			if name != "version" || !strings.HasPrefix(path, "/v1/runs") {
				assertContainsJSON(t, path+"."+name, members[name], value)
			}
		}
	case []any:
		elements, isArray := actual.([]any)
		if !isArray || len(elements) != len(expected) {
			t.Errorf("%s is %v, expected an array of length %d", path, actual, len(expected))
			return
		}
		for index, value := range expected {
			assertContainsJSON(t, fmt.Sprintf("%s[%d]", path, index), elements[index], value)
		}
	default:
		if actual != expected {
			t.Errorf("%s is %v, expected %v", path, actual, expected)
		}
	}
}

func TestBlobsFromBeforeUpgradeAreDeletedOnlyAfterTakeover(t *testing.T) {
	dir, flags := restoreArchive(t, "testdata/store-2901bcf-postgres.zip")
	server := startServer(t, dir, append(flags, "--collect-interval=10ms")...)
	deleteDataset := func(name string) (blobPath string) {
		id := fetchJSON[response](t, "GET", server.url+"/v1/datasets/"+name, nil).ID
		_, err := server.call("DELETE", "/v1/datasets/"+name, nil)
		must(t, err)
		return filepath.Join(dir, "blobs", id+".npy")
	}
	waitUntilDeleted := func(path string) {
		waitUntil(t, path+" is deleted", func() bool {
			_, err := os.Stat(path)
			return errors.Is(err, fs.ErrNotExist)
		})
	}
	inherited := deleteDataset("Z%C3%BCrich")
	_, err := server.call("PUT", "/v1/datasets/new", strings.NewReader("[1,2]"))
	must(t, err)
	waitUntilDeleted(deleteDataset("new"))
	_, err = os.Stat(inherited)
	must(t, err)

	if output, err := newServerCommand(dir, append(flags, "takeover")...).CombinedOutput(); err != nil {
		t.Fatalf("takeover gave %v: %s", err, output)
	}
	waitUntilDeleted(inherited)
}
