package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"testing"
)

// The step .ci/steps/90-install.sh unpacks and runs a tar archive.
func TestZipMembersShareOneRootDirectory(t *testing.T) {
	var buffer bytes.Buffer
	files := []file{
		{name: "docs/a.md", source: "archive.go", mode: 0o644}, {name: "genscore.exe", source: "main.go", mode: 0o755},
	}
	if err := writeZip(&buffer, "genscore_1", files); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		name, source := "genscore_1/"+f.name, f.source
		expected, _ := os.ReadFile(source)
		if got, err := fs.ReadFile(archive, name); err != nil || !bytes.Equal(got, expected) {
			t.Errorf("%s differs from %s: %v", name, source, err)
		}
	}
}
