// Package xlsx reads a sheet of an Excel workbook as its CSV export would be read, but with unformatted numbers.
// It decodes the XML itself, because initializing excelize would add several milliseconds to every process start.
package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	stdcsv "encoding/csv"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/csv"
	"github.com/genscore/genscore/internal/formats/source"
)

// xmlExpansion bounds the memory of a decoded part, as a multiple of its XML.
const xmlExpansion = 4

// Read reads the only visible sheet with data, or the one that the parameter array names.
func Read(session *source.Session, archive *zip.Reader) (dataset.Dataset, error) {
	records, err := readRecords(session, archive)
	if err != nil {
		return nil, err
	}
	session.Reading.Format, session.Params.Separator, session.Params.Decimal = "xlsx", ',', '.'
	text, err := formatCSV(session, records)
	if err != nil {
		return nil, err
	}
	result, err := csv.Read(session.NewMemoryStream(text, 1))
	session.Reading.Separator, session.Reading.Decimal = "", ""
	return result, err
}

func readRecords(session *source.Session, archive *zip.Reader) (records [][]string, err error) {
	defer session.RecoverCorruption("xlsx", &err)
	book, err := openWorkbook(session, archive)
	if err != nil {
		return nil, err
	}
	var names []string
	recordsByName := map[string][][]string{}
	for _, sheet := range book.sheets {
		if requested := session.Params.Array; requested != "" && requested != sheet.Name {
			names = append(names, sheet.Name)
		} else if requested != "" || sheet.State == "" || sheet.State == "visible" {
			if recordsByName[sheet.Name], err = book.readSheet(sheet.ID); err != nil {
				return nil, err
			}
			if requested != "" || len(recordsByName[sheet.Name]) > 0 {
				names = append(names, sheet.Name)
			}
		}
	}
	if names == nil {
		return nil, source.ErrEmpty
	}
	selected, err := session.SelectArrays(names)
	if err != nil {
		return nil, err
	}
	session.Reading.Array = selected[0]
	return recordsByName[selected[0]], nil
}

// formatCSV pads the records to one length.
func formatCSV(session *source.Session, records [][]string) ([]byte, error) {
	width, textBytes := 1, int64(0)
	for _, cells := range records {
		width = max(width, len(cells))
		for _, cell := range cells {
			textBytes += int64(len(cell))
		}
	}
	textBytes += int64(width) * int64(len(records))
	if err := cmp.Or(session.Limits.CheckDecompressed(textBytes, 1), session.Reserve(2*textBytes)); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	writer, padded := stdcsv.NewWriter(&text), make([]string, width)
	for _, cells := range records {
		clear(padded[copy(padded, cells):])
		_ = writer.Write(padded) // A bytes.Buffer never fails.
	}
	writer.Flush()
	return text.Bytes(), nil
}
