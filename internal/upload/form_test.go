package upload_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/upload"
)

type unlimitedMemory struct{}

func (unlimitedMemory) CheckFits(int64) error                      { return nil }
func (unlimitedMemory) ReserveUpload(context.Context, int64) error { return nil }
func (unlimitedMemory) Release(int64)                              {}

// formatRows returns about 100 KB of CSV.
func formatRows(first int) string {
	var text strings.Builder
	text.WriteString("amount,city\n")
	for i := first; i < first+6000; i++ {
		fmt.Fprintf(&text, "%d.5,city %d\n", i, i%7)
	}
	return text.String()
}

// describeForm returns the ids of real and generated, or the error. The first two files are those of real. A form of
// unknown length is parsed as it arrives.
func describeForm(t *testing.T, files []string, missingBytes int, hasLength bool) string {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	for i, file := range files {
		part, err := writer.CreateFormFile([]string{"real", "generated"}[i/2], "rows.csv")
		if err == nil {
			_, err = io.WriteString(part, file)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	body.Truncate(body.Len() - missingBytes)
	form := upload.Form{Body: &body, ContentType: writer.FormDataContentType(), ContentLength: -1}
	if hasLength {
		form.ContentLength = int64(body.Len())
	}
	reader := upload.Reader{Registry: catalog.Registry(), Memory: unlimitedMemory{}}
	result, err := reader.ReadForm(t.Context(), form, reader.Registry.IsInput, func(string) bool { return false })
	if err != nil {
		return err.Error()
	}
	reference, generated := result.Inputs["real"].Data, result.Inputs["generated"].Data
	return fmt.Sprint(reference.Rows(), " rows ", reference.ID(), generated.ID())
}

func TestBufferedFormEqualsStreamedForm(t *testing.T) {
	a, b, c, d := formatRows(0), formatRows(10_000), formatRows(20_000), formatRows(30_000)
	for _, test := range []struct {
		files        []string
		missingBytes int
		expected     string
	}{
		{files: []string{a, b, c, d}, expected: "12000 rows"},
		{files: []string{a, b + "1,2,3\n", "", d}, expected: "real: file 2"},
		{files: []string{a, b, c, ""}, expected: "generated: file 2"},
		{files: []string{a, b, c}, missingBytes: 500, expected: "cut short"},
	} {
		buffered := describeForm(t, test.files, test.missingBytes, true)
		streamed := describeForm(t, test.files, test.missingBytes, false)
		if buffered != streamed || !strings.Contains(buffered, test.expected) {
			t.Errorf("expected %q, got %q when buffered and %q when streamed", test.expected, buffered, streamed)
		}
	}
}
