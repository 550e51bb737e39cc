package formats

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/problem"
)

type encodedFile struct{ file, query, names string }

// listEquivalentFiles returns files that all contain the rows (-0.5, 2), (1.25, 4) and (3.5, 6).
func listEquivalentFiles() []encodedFile {
	values := []float64{-0.5, 2, 1.25, 4, 3.5, 6}
	npy := buildNPY("<f8", "False", "3, 2", packBytes(values))
	const rows = "-0.5,2\n1.25,4\n3.5,6\n"
	labeledRows := []labeledRow{{A: -0.5, B: 2, Label: "x"}, {A: 1.25, B: 4, Label: "y"}, {A: 3.5, B: 6, Label: "z"}}
	all := []encodedFile{
		{file: npy}, {file: compressGzip(npy)}, {file: compressZstd(rows)}, {file: buildZip("x.npy", npy)},
		{file: buildZip("x.csv", rows)},
		{file: buildStructuredNPY(1, `('a', '<f8'), ('b', '<f8')`, "3,", packBytes(values)), names: "a,b"},
		{file: buildZip("a.npy", "", "b.npy", npy), query: "array=b"},
		{file: buildNPY("<f4", "True", "3, 2", packBytes([]float32{-0.5, 1.25, 3.5, 2, 4, 6}))},
		{file: buildNPY(">f2", "False", "3, 2", "\xb8\x00\x40\x00\x3d\x00\x44\x00\x43\x00\x46\x00")},
		{file: buildNPY("<f4", "False", "3, 3", packBytes([]float32{2, 9, -0.5, 4, 9, 1.25, 6, 9, 3.5})),
			query: "columns=2,0"},
		{query: "array=x", file: buildSafetensors(`{"__metadata__":{"k":"v"},`+
			`"y":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},`+
			`"x":{"dtype":"BF16","shape":[3,2],"data_offsets":[1,13]}}`,
			"y"+packBytes([]uint16{0xbf00, 0x4000, 0x3fa0, 0x4080, 0x4060, 0x40c0}))},
		{file: buildParquet([]embeddingRow{{Embedding: values[:2]}, {Embedding: values[2:4]}, {Embedding: values[4:]}},
			parquet.DataPageVersion(1))},
		{file: buildParquet(labeledRows, parquet.KeyValueMetadata("pandas", `{"index_columns":["label"]}`)), query: "",
			names: "a,b"},
		{file: "[[-0.5, 2], [1.25, 4], [3.5, 6]]"},
		{file: "[-0.5, 2]\r\n\r\n[1.25, 4]\r\n[3.5, 6]"},
		{file: `{"note": "x", "rows": [[-0.5, 2], [1.25, 4], [3.5, 6]]}`},
		{file: `[{"a":-0.5,"b":2},{"b":4,"\u0061":1.25},{"a":3.5,"b":6}]`, query: "", names: "a,b"},
		{file: `{"t":"x","e":[-0.5,2]}` + "\n" + `{"e":[1.25,4],"u":null}` + "\n" + `{"e":[3.5,6]}`, query: "columns=e",
			names: ""},
		{file: rows}, {file: strings.ReplaceAll(rows, "\n", "\r")},
		{file: "# features\n -5.0e-01\t 2 \n 1.25  4\n+3.5 6."},
		{file: "\xff\xfe" + strings.Join(strings.Split(rows, ""), "\x00") + "\x00"},
		{file: source.ByteOrderMark + "a,b,\r\n−0.5, 2,\r\n\r\n1.25,4,\r\n3.5,6,\r\n,,\r\n", query: "", names: "a,b"},
		{file: "Epoch 7,\n\n\"a\",\"b\"\n\"-0,5\",2\n\"1,25\",4\n\"3,5\",6", query: "", names: "a,b"},
		{file: "sep=;\na;b\n-0,5;2\n1,25;4\n3,5;6\n", query: "", names: "a,b"},
		{file: "a x\tb\n-0.5\t2\n1.25\t4\n3.5\t6\n", query: "", names: "a x,b"},
		{file: "# a,b\n" + rows, query: "", names: "a,b"},
		{file: "0,1\n" + rows, query: "", names: "0,1"},
		{file: ",0,1\n0,-0.5,2\n1,1.25,4\n2,3.5,6\n", query: "", names: "0,1"},
		{file: ",Unnamed: 0,a,b\n0,7,-0.5,2\n1,8,1.25,4\n2,9,3.5,6\n", query: "", names: "a,b"},
		{file: "a b\nx -0.5 2\ny 1.25 4\nz 3.5 6\n", query: "index=true", names: "a,b"},
		{file: "a,text,b\n-0.5,\"one,\n2\",2\n1.25,,4\n3.5,x,6\n", query: "columns=-Text", names: "a,b"},
		{file: "e\n\"[-0.5, 2]\"\n[1.25 4]\n\"[3.5,6]\"\n", query: "", names: ""},
		{file: `"a" "b"` + "\n\"1\" -0.5 2\n\"2\" 1.25 4\n\"3\" 3.5 6\n", query: "", names: "a,b"},
		{file: "     0  1\n0 -0.5  2\n1 1.25  4\n2  3.5  6\n", query: "", names: "0,1"},
		{file: "\"7\",\"9\"\n" + rows, query: "", names: "7,9"},
		{file: ",400.5,401\n0,-0.5,2\n1,1.25,4\n2,3.5,6\n", query: "", names: "400.5,401"},
		{file: "a,b,__index_level_0__\n-0.5,2,9\n1.25,4,7\n3.5,6,8\n", query: "", names: "a,b"},
		{file: `[{"Unnamed: 0":0,"a":-0.5,"b":2},{"Unnamed: 0":1,"a":1.25,"b":4},{"Unnamed: 0":2,"a":3.5,"b":6}]`,
			query: "", names: "a,b"},
		{file: `[{"index":0,"a":-0.5,"b":2},{"index":1,"a":1.25,"b":4},{"index":2,"a":3.5,"b":6}]`, query: "index=true",
			names: "a,b"},
		{file: "e\n\"[np.float64(-0.5), np.int64(2)]\"\n\"(1.25, 4)\"\n\"(3.5, 6)\"\n", query: "", names: ""},
		{file: "e\n[-0.5  2. ]\n[1.25 4.  ]\n[3.5 6. ]\n", query: "", names: ""},
		{file: ",id,a,b\n0,1,-0.5,2\n1,2,1.25,4\n2,3,3.5,6\n", query: "columns=1:", names: "a,b"},
		{file: "by,me\n2019,2020\n" + rows, query: "skip_lines=1&header=true", names: "2019,2020"},
	}
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd,
		&parquet.Brotli, &parquet.Lz4Raw} {
		all = append(all, encodedFile{file: buildParquet(labeledRows, parquet.Compression(codec),
			parquet.MaxRowsPerRowGroup(2)), query: "columns=0:2", names: "a,b"})
	}
	return all
}

