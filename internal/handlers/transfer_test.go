package handlers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/genscore/genscore/internal/handlers"
)

// sendRawPut writes the headers of a PUT, calls send to write the body, and only then reads the response.
func (s testServer) sendRawPut(headers string, send func(io.Writer)) testResponse {
	s.t.Helper()
	dial := s.Client().Transport.(*http.Transport).DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	connection, err := dial(s.t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	requireNoError(s.t, err)
	defer connection.Close()
	fmt.Fprintf(connection, "PUT /v1/datasets/x HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n", headers)
	send(connection)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	requireNoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	requireNoError(s.t, err)
	return testResponse{t: s.t, status: response.StatusCode, header: response.Header, body: string(text)}
}

func TestRejectedUploadReceivesStatus(t *testing.T) {
	s := newTestServer(t, newGapRegistry(), func(c *handlers.Config) { c.MaxBody = 1000 })
	body := "[" + strings.Repeat("1,", 10<<20) + "1]"
	s.sendRawPut(fmt.Sprint("Content-Length: ", len(body)), func(w io.Writer) {
		_, err := io.WriteString(w, body)
		requireNoError(t, err)
	}).expectStatus(413, "--max-body")
	s.sendRawPut("Transfer-Encoding: chunked", func(w io.Writer) {
		_, err := fmt.Fprintf(w, "%x\r\n%s\r\n0\r\n\r\n", len(body), body)
		requireNoError(t, err)
	}).expectStatus(413, "--max-body")
	s.sendRawPut("Content-Length: 5000\r\nExpect: 100-continue", func(io.Writer) {}).expectStatus(413)
}

func TestOnlyStalledUploadTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stallTimeout = 500 * time.Millisecond
		handler := newHandler(t, newGapRegistry(), func(c *handlers.Config) {
			c.StallTimeout, c.Loopback = stallTimeout, false
		})
		s := testServer{Server: httptest.NewTestServer(t, handler), t: t}
		const body = "[1,2,3,4,5,6,7,8,9]"
		length := fmt.Sprint("Content-Length: ", len(body))
		s.sendRawPut(length, func(w io.Writer) {
			for _, character := range body {
				time.Sleep(stallTimeout / 2) // Advances the fake clock.
				fmt.Fprintf(w, "%c", character)
			}
		}).expectStatus(200).expectValue("rows", 9.0)
		s.sendRawPut(length, func(w io.Writer) { fmt.Fprint(w, body[:5]) }).expectStatus(400, "stalled")
		s.postForm("/v1/score/gap", "real", "[1]", "generated", "[2]", "sleep_ms", "700").expectStatus(200)
	})
}
