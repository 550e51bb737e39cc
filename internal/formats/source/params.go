package source

import (
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// ParamNames are the supported keys of Options.Params.
var ParamNames = []string{
	"array", "columns", "header", "index", "separator", "decimal", "encoding", "skip_lines", "skip_empty_rows",
	"labels", "feature_space",
}

// Params are the parsed Options.Params. A zero field is inferred from the content.
type Params struct {
	Array, Columns, FeatureSpace string
	Header, Index, SkipEmptyRows *bool
	Separator, Decimal           byte
	// Encoding is nil for UTF-8, which is validated and not decoded.
	Encoding  encoding.Encoding
	Labels    bool
	SkipLines *int
}

var (
	separators = map[string]byte{
		",": ',', "comma": ',', ";": ';', "semicolon": ';', "\t": '\t', "tab": '\t', " ": ' ', "space": ' ',
		"|": '|', "bar": '|',
	}
	decimalMarks = map[string]byte{".": '.', "point": '.', ",": ',', "comma": ','}
)

func parseParams(values map[string]string) (p Params, err error) {
	for _, name := range ParamNames {
		text, expected := values[name], ""
		if text == "" {
			continue
		}
		switch name {
		case "array":
			p.Array = text
		case "columns":
			p.Columns = text
		case "feature_space":
			if err := dataset.ValidateFeatureSpace(text); err != nil {
				return p, problem.New(problem.Invalid, name, "%v", err)
			}
			p.FeatureSpace = text
		case "header":
			p.Header, expected = parseBoolean(text)
		case "index":
			p.Index, expected = parseBoolean(text)
		case "labels":
			var isSet *bool
			isSet, expected = parseBoolean(text)
			p.Labels = isSet != nil && *isSet
		case "skip_empty_rows":
			p.SkipEmptyRows, expected = parseBoolean(text)
		case "separator":
			if p.Separator = separators[text]; p.Separator == 0 {
				expected = "comma, semicolon, tab, space or bar"
			}
		case "decimal":
			if p.Decimal = decimalMarks[text]; p.Decimal == 0 {
				expected = "point or comma"
			}
		case "encoding":
			if p.Encoding, err = htmlindex.Get(text); err != nil {
				expected = "the name of a character set, such as windows-1252, latin1, shift_jis, gbk or utf-16le"
			} else if p.Encoding == unicode.UTF8 {
				p.Encoding = nil
			}
		case "skip_lines":
			count, err := strconv.Atoi(text)
			if p.SkipLines = &count; err != nil || count < 0 {
				expected = "a non-negative integer"
			}
		}
		if expected != "" {
			return p, problem.New(problem.Invalid, name, "is %s; use %s", QuoteExcerpt(text), expected)
		}
	}
	return p, nil
}

func parseBoolean(text string) (value *bool, expected string) {
	parsed, err := strconv.ParseBool(text)
	if err != nil {
		return nil, "true or false"
	}
	return &parsed, ""
}
