package formats

import (
	"bytes"
	"slices"

	"github.com/genscore/genscore/internal/formats/source"
)

const (
	saveNPY       = `save an .npy file: np.save("samples.npy", np.asarray(x))`
	isOfficeFile  = "is an office document that is not an unencrypted .xlsx workbook; save the sheet as .xlsx or CSV"
	isRFile       = "is an R data file; save it with write.csv"
	isImage       = "is an image; stack the images or their features in one array and " + saveNPY
	isPickle      = "is a Python pickle, which is never loaded because it can run code; " + saveNPY
	isPyTorchFile = `is a PyTorch file, a pickle, which is never loaded because it can run code; save an .npy file: ` +
		`np.save("samples.npy", x.detach().cpu().float().numpy())`
)

// unsupportedFormats is searched in order.
var unsupportedFormats = []struct {
	magicNumbers []string
	message      string
}{
	{magicNumbers: []string{"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"}, message: isPyTorchFile},
	{magicNumbers: []string{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"}, message: isPickle},
	{magicNumbers: []string{"cnumpy.", "(lp0\n", "(dp0\n"}, message: isPickle},
	{magicNumbers: []string{"\x89HDF"}, message: "is an HDF5 file; " + saveNPY},
	{magicNumbers: []string{"MATLAB "}, message: "is a MATLAB file; save it with writematrix as CSV"},
	{magicNumbers: []string{"FEA1\x00"}, message: "is a Feather version 1 file; save it as version 2, or as Parquet"},
	{magicNumbers: []string{"SQLite format 3\x00"}, message: "is an SQLite database; export the table as CSV"},
	{magicNumbers: []string{"Obj\x01"}, message: "is an Avro file; save it as Parquet"},
	{magicNumbers: []string{"\xd0\xcf\x11\xe0"}, message: isOfficeFile},
	{magicNumbers: []string{"\xfd7zXZ"}, message: "is compressed with xz; use gzip or zstd"},
	{magicNumbers: []string{"BZh"}, message: "is compressed with bzip2; use gzip or zstd"},
	{magicNumbers: []string{"\x04\x22\x4d\x18"}, message: "is compressed with LZ4; use gzip or zstd"},
	{magicNumbers: []string{"7z\xbc\xaf"}, message: "is a 7z archive; use zip, gzip or zstd"},
	{magicNumbers: []string{"X\n\x00\x00\x00", "RDX2\n", "RDX3\n"}, message: isRFile},
	{magicNumbers: []string{"\x89PNG", "\xff\xd8\xff"}, message: isImage},
	{magicNumbers: []string{"version https://git-lfs"}, message: "is a Git LFS pointer; run git lfs pull"},
}

// refuseUnsupported identifies a format that is not read by the prefix of its file.
func refuseUnsupported(prefix []byte) error {
	isPrefix := func(magic string) bool { return bytes.HasPrefix(prefix, []byte(magic)) }
	for _, format := range unsupportedFormats {
		if slices.ContainsFunc(format.magicNumbers, isPrefix) {
			return source.Invalidf("%s", format.message)
		}
	}
	if bytes.Index(prefix, []byte("\x00ustar")) == 256 {
		return source.Invalidf("is a tar archive; send the file that is in it")
	}
	return nil
}
