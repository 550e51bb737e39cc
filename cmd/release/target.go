package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const mainPackage = "./cmd/genscore"

// target is a GOOS and a GOARCH.
type target struct{ os, arch string }

func (t *target) UnmarshalText(text []byte) error {
	var found bool
	if t.os, t.arch, found = strings.Cut(string(text), "/"); !found {
		return fmt.Errorf("%q is not a target; write it as linux/amd64", text)
	}
	return nil
}

func (t target) newGoCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	cmd.Stderr = os.Stderr
	return cmd
}

// buildBinary writes a static, stripped binary to outputDirectory.
func (t target) buildBinary(outputDirectory string, buildFlags ...string) (file, error) {
	name := "genscore"
	if t.os == "windows" {
		name += ".exe"
	}
	binary := file{name: name, source: filepath.Join(outputDirectory, name), mode: 0o755}
	args := append([]string{"build", "-trimpath", "-ldflags=-s", "-o", binary.source}, buildFlags...)
	if err := t.newGoCommand(append(args, mainPackage)...).Run(); err != nil {
		return file{}, fmt.Errorf("go build: %w", err)
	}
	return binary, nil
}
