package form

import (
	"bytes"
	"encoding/binary"
)

// delimiter is the line break of the first boundary line, two dashes and the boundary.
type delimiter struct {
	text []byte
	// pairs is a bit set of the adjacent bytes in text.
	pairs [1 << 16 / 64]uint64
}

func newDelimiter(text string) *delimiter {
	d := &delimiter{text: []byte(text)}
	for i := range len(text) - 1 {
		pair := binary.LittleEndian.Uint16(d.text[i:])
		d.pairs[pair/64] |= 1 << (pair % 64)
	}
	return d
}

// getWindowLength includes the two bytes that tell whether an occurrence is a boundary.
func (d *delimiter) getWindowLength() int { return len(d.text) + 2 }

// measureContent returns the number of leading bytes of window that belong to the current part, and whether they are
// its last. window has at least getWindowLength bytes.
//
// Every occurrence covers one of the pairs that are tested. bytes.Index alone would stop at each carriage return, which
// is every 256th byte of an array.
func (d *delimiter) measureContent(window []byte) (contentBytes int, isAtPartEnd bool) {
	searched, stride := window[:len(window)-2], len(d.text)-1
	for i := stride - 1; i+2 <= len(searched); i += stride {
		if pair := binary.LittleEndian.Uint16(searched[i : i+2]); d.pairs[pair/64]>>(pair%64)&1 == 0 {
			continue
		}
		for start, end := i+1-stride, min(len(searched), i+len(d.text)); ; start++ {
			index := bytes.Index(searched[start:end], d.text)
			if index < 0 {
				break
			}
			if start += index; isBoundarySuffix(window[start+len(d.text):]) {
				return start, true
			}
		}
	}
	return len(searched) - stride, false
}
