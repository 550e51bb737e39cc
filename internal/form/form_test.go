package form

import (
	"fmt"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type field struct {
	name, content string
	isFile        bool
}

func readAll(source io.Reader, boundary string) (fields []field, err error) {
	r := NewReader(source, boundary, 0)
	for {
		part, err := r.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF would be a bug.
			return fields, nil
		}
		if err != nil {
			return nil, err
		}
		// Alternate between reads that use the buffer and reads that bypass it.
		var content []byte
		for buffer := make([]byte, 4*minBufferBytes); err == nil; {
			var n int
			n, err = part.Read(buffer[:[]int{len(buffer), 100, len(buffer)}[len(content)%3]])
			content = append(content, buffer[:n]...)
		}
		if err != io.EOF { //nolint:errorlint // As above.
			return nil, err
		}
		fields = append(fields, field{name: part.Name, content: string(content), isFile: part.FileName != ""})
	}
}

func readWithStandardLibrary(body, boundary string) (fields []field, err error) {
	r := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		part, err := r.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a truncated form.
			return fields, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		isFile := part.FormName() != "" && part.FileName() != ""
		fields = append(fields, field{name: part.FormName(), content: string(content), isFile: isFile})
	}
}

func formatForm(fields []field, boundary, lineBreak string) (body string) {
	for _, f := range fields {
		body += fmt.Sprintf("--%s%sContent-Disposition: form-data; name=%q", boundary, lineBreak, f.name)
		if f.isFile {
			body += `; filename="x.npy"`
		}
		body += lineBreak + lineBreak + f.content + lineBreak
	}
	return body + "--" + boundary + "--"
}

func TestFieldsRoundTrip(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		boundary := strings.Repeat("-b7", 24)[:1+random.IntN(70)]
		lineBreak := []string{"\r\n", "\n"}[random.IntN(2)]
		nearBoundaries := []string{
			"\r\n--" + boundary + "x", "\r\n--" + boundary + "-x", "\r\n--" + boundary[1:] + "!",
			"x--" + boundary + "\r\n", "\r\n", "\x00",
		}
		var expected []field
		for i := range random.IntN(4) {
			f := field{name: fmt.Sprint("field ", i), isFile: random.IntN(2) == 0}
			for range random.IntN(30) {
				f.content += strings.Repeat("z", random.IntN(200)) + nearBoundaries[random.IntN(len(nearBoundaries))]
			}
			expected = append(expected, f)
		}
		body := []string{"", "a preamble\r\n"}[random.IntN(2)] + formatForm(expected, boundary, lineBreak)
		for _, wrapReader := range []func(io.Reader) io.Reader{
			iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader,
		} {
			actual, err := readAll(wrapReader(strings.NewReader(body)), boundary)
			if err != nil || !slices.Equal(actual, expected) {
				t.Fatalf("seed %d: got %v, %v, expected %v", seed, actual, err, expected)
			}
		}
		if _, err := readAll(strings.NewReader(body[:random.IntN(len(body))]), boundary); err == nil {
			t.Fatalf("seed %d: a truncated form was accepted", seed)
		}
	}
}

func TestNextSkipsUnreadContent(t *testing.T) {
	fields := []field{{name: "a", content: strings.Repeat("1", 5000), isFile: true}, {name: "b", content: "2"}}
	r := NewReader(strings.NewReader(formatForm(fields, "mark", "\r\n")), "mark", 0)
	for _, expected := range []string{"a", "b"} {
		if part, err := r.Next(); err != nil || part.Name != expected {
			t.Fatalf("got %q, %v, expected %q", part.Name, err, expected)
		}
	}
}

func FuzzForm(f *testing.F) {
	f.Add(formatForm([]field{{name: "real", content: "1,2\r\n--b-", isFile: true}, {name: "k"}}, "b", "\r\n"))
	f.Add("--b \nContent-Disposition: form-data; name=a\n" +
		"Content-Transfer-Encoding: quoted-printable\n\n=41\n--b\n\n--b--\n")
	f.Fuzz(func(t *testing.T, body string) {
		actual, err := readAll(iotest.HalfReader(strings.NewReader(body)), "b")
		expected, libraryErr := readWithStandardLibrary(body, "b")
		isEqual := func(a, b field) bool {
			return a.name == b.name && a.content == b.content && (a.isFile == b.isFile || a.name == "")
		}
		// The two differ on purpose only where line breaks are mixed.
		hasMixedLineBreaks := strings.Contains(body, "\r") &&
			strings.ContainsAny(strings.ReplaceAll(body, "\r\n", ""), "\r\n")
		if err == nil && libraryErr == nil && !hasMixedLineBreaks && !slices.EqualFunc(actual, expected, isEqual) {
			t.Fatalf("got %v, expected %v", actual, expected)
		}
	})
}
