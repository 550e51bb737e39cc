package handlers_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/genscore/genscore/internal/handlers"
)

func TestDatasetWritesHonourPreconditions(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	const path = "/v1/datasets/x"
	s.sendRequest("PUT", path, "[1]", "If-Match", "*").expectStatus(412, "If-Match")
	created := s.sendRequest("PUT", path, "[1]", "If-None-Match", "*").expectStatus(200)
	firstTag := created.header.Get("ETag")
	s.sendRequest("PUT", path, "[2]", "If-None-Match", "*").expectStatus(412, "If-None-Match")
	s.sendRequest("PUT", path, "[2]", "If-None-Match", "W/"+firstTag).expectStatus(412)
	s.sendRequest("PUT", path, "[2]", "If-Match", "W/"+firstTag).expectStatus(412)
	s.sendRequest("PUT", path, "[2]", "Content-Range", "bytes 0-2/9").expectStatus(400, "Content-Range")
	s.sendRawPut("Content-Length: 5000\r\nExpect: 100-continue\r\nIf-None-Match: *", func(io.Writer) {}).
		expectStatus(412)
	s.sendRequest("GET", path, "").expectStatus(200).expectValue("id", created.getID())
	s.sendRequest("GET", path, "", "If-None-Match", firstTag).expectStatus(304)

	// The same values under a column name have the same id, but not the same ETag.
	replaced := s.sendRequest("PUT", path, "a\n1\n", "If-Match", `"other", `+firstTag).expectStatus(200).
		expectValue("id", created.getID())
	s.sendRequest("PUT", path, "[3]", "If-Match", firstTag).expectStatus(412)
	s.sendRequest("DELETE", path, "", "If-Match", firstTag).expectStatus(412)
	s.sendRequest("DELETE", "/v1/datasets/"+created.getID(), "", "If-Match", replaced.header.Get("ETag")).
		expectStatus(204)
}

func compressBody(t *testing.T, coding, content string) string {
	var encoded bytes.Buffer
	var writer io.WriteCloser = gzip.NewWriter(&encoded)
	if coding == "zstd" {
		var err error
		writer, err = zstd.NewWriter(&encoded)
		requireNoError(t, err)
	}
	_, err := io.WriteString(writer, content)
	requireNoError(t, err)
	requireNoError(t, writer.Close())
	return encoded.String()
}

func TestContentEncodingIsDecoded(t *testing.T) {
	s := newTestServer(t, newGapRegistry(), func(config *handlers.Config) { config.MaxBody = 10_000 })
	const scoreBody = `{"real":[1],"generated":[4],"metrics":["gap"]}`
	formBody, contentType := encodeForm(t, "@real", "[1]", "@generated", "[4]")
	for _, coding := range []string{"gzip", "zstd"} {
		send := func(method, path, body string, headers ...string) testResponse {
			return s.sendRequest(method, path, compressBody(t, coding, body),
				append(headers, "Content-Encoding", coding)...)
		}
		send("POST", "/v1/score", scoreBody).expectStatus(200).expectValue("metrics.gap.gap", 3.0)
		send("POST", "/v1/jobs", scoreBody).expectStatus(202)
		send("POST", "/v1/score/gap", formBody, "Content-Type", contentType).expectStatus(200).
			expectValue("metrics.gap.gap", 3.0)
		send("PUT", "/v1/datasets/x", "[1,2]").expectStatus(200).expectValue("rows", 2.0)
		send("PUT", "/v1/datasets/x", "["+strings.Repeat("1,", 10_000)+"1]").expectStatus(413, "--max-body")
		truncated := compressBody(t, coding, "1\n2\n3\n")
		s.sendRequest("PUT", "/v1/datasets/x", truncated[:len(truncated)-2], "Content-Encoding", coding).
			expectStatus(400, coding)
		s.sendRequest("POST", "/v1/score", scoreBody, "Content-Encoding", coding).expectStatus(400, "Content-Encoding")
	}
	s.sendRequest("GET", "/v1/datasets/x", "").expectValue("rows", 2.0)
	s.sendRequest("POST", "/v1/score", scoreBody, "Content-Encoding", "identity").expectStatus(200)
	for _, coding := range []string{"br", "gzip, gzip"} {
		refused := s.sendRequest("POST", "/v1/score", scoreBody, "Content-Encoding", coding).expectStatus(415, coding)
		if accepted := refused.header.Get("Accept-Encoding"); accepted != "gzip, zstd" {
			t.Errorf("Accept-Encoding is %q", accepted)
		}
	}
}

func TestInvalidTextInURLIsRefused(t *testing.T) {
	s := newTestServer(t, newGapRegistry())
	for _, text := range []string{"a%00", "%ff"} {
		s.sendRequest("GET", "/v1/jobs?run="+text, "").expectStatus(422, "NUL").expectValue("field", "run")
		s.sendRequest("GET", "/v1/datasets?"+text+"=1", "").expectStatus(422, "NUL")
		s.sendRequest("GET", "/v1/runs/"+text, "").expectStatus(404, "NUL")
		s.sendRequest("DELETE", "/v1/datasets/"+text, "").expectStatus(404, "NUL")
		s.sendRequest("PUT", "/v1/datasets/"+text, "[1]").expectStatus(422, "NUL")
	}
	encodeCursor := func(position string) string { return base64.RawURLEncoding.EncodeToString([]byte(position)) }
	s.sendRequest("GET", "/v1/datasets?cursor="+encodeCursor(`"\u0000"`), "").expectStatus(422, "cursor")
	s.sendRequest("GET", "/v1/datasets?cursor="+encodeCursor(`"\\u0000"`), "").expectStatus(200)
}
