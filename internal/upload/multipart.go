package upload

import (
	"errors"
	"io"
	"mime"

	"github.com/genscore/genscore/internal/form"
	"github.com/genscore/genscore/internal/problem"
)

const (
	// formBufferBytes is small enough for nearly all of an array to bypass the buffer.
	formBufferBytes = 32 << 10
	maxPartCount    = 1000
)

// Form is a multipart/form-data body.
type Form struct {
	Body        io.Reader
	ContentType string
	// ContentLength is negative if it is unknown.
	ContentLength int64
}

// ForEachPart streams the fields in order, to the end of the body. fileName is empty for a field that is no file.
func (f Form) ForEachPart(visit func(name, fileName string, content io.Reader) error) error {
	_, params, err := mime.ParseMediaType(f.ContentType)
	if err != nil || params["boundary"] == "" {
		return problem.New(problem.Unreadable, "Content-Type",
			"names no boundary; let the client set this header itself")
	}
	bufferBytes := int64(formBufferBytes)
	if f.ContentLength >= 0 {
		bufferBytes = min(bufferBytes, f.ContentLength)
	}
	parts := form.NewReader(f.Body, params["boundary"], int(bufferBytes))
	for count := 0; ; count++ {
		part, err := parts.Next()
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped EOF is a truncated form.
			return Drain(f.Body)
		case err != nil:
			return wrapFramingError(err)
		case count == maxPartCount:
			return problem.New(problem.TooLarge, "",
				"the form has over %d fields; send fewer, larger files", maxPartCount)
		case part.Name == "":
			return problem.New(problem.Unreadable, "",
				"a field of the form has no name; give it one in Content-Disposition")
		}
		if err := visit(part.Name, part.FileName, partReader{part: part}); err != nil {
			return err
		}
	}
}

// partReader attributes read errors to the form's framing.
type partReader struct {
	part io.Reader
}

func (p partReader) Read(buffer []byte) (int, error) {
	n, err := p.part.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = wrapFramingError(err)
	}
	return n, err
}

func wrapFramingError(err error) error {
	if _, ok := errors.AsType[*problem.Error](err); ok {
		return err
	}
	return problem.New(problem.Unreadable, "",
		"the multipart form is malformed or cut short (%.100v); send it again, whole", err)
}
