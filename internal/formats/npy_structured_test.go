package formats

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/genscore/genscore/internal/formats/npy"
)

func buildStructuredNPY(version byte, fields, shape, data string) string {
	header := fmt.Sprintf("{'descr': [%s], 'fortran_order': False, 'shape': (%s), }\n", fields, shape)
	length := packBytes(uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return npy.Magic + string([]byte{version, 0}) + length + header + data
}

func TestNPYRecordsKeepFieldNames(t *testing.T) {
	for _, c := range []struct {
		version  byte
		literal  string
		expected string
	}{
		{version: 1, literal: "'gr\xf6\xdfe'", expected: "größe"},
		{version: 2, literal: `'gr\xf6\u00dfe\n'`, expected: "größe\n"},
		{version: 3, literal: `'θ[1]'`, expected: "θ[1]"},
		{version: 1, literal: `"('a', 'x')"`, expected: "('a', 'x')"},
		{version: 1, literal: `'\'shape\': ("9"), \\'`, expected: `'shape': ("9"), \`},
	} {
		file := buildStructuredNPY(c.version, "("+c.literal+", '<f4'), ('z', '<f4')", "2,",
			packBytes([]float32{1, 2, 3, 4}))
		matrix, _, err := readString(t, file, "")
		if err != nil {
			t.Fatalf("%s: %v", c.literal, err)
		}
		if !slices.Equal(matrix.Columns, []string{c.expected, "z"}) ||
			!slices.Equal(matrix.Values(), []float64{1, 2, 3, 4}) {
			t.Errorf("%s: got columns %q and values %v", c.literal, matrix.Columns, matrix.Values())
		}
	}
}

func TestNPYRecordsFollowColumnAndIndexParameters(t *testing.T) {
	fields := `('index', '<i8'), ('a', '<i8'), ('b', '<i8')`
	file := buildStructuredNPY(1, fields, "3,", packBytes([]int64{0, 5, 6, 1, 5, 7, 2, 5, 8}))
	if _, _, err := readString(t, file, ""); err == nil || !strings.Contains(err.Error(), "index=true") {
		t.Errorf("an index field was read as a feature: %v", err)
	}
	for query, expected := range map[string][]string{"index=true": {"a", "b"}, "columns=b,a": {"b", "a"}} {
		if matrix, _, err := readString(t, file, query); err != nil || !slices.Equal(matrix.Columns, expected) {
			t.Errorf("%s: got %v, %v", query, matrix, err)
		}
	}
}

func TestNPYRecordsRefuseOtherLayouts(t *testing.T) {
	for fields, shape := range map[string]string{
		`('a', '<f8'), ('b', '<i8')`:     "1,",
		`('a', '<f8', (2,))`:             "1,",
		`('a', [('b', '<f8')])`:          "2,",
		`('a', '<f8')`:                   "1, 2",
		`('a', '<f8'), ('\uDC80','<f8')`: "1,",
		``:                               "1,",
	} {
		_, _, err := readString(t, buildStructuredNPY(1, fields, shape, packBytes([]float64{1, 2})), "")
		if err == nil || !strings.Contains(err.Error(), "structured array") {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}
