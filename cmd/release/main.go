// Command release builds the release archives and their checksums. Run it from the root of a clone. The version is
// the one that Go derives from git.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
)

type options struct {
	Out     string   `default:"dist"       help:"Output directory."`
	Targets []target `default:"${targets}" help:"Platforms to build for, as OS/ARCH."`
	Wheel   bool     `help:"Write only the binary and its licenses, for the Python wheel. Takes one target."`
}

func main() {
	var o options
	parsed := kong.Parse(&o, kong.Name("release"), kong.Description("Builds the release archives."),
		kong.Vars{"targets": "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"})
	parsed.FatalIfErrorf(os.MkdirAll(o.Out, 0o755))
	if o.Wheel {
		parsed.FatalIfErrorf(o.writeWheelFiles())
	} else {
		parsed.FatalIfErrorf(o.writeArchives())
	}
}

func (o *options) writeWheelFiles() error {
	if len(o.Targets) != 1 {
		return errors.New("--wheel needs exactly one value of --targets")
	}
	if _, err := o.Targets[0].buildBinary(o.Out); err != nil {
		return err
	}
	licenses, err := o.Targets[0].listLicenses()
	if err != nil {
		return err
	}
	return copyToDirectory(o.Out, licenses)
}

func (o *options) writeArchives() error {
	var checksums bytes.Buffer
	for _, t := range o.Targets {
		name, archive, err := buildArchive(t)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", t.os, t.arch, err)
		}
		if err := os.WriteFile(filepath.Join(o.Out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(o.Out, name))
	}
	return os.WriteFile(filepath.Join(o.Out, "SHA256SUMS"), checksums.Bytes(), 0o644)
}

// buildArchive returns an archive of the binary, the documentation and the licenses.
func buildArchive(t target) (name string, archive []byte, err error) {
	buildDirectory, err := os.MkdirTemp("", "genscore-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(buildDirectory)
	binary, err := t.buildBinary(buildDirectory, "-buildvcs=true")
	if err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(binary.source)
	if err != nil {
		return "", nil, err
	}
	if info.Main.Version == "(devel)" {
		return "", nil, errors.New("the build has no version; run this in a git clone")
	}
	licenses, err := t.listLicenses()
	if err != nil {
		return "", nil, err
	}
	files, err := listDocumentation()
	if err != nil {
		return "", nil, err
	}
	extension, write := ".tar.gz", writeTar
	if t.os == "windows" {
		extension, write = ".zip", writeZip
	}
	name = fmt.Sprintf("genscore_%s_%s_%s", strings.TrimPrefix(info.Main.Version, "v"), t.os, t.arch)
	var buffer bytes.Buffer
	err = write(&buffer, name, append(append(licenses, files...), binary))
	return name + extension, buffer.Bytes(), err
}
