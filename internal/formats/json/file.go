package json

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// maxRecordLookahead bounds the first line of JSON Lines of records. A longer object is taken for a whole document.
const maxRecordLookahead = 8 << 20

// Read reads a JSON or JSON Lines file that begins with an array or an object, to its end.
func Read(stream *source.Stream) (dataset.Dataset, error) {
	s := scanner{Stream: stream}
	s.Reading.Format = "json"
	if s.peekByte() == '[' {
		return s.readArrayFile()
	}
	if !s.startsWithRecord() {
		return s.readDocument()
	}
	result, err := s.newRowReader(1).readLines()
	if matrix, _ := result.(*dataset.Matrix); matrix != nil && matrix.Rows() == 1 && len(matrix.Columns) > 1 &&
		s.Params.Columns == "" && strings.Trim(strings.Join(matrix.Columns, ""), "-0123456789") == "" {
		return nil, source.Invalidf(`is one JSON object with numbers for names, which may be a row or a pandas ` +
			`Series; save to_json(orient="values", double_precision=15)`)
	}
	return result, err
}

func (s scanner) readArrayFile() (dataset.Dataset, error) {
	result, err := s.readArray(1)
	if err != nil || s.peekByte() == endOfInput {
		return result, err
	}
	firstRow, _ := result.(*dataset.Matrix)
	if s.peekByte() != '[' || s.HasSelectedColumns || firstRow == nil || firstRow.Classes() != nil {
		return nil, s.newSyntaxError("the end of the file")
	}
	// The array was the first row of JSON Lines.
	dims := firstRow.Rows() * firstRow.Dims()
	if err := cmp.Or(s.Limits.CheckDims(dims), s.Reserve(8*int64(dims))); err != nil {
		return nil, err
	}
	r := s.newRowReader(1)
	r.shape, r.builder.Values = firstRow.Shape, firstRow.Values()
	if err := r.builder.EndRow(); err != nil {
		return nil, err
	}
	return r.readLines()
}

func (r *rowReader) readLines() (dataset.Dataset, error) {
	r.Reading.Format = "jsonl"
	for r.peekByte() != endOfInput {
		if err := r.readRow(); err != nil {
			return nil, err
		}
	}
	return r.finish()
}

// startsWithRecord reports whether the first line is an object that either precedes another or has only scalars.
func (s scanner) startsWithRecord() bool {
	for size := source.InitialBufferBytes; size <= maxRecordLookahead; size *= 2 {
		lookahead := s.Peek(size)
		end := bytes.IndexAny(lookahead, "\r\n")
		if end < 0 {
			end = len(lookahead)
		}
		line, remainder := bytes.TrimSpace(lookahead[:end]), bytes.TrimSpace(lookahead[end:])
		if len(remainder) > 0 {
			return line[len(line)-1] == '}' && remainder[0] == '{'
		}
		if len(lookahead) < size {
			return !bytes.ContainsAny(line[1:], "[{")
		}
	}
	return false
}

// readDocument reads an object of named arrays, and ignores its other members.
func (s scanner) readDocument() (dataset.Dataset, error) {
	var names []string
	arrays := map[string]dataset.Dataset{}
	err := s.forEachMember(1, func(name string) (err error) {
		if s.peekByte() != '[' {
			return s.skipValue(2)
		}
		if names = append(names, name); len(names) > maxMemberCount {
			return source.Invalidf("contains more than %d arrays; send an array of rows", maxMemberCount)
		}
		if s.Params.Array != "" && s.Params.Array != name {
			return s.skipValue(2)
		}
		arrays[name], err = s.readArray(2)
		return source.WrapArrayError(name, err)
	})
	if err == nil && s.peekByte() != endOfInput {
		err = s.newSyntaxError("the end of the file")
	}
	if err == nil && len(names) == 0 || s.Params.Array == "" && slices.Contains(names, "columns") {
		err = source.Invalidf(`is a JSON object, not an array of rows; from pandas, save ` +
			`df.to_json(orient="records", date_format="iso", double_precision=15)`)
	}
	if err != nil {
		return nil, err
	}
	selected, err := s.SelectArrays(names)
	if err != nil {
		return nil, err
	}
	return s.CombineArrays(selected, arrays)
}
