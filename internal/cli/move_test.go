package cli

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/store/storetest"
)

func TestMovedStoreReturnsSameResponses(t *testing.T) {
	cluster, dir := newClusterFlags(storetest.CreateDatabase(t), storetest.CreateBucketURL(t)), t.TempDir()
	old := startServer(t, dir, "--job-workers=0")
	old.putTrainingSet(t)
	fetch(t, "PUT", old.url+"/v1/datasets/Zürich", estimatortest.DrawGaussian(9, 50, 4, 0))
	paths := []string{"/v1/datasets", "/v1/results", "/v1/runs", "/v1/runs/vae", "/v1/jobs"}
	for step := range 3 {
		request := buildStepRequest(step, 100)
		request["tags"], request["logged"] = map[string]any{"note": "a\x00'ü"}, map[string]any{"loss": 0.1}
		id := fetchJSON[response](t, "POST", old.url+"/v1/score", request).ID
		paths = append(paths, "/v1/results/"+id, "/v1/results/"+id+"/preview")
	}
	waiting := fetchJSON[response](t, "POST", old.url+"/v1/jobs", buildStepRequest(3, 100))
	expected := map[string][]byte{}
	for _, path := range paths {
		expected[path] = fetch(t, "GET", old.url+path, nil)
	}
	move := func(expectedOutput string) {
		t.Helper()
		if output, err := newServerCommand(
			dir,
			append(cluster, "move")...).CombinedOutput(); !strings.Contains(
			string(output),
			expectedOutput,
		) {
			t.Fatalf("move returned %v: %s", err, output)
		}
	}
	move("another genscore server")
	old.kill()
	move("Moved and checked 2 datasets, 3 results, 1 runs with 3 points, 1 jobs and 3 blobs")
	move("moved there already")

	api := cluster.start(t, roleAPI)
	for _, path := range paths {
		if got := fetch(t, "GET", api.url+path, nil); !bytes.Equal(got, expected[path]) {
			t.Errorf("%s was %s and is %s", path, expected[path], got)
		}
	}
	cluster.start(t, roleWorker)
	old = startServer(t, dir)
	for _, p := range []process{old, api} {
		if job, err := p.waitForJob(waiting.ID); err != nil || job.State != "done" {
			t.Fatalf("the job that was waiting returned %+v, %v", job, err)
		}
	}
	if got, expected := api.listPoints(t), old.listPoints(t); !reflect.DeepEqual(got, expected) {
		t.Errorf("the run has %v, and the old one %v", got, expected)
	}
}
