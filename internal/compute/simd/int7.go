package simd

import "unsafe"

// A row of 7-bit codes is stored in int16 words, two codes to a word, because x86 multiplies twice as many bytes as
// words per instruction. The row is a sequence of segments. Each half of a segment's codes is a group, which starts
// with a header word, and the two groups are interleaved word by word.
//
// One operand of the instruction is unsigned, so a byte holds its code plus int7Offset. A group's products are summed
// modulo 2¹⁶, starting from the sum of the two headers, which cancels the offsets. So the dot product of two groups
// must fit int16.
const (
	// Int7SegmentSize is the number of codes in every segment but the last.
	Int7SegmentSize = 128
	// Int7Step divides the number of codes in a segment.
	Int7Step = 8
	// MaxInt7 is the largest magnitude of a code.
	MaxInt7 = 63

	int7Offset       = MaxInt7 + 1
	int7SegmentDepth = 2 + Int7SegmentSize/2
)

// Int7Depth returns the number of words that hold dims codes.
func Int7Depth(dims int) int {
	segmentCount := (dims + Int7SegmentSize - 1) / Int7SegmentSize
	return 2*segmentCount + RoundUp(dims, Int7Step)/2
}

// EncodeInt7 writes the codes of one segment to row.
func EncodeInt7(row []int16, segment int, codes []int16) {
	// Each uint64 holds four int16 lanes, in little-endian order.
	const lanes, evenLanes = 0x0001_0001_0001_0001, 0x0000_ffff_0000_ffff
	view := func(x []int16) []uint64 { return unsafe.Slice((*uint64)(unsafe.Pointer(&x[0])), len(x)/4) }
	row, groupSize := row[segment*int7SegmentDepth:], len(codes)/2
	first, second, payload := view(codes[:groupSize]), view(codes[groupSize:]), view(row[2:][:groupSize])
	var firstSums, secondSums uint64
	for k := range payload {
		// Modulo 128, adding the offset flips one bit.
		a, b := (first[k]^int7Offset*lanes)&(0x7f*lanes), (second[k]^int7Offset*lanes)&(0x7f*lanes)
		payload[k] = (a|a>>8)&evenLanes | ((b|b>>8)&evenLanes)<<16
		firstSums, secondSums = firstSums+a, secondSums+b
	}
	// For n bytes u and v with offset c, Σ(u − c)(v − c) = Σuv + (nc²/2 − cΣu) + (nc²/2 − cΣv).
	for group, sums := range [...]uint64{firstSums, secondSums} {
		row[group] = int16(groupSize/2)*int7Offset*int7Offset - int7Offset*int16(sums*lanes>>48)
	}
}

func int7TileGo(a *int16, strideA, rows int, panel *int16, depth int, out *int32, strideOut int, add bool) {
	columns := unsafe.Slice((*[portableCols][2]int16)(unsafe.Pointer(panel)), depth/2)
	for i := range rows {
		var sums [portableCols]int32
		row := pairsOf(sliceAt(a, i*strideA, depth))
		for header := 0; header < len(row); header += int7SegmentDepth / 2 {
			for j := range portableCols {
				for lane := range 2 {
					sum := row[header][lane] + columns[header][j][lane]
					for k := header + 1; k < min(len(row), header+int7SegmentDepth/2); k++ {
						x, y := row[k][lane], columns[k][j][lane]
						sum += (x&0xff)*(y&0xff) + (x>>8)*(y>>8)
					}
					sums[j] += int32(sum)
				}
			}
		}
		storeSums(sliceAt(out, i*strideOut, portableCols), sums, add)
	}
}
