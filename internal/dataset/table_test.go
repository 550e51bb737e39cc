package dataset

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

func makeExampleTable() *Table {
	return &Table{Columns: []Column{
		{Name: "city", Type: Categorical, Levels: []string{"Köln", "Lyon"}, Values: []float64{1, math.NaN(), 0}},
		{Name: "day", Type: Datetime, Values: []float64{86400, 1.5, -math.NaN()}},
	}}
}

func serialize(t testing.TB, table *Table) []byte {
	t.Helper()
	var buffer bytes.Buffer
	if _, err := table.WriteTo(&buffer); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func TestTableSurvivesSerialization(t *testing.T) {
	table, err := DecodeTable(serialize(t, makeExampleTable()))
	if err != nil {
		t.Fatal(err)
	}
	var cells []string
	for _, column := range table.Columns {
		for _, value := range column.Values {
			cells = append(cells, column.FormatValue(value))
		}
	}
	expected := []string{"Lyon", "", "Köln", "1970-01-02", "1970-01-01T00:00:01.5Z", ""}
	if !slices.Equal(cells, expected) {
		t.Errorf("got %q, expected %q", cells, expected)
	}
	// Stores keep ids, so this one must never change.
	if expected := "786efe419d0d7e232c4d2d01ace19b83e269eab98a938703df905064be5c56e1"; table.ID() != expected {
		t.Errorf("got the id %s, expected %s", table.ID(), expected)
	}
}

func FuzzDecodeTable(f *testing.F) {
	f.Add(serialize(f, makeExampleTable()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := DecodeTable(data); err == nil && len(serialize(t, table)) != len(data) {
			t.Errorf("%d bytes decode to a table of another size", len(data))
		}
	})
}
