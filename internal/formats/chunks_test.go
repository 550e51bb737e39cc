package formats

import (
	"bytes"
	"strings"
	"testing"
)

func TestOnChunkReceivesValuesOfWriteNPY(t *testing.T) {
	var received, written bytes.Buffer
	file := buildAlignedNPY("<f4", func(i int) float32 { return -float32(i) })
	matrix, _, err := readMatrixFrom(t.Context(), strings.NewReader(file), Options{OnChunk: func(values []byte) {
		received.Write(values)
	}})
	if err != nil {
		t.Fatal(err)
	}
	if err := WriteNPY(&written, matrix); err != nil {
		t.Fatal(err)
	}
	if received.Len() == 0 || !bytes.HasPrefix(written.Bytes()[NPYValuesOffset:], received.Bytes()) {
		t.Errorf("the %d received bytes are not those at offset %d of the file", received.Len(), NPYValuesOffset)
	}
}
