package handlers_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/service/jobs"
)

func TestComparisonJobEqualsSynchronousComparison(t *testing.T) {
	var queue *jobs.Queue
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		queue = newQueue(c.Scoring, 3)
		c.Jobs = queue
	})
	startWorkers(t, queue)
	s.sendRequest("PUT", "/v1/datasets/train", encodeNPY(t, et.DrawGaussian(1, 200, 3, 0)...)).expectStatus(200)
	fields := []string{
		"real", "train", "@generated", encodeNPY(t, et.DrawGaussian(2, 200, 3, 1)...),
		"@other_generated", encodeNPY(t, et.DrawGaussian(2, 200, 3, 0.99)...), "paired", "true", "metrics",
		"kid,frechet",
	}
	direct := s.postForm("/v1/compare", fields...).expectStatus(200).expectValue("better", "other_generated")
	direct.expectValue("differences.kid.distance.better", "other_generated").expectValue("inputs.real.name", "train")
	job := s.waitForJob(s.postForm("/v1/jobs", fields...).expectStatus(202).getID(), "done")
	if !reflect.DeepEqual(job.get("result.differences"), direct.get("differences")) {
		t.Errorf("the job has %v, the call %v", job.get("result.differences"), direct.get("differences"))
	}
	s.postForm("/v1/compare", append(fields, "run", "a", "step", "1")...).expectStatus(422, "run")
	s.postForm("/v1/score", fields...).expectStatus(422, "other_generated")
	for _, path := range []string{"/v1/compare", "/v1/jobs"} {
		s.sendRequest("POST", path, `{"real":[0,1,2],"generated":[0,1,2],"other_generated":[0,1],"paired":true}`).
			expectStatus(422, "paired", "3 rows")
	}
}

func TestTablesAreComparedInOneEncoding(t *testing.T) {
	// Only the worse model has missing cells and an unknown category.
	encodeTable := func(seed uint64, rowCount int, isWorse bool) string {
		text := "income,age,sector\n"
		for i, row := range et.DrawGaussian(seed, rowCount, 3, 0) {
			age, sector := fmt.Sprint(40+10*row[1]), map[bool]string{true: "public", false: "private"}[row[2] > 0]
			if isWorse && i%2 == 0 {
				age, sector = "", "unknown"
			}
			text += fmt.Sprintf("%v,%s,%s\n", 1e4*row[0], age, sector)
		}
		return text
	}
	s := newTestServer(t, catalog.Registry())
	for _, c := range []struct {
		otherRowCount int
		paired        string
	}{{otherRowCount: 300, paired: "true"}, {otherRowCount: 400, paired: "false"}} {
		s.postForm("/v1/compare", "@real", encodeTable(1, 300, false), "@generated", encodeTable(2, 300, false),
			"@other_generated", encodeTable(2, c.otherRowCount, true), "paired", c.paired).
			expectStatus(200).expectValue("differences.detection.auc.better", "generated").
			expectValue("differences.precision_recall.precision.better", "generated").
			expectValue("compared_rows", 300.0)
	}
}

func TestGroupsAreTestedAgainstTheVariationBetweenRuns(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for name, value := range map[string]int{"a1": 1, "a2": 2, "a3": 3, "b1": 9, "b2": 10, "b3": 14, "c1": 2, "c2": 4} {
		s.logGap(name, 0, float64(value), `"tags":{"model":"`+name[:1]+`"}`)
	}
	const path = "/v1/compare?field=gap.gap&ideal=lower&group_by=model&run=a1&run=a2&run=a3"
	// scipy.stats.ttest_ind([1, 2, 3], [9, 10, 14], equal_var=False)
	differing := s.sendRequest("GET", path+"&run=b1&run=b2&run=b3", "").expectValue("group_tests.best.differ", true)
	pair := differing.get("group_tests.last.pairs").([]any)[0].(map[string]any)
	if et.AssertClose(t, "p_value", pair["p_value"].(float64), 0.017622118349769313, 1e-9); pair["better"] != 0.0 {
		t.Errorf("got %v", pair)
	}
	s.sendRequest("GET", path+"&run=c1&run=c2", "").expectValue("group_tests.best.differ", false).
		expectColumn("group_tests.best.pairs", "better", nil)
	s.sendRequest("GET", path+"&run=b1", "").expectStatus(200, `"differ":null`)
}