func TestEquivalentFilesGiveOneMatrix(t *testing.T) {
	for _, c := range listEquivalentFiles() {
		matrix, _, err := readString(t, c.file, c.query)
		if err == nil && c.query == "" {
			matrix, _, err = readMatrixFrom(t.Context(), iotest.OneByteReader(strings.NewReader(c.file)), Options{})
		}
		if err != nil {
			t.Errorf("%.60q: %v", c.file, err)
			continue
		}
		assertMatrix(t, matrix, []int{3, 2}, -0.5, 2, 1.25, 4, 3.5, 6)
		if names := strings.Join(matrix.Columns, ","); names != c.names {
			t.Errorf("%.60q: got the names %q", c.file, names)
		}
	}
}

func TestReadingDescribesTheFile(t *testing.T) {
	_, reading, err := readString(t, compressGzip("Title\n\n;a;b\n0;1,5;2\n;;\n"), "")
	const expected = `{"format":"text","compression":"gzip","header":true,"separator":";","decimal":",",` +
		`"skipped_lines":2,"empty_rows":1,"dropped_index":true}`
	if actual := must(json.Marshal(reading)); err != nil || string(actual) != expected {
		t.Errorf("got %s, %v", actual, err)
	}
}

func TestSmallTablesKeepTheirRows(t *testing.T) {
	for _, c := range []struct {
		file, query string
		shape       []int
		values      []float64
	}{
		{file: ",0,1\n9,5,6\n2,7,8\n4,0,1\n", query: "", shape: []int{3, 2}, values: []float64{5, 6, 7, 8, 0, 1}},
		{file: "\"x\"\n\"1\" 0.5\n\"2\" 7\n\"3\" 8\n", query: "", shape: []int{3, 1}, values: []float64{0.5, 7, 8}},
		{file: "Report\n\"\"\nmass\n0.5\n7\n", query: "", shape: []int{2, 1}, values: []float64{0.5, 7}},
		{file: "1,0.5\n2,7\n3,8\n", query: "", shape: []int{3, 2}, values: []float64{1, 0.5, 2, 7, 3, 8}},
		{file: "0,1\n0.5,7\n0,1\n", query: "header=true", shape: []int{2, 2}, values: []float64{0.5, 7, 0, 1}},
		{file: "a;\n3,25;\n-22,5;\n", shape: []int{2, 1}, values: []float64{3.25, -22.5}},
		{file: "1.5;\n", shape: []int{1, 1}, values: []float64{1.5}},
		{file: "a,,b\n1,,2\n", query: "columns=-1", shape: []int{1, 2}, values: []float64{1, 2}},
	} {
		matrix, _, err := readString(t, c.file, c.query)
		if err != nil {
			t.Fatalf("%q: %v", c.file, err)
		}
		assertMatrix(t, matrix, c.shape, c.values...)
	}
}

