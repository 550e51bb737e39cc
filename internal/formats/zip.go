package formats

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
	"github.com/genscore/genscore/internal/formats/xlsx"
)

const zipFormatName = "zip or .npz"

// zipMethodNames are the compression methods in use that archive/zip does not implement.
var zipMethodNames = map[uint16]string{9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "zstd", 95: "xz", 98: "PPMd"}

// readZip reads an .npz file, an xlsx workbook, or an archive of files in other formats.
func readZip(stream *source.Stream) (dataset.Dataset, error) {
	content, err := stream.Spool(math.MaxInt64)
	if err != nil {
		return nil, err
	}
	reserving := &reservingReader{session: stream.Session, content: content}
	archive, err := zip.NewReader(reserving, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, source.NewCorruptionError(zipFormatName, err)
	}
	reserving.hasReadDirectory = true
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var names []string
	files := map[string]*zip.File{}
	for _, file := range archive.File {
		name := strings.TrimSuffix(file.Name, ".npy")
		if !strings.HasSuffix(name, "/") && !strings.HasPrefix(name, "__MACOSX/") {
			names, files[name] = append(names, name), file
		}
	}
	switch {
	case files["xl/workbook.xml"] != nil:
		return xlsx.Read(stream.Session, archive)
	case files["[Content_Types].xml"] != nil, files["content.xml"] != nil:
		return nil, source.Invalidf("%s", isOfficeFile)
	case slices.ContainsFunc(names, func(name string) bool { return path.Base(name) == "data.pkl" }):
		return nil, source.Invalidf("%s", isPyTorchFile)
	case files["format"] != nil && files["shape"] != nil && files["data"] != nil:
		return nil, source.Invalidf(`contains a SciPy sparse matrix; save it dense: ` +
			`np.save("samples.npy", x.toarray())`)
	}
	if names, err = readFeatureSpace(stream.Session, names, files); err != nil {
		return nil, err
	}
	selected, err := stream.SelectArrays(names)
	if err != nil {
		return nil, err
	}
	stream.Params.Array = ""
	arrays := map[string]dataset.Dataset{}
	for _, name := range selected {
		if arrays[name], err = readZipEntry(stream.Session, files[name]); err != nil {
			return nil, source.WrapArrayError(name, err)
		}
	}
	if stream.Reading.Format == "npy" {
		stream.Reading.Format = "npz"
	} else {
		stream.Reading.Compression = "zip"
	}
	return stream.CombineArrays(selected, arrays)
}

func readZipEntry(session *source.Session, file *zip.File) (dataset.Dataset, error) {
	const encryptedFlag = 1
	if file.Flags&encryptedFlag != 0 {
		return nil, source.Invalidf("is encrypted; send it without a password")
	}
	entry, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, source.Invalidf("is compressed with %s, which is not supported in a zip archive; use Deflate",
			cmp.Or(zipMethodNames[file.Method], fmt.Sprint("method ", file.Method)))
	} else if err != nil {
		return nil, source.NewCorruptionError(zipFormatName, err)
	}
	defer entry.Close()
	return readFile(session.NewDecompressedStream(zipFormatName, entry, func() int64 {
		return int64(file.CompressedSize64)
	}))
}

// reservingReader reserves memory while an archive's directory is read: an entry takes several times its stored size.
type reservingReader struct {
	session          *source.Session
	content          io.ReaderAt
	hasReadDirectory bool
}

func (r *reservingReader) ReadAt(p []byte, offset int64) (int, error) {
	if !r.hasReadDirectory {
		if err := r.session.Reserve(8 * int64(len(p))); err != nil {
			return 0, err
		}
	}
	return r.content.ReadAt(p, offset)
}
