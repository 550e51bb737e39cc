// Package npy reads and writes NumPy's .npy format.
package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/formats/tensor"
)

const (
	// Magic begins an .npy file.
	Magic = "\x93NUMPY"

	maxHeaderBytes  = 16 << 20 // A structured array lists its fields in the header.
	headerAlignment = 64
)

// The header is a Python dict with these three keys, in any order.
var (
	descrPattern   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([^'"]+)['"])`)
	fortranPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(((?:\s*\d+L?\s*,)*(?:\s*\d+L?)?)\s*\)`)
)

// Read reads a stream that begins with Magic, to its end.
func Read(stream *source.Stream) (dataset.Dataset, error) {
	stream.Reading.Format = "npy"
	text, err := readHeaderText(stream)
	if err != nil {
		return nil, err
	}
	if fieldListPattern.MatchString(text) {
		return readStructuredArray(stream, text)
	}
	header, err := parseHeader(text)
	if err != nil {
		return nil, err
	}
	return readData(stream, header)
}

func readData(stream *source.Stream, header tensor.Header) (matrix *dataset.Matrix, err error) {
	if match := stringDtypePattern.FindStringSubmatch(header.Dtype.Name); match != nil {
		matrix, err = readLabels(stream, header, match)
	} else if matrix, err = tensor.Read(stream, header); err == nil && stream.SkipPrefix(dictionaryMagic) {
		matrix, err = readDictionary(stream, matrix)
	}
	if err == nil && len(stream.Peek(1)) > 0 {
		return nil, source.Unreadablef("has trailing bytes after the array of shape %v that its .npy header declares; "+
			"save one array to a file, joining batches with np.concatenate", header.Shape)
	}
	return matrix, err
}

func readHeaderText(stream *source.Stream) (string, error) {
	stream.SkipPrefix(Magic)
	var length [4]byte
	lengthBytes, isUTF8 := 2, false
	if version := stream.Consume(2); len(version) == 2 && version[0] != 1 {
		isUTF8 = version[0] == 3
		if lengthBytes = 4; version[0] != 2 && version[0] != 3 {
			return "", source.Unreadablef("has the unknown .npy version %d; save it again with np.save", version[0])
		}
	}
	isComplete := copy(length[:], stream.Consume(lengthBytes)) == lengthBytes
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeaderBytes {
		return "", source.Unreadablef("declares an .npy header of %d bytes, more than the maximum of %d; "+
			"save it again with np.save", size, maxHeaderBytes)
	}
	text := stream.Consume(int(size))
	if !isComplete || len(text) < int(size) {
		return "", source.Unreadablef("is truncated inside its .npy header; save or send it again")
	}
	if isUTF8 {
		return string(text), nil
	}
	return charmap.ISO8859_1.NewDecoder().String(string(text))
}

func parseHeader(text string) (header tensor.Header, err error) {
	descr, fortran := descrPattern.FindStringSubmatch(text), fortranPattern.FindStringSubmatch(text)
	shape := shapePattern.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return header, source.Unreadablef("has a corrupt .npy header, %s; save it again with np.save",
			source.QuoteExcerpt(text))
	}
	var isSupported bool
	if stringDtypePattern.MatchString(descr[2]) {
		header.Dtype.Name = descr[2]
	} else if header.Dtype, isSupported = tensor.LookUpDtype(descr[2]); !isSupported {
		return header, newDtypeError(descr[2])
	}
	header.IsColumnMajor, header.Dtype.IsBigEndian = fortran[1] == "True", descr[1] == ">"
	for digits := range strings.FieldsFuncSeq(shape[1], func(r rune) bool { return r < '0' || r > '9' }) {
		length, _ := strconv.Atoi(digits) // An overflow gives the largest int, which exceeds every limit.
		header.Shape = append(header.Shape, length)
	}
	return header, nil
}

func newDtypeError(code string) error {
	switch {
	case code == "":
		return errStructuredLayout
	case code[0] == 'O':
		return source.Invalidf(`contains pickled Python objects, which are never loaded because they can run code; ` +
			`save numbers: np.save("samples.npy", np.stack(x).astype("float64")), ` +
			`or text labels: np.save("labels.npy", np.asarray(x, dtype=str))`)
	case code[0] == 'c':
		return source.Invalidf(`contains complex numbers; save real ones: ` +
			`np.save("samples.npy", np.stack([x.real, x.imag], axis=-1))`)
	}
	return source.Invalidf(`has the dtype %s, which is no real, integer or boolean type; save numbers: `+
		`np.save("samples.npy", x.astype("float64"))`, source.QuoteExcerpt(code))
}

// Write writes the matrix's values, shape and classes without loss.
func Write(w io.Writer, matrix *dataset.Matrix) error {
	descr := "<f8"
	if matrix.IsFloat32() {
		descr = "<f4"
	}
	var shape strings.Builder
	for _, length := range matrix.Shape {
		fmt.Fprintf(&shape, "%d,", length)
	}
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape.String())
	header := []byte(Magic + "\x01\x00")
	dict += strings.Repeat(" ", headerAlignment-1-(len(header)+2+len(dict))%headerAlignment) + "\n"
	header = append(binary.LittleEndian.AppendUint16(header, uint16(len(dict))), dict...)
	if _, err := w.Write(header); err != nil {
		return err
	}
	if _, err := matrix.WriteTo(w); err != nil {
		return err
	}
	return writeDictionary(w, matrix)
}
