package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/genscore/genscore/internal/formats/source"
)

// formatLiteralPattern matches the parts of a number format that are not placeholders.
var formatLiteralPattern = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	// ID identifies the relationship whose target has the cells.
	ID string `xml:"id,attr"`
}

// richText is a string, whole or in runs of one format each.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (r richText) String() string { return r.Text + strings.Join(r.Runs, "") }

// workbook has the parts that all sheets share.
type workbook struct {
	session       *source.Session
	archive       *zip.Reader
	sheets        []sheetEntry
	pathsByID     map[string]string
	sharedStrings []richText
	// isDateStyle is indexed by the style of a cell, and epoch is the date with the serial number 0.
	isDateStyle []bool
	epoch       time.Time
}

// openPart returns a decoder for a file of the archive, after reserving its memory.
func (w *workbook) openPart(name string) (*xml.Decoder, error) {
	index := slices.IndexFunc(w.archive.File, func(file *zip.File) bool { return strings.EqualFold(file.Name, name) })
	if index < 0 {
		return nil, fmt.Errorf("it has no part %s", name)
	}
	// archive/zip fails an entry that exceeds its declared size.
	file := w.archive.File[index]
	size := int64(min(file.UncompressedSize64, 1<<50))
	if err := w.session.Limits.CheckDecompressed(size, 1); err != nil {
		return nil, err
	}
	content, err := file.Open()
	if err = cmp.Or(err, w.session.Reserve(xmlExpansion*size)); err != nil {
		return nil, err
	}
	countInputBytes := func() int64 { return int64(file.CompressedSize64) }
	return xml.NewDecoder(w.session.NewDecompressedStream("xlsx", content, countInputBytes)), nil
}

func (w *workbook) decodePart(name string, target any) error {
	decoder, err := w.openPart(name)
	if err != nil {
		return err
	}
	return decoder.Decode(target)
}

func openWorkbook(session *source.Session, archive *zip.Reader) (*workbook, error) {
	w := &workbook{session: session, archive: archive, pathsByID: map[string]string{}}
	var root struct {
		Properties struct {
			Uses1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var relationships struct {
		Entries []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	err := cmp.Or(w.decodePart("xl/workbook.xml", &root), w.decodePart("xl/_rels/workbook.xml.rels", &relationships))
	// Excel counts the nonexistent 29 February 1900, so this epoch is right from March 1900 on.
	if w.sheets, w.epoch = root.Sheets, time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC); root.Properties.Uses1904 {
		w.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	for _, entry := range relationships.Entries {
		name, isAbsolute := strings.CutPrefix(entry.Target, "/")
		if !isAbsolute {
			name = path.Join("xl", name)
		}
		switch w.pathsByID[entry.ID] = name; {
		case err != nil:
		case path.Base(entry.Type) == "styles":
			err = w.readStyles(name)
		case path.Base(entry.Type) == "sharedStrings":
			var table struct {
				Items []richText `xml:"si"`
			}
			err = w.decodePart(name, &table)
			w.sharedStrings = table.Items
		}
	}
	return w, err
}

// readStyles finds the date formats, since a date is stored as a plain number.
func (w *workbook) readStyles(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		CustomFormats []format `xml:"numFmts>numFmt"`
		CellFormats   []format `xml:"cellXfs>xf"`
	}
	err := w.decodePart(name, &styles)
	isDateByID := map[int]bool{}
	// These built-in formats show a date. From 27 on they are East Asian.
	for _, id := range []int{14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58} {
		isDateByID[id] = true
	}
	for _, custom := range styles.CustomFormats {
		isDateByID[custom.ID] = strings.ContainsAny(formatLiteralPattern.ReplaceAllString(custom.Code, ""), "dDyY")
	}
	for _, cellFormat := range styles.CellFormats {
		w.isDateStyle = append(w.isDateStyle, isDateByID[cellFormat.ID])
	}
	return err
}
