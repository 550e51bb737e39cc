package xlsx

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// These are Excel's limits.
	maxRowCount    = 1 << 20
	maxColumnCount = 1 << 14
	// sliceElementBytes is the memory of an empty cell or row.
	sliceElementBytes = 24
)

type cell struct {
	// Reference is the column's letters and the row's number, as in B7. Without it, the cell follows the previous one.
	Reference string   `xml:"r,attr"`
	Type      string   `xml:"t,attr"`
	Style     int      `xml:"s,attr"`
	Value     string   `xml:"v"`
	Inline    richText `xml:"is"`
}

type row struct {
	// Number counts from 1. Without it, the row follows the previous one.
	Number int    `xml:"r,attr"`
	Cells  []cell `xml:"c"`
}

// readSheet returns the text of the cells, without trailing empty cells and rows.
func (w *workbook) readSheet(id string) (records [][]string, err error) {
	decoder, err := w.openPart(w.pathsByID[id])
	for rowNumber := 0; err == nil; {
		var token xml.Token
		token, err = decoder.Token()
		start, isStart := token.(xml.StartElement)
		if !isStart || start.Name.Local != "row" {
			continue
		}
		var r row
		if err := decoder.DecodeElement(&r, &start); err != nil {
			return nil, err
		}
		if rowNumber = max(rowNumber+1, r.Number); rowNumber > maxRowCount {
			return nil, errors.New("a row number is out of range")
		}
		var texts []string
		if texts, err = w.formatCells(r.Cells); len(texts) > 0 {
			err = w.session.Reserve(sliceElementBytes * int64(len(texts)+rowNumber-len(records)))
			records = append(append(records, make([][]string, rowNumber-1-len(records))...), texts)
		}
	}
	if errors.Is(err, io.EOF) {
		return records, nil
	}
	return nil, err
}

func (w *workbook) formatCells(cells []cell) (texts []string, err error) {
	columnNumber := 0
	for _, c := range cells {
		referenced := 0
		for _, letter := range strings.TrimRight(c.Reference, "0123456789") {
			referenced = min(maxColumnCount+1, referenced*26+int(letter-'A')+1)
		}
		if columnNumber = max(columnNumber+1, referenced); columnNumber > maxColumnCount {
			return nil, errors.New("a column is out of range")
		}
		text, err := w.formatCell(c)
		if err != nil {
			return nil, err
		}
		if text != "" {
			texts = append(append(texts, make([]string, columnNumber-1-len(texts))...), text)
		}
	}
	return texts, nil
}

// formatCell returns a date in ISO 8601, and a number with all its digits. A formula has its cached result.
func (w *workbook) formatCell(c cell) (string, error) {
	switch {
	case c.Type == "inlineStr":
		return c.Inline.String(), nil
	case c.Value == "":
	case c.Type == "b":
		return strconv.FormatBool(c.Value != "0"), nil
	case c.Type == "s":
		index, err := strconv.Atoi(c.Value)
		if err != nil || index < 0 || index >= len(w.sharedStrings) {
			return "", errors.New("a cell refers to no shared string")
		}
		return w.sharedStrings[index].String(), nil
	case (c.Type == "" || c.Type == "n") && 0 <= c.Style && c.Style < len(w.isDateStyle) && w.isDateStyle[c.Style]:
		days, err := strconv.ParseFloat(c.Value, 64)
		const millisecondsPerDay = 24 * 60 * 60 * 1000
		timestamp := time.UnixMilli(w.epoch.UnixMilli() + int64(math.Round(days*millisecondsPerDay)))
		return timestamp.UTC().Format("2006-01-02 15:04:05.999"), err
	}
	return c.Value, nil
}
