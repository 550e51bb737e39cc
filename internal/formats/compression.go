package formats

import (
	"bufio"
	"context"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

const (
	maxContainerDepth = 3
	// The zstd command uses windows up to the first size, and with --long or --ultra up to the second.
	defaultZstdWindowBytes = 8 << 20
	maxZstdWindowBytes     = 128 << 20
)

// readContainer calls read for an archive or a compressed file, unless too many enclose it.
func readContainer(stream *source.Stream, read func(*source.Stream) (dataset.Dataset, error)) (dataset.Dataset, error) {
	if stream.ContainerDepth == maxContainerDepth {
		return nil, source.Invalidf("is compressed more than %d times; compress it once", maxContainerDepth)
	}
	stream.ContainerDepth++
	defer func() { stream.ContainerDepth-- }()
	return read(stream)
}

// Decompress streams the content of r, whose coding is "gzip" or "zstd", under the limits for compressed files.
func Decompress(ctx context.Context, r io.Reader, coding string, options Options) (io.Reader, error) {
	session, err := source.NewSession(ctx, options)
	if err != nil {
		return nil, err
	}
	open := openGzip
	if coding == "zstd" {
		open = openZstd
	}
	content, err := open(session.NewStream(r))
	if err != nil {
		return nil, session.ResolveError(err)
	}
	return content, nil
}

// readCompressed reads the file that open decompresses.
func readCompressed(stream *source.Stream, open func(*source.Stream) (*source.Stream, error)) (dataset.Dataset, error) {
	return readContainer(stream, func(stream *source.Stream) (dataset.Dataset, error) {
		content, err := open(stream)
		if err != nil {
			return nil, err
		}
		return readFile(content)
	})
}

func openGzip(stream *source.Stream) (*source.Stream, error) {
	stream.Reading.Compression = "gzip"
	decompressor, err := gzip.NewReader(bufio.NewReaderSize(stream, 32<<10))
	if err != nil {
		return nil, source.NewCorruptionError("gzip", err)
	}
	return stream.NewDecompressedStream("gzip", decompressor, stream.Offset), nil
}

func openZstd(stream *source.Stream) (*source.Stream, error) {
	stream.Reading.Compression = "zstd"
	var header zstd.Header
	if err := header.Decode(stream.Peek(zstd.HeaderMaxSize)); err != nil {
		return nil, source.NewCorruptionError("zstd", err)
	}
	windowBytes := header.WindowSize
	if header.SingleSegment {
		windowBytes = header.FrameContentSize
	}
	if windowBytes = max(windowBytes, defaultZstdWindowBytes); windowBytes > maxZstdWindowBytes {
		return nil, source.TooLargef("needs a zstd window of %d bytes, but the maximum is %d; compress it "+
			"without --long",
			windowBytes, maxZstdWindowBytes)
	}
	if err := stream.Reserve(int64(windowBytes) + 2<<20); err != nil {
		return nil, err
	}
	decompressor, err := zstd.NewReader(stream,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return nil, err
	}
	// With a concurrency of 1 the decoder starts no goroutine, so it needs no Close.
	return stream.NewDecompressedStream("zstd", decompressor, stream.Offset), nil
}