func TestNPYTypes(t *testing.T) {
	for descr, c := range map[string]struct {
		data     string
		expected float64
	}{
		"|b1": {data: "\x01", expected: 1}, "|i1": {data: "\xff", expected: -1}, "|u1": {data: "\xff", expected: 255},
		">i2": {data: "\xff\xfe", expected: -2}, "<u2": {data: "\xfe\xff", expected: 65534},
		"<i4":  {data: packBytes(int32(-1<<24 - 1)), expected: -1<<24 - 1},
		"<u4":  {data: packBytes(uint32(1<<32 - 1)), expected: 1<<32 - 1},
		"<i8":  {data: packBytes(int64(-1 << 63)), expected: -1 << 63},
		"<u8":  {data: packBytes(uint64(3 << 62)), expected: 3 << 62},
		"<f16": {data: packBytes(uint64(3<<62)) + "\xff\xbfpaddin", expected: -1.5},
	} {
		matrix, _, err := readString(t, buildNPY(descr, "False", "", c.data), "")
		if err != nil {
			t.Fatal(descr, err)
		}
		assertMatrix(t, matrix, []int{1}, c.expected)
	}
}

func TestStatisticsFromNPZ(t *testing.T) {
	matrix, _, err := readString(t, buildZip("sigma.npy", buildNPY("|u1", "False", "2, 2", "\x03\x04\x04\x09"),
		"mu.npy", buildNPY("|u1", "False", "2,", "\x01\x02")), "")
	if err != nil || !matrix.Statistics {
		t.Fatal(err)
	}
	assertMatrix(t, matrix, []int{3, 2}, 1, 2, 3, 4, 4, 9)
}

func TestLargeFilesSpanBuffers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rows, embeddings := make([][]float64, 3000), make([]embeddingRow, 3000)
	for i := range rows {
		for range 47 {
			rows[i] = append(rows[i], random.NormFloat64())
		}
		embeddings[i].Embedding = rows[i]
	}
	asJSON := string(must(json.Marshal(rows)))
	for _, file := range []string{asJSON, strings.ReplaceAll(strings.Trim(asJSON, "[]"), "],[", "\r\n"),
		buildParquet(embeddings, parquet.MaxRowsPerRowGroup(1100))} {
		matrix, _, err := readString(t, file, "")
		if err != nil {
			t.Fatal(err)
		}
		assertMatrix(t, matrix, []int{3000, 47}, slices.Concat(rows...)...)
	}
}

