package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/genscore/genscore/internal/compute/simd"
)

// linkerVersion is set by the Dockerfile, whose build sees no git history.
var linkerVersion string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && linkerVersion == "" {
		return info.Main.Version
	}
	return linkerVersion
}

// formatVersionLine includes the SIMD implementation, which explains differences in speed between machines.
func formatVersionLine() string {
	return fmt.Sprintf("genscore %s (%s, %s/%s, %s kernels)",
		getVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, simd.Best().Name)
}

// versionFlag prints the version and exits.
type versionFlag bool

// BeforeReset is called by kong.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	_, err := fmt.Fprintln(parser.Stdout, formatVersionLine())
	parser.Exit(0)
	return err
}
