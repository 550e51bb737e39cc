package npy

import (
	"cmp"
	"encoding/binary"
	"encoding/json/v2"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/formats/tensor"
)

// stringDtypePattern matches NumPy's fixed-width strings: U is UTF-32 and S is bytes, both padded with zeros.
var stringDtypePattern = regexp.MustCompile(`^([US])([1-9]\d{0,4})$`)

// readLabels reads the strings after a header. dtypeMatch is the match of stringDtypePattern.
func readLabels(stream *source.Stream, header tensor.Header, dtypeMatch []string) (*dataset.Matrix, error) {
	if len(header.Shape) == 0 {
		header.Shape = []int{1}
	}
	rowCount, dims, err := stream.Limits.CheckShape(header.Shape)
	if err != nil {
		return nil, err
	}
	if dims > 1 {
		return nil, source.Invalidf("contains text of shape %v; send numbers, one text label for each row, or a table "+
			"as Parquet or CSV", header.Shape)
	}
	stream.Reading.Dtype = "text"
	itemSize, _ := strconv.Atoi(dtypeMatch[2]) // The pattern admits at most five digits.
	decode := func(item []byte) string { return string(item) }
	if dtypeMatch[1] == "U" {
		itemSize *= 4
		decode = func(item []byte) string { return decodeUTF32(item, header.Dtype.IsBigEndian) }
	}
	return dataset.EncodeLabels(rowCount, func(row int) (string, error) {
		item := stream.Consume(itemSize)
		if len(item) < itemSize {
			return "", source.Unreadablef("is truncated at row %d of %d; save or send it again", row, rowCount)
		}
		return strings.TrimSpace(strings.TrimRight(decode(item), "\x00")), nil
	}, stream.Reserve)
}

func decodeUTF32(item []byte, isBigEndian bool) string {
	var order binary.ByteOrder = binary.LittleEndian
	if isBigEndian {
		order = binary.BigEndian
	}
	runes := make([]rune, len(item)/4)
	for i := range runes {
		runes[i] = rune(order.Uint32(item[4*i:]))
	}
	return string(runes)
}

// dictionaryMagic separates the codes of stored text labels from their dictionary, a JSON array.
// Fixed-width strings would make a blob up to 1,000 times larger than the memory that was accounted for it.
const dictionaryMagic = "genscore classes 1\n"

// writeDictionary writes nothing for a numeric matrix.
func writeDictionary(w io.Writer, matrix *dataset.Matrix) error {
	if matrix.Classes() == nil {
		return nil
	}
	_, err := io.WriteString(w, dictionaryMagic)
	return cmp.Or(err, json.MarshalWrite(w, matrix.Classes()))
}

// readDictionary reads what writeDictionary wrote after dictionaryMagic, and applies it to codes.
func readDictionary(stream *source.Stream, codes *dataset.Matrix) (*dataset.Matrix, error) {
	text := stream.Consume(math.MaxInt)
	if err := stream.Reserve(16 * int64(len(text))); err != nil {
		return nil, err
	}
	var classes []string
	if codes.Dims() != 1 || json.Unmarshal(text, &classes) != nil {
		return nil, source.Unreadablef("has a corrupt dictionary of labels; send the labels again")
	}
	return dataset.Column{Levels: classes, Values: codes.Values()}.ToLabels(codes.Meta, stream.Reserve)
}
