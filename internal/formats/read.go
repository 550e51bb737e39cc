// Package formats reads datasets from files and request bodies as they stream in. It detects the format from the
// content, and delegates to a package for each.
package formats

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/arrow"
	"github.com/genscore/genscore/internal/formats/csv"
	"github.com/genscore/genscore/internal/formats/json"
	"github.com/genscore/genscore/internal/formats/npy"
	"github.com/genscore/genscore/internal/formats/parquet"
	"github.com/genscore/genscore/internal/formats/safetensors"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/tabular"
)

type (
	// Options configure a reader.
	Options = source.Options
	// Limits bound the content of one file or request body.
	Limits = source.Limits
	// Reading describes how a file was read.
	Reading = source.Reading
	// MappedReader is an input whose arrays are read in parallel, and without a copy if they are floats.
	MappedReader = source.MappedReader
	// Request is a JSON request body.
	Request = json.Request
)

// ParamNames are the supported keys of Options.Params.
var ParamNames = source.ParamNames

// DefaultLimits returns the limits that apply where a field of Limits is zero.
func DefaultLimits() Limits { return source.DefaultLimits() }

// NPYValuesOffset is where WriteNPY puts the first value of a matrix with two axes.
const NPYValuesOffset = 128

// WriteNPY writes a matrix as an .npy file, without loss.
func WriteNPY(w io.Writer, matrix *dataset.Matrix) error { return npy.Write(w, matrix) }

// ReadRequest reads a JSON object whose members for which isInput holds may be inline datasets.
func ReadRequest(ctx context.Context, r io.Reader, isInput func(name string) bool, options Options) (Request, error) {
	session, err := source.NewSession(ctx, options)
	if err != nil {
		return Request{}, err
	}
	request, err := json.ReadRequest(session.NewStream(r), isInput)
	if err = session.ResolveError(err); err != nil {
		return Request{}, err
	}
	return request, nil
}

// ReadDataset reads a file to its end. Complete numeric data and a single column of text labels give a *Matrix. Named
// columns with text, timestamps or missing cells give a *Table.
func ReadDataset(ctx context.Context, r io.Reader, options Options) (dataset.Dataset, Reading, error) {
	session, err := source.NewSession(ctx, options)
	if err != nil {
		return nil, Reading{}, err
	}
	result, err := readFile(session.NewStream(r))
	if err = session.ResolveError(err); err != nil {
		return nil, Reading{}, err
	}
	switch content := result.(type) {
	case *dataset.Matrix:
		result, err = finishMatrix(session, content)
	case *dataset.Table:
		err = finishTable(session, content)
	}
	if err != nil {
		return nil, Reading{}, err
	}
	return result, session.Reading, nil
}

// finishMatrix applies the parameter columns unless the reader has, and keeps a row index from becoming a feature.
func finishMatrix(session *source.Session, matrix *dataset.Matrix) (dataset.Dataset, error) {
	if !session.HasSelectedColumns && session.Params.Columns != "" {
		selected, err := session.SelectColumns(matrix.Dims(), nil)
		if err != nil {
			return nil, err
		}
		if matrix, err = matrix.SelectColumns(selected, session.Reserve); err != nil {
			return nil, err
		}
	}
	matrix.EmptyRows, matrix.FeatureSpace = session.Reading.EmptyRows, session.Params.FeatureSpace
	// Text is checked while it is sampled, because there 1 and 1.0 differ.
	if len(matrix.Columns) > 1 && session.Reading.Header == nil {
		const sampleRowCount = 100
		session.DetectIndex(matrix.Columns[0], copyFirstColumn(matrix, min(matrix.Rows(), sampleRowCount)))
	}
	if session.IndexError == nil {
		return matrix, nil
	}
	if dataset.IsPositional(matrix.Columns) {
		return nil, session.IndexError
	}
	if err := session.Reserve(8 * int64(matrix.Rows()) * int64(matrix.Dims())); err != nil {
		return nil, err
	}
	// In a table, a key is an id column and no feature.
	if table := matrix.ToTable(); matrix.Extent().FirstInfinite < 0 && tabular.IsIdentifier(table.Columns[0]) {
		return table, nil
	}
	return nil, session.IndexError
}

func copyFirstColumn(matrix *dataset.Matrix, rowCount int) []float64 {
	values := make([]float64, rowCount)
	for i := range values {
		values[i] = matrix.At(i, 0)
	}
	return values
}

func finishTable(session *source.Session, table *dataset.Table) error {
	if table.EmptyRows = session.Reading.EmptyRows; session.HasSelectedColumns {
		return nil
	}
	selected, err := session.SelectColumns(table.Dims(), table.Names())
	table.Columns = source.Gather(table.Columns, selected)
	return err
}

// readFile tests the magic numbers first, then the formats that have none.
func readFile(stream *source.Stream) (dataset.Dataset, error) {
	switch {
	case stream.HasPrefix(npy.Magic):
		return npy.Read(stream)
	case stream.HasPrefix(dataset.TableMagic):
		return readSerializedTable(stream)
	case parquet.Detect(stream):
		return parquet.Read(stream)
	case arrow.Detect(stream):
		return arrow.Read(stream)
	case stream.HasPrefix("PK\x03\x04"), stream.HasPrefix("PK\x05\x06"):
		return readContainer(stream, readZip)
	case stream.HasPrefix("\x1f\x8b\x08"):
		return readCompressed(stream, openGzip)
	case stream.HasPrefix("\x28\xb5\x2f\xfd"), stream.HasPrefix("\x50\x2a\x4d\x18"):
		return readCompressed(stream, openZstd)
	case safetensors.Detect(stream):
		return safetensors.Read(stream)
	}
	if err := refuseUnsupported(stream.Peek(sniffBytes)); err != nil {
		return nil, err
	}
	encoding := stream.Params.Encoding
	if encoding != nil || stream.HasPrefix("\xff\xfe") || stream.HasPrefix("\xfe\xff") {
		decoder := unicode.BOMOverride(cmp.Or(encoding, unicode.UTF8).NewDecoder())
		stream = stream.NewStream(transform.NewReader(stream, decoder))
	}
	return readText(stream)
}

// sniffBytes is the length of the prefix that distinguishes text from binary data.
const sniffBytes = 512

var wrappedJSONPattern = regexp.MustCompile("^(```|//).*\\s+[[{]")

func readText(stream *source.Stream) (dataset.Dataset, error) {
	stream.SkipPrefix(source.ByteOrderMark)
	switch prefix := bytes.TrimSpace(stream.Peek(sniffBytes)); {
	case bytes.ContainsFunc(prefix, func(r rune) bool { return r < '\t' }):
		return nil, source.Unreadablef("is binary data of no known format; send CSV, JSON, JSON Lines, .npy, .npz, " +
			"safetensors, Parquet, Arrow or xlsx, plain or under gzip or zstd, or set encoding=utf-16le for such text")
	case len(prefix) > 0 && (prefix[0] == '[' || prefix[0] == '{'):
		return json.Read(stream)
	case wrappedJSONPattern.Match(prefix):
		return nil, source.Unreadablef("is JSON below a comment or a code fence; remove the lines that are not JSON")
	}
	return csv.Read(stream)
}