func TestRefusedFiles(t *testing.T) {
	one := buildNPY("|u1", "False", "1,", "\x01")
	for kind, cases := range map[problem.Kind][][2]string{
		problem.Invalid: {
			{"", "is empty"}, {"a,b\n", "no rows"},
			{"a,b\n1,2\n\n3,\n", `row 1, column 1 (counted from 0) named "b" is empty`},
			{"1,2\n3,4,5\n6,7\n", "on line 2, has 3 cells"},
			{"1,2\n3,4,5\n6,7,8\n", "on line 1, has 2 cells"},
			{"n/a,2\n3,4\n", `"n/a"`}, {"1\n#N/A\n2\n", `"#N/A"`}, {"1,2\n3,nan\n", "is NaN"},
			{"x\n1\n\"\"\n2\n", "skip_empty_rows"},
			{"a,kind\n1.5,jar\n", "columns=-kind"},
			{"0,1,2\n5,6,7\n", "header=true"},
			{"x\n1,5\n2,25\n", "decimal=comma"}, {"a\tb\n1,234\t5\n", "decimal=comma"},
			{"a,b\n0,1.5,2\n1,2.5,3\n", "index=true"}, {"id,a\n1,5\n2,3\n3,9\n", "index=true"},
			{`[{"0":1},{"b":2}]`, `"b", which the first lacks`}, {`[{"a":[1],"b":2},{"b":2}]`, `no member "a"`},
			{`[{"a":1,"a":2}]`, "twice"},
			{`{"a":{"0":1}}`, "orient"}, {`{"0":1.5,"1":2.5}`, "Series"},
			{"0,.5\n1,1.5\n2,3\n3,3\n4,3\n5,3\n6,3\n7,3\n", "index=true"}, {"index,a\n9,5\n2,3\n4,9\n", "index=true"},
			{`[{"id":1,"a":5},{"id":2,"a":3},{"id":3,"a":9}]`, "index=true"},
			{"0,5\n1,7\n2,3\n3,3\n4,3\n5,3\n6,3\n7,3\n", "index=true"}, {"image_id,a\n9,5\n2,3\n4,9\n", "index=true"},
			{`[{"k":1,"a":0},{"k":2,"a":0},{"k":3,"a":0},{"k":4,"a":0},` +
				`{"k":5,"a":0},{"k":6,"a":0},{"k":7,"a":0},{"k":8,"a":0}]`, "index=true"},
			{"a\n9 5\n1 7\n2 3\n30 3\n4 3\n5 3\n6 3\n7 3\n", "index=true"},
			{",b\n0.5,1\n1.5,2\n", "column 0 (counted from 0); name it"},
			{",,b\n0,0.5,1\n1,1.5,2\n", "column 1 (counted from 0); name it"},
			{",level_0,a\n0,1,5\n1,2,3\n2,3,9\n", "columns=1:"},
			{"1,2,3\n" + strings.Repeat("0.5,1.5,2.5\n", 4), "header=true"},
			{"m,m\n0,1\n0.5,1.5\n", "skip_lines"}, {"0,1\n0.5,1.5\n0,1\n2.5,3.5\n", "repeats its header on line 3"},
			{"e\n[1. 2. ... 3.]\n", "Parquet"}, {"a,,b\n1,,2\n", "columns=-1"}, {"a\n1\n5 kg\n2\n", `"5 kg"`},
			{compressGzip("X\n\x00\x00\x00\x03"), "write.csv"},
			{"\x80\x04\x95", "np.save"}, {buildZip("t/data.pkl", ""), "np.save"},
			{buildNPY("|O", "False", "1,", ""), "np.save"},
			{buildNPY("<c8", "False", "1,", ""), "complex"},
			{buildNPY("<i8", "False", "1,", packBytes(int64(1<<53+1))), "2^53"},
			{buildNPY("<f16", "False", "1,", strings.Repeat("\x00", 14)+"\xff\x3f"), "long double"},
			{buildZip("train.npy", one, "test.npy", one), `"train", "test"`},
			{buildParquet([]optionalRow{{A: new(1.0)}, {A: nil}}),
				`row 1, column 0 (counted from 0) named "a" is empty, null`},
			{buildParquet([]embeddingRow{{Embedding: []float64{1, 2}}, {Embedding: []float64{3}},
				{Embedding: []float64{4, 5, 6}}}), "row 1"},
			{buildParquet([]labeledRow{{}}), "columns=-label"},
			{compressGzip(compressGzip(compressGzip(compressGzip("1")))), "compress it once"},
		},
		problem.Unreadable: {
			{one[:20], "truncated"}, {one + one, "trailing bytes"},
			{buildNPY("<f4", "False", "1000000000, 2048", "1234"), "truncated"},
			{strings.TrimSuffix(compressGzip("1\n2\n"), "\x00"), "truncated"},
			{buildParquet([]optionalRow{{A: new(1.0)}})[:60], "truncated"},
			{"PAR1\x15\x02\x19\xfc\xff\xff\xff\xff\x07" + packBytes(uint32(9)) + "PAR1", "Parquet"},
			{"a,b\n1,2\n3,\"4\n", "line 3"}, {"\x01\x02\x03", "no known format"}, {"```json\n[1]\n```", "code fence"},
		},
		problem.TooLarge: {
			{buildNPY("<f4", "False", "99999999999999999999,", ""), "--max-rows"},
			{compressGzip(buildNPY("<f4", "False", "1000000000, 2048", "")), "--max-decompressed-bytes"},
			{strings.Repeat("[", 1e6), "--max-nesting"},
		},
	} {
		for _, c := range cases {
			_, _, err := readString(t, c[0], "")
			assertProblem(t, err, kind, c[1])
		}
	}
}

