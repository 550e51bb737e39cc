package source

import "io"

const (
	// A stream whose compression ratio exceeds maxCompressionRatio may expand to 1/highRatioDivisor of the limit.
	// Measured data rarely exceeds a ratio of 10.
	maxCompressionRatio = 200
	highRatioDivisor    = 256
)

// limitedDecompressor enforces the limits on the output of a decompressor.
type limitedDecompressor struct {
	*Session
	format          string
	reader          io.Reader
	countInputBytes func() int64
	outputBytes     int64
	initialReserved int64
	// allowance is the cost up to which the stream may have any compression ratio.
	allowance int64
}

// NewDecompressedStream returns the output of decompressor. countInputBytes returns the compressed size so far.
func (s *Session) NewDecompressedStream(format string, decompressor io.Reader, countInputBytes func() int64) *Stream {
	return s.NewStream(&limitedDecompressor{
		Session: s, format: format, reader: decompressor, countInputBytes: countInputBytes,
		allowance: s.Limits.MaxDecompressedBytes / highRatioDivisor, initialReserved: s.reservedBytes,
	})
}

// computeCost includes reserved memory, because text of short numbers takes more memory and time than its size implies.
func (d *limitedDecompressor) computeCost() int64 {
	return max(d.outputBytes, (d.reservedBytes-d.initialReserved)*4/3)
}

func (d *limitedDecompressor) Read(p []byte) (int, error) {
	n, err := d.reader.Read(p)
	d.outputBytes += int64(n)
	d.decompressedBytes += int64(n)
	switch limitErr := d.Limits.CheckDecompressed(max(d.outputBytes, d.decompressedBytes/2), 1); {
	case err != nil && err != io.EOF:
		return 0, d.Fail(NewCorruptionError(d.format, err))
	case limitErr != nil:
		return 0, d.Fail(limitErr)
	case d.computeCost() <= d.allowance || d.outputBytes/maxCompressionRatio <= d.countInputBytes():
		return n, err
	case d.declaredBytes == 0:
		return 0, d.Fail(TooLargef("expands more than %d-fold and past %d bytes, as a compression bomb does; send it "+
			"uncompressed or as .npy, or raise --max-decompressed-bytes", maxCompressionRatio, d.outputBytes))
	}
	// One-hot rows and masks do compress that well. Their size is declared, so the memory budget can decide at once.
	remainingBytes := max(0, d.declaredBytes-d.outputBytes)
	d.allowance, d.declaredBytes = d.computeCost()+8*d.declaredBytes, 0
	if err := d.ReserveAhead(remainingBytes); err != nil {
		return 0, err
	}
	return n, err
}
