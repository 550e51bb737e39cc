package npy

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

var (
	fieldListPattern = regexp.MustCompile(`['"]descr['"]\s*:\s*\[\s*`)
	// fieldPattern matches one (name, dtype) pair of a structured dtype, as Python's repr writes it.
	fieldPattern = regexp.MustCompile(
		`^\(\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\s*,\s*['"]([^'"]+)['"]\s*\)\s*,?\s*`)

	errStructuredLayout = source.Invalidf(`contains a structured array that is not one axis of scalar fields with ` +
		`one dtype; save it as Parquet or CSV, or as a plain array: ` +
		`np.save("samples.npy", numpy.lib.recfunctions.structured_to_unstructured(x))`)
)

// readStructuredArray reads a one-dimensional structured array whose fields share one dtype. Its bytes are those of a
// row-major matrix, so it is the fastest format that has column names.
func readStructuredArray(stream *source.Stream, headerText string) (dataset.Dataset, error) {
	names, plainHeaderText, err := parseFields(headerText)
	if err = cmp.Or(err, stream.Reserve(int64(len(names))*source.ColumnOverheadBytes)); err != nil {
		return nil, err
	}
	header, err := parseHeader(plainHeaderText)
	if err != nil {
		return nil, err
	}
	if len(header.Shape) != 1 {
		return nil, errStructuredLayout
	}
	header.Shape, header.IsColumnMajor, header.Columns = append(header.Shape, len(names)), false, names
	matrix, err := readData(stream, header)
	if err != nil {
		return nil, err
	}
	selected, err := stream.SelectFeatures(names, nil)
	if err != nil {
		return nil, err
	}
	if stream.Params.Columns == "" && len(selected) == len(names) {
		return matrix, nil
	}
	return matrix.SelectColumns(selected, stream.Reserve)
}

// parseFields returns the field names, and header with the fields' common dtype in place of their list.
func parseFields(header string) (names []string, plainHeader string, err error) {
	start := fieldListPattern.FindStringIndex(header)
	remainder, descr := header[start[1]:], ""
	for fieldPattern.MatchString(remainder) {
		field := fieldPattern.FindStringSubmatch(remainder)
		name, isValid := unquotePythonString(field[1])
		if !isValid || descr != "" && descr != field[2] {
			return nil, "", errStructuredLayout
		}
		names, descr, remainder = append(names, name), field[2], remainder[len(field[0]):]
	}
	remainder, isClosed := strings.CutPrefix(remainder, "]")
	if !isClosed || names == nil {
		return nil, "", errStructuredLayout
	}
	return names, header[:start[0]] + "'descr': '" + descr + "'" + remainder, nil
}

// unquotePythonString decodes a quoted literal, in which \xNN is a code point and not a byte.
func unquotePythonString(literal string) (text string, isValid bool) {
	var runes []rune
	for remainder := literal[1 : len(literal)-1]; remainder != ""; {
		r, _, tail, err := strconv.UnquoteChar(remainder, literal[0])
		if err != nil {
			return "", false
		}
		runes, remainder = append(runes, r), tail
	}
	return string(runes), true
}