func TestCompressionBombsAreRefusedEarly(t *testing.T) {
	errBudget := errors.New("full")
	read := func(file string) (err error) {
		budget := int64(12 << 20)
		_, _, err = readMatrixFrom(t.Context(), strings.NewReader(file),
			Options{Limits: Limits{MaxDecompressedBytes: 64 << 20}, Reserve: func(n int64) error {
				if budget -= n; budget < 0 {
					return errBudget
				}
				return nil
			}})
		return err
	}
	assertProblem(t, read(compressGzip(strings.Repeat("0,0\n", 2<<20))), problem.TooLarge, "--max-decompressed-bytes")
	zeros := strings.Repeat("\x00", 4<<20)
	if err := read(compressGzip(buildNPY("<f4", "False", "10000000,", zeros))); !errors.Is(err, errBudget) {
		t.Errorf("an array that cannot fit: got %v", err)
	}
	if err := read(compressGzip(buildNPY("<f8", "False", "524288,", zeros))); err != nil {
		t.Errorf("an array that fits: got %v", err)
	}
}

func TestNumberedHeaderAboveAnyIndex(t *testing.T) {
	for _, file := range []string{
		",0,1,2\n0,5,6,7\n1,8,9,10\n0,11,12,13\n",
		",0\na.png,5\nb.png,8\nc.png,11\n",
	} {
		matrix, reading, err := readString(t, file, "")
		if err != nil || !reading.DroppedIndex || matrix.Rows() != 3 || matrix.Values()[0] != 5 {
			t.Errorf("%q: read %+v, %v", file, reading, err)
		}
	}
}

func TestLongFloat64Array(t *testing.T) {
	values := make([]float64, 300_000)
	for i := range values {
		values[i] = float64(i) + 0.1*float64(i/10_000)
	}
	file := buildNPY("<f8", "False", "100000, 3", packBytes(values))
	if matrix, _, err := readString(t, file, ""); err != nil || !slices.Equal(matrix.Values(), values) {
		t.Errorf("misread: %v", err)
	}
	values[290_000] = math.NaN()
	for corruptFile, expected := range map[string]string{file[:len(file)-3]: "truncated",
		buildNPY("<f8", "False", "100000, 3", packBytes(values)): "row 96666, column 2"} {
		if _, _, err := readString(t, corruptFile, ""); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
