package handlers_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/handlers"
	"github.com/genscore/genscore/internal/tabular/tabulartest"
)

func formatOrders(rows [][]string) string {
	text := strings.Join(tabulartest.OrderNames, ",") + "\n"
	for _, row := range rows {
		text += strings.Join(row, ",") + "\n"
	}
	return text
}

func TestTablesWorkAsDatasetsInJobsAndInShards(t *testing.T) {
	s := newTestServer(t, catalog.Registry(), func(c *handlers.Config) {
		c.Jobs = newQueue(c.Scoring, 1)
		startWorkers(t, c.Jobs)
	})
	random := rand.New(rand.NewPCG(1, 0))
	reference, generated := formatOrders(tabulartest.DrawOrders(random, 400)), tabulartest.DrawOrders(random, 400)
	for _, row := range generated {
		row[tabulartest.SexColumn] = "Male"
	}
	expected := s.postForm("/v1/score", "@real", reference, "@generated", formatOrders(generated), "baseline", "true").
		expectStatus(200, `"code":"column_mismatch"`, `"columns":["sex"]`).
		expectValue("verdict", "fail").expectValue("column_types.order_id", "id")
	score := expected.get("metrics.column_shapes.score")

	s.sendRequest("PUT", "/v1/datasets/orders", reference).expectStatus(200).
		expectValue("id", expected.get("inputs.real.id"))
	job := s.postForm("/v1/jobs", "real", "orders", "@generated", formatOrders(generated), "metrics", "column_shapes").
		getID()
	s.sendRequest("GET", "/v1/jobs/"+job+"?wait=10", "").expectValue("result.metrics.column_shapes.score", score)

	for shard := range 2 {
		s.postForm("/v1/score/column_shapes", "real", "orders", "@generated", formatOrders(generated[200*shard:][:200]),
			"run", "tables", "step", "1", "shard", strconv.Itoa(shard), "shard_count", "2")
	}
	s.sendRequest("GET", "/v1/runs/tables", "").expectColumn("points", "metrics.column_shapes.score", score)
}

func TestInlineRecordsAreATable(t *testing.T) {
	body := `{"real": [{"size": "S", "price": 1.5}, {"size": "L", "price": null}],
		"generated": [{"price": 1.5, "size": "S"}, {"price": 2.5, "size": "S"}]}`
	s := newTestServer(t, catalog.Registry())
	s.sendRequest("POST", "/v1/score/column_shapes", body).expectStatus(200).
		expectValue("metrics.column_shapes.columns.size.score", 0.5).
		expectValue("metrics.column_shapes.columns.price.real_missing_rate", 0.5)
	s.sendRequest("POST", "/v1/sample", `{"real": [{"size": "S", "x": 1}, {"size": "L", "x": 2}]}`).
		expectStatus(422, "real", `\"size\"`)
}
